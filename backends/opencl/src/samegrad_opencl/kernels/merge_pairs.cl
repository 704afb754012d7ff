/* One pass of a stable merge sort, for long lists: join each two sorted runs of `width` keys. A work-item finds by
 * bisection how much of each run comes before its `span` of the result, and merges from there. */
$kernel(__global const long *keys, __global const long *order, __global long *new_keys, __global long *new_order,
    $geometry)
{
    $seek
    const long first = $item * g.span, last = min(g.count, first + g.span);
    if (first >= last)
        return;
    const long start = first & -(2 * g.width), middle = min(g.count, start + g.width);
    const long end = min(g.count, middle + g.width), before = first - start;
    long low = max(0L, before - (end - middle)), high = min(before, middle - start);
    while (low < high) {
        const long taken = (low + high) >> 1;
        if (keys[start + taken] <= keys[middle + before - taken - 1])
            low = taken + 1;
        else
            high = taken;
    }
    long left = start + low, right = middle + before - low;
    for (long k = first; k < last; k++) {
        /* Without branches, which random keys would defeat. */
        const bool earlier = keys[min(left, end - 1)] <= keys[min(right, end - 1)];
        const bool from_left = (right == end) | ((left < middle) & earlier);
        const long from = from_left ? left : right;
        new_keys[k] = keys[from];
        new_order[k] = order[from];
        left += from_left;
        right += !from_left;
    }
}
