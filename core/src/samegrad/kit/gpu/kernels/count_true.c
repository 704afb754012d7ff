/* Count what is true in each `span` of the mask. */
$kernel($global const u8 *mask, $global i64 *counts, $geometry)
{
    $seek
    const i64 chunk = $item, start = chunk * g.span, end = min(g.length, start + g.span);
    if (start >= end)
        return;
    i64 count = 0;
    for (i64 k = start; k < end; k++)
        count += mask[k * g.mask_stride] != 0;
    counts[chunk] = count;
}
