/* A matrix product for GPUs. A work-group of $side by $side computes a square of `out`, and each work-item keeps
 * 4 by 4 of it in registers. A long inner axis is cut into `parts`, whose products the next kernel sums. */
#define EDGE (4 * $side)
#define ITEMS ($side * $side)
#define MULTIPLY_ADD(a, b, c) $multiply_add
$kernel($global const $stored *x, $global const $stored *y, $global $stored *out, $geometry)
{
    /* The extra column keeps a transposing store clear of bank conflicts. */
    $local $number x_tile[$depth][EDGE + 1], y_tile[$depth][EDGE + 1];
    const int item = $local_id, down = item / $side, across = item % $side;

    i64 task = $group;
    const i64 column = peel(&task, g.column_blocks) * EDGE, row = peel(&task, g.row_blocks) * EDGE;
    const i64 part = peel(&task, g.parts), start = part * g.span, end = min(g.depth, start + g.span);
    $seek
    x += row * g.x_row;
    y += column * g.y_column;
    out += part * g.out_part;
    for (int axis = g.rank - 1; axis >= 0; axis--) {
        const i64 at = peel(&task, g.shape[axis]);
        x += at * g.x_strides[axis];
        y += at * g.y_strides[axis];
        out += at * g.out_strides[axis];
    }

    /* Adjacent work-items load along whichever axis is the closer in memory. */
    const bool x_by_depth = abs(g.x_depth) <= abs(g.x_row), y_by_depth = abs(g.y_depth) < abs(g.y_column);
    $number total[4][4] = {{0}};
    for (i64 k0 = start; k0 < end; k0 += $depth) {
        for (int n = item; n < $depth * EDGE; n += ITEMS) {
            const int xk = x_by_depth ? n % $depth : n / EDGE, i = x_by_depth ? n / $depth : n % EDGE;
            const int yk = y_by_depth ? n % $depth : n / EDGE, j = y_by_depth ? n / $depth : n % EDGE;
            x_tile[xk][i] = row + i < g.rows && k0 + xk < end ? x[i * g.x_row + (k0 + xk) * g.x_depth] : 0;
            y_tile[yk][j] = column + j < g.columns && k0 + yk < end ? y[j * g.y_column + (k0 + yk) * g.y_depth] : 0;
        }
        $barrier;
        for (int k = 0; k < $depth; k++) {
#pragma unroll
            for (int i = 0; i < 4; i++)
#pragma unroll
                for (int j = 0; j < 4; j++)
                    total[i][j] = MULTIPLY_ADD(x_tile[k][down + i * $side], y_tile[k][across + j * $side], total[i][j]);
        }
        $barrier;
    }

#pragma unroll
    for (int i = 0; i < 4; i++)
#pragma unroll
        for (int j = 0; j < 4; j++) {
            const i64 r = row + down + i * $side, c = column + across + j * $side;
            if (r < g.rows && c < g.columns)
                out[r * g.out_row + c * g.out_column] = ($stored)total[i][j];
        }
}
#undef EDGE
#undef ITEMS
#undef MULTIPLY_ADD
