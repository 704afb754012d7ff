/* A matrix product for CPUs. One work-item computes `band` rows by $width columns of `out`: it packs a panel of `y`
 * into an array of its own, and sweeps it with 6 rows of `x` at a time, whose totals stay in vector registers.
 * A long inner axis is cut into `parts`, whose products the next kernel sums. */
$kernel(__global const $stored *x, __global const $stored *y, __global $stored *out, $geometry)
{
#pragma OPENCL FP_CONTRACT ON
    $number panel[$depth * $width] __attribute__((aligned(64)));

    long task = $group;
    const long column = peel(&task, g.column_blocks) * $width, first_row = peel(&task, g.row_blocks) * g.band;
    const long part = peel(&task, g.parts), start = part * g.span, end = min(g.depth, start + g.span);
    const long end_row = min(g.rows, first_row + g.band);
    const int width = min(g.columns - column, (long)$width);
    $seek
    y += column * g.y_column;
    out += part * g.out_part + column * g.out_column;
    for (int axis = g.rank - 1; axis >= 0; axis--) {
        const long at = peel(&task, g.shape[axis]);
        x += at * g.x_strides[axis];
        y += at * g.y_strides[axis];
        out += at * g.out_strides[axis];
    }

    for (long k0 = start; k0 < end; k0 += $depth) {
        const int depth = min(end - k0, (long)$depth);
        for (int k = 0; k < depth; k++) {
            __global const $stored *line = y + (k0 + k) * g.y_depth;
            if (width == $width && g.y_column == 1) {
#pragma unroll
                for (int j = 0; j < $width; j++)
                    panel[k * $width + j] = line[j];
            } else {
#pragma nounroll
                for (int j = 0; j < $width; j++)
                    panel[k * $width + j] = j < width ? line[j * g.y_column] : 0;
            }
        }
        for (long row = first_row; row < end_row; row += 6) {
            /* Rows past the end repeat the last one, and are not stored. */
            __global const $stored *lines[6];
            $number$width total[6];
#pragma unroll
            for (int i = 0; i < 6; i++) {
                lines[i] = x + min(row + i, end_row - 1) * g.x_row + k0 * g.x_depth;
                total[i] = 0;
            }
            for (int k = 0; k < depth; k++) {
                const $number$width across = ((const $number$width *)panel)[k];
#pragma unroll
                for (int i = 0; i < 6; i++)
                    total[i] += ($number)lines[i][k * g.x_depth] * across;
            }
            union { $number$width whole; $number at[$width]; } done[6];
#pragma unroll
            for (int i = 0; i < 6; i++)
                done[i].whole = total[i];
#pragma nounroll
            for (int i = 0; i < min(end_row - row, 6L); i++) {
                __global $stored *line = out + (row + i) * g.out_row;
                if (width == $width && g.out_column == 1 && k0 == start) {
#pragma unroll
                    for (int j = 0; j < $width; j++)
                        line[j] = done[i].at[j];
                } else if (width == $width && g.out_column == 1) {
#pragma unroll
                    for (int j = 0; j < $width; j++)
                        line[j] += done[i].at[j];
                } else {
#pragma nounroll
                    for (int j = 0; j < width; j++)
                        line[j * g.out_column] = done[i].at[j] + (k0 == start ? 0 : line[j * g.out_column]);
                }
            }
        }
    }
}
