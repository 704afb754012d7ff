/* One pass of a stable merge sort: join each `fan` sorted runs of `width` keys. Every key finds its own place by
 * counting those that belong before it. `order` follows the keys with the position that each had at first. */
$kernel(__global const long *keys, __global const long *order, __global long *new_keys, __global long *new_order,
    $geometry)
{
    $seek
    const Tile tile = TILE($item);
    const long joined = g.width * g.fan;
    if (tile.row < tile.end_row)
        for (long k = tile.column; k < tile.end_column; k += tile.step) {
            const long key = keys[k * g.key_stride], start = k & -joined, own = k & -g.width;
            const long end = min(g.columns, start + joined);
            long place = start + k - own;
            for (long run = start; run < end; run += g.width) {
                if (run == own)
                    continue;
                /* An equal key belongs before this one only if it comes from an earlier run. */
                const long bound = run < own ? key + 1 : key;
                long low = run;
                for (long length = min(g.width, end - run); length > 1; length -= length >> 1)
                    low += keys[(low + (length >> 1)) * g.key_stride] < bound ? length >> 1 : 0;
                place += low - run + (keys[low * g.key_stride] < bound);
            }
            new_keys[place] = key;
            new_order[place] = g.width == 1 ? k : order[k];
        }
}
