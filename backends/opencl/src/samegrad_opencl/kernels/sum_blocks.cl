/* Sum each whole block of sorted keys that are all equal, so that no work-item of scatter_add has far to walk. */
$kernel(__global const $stored *list, __global const long *keys, __global const long *order, __global $number *sums,
    $geometry)
{
    $seek
    const Tile tile = TILE($item);
    for (long row = tile.row; row < tile.end_row; row++) {
        long block = row, in_list = 0;
        for (int axis = g.rank - 1; axis >= 0; axis--)
            in_list += peel(&block, g.shape[axis]) * g.list_strides[axis];
        const long start = block * g.block, end = start + g.block;
        if (keys[start] != keys[end - 1])
            continue;
        for (long column = tile.column; column < tile.end_column; column += tile.step) {
            const long at = in_list + column * g.list_column;
            $number total = 0, lost = 0;
            for (long k = start; k < end; k++)
                accumulate_$short(&total, &lost, load_$stored(at + order[k] * g.list_stride, list));
            sums[row * g.columns + column] = settle_$short(total, lost);
        }
    }
}
