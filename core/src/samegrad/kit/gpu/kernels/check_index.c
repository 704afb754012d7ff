/* Copy `index` to `out`, wrapped. The first work-item to find one out of range reports it in `fault`: a flag, the
 * number of this check, and the value. It leaves 0 in its place, so the kernels that are queued next stay in bounds. */
$kernel($global const i64 *index, $global i64 *out, $global i64 *fault, $geometry)
{
    $seek
    const Tile tile = TILE($item);
    for (i64 row = tile.row; row < tile.end_row; row++) {
$offsets
        for (i64 column = tile.column; column < tile.end_column; column += TILE_STEP) {
            const i64 value = index[in_index + column * g.index_column];
            const bool valid = g.lowest <= value && value < g.size;
            out[in_out + column * g.out_column] = !valid ? 0 : value < 0 ? value + g.size : value;
            if (!valid && sg_claim(fault)) {
                fault[1] = g.number;
                fault[2] = value;
            }
        }
    }
}
