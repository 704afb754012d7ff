/* One pass of a stable merge sort, for long lists: join each two sorted runs of `width` keys. A work-item finds by
 * bisection how much of each run comes before its `span` of the result, and merges from there. */
$kernel($global const i64 *keys, $global const i64 *order, $global i64 *new_keys, $global i64 *new_order,
    $geometry)
{
    $seek
    const i64 first = $item * g.span, last = min(g.count, first + g.span);
    if (first >= last)
        return;
    const i64 start = first & -(2 * g.width), middle = min(g.count, start + g.width);
    const i64 end = min(g.count, middle + g.width), before = first - start;
    i64 low = max((i64)0, before - (end - middle)), high = min(before, middle - start);
    while (low < high) {
        const i64 taken = (low + high) >> 1;
        if (keys[start + taken] <= keys[middle + before - taken - 1])
            low = taken + 1;
        else
            high = taken;
    }
    i64 left = start + low, right = middle + before - low;
    for (i64 k = first; k < last; k++) {
        /* Without branches, which random keys would defeat. */
        const bool earlier = keys[min(left, end - 1)] <= keys[min(right, end - 1)];
        const bool from_left = (right == end) | ((left < middle) & earlier);
        const i64 from = from_left ? left : right;
        new_keys[k] = keys[from];
        new_order[k] = order[from];
        left += from_left;
        right += !from_left;
    }
}
