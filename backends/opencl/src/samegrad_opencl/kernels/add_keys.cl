/* Add the offsets that one more index stands for to `keys`, which the first index starts. */
$kernel(__global const long *index, __global long *keys, $geometry)
{
    $seek
    const Tile tile = TILE($item);
    if (tile.row < tile.end_row)
        for (long k = tile.column; k < tile.end_column; k += tile.step)
            keys[k] = (g.first ? 0 : keys[k]) + index[k * g.index_stride] * g.scale;
}
