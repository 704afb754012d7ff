/* Matrix products of the type `real`, which is defined before this file.
 *
 * A task computes tiles of the output. For each block of the depth it packs its part of y into panels that stay
 * in the second cache, and streams them past a few rows of x, which stay in the first, with the sums in registers.
 */
#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif
/* The sums take 24 of 32 registers, or 12 of 16. */
#if defined(__AVX512F__) || defined(__aarch64__)
#define VECTORS 4
#else
#define VECTORS 2
#endif
#define ROWS 6
#define FEWER_ROWS 4
#define LANES ((i64)(VECTOR_BYTES / sizeof(real)))
#define COLUMNS (VECTORS * LANES)
#define LINE ((i64)(64 / sizeof(real)))
#define UNROLLED _Pragma("GCC unroll 16")
#define APART static __attribute__((noinline))

typedef real Vector __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(real))));
typedef real Quad __attribute__((vector_size(4 * sizeof(real)), aligned(sizeof(real))));

/* The Quad of those elements of a and b, which are numbered from 0 to 7. */
#ifdef __clang__
#define PICK(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
typedef __typeof__(_Generic((real)0, f32: (i32)0, f64: (i64)0)) Picks __attribute__((vector_size(sizeof(Quad))));
#define PICK(a, b, ...) __builtin_shuffle(a, b, (Picks){__VA_ARGS__})
#endif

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

/* `out = x @ y`, or with `add`, `out += x @ y`. */
typedef struct { Matrix x, y, out; i64 rows, depth, columns, add; } Product;

/* The cache lines of the next block of y, which are fetched a few at a time while this one is multiplied. */
typedef struct { const real *run; i64 at, length, runs, stride; } Ahead;

SG_FUNCTION Matrix from(Matrix m, i64 row, i64 column) {
    return (Matrix){m.data + row * m.row + column * m.column, m.row, m.column};
}

SG_FUNCTION i64 padded(i64 columns) { return (columns + LANES - 1) / LANES * LANES; }

/* Pack a matrix whose columns are contiguous, four by four. The sides are multiples of LINE and of 4. */
static void pack_transposed(real *restrict panel, i64 pitch, Matrix y, i64 depth, i64 columns) {
    for (i64 start = 0; start < depth; start += LINE) {
        for (i64 j = 0; j < columns; j += 4) {
            UNROLLED for (i64 k = 0; k < LINE; k += 4) {
                const real *const at = y.data + j * y.column + start + k;
                const Quad a = *(const Quad *)at, b = *(const Quad *)(at + y.column);
                const Quad c = *(const Quad *)(at + 2 * y.column), d = *(const Quad *)(at + 3 * y.column);
                real *const to = panel + (start + k) * pitch + j;
                const Quad ab_low = PICK(a, b, 0, 4, 1, 5), ab_high = PICK(a, b, 2, 6, 3, 7);
                const Quad cd_low = PICK(c, d, 0, 4, 1, 5), cd_high = PICK(c, d, 2, 6, 3, 7);
                *(Quad *)to = PICK(ab_low, cd_low, 0, 1, 4, 5);
                *(Quad *)(to + pitch) = PICK(ab_low, cd_low, 2, 3, 6, 7);
                *(Quad *)(to + 2 * pitch) = PICK(ab_high, cd_high, 0, 1, 4, 5);
                *(Quad *)(to + 3 * pitch) = PICK(ab_high, cd_high, 2, 3, 6, 7);
            }
        }
    }
}

APART void copy_matrix(Matrix to, Matrix source, i64 rows, i64 columns, i64 add) {
    for (i64 i = 0; i < rows; i++) {
        real *const row = to.data + i * to.row;
        const real *const values = source.data + i * source.row;
        i64 j = 0;
        if (to.column == 1 && source.column == 1) {
            for (; j + 4 <= columns; j += 4) {
                const Quad four = *(const Quad *)(values + j);
                *(Quad *)(row + j) = add ? *(Quad *)(row + j) + four : four;
            }
        }
        for (; j < columns; j++) {
            row[j * to.column] = add ? row[j * to.column] + values[j * source.column] : values[j * source.column];
        }
    }
}

