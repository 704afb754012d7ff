/* Matrix products of the type `real`, which is defined before this file.
 *
 * A task computes tiles of the output. For each block of the depth it packs its part of y into panels that stay
 * in the second cache, and streams them past a few rows of x, which stay in the first, with the sums in registers.
 */
#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#define ROWS 12
#elif defined(__AVX__)
#define VECTOR_BYTES 32
#define ROWS 6
#else
#define VECTOR_BYTES 16
#define ROWS 6
#endif
#define LANES ((i64)(VECTOR_BYTES / sizeof(real)))
#define COLUMNS (2 * LANES)
#define UNROLLED _Pragma("GCC unroll 16")

typedef real Vector __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(real))));
typedef real Quad __attribute__((vector_size(4 * sizeof(real)), aligned(sizeof(real))));

typedef struct {
    Step head;
    struct { Address start; i64 row, column; } x, y, out; /* these strides count elements */
    i64 rows, depth, columns;
    i64 tile_rows, tile_depth, tile_columns;
    i64 tiles, chunk; /* in all, and per task */
    Address scratch;
    i64 scratch_stride; /* between threads */
    i64 batch_axes;
    struct { i64 length, x, y, out; } batch[];
} Matmul;

typedef struct { real *data; i64 row, column; } Matrix;

SG_FUNCTION Matrix from(Matrix m, i64 row, i64 column) {
    return (Matrix){m.data + row * m.row + column * m.column, m.row, m.column};
}

/* A full panel of a matrix whose columns are contiguous, four by four. Returns how many rows it has done. */
static i64 pack_transposed(real *restrict panel, Matrix y, i64 depth) {
    const i64 done = depth / 4 * 4;
    for (i64 j = 0; j < COLUMNS; j += 4) {
        for (i64 k = 0; k < done; k += 4) {
            const real *const at = y.data + j * y.column + k;
            const Quad a = *(const Quad *)at, b = *(const Quad *)(at + y.column);
            const Quad c = *(const Quad *)(at + 2 * y.column), d = *(const Quad *)(at + 3 * y.column);
            UNROLLED for (int n = 0; n < 4; n++) *(Quad *)(panel + (k + n) * COLUMNS + j) = (Quad){a[n], b[n], c[n], d[n]};
        }
    }
    return done;
}

/* Panels of COLUMNS columns, each dense, the last padded with zeros. */
static void pack_y(real *restrict panels, Matrix y, i64 depth, i64 columns) {
    i64 j = 0;
    if (y.column == 1) {
        j = columns / COLUMNS * COLUMNS;
        for (i64 k = 0; k < depth; k++) {
            for (i64 at = 0; at < j; at += COLUMNS) {
                const Vector *const source = (const Vector *)(y.data + k * y.row + at);
                Vector *const target = (Vector *)(panels + at * depth + k * COLUMNS);
                target[0] = source[0];
                target[1] = source[1];
            }
        }
    }
    for (; j < columns; j += COLUMNS) {
        real *const panel = panels + j * depth;
        const Matrix part = from(y, 0, j);
        const i64 width = smaller(COLUMNS, columns - j);
        if (width < COLUMNS) memset(panel, 0, depth * COLUMNS * sizeof(real));
        for (i64 k = width == COLUMNS && y.row == 1 ? pack_transposed(panel, part, depth) : 0; k < depth; k++) {
            for (i64 n = 0; n < width; n++) panel[k * COLUMNS + n] = *from(part, k, n).data;
        }
    }
}

/* Rows of x whose elements are far apart would evict each other from the cache. */
static Matrix pack_x(real *restrict panel, Matrix x, i64 rows, i64 depth) {
    if (x.row == 1 && rows == ROWS) {
        for (i64 k = 0; k < depth; k++) memcpy(panel + k * ROWS, x.data + k * x.column, ROWS * sizeof(real));
    } else {
        for (i64 k = 0; k < depth; k++) {
            for (i64 i = 0; i < rows; i++) panel[k * ROWS + i] = *from(x, i, k).data;
        }
    }
    return (Matrix){panel, 1, ROWS};
}

static __attribute__((noinline)) void store_edge(Matrix out, const real *sums, i64 rows, i64 columns, int add) {
    for (i64 i = 0; i < rows; i++) {
        for (i64 j = 0; j < columns; j++) {
            real *const at = from(out, i, j).data;
            *at = add ? *at + sums[i * COLUMNS + j] : sums[i * COLUMNS + j];
        }
    }
}

