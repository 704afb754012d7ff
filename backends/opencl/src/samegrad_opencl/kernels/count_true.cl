/* Count what is true in each `span` of the mask. */
$kernel(__global const uchar *mask, __global long *counts, $geometry)
{
    $seek
    const long chunk = $item, start = chunk * g.span, end = min(g.length, start + g.span);
    if (start >= end)
        return;
    long count = 0;
    for (long k = start; k < end; k++)
        count += mask[k * g.mask_stride] != 0;
    counts[chunk] = count;
}