/* Dense panels of COLUMNS columns. The last may be narrower, and is padded with zeros to whole vectors. */
static void pack_y(real *restrict panels, Matrix y, i64 depth, i64 columns) {
    const i64 whole = y.column == 1 ? columns / COLUMNS * COLUMNS : 0;
    for (i64 k = 0; whole && k < depth; k++) {
        for (i64 j = 0; j < whole; j += COLUMNS) {
            const Vector *const source = (const Vector *)(y.data + k * y.row + j);
            UNROLLED for (int n = 0; n < VECTORS; n++) ((Vector *)(panels + j * depth + k * COLUMNS))[n] = source[n];
        }
    }
    for (i64 j = whole; j < columns; j += COLUMNS) {
        const i64 width = smaller(COLUMNS, columns - j);
        const Matrix panel = {panels + j * depth, padded(width), 1}, part = from(y, 0, j);
        const i64 deep = y.row == 1 ? depth / LINE * LINE : 0, wide = width / 4 * 4;
        if (width < panel.row) memset(panel.data, 0, depth * panel.row * sizeof(real));
        pack_transposed(panel.data, panel.row, part, deep, wide);
        if (wide < width) copy_matrix(from(panel, 0, wide), from(part, 0, wide), deep, width - wide, 0);
        copy_matrix(from(panel, deep, 0), from(part, deep, 0), depth - deep, width, 0);
    }
}

/* Rows of x whose elements are far apart would evict each other from the cache. */
static Matrix pack_x(real *restrict data, Matrix x, i64 rows, i64 depth) {
    const Matrix packed = {data, 1, ROWS};
    if (x.row == 1 && rows == ROWS) {
        for (i64 k = 0; k < depth; k++) memcpy(data + k * ROWS, x.data + k * x.column, ROWS * sizeof(real));
    } else {
        copy_matrix((Matrix){data, ROWS, 1}, (Matrix){x.data, x.column, x.row}, depth, rows, 0);
    }
    return packed;
}

SG_FUNCTION void fetch_a_line(Ahead *ahead) {
    if (!ahead->runs) return;
    __builtin_prefetch(ahead->run + ahead->at, 0, 2);
    if ((ahead->at += LINE) < ahead->length) return;
    *ahead = (Ahead){ahead->run + ahead->stride, 0, ahead->length, ahead->runs - 1, ahead->stride};
}

SG_FUNCTION void add_products(const int height, const int vectors, Vector sums[ROWS][VECTORS], const real *row[ROWS],
                              i64 at, const Vector *y) {
    UNROLLED for (int i = 0; i < height; i++) {
        UNROLLED for (int n = 0; n < vectors; n++) sums[i][n] += row[i][at] * y[n];
    }
}

/* Up to `height` rows of x times one panel. Past the last row that one is computed again, and dropped. */
SG_FUNCTION void multiply_panel(const int height, const int vectors, const Product *p, Ahead *next) {
    Vector sums[ROWS][VECTORS];
    const real *row[ROWS];
    UNROLLED for (int i = 0; i < height; i++) {
        row[i] = p->x.data + smaller(i, p->rows - 1) * p->x.row;
        UNROLLED for (int n = 0; n < vectors; n++) {
            sums[i][n] = (Vector){0};
            __builtin_prefetch(p->out.data + smaller(i, p->rows - 1) * p->out.row + n * LANES, 1);
        }
    }
    const Vector *y = (const Vector *)p->y.data, *const end = y + p->depth * vectors;
    const i64 step = p->x.column;
    i64 at = 0;
    Ahead ahead = *next;
    while (ahead.runs && end - y >= 2 * vectors) {
        fetch_a_line(&ahead);
        UNROLLED for (int k = 0; k < 2; k++, y += vectors, at += step) add_products(height, vectors, sums, row, at, y);
    }
    *next = ahead;
    for (; y < end; y += vectors, at += step) add_products(height, vectors, sums, row, at, y);

    Vector edge[ROWS][VECTORS];
    const int direct = p->rows == height && p->columns == vectors * LANES && p->out.column == 1;
    const Matrix out = direct ? p->out : (Matrix){(real *)edge, COLUMNS, 1};
    if (direct && p->add) {
        UNROLLED for (int i = 0; i < height; i++) {
            UNROLLED for (int n = 0; n < vectors; n++) sums[i][n] += ((Vector *)(out.data + i * out.row))[n];
        }
    }
    UNROLLED for (int i = 0; i < height; i++) {
        UNROLLED for (int n = 0; n < vectors; n++) ((Vector *)(out.data + i * out.row))[n] = sums[i][n];
    }
    if (!direct) copy_matrix(p->out, out, p->rows, p->columns, p->add);
}

