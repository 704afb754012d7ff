/* Write the positions that are true in each `span` of the mask, after those of the spans before it. */
$kernel($global const u8 *mask, $global const i64 *counts, $global i64 *out, $geometry)
{
    $seek
    const i64 chunk = $item, start = chunk * g.span, end = min(g.length, start + g.span);
    if (start >= end)
        return;
    i64 place = 0;
    for (i64 earlier = 0; earlier < chunk; earlier++)
        place += counts[earlier];
    /* `out` is too short only if another thread has changed the mask since it was counted. */
    for (i64 k = start; k < end && place < g.room; k++)
        if (mask[k * g.mask_stride])
            out[place++ * g.out_stride] = k;
}
