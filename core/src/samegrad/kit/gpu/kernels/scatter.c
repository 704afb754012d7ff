/* Copy each slice of `list` to its key in `table`. The keys are sorted stably, so the last of equal ones wins. */
$kernel($global const $stored *list, $global const i64 *keys, $global const i64 *order, $global $stored *table,
    $geometry)
{
    $seek
    const Tile tile = TILE($item);
    for (i64 row = tile.row; row < tile.end_row; row++) {
$offsets
        if (k + 1 < g.count && keys[k + 1] == keys[k])
            continue;
        in_table += keys[k] * g.scale;
        in_list += order[k] * g.list_stride;
$hot
        for (i64 column = tile.column; column < tile.end_column; column += TILE_STEP)
            table[in_table + column * g.table_column] = list[in_list + column * g.list_column];
    }
}