APART void multiply_any_panel(const Product *p, Ahead *ahead) {
    const i64 vectors = padded(p->columns) / LANES;
    if (vectors == VECTORS && p->rows > FEWER_ROWS) multiply_panel(ROWS, VECTORS, p, ahead);
    else if (vectors == VECTORS) multiply_panel(FEWER_ROWS, VECTORS, p, ahead);
    else if (vectors == 1) multiply_panel(ROWS, 1, p, ahead);
#if VECTORS == 4
    else if (vectors == 2) multiply_panel(ROWS, 2, p, ahead);
    else multiply_panel(ROWS, 3, p, ahead);
#endif
}

static void multiply_block(const Product *block, Ahead ahead, real *x_panel, real *y_panels) {
    pack_y(y_panels, block->y, block->depth, block->columns);
    Product p = *block;
    for (i64 i = 0; i < block->rows; i += p.rows) {
        /* Two short passes at the end waste less than a full one and a sliver. */
        const i64 left = block->rows - i;
        p.rows = smaller(left > ROWS && left <= 2 * FEWER_ROWS ? FEWER_ROWS : ROWS, left);
        p.x = from(block->x, i, 0);
        if (p.x.column != 1 && block->columns > COLUMNS) p.x = pack_x(x_panel, p.x, p.rows, p.depth);
        for (i64 j = 0; j < block->columns; j += COLUMNS) {
            p.y.data = y_panels + j * p.depth;
            p.out = from(block->out, i, j);
            p.columns = smaller(COLUMNS, block->columns - j);
            multiply_any_panel(&p, &ahead);
        }
    }
}

/* The part of a tile's product that starts at depth `k`. */
APART Product find_block(const Matmul *step, const Run *run, i64 tile, i64 k) {
    const i64 across = (step->columns - 1) / step->tile_columns + 1, down = (step->rows - 1) / step->tile_rows + 1;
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
    const i64 rows = smaller(step->tile_rows, step->rows - i), depth = smaller(step->tile_depth, step->depth - k);
    const i64 columns = smaller(step->tile_columns, step->columns - j);
    return (Product){from(x, i, k), from(y, k, j), from(out, i, j), rows, depth, columns, k > 0};
}

/* A run that does not start on a cache line ends in one more. */
static Ahead lines_of_y(Product p) {
    if (p.y.column == 1) return (Ahead){p.y.data, 0, p.columns + LINE - 1, p.depth, p.y.row};
    return (Ahead){p.y.data, 0, p.depth + LINE - 1, p.y.row == 1 ? p.columns : 0, p.y.column};
}

void sg_matmul(const Step *head, Run *run, i64 task, i64 thread) {
    const Matmul *const step = (const Matmul *)head;
    real *const y_panels = (real *)(resolve(run, step->scratch) + thread * step->scratch_stride);
    real *const x_panel = y_panels + step->tile_depth * step->tile_columns;
    for (i64 tile = task * step->chunk; tile < smaller((task + 1) * step->chunk, step->tiles); tile++) {
        for (i64 k = 0; k < step->depth; k += step->tile_depth) {
            const Product block = find_block(step, run, tile, k);
            const i64 next = k + step->tile_depth;
            Ahead ahead = {0};
            if (next < step->depth) ahead = lines_of_y(find_block(step, run, tile, next));
            else if (tile + 1 < step->tiles) ahead = lines_of_y(find_block(step, run, tile + 1, 0));
            multiply_block(&block, ahead, x_panel, y_panels);
        }
    }
}
