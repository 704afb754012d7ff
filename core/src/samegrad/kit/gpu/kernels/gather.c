/* Copy the slice of `table` at each key to `list`. */
$kernel($global const $stored *table, $global const i64 *keys, $global $stored *list, $geometry)
{
    $seek
    const Tile tile = TILE($item);
    for (i64 row = tile.row; row < tile.end_row; row++) {
$offsets
        in_table += keys[k * g.key_stride] * g.scale;
        in_list += k * g.list_stride;
$hot
        for (i64 column = tile.column; column < tile.end_column; column += TILE_STEP)
            list[in_list + column * g.list_column] = table[in_table + column * g.table_column];
    }
}
