/* Add the slices of `list` to `table`. The keys are sorted stably, and the first of equal ones sums them all in that
 * order, so there are no atomics and every run gives the same bits. `sums` has the totals of whole blocks. */
$kernel($global const $stored *list, $global const i64 *keys, $global const i64 *order,
    $global const $number *sums, $global $stored *table, $geometry)
{
    $seek
    const Tile tile = TILE($item);
    for (i64 row = tile.row; row < tile.end_row; row++) {
$offsets
        const i64 key = keys[head], first = order[head] * g.list_stride;
        if (head > 0 && keys[head - 1] == key)
            continue;
        in_table += key * g.scale;
        if (head + 1 == g.count || keys[head + 1] != key) {
$hot
            for (i64 column = tile.column; column < tile.end_column; column += TILE_STEP)
                add_to_$stored(in_table + column * g.table_column, table,
                    load_$stored(in_list + first + column * g.list_column, list));
            continue;
        }
        const i64 line = row - head * g.lines;
        for (i64 column = tile.column; column < tile.end_column; column += TILE_STEP) {
            const i64 at = in_list + column * g.list_column;
            $number total = load_$stored(at + first, list), lost = 0;
            for (i64 k = head + 1; k < g.count && keys[k] == key;) {
                const bool whole = (k & (g.block - 1)) == 0 && k + g.block <= g.count && keys[k + g.block - 1] == key;
                accumulate_$number(&total, &lost, whole
                    ? sums[(quotient(k, g.block) * g.lines + line) * g.columns + column]
                    : load_$stored(at + order[k] * g.list_stride, list));
                k += whole ? g.block : 1;
            }
            add_to_$stored(in_table + column * g.table_column, table, settle_$number(total, lost));
        }
    }
}
