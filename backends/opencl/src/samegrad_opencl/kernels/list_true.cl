/* Write the positions that are true in each `span` of the mask, after those of the spans before it. */
$kernel(__global const uchar *mask, __global const long *counts, __global long *out, $geometry)
{
    $seek
    const long chunk = $item, start = chunk * g.span, end = min(g.length, start + g.span);
    if (start >= end)
        return;
    long place = 0;
    for (long earlier = 0; earlier < chunk; earlier++)
        place += counts[earlier];
    /* `out` is too short only if another thread has changed the mask since it was counted. */
    for (long k = start; k < end && place < g.room; k++)
        if (mask[k * g.mask_stride])
            out[place++ * g.out_stride] = k;
}