/* Up to `height` rows of x times one panel. Past the last row that one is computed again, and dropped. */
SG_FUNCTION void multiply_panel(const int height, Matrix x, const real *panel, Matrix out, i64 rows, i64 depth,
                                i64 columns, int add) {
    Vector sums[ROWS][2];
    const real *row[ROWS];
    UNROLLED for (int i = 0; i < height; i++) {
        sums[i][0] = sums[i][1] = (Vector){0};
        row[i] = x.data + smaller(i, rows - 1) * x.row;
        __builtin_prefetch(out.data + smaller(i, rows - 1) * out.row, 1);
    }
    _Pragma("GCC unroll 2") for (i64 k = 0, at = 0; k < depth; k++, at += x.column) {
        const Vector left = *(const Vector *)(panel + k * COLUMNS);
        const Vector right = *(const Vector *)(panel + k * COLUMNS + LANES);
        UNROLLED for (int i = 0; i < height; i++) {
            sums[i][0] += row[i][at] * left;
            sums[i][1] += row[i][at] * right;
        }
    }
    if (rows == height && columns == COLUMNS && out.column == 1) {
        UNROLLED for (int i = 0; i < height; i++) {
            Vector *const target = (Vector *)(out.data + i * out.row);
            target[0] = add ? target[0] + sums[i][0] : sums[i][0];
            target[1] = add ? target[1] + sums[i][1] : sums[i][1];
        }
    } else {
        Vector edge[ROWS][2];
        UNROLLED for (int i = 0; i < height; i++) {
            edge[i][0] = sums[i][0];
            edge[i][1] = sums[i][1];
        }
        store_edge(out, (const real *)edge, rows, columns, add);
    }
}

static __attribute__((noinline)) void multiply_rows(Matrix x, const real *panels, Matrix out, i64 rows, i64 depth,
                                                    i64 columns, int add) {
    for (i64 j = 0; j < columns; j += COLUMNS) {
        const real *const panel = panels + j * depth;
        const i64 width = smaller(COLUMNS, columns - j);
        if (rows > 2 * ROWS / 3) multiply_panel(ROWS, x, panel, from(out, 0, j), rows, depth, width, add);
        else multiply_panel(2 * ROWS / 3, x, panel, from(out, 0, j), rows, depth, width, add);
    }
}

static void multiply_tile(Matrix x, Matrix y, Matrix out, i64 rows, i64 columns, const Matmul *step, real *scratch) {
    real *const x_panel = scratch + step->tile_depth * step->tile_columns;
    for (i64 k = 0; k < step->depth; k += step->tile_depth) {
        const i64 depth = smaller(step->tile_depth, step->depth - k);
        pack_y(scratch, from(y, k, 0), depth, columns);
        for (i64 i = 0, height; i < rows; i += height) {
            /* Two short passes at the end waste less than a full one and a sliver. */
            height = smaller(rows - i > ROWS && rows - i <= 4 * ROWS / 3 ? 2 * ROWS / 3 : ROWS, rows - i);
            Matrix part = from(x, i, k);
            if (x.column != 1 && columns > COLUMNS) part = pack_x(x_panel, part, height, depth);
            multiply_rows(part, scratch, from(out, i, 0), height, depth, columns, k > 0);
        }
    }
}

void sg_matmul(const Step *head, Run *run, i64 task, i64 thread) {
    const Matmul *const step = (const Matmul *)head;
    real *const scratch = (real *)(resolve(run, step->scratch) + thread * step->scratch_stride);
    const i64 across = (step->columns - 1) / step->tile_columns + 1, down = (step->rows - 1) / step->tile_rows + 1;
    for (i64 tile = task * step->chunk; tile < smaller((task + 1) * step->chunk, step->tiles); tile++) {
        Matrix x = {(real *)resolve(run, step->x.start), step->x.row, step->x.column};
        Matrix y = {(real *)resolve(run, step->y.start), step->y.row, step->y.column};
        Matrix out = {(real *)resolve(run, step->out.start), step->out.row, step->out.column};
        for (i64 n = step->batch_axes - 1, rest = tile / across / down; n >= 0; rest /= step->batch[n--].length) {
            const i64 position = rest % step->batch[n].length;
            x.data += position * step->batch[n].x;
            y.data += position * step->batch[n].y;
            out.data += position * step->batch[n].out;
        }
        const i64 i = tile / across % down * step->tile_rows, j = tile % across * step->tile_columns;
        const i64 rows = smaller(step->tile_rows, step->rows - i);
        const i64 columns = smaller(step->tile_columns, step->columns - j);
        multiply_tile(from(x, i, 0), from(y, 0, j), from(out, i, j), rows, columns, step, scratch);
    }
}
