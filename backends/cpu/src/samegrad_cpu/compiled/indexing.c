/* check_index, gather, scatter and scatter_add. */

/* An axis along which two arrays are walked together. */
typedef struct { i64 length, indexed, listed; } Axis;

/* Rows of the `indexed` array, and as many of the `listed` one, which has them one after the other. */
typedef struct {
    Step head;
    Address indexed, listed;
    i64 count, chunk;   /* rows in all, and per task */
    i64 listed_stride;  /* between rows */
    i64 item_size;
    Address links;      /* scatter_add: `count` Links, and then a hash table */
    i64 table_bits;
    i64 indices, axes, lines; /* a row has `lines` runs along its last axis */
    struct { Address start; i64 stride, indexed_stride; } index[];
    /* Then the axes of a row. */
} Rows;

typedef struct {
    Step head;
    Address index, out;
    i64 size, wrap, axes, lines;
    Axis axis[];
} Check;

/* Where a run along the last axis starts, from the start of each array's row. */
typedef struct { i64 indexed, listed; } Line;

SG_FUNCTION Line find_line(const Axis *axis, i64 axes, i64 number) {
    Line line = {0, 0};
    for (i64 n = axes - 2; n >= 0; number /= axis[n--].length) {
        line.indexed += number % axis[n].length * axis[n].indexed;
        line.listed += number % axis[n].length * axis[n].listed;
    }
    return line;
}

SG_FUNCTION const Axis *row_axes(const Rows *rows) { return (const Axis *)(rows->index + rows->indices); }

SG_FUNCTION i64 row_offset(const Rows *rows, const Run *run, i64 k) {
    i64 offset = 0;
    for (i64 n = 0; n < rows->indices; n++) {
        const char *const index = resolve(run, rows->index[n].start) + k * rows->index[n].stride;
        offset += *(const i64 *)index * rows->index[n].indexed_stride;
    }
    return offset;
}

void sg_check_index(const Step *step, Run *run, i64 task, i64 thread) {
    const Check *const check = (const Check *)step;
    const Axis last = check->axis[check->axes - 1];
    const i64 size = check->size, wrap = check->wrap ? size : 0;
    for (i64 number = 0; number < check->lines; number++) {
        const Line line = find_line(check->axis, check->axes, number);
        const char *const from = resolve(run, check->index) + line.indexed;
        for (i64 i = 0; i < last.length; i++) {
            const i64 index = *(const i64 *)(from + i * last.indexed);
            if (index < -wrap || index >= size) {
                run->failed = 1;
                run->bad_index = index;
                return;
            }
        }
    }
    /* Only now, since a failed check must leave `out` alone if it is an argument. */
    for (i64 number = 0; number < check->lines; number++) {
        const Line line = find_line(check->axis, check->axes, number);
        const char *const from = resolve(run, check->index) + line.indexed;
        char *const to = resolve(run, check->out) + line.listed;
        for (i64 i = 0; i < last.length; i++) {
            const i64 index = *(const i64 *)(from + i * last.indexed);
            *(i64 *)(to + i * last.listed) = index < 0 ? index + size : index;
        }
    }
}

SG_FUNCTION void copy_items(char *to, i64 to_stride, const char *from, i64 from_stride, i64 length, size_t size) {
    for (i64 i = 0; i < length; i++) memcpy(to + i * to_stride, from + i * from_stride, size);
}

SG_FUNCTION void copy_line(char *to, i64 to_stride, const char *from, i64 from_stride, i64 length, i64 size) {
    if (length > 4 && to_stride == size && from_stride == size) memcpy(to, from, length * size);
    else if (size == 4) copy_items(to, to_stride, from, from_stride, length, 4);
    else if (size == 8) copy_items(to, to_stride, from, from_stride, length, 8);
    else if (size == 2) copy_items(to, to_stride, from, from_stride, length, 2);
    else copy_items(to, to_stride, from, from_stride, length, 1);
}

/* The hardware cannot guess where the next rows are. */
SG_FUNCTION void prefetch_ahead(const Rows *rows, const Run *run, i64 k, i64 end, Axis last) {
    const i64 bytes = last.indexed == rows->item_size ? smaller(last.length * last.indexed, 512) : 0;
    if (bytes < 64 || k + 4 >= end) return;
    const char *const row = resolve(run, rows->indexed) + row_offset(rows, run, k + 4);
    for (i64 at = 0; at < bytes; at += 64) __builtin_prefetch(row + at);
}

SG_FUNCTION void copy_rows(const Rows *rows, const Run *run, i64 task, int gathering) {
    const Axis *const axis = row_axes(rows), last = axis[rows->axes - 1];
    const i64 end = smaller((task + 1) * rows->chunk, rows->count);
    for (i64 k = task * rows->chunk; k < end; k++) {
        prefetch_ahead(rows, run, k, end, last);
        char *const indexed_row = resolve(run, rows->indexed) + row_offset(rows, run, k);
        char *const listed_row = resolve(run, rows->listed) + k * rows->listed_stride;
        for (i64 number = 0; number < rows->lines; number++) {
            const Line line = find_line(axis, rows->axes, number);
            char *const indexed = indexed_row + line.indexed, *const listed = listed_row + line.listed;
            if (gathering) copy_line(listed, last.listed, indexed, last.indexed, last.length, rows->item_size);
            else copy_line(indexed, last.indexed, listed, last.listed, last.length, rows->item_size);
        }
    }
}

void sg_gather(const Step *step, Run *run, i64 task, i64 thread) { copy_rows((const Rows *)step, run, task, 1); }

/* One task, so that the last of equal indices wins. */
void sg_scatter(const Step *step, Run *run, i64 task, i64 thread) { copy_rows((const Rows *)step, run, task, 0); }

/* The rows of equal indices form a chain, in order. The task that holds the first of them adds them all. */
typedef struct {
    i64 offset; /* of the indexed row; TAKEN if an earlier row has the same */
    i64 next;   /* or 0 at the end of the chain */
} Link;
#define TAKEN INT64_MIN

void sg_link_repeats(const Step *step, Run *run, i64 task, i64 thread) {
    const Rows *const rows = (const Rows *)step;
    Link *const links = (Link *)resolve(run, rows->links);
    i64 *const firsts = (i64 *)(links + rows->count);
    const u64 slots = (u64)1 << rows->table_bits;
    memset(firsts, -1, slots * sizeof *firsts);
    for (i64 k = rows->count - 1; k >= 0; k--) {
        const i64 offset = row_offset(rows, run, k);
        u64 slot = (u64)offset * 0x9e3779b97f4a7c15u; /* 2^64 over the golden ratio */
        slot = (slot ^ slot >> 32) * 0x9e3779b97f4a7c15u >> (64 - rows->table_bits);
        while (firsts[slot] >= 0 && links[firsts[slot]].offset != offset) slot = (slot + 1) & (slots - 1);
        links[k] = (Link){offset, firsts[slot] < 0 ? 0 : firsts[slot]};
        if (firsts[slot] >= 0) links[firsts[slot]].offset = TAKEN;
        firsts[slot] = k;
    }
}

/* Not inlined, because vectorizing these takes longer than compiling all the rest. */
static __attribute__((noinline)) f64 load_half(const char *at) { return sg_f32_from_f16(*(const u16 *)at); }

static __attribute__((noinline)) void add_to_half(char *at, f64 total) {
    *(u16 *)at = sg_f16_from_f32(sg_f32_from_f16(*(u16 *)at) + sg_f32_from_f16(sg_f16_from_f64(total)));
}

SG_FUNCTION f64 load(const char *at, i64 size) {
    return size == 8 ? *(const f64 *)at : size == 4 ? *(const f32 *)at : load_half(at);
}

/* The total is rounded to the dtype before it is added. */
SG_FUNCTION void add_total(char *at, f64 total, i64 size) {
    if (size == 8) *(f64 *)at += total;
    else if (size == 4) *(f32 *)at += (f32)total;
    else add_to_half(at, total);
}

#define TOTALS 256

/* float64 has no wider type to hide the rounding of a long chain, so `lost` collects what each addition drops. */
SG_FUNCTION void accumulate(f64 *total, f64 *lost, f64 value, i64 size) {
    const f64 sum = *total + value, kept = sum - *total;
    if (size == 8) *lost += (*total - (sum - kept)) + (value - kept);
    *total = sum;
}

/* After an infinity or NaN, `lost` is NaN and means nothing. */
SG_FUNCTION f64 settle(f64 total, const f64 *lost, i64 size) {
    return size == 8 && (*lost < 0 || *lost > 0) ? total + *lost : total;
}

/* Add the chain that starts at row `first` to one line. `values` is that line in row 0. */
SG_FUNCTION void add_chain(char *out, const char *values, const Rows *rows, const Link *links, i64 first, Axis line,
                           i64 size) {
    const char *const own = values + first * rows->listed_stride;
    if (!links[first].next) {
#pragma omp simd
        for (i64 i = 0; i < line.length; i++) {
            add_total(out + i * line.indexed, load(own + i * line.listed, size), size);
        }
        return;
    }
    for (i64 start = 0; start < line.length; start += TOTALS) {
        const i64 count = smaller(TOTALS, line.length - start);
        f64 totals[TOTALS], lost[TOTALS];
        if (size == 8) memset(lost, 0, count * sizeof *lost);
#pragma omp simd
        for (i64 i = 0; i < count; i++) totals[i] = load(own + (start + i) * line.listed, size);
        for (i64 k = links[first].next; k; k = links[k].next) {
            const char *const repeat = values + k * rows->listed_stride + start * line.listed;
#pragma omp simd
            for (i64 i = 0; i < count; i++) {
                accumulate(totals + i, lost + i, load(repeat + i * line.listed, size), size);
            }
        }
#pragma omp simd
        for (i64 i = 0; i < count; i++) {
            add_total(out + (start + i) * line.indexed, settle(totals[i], lost + i, size), size);
        }
    }
}

void sg_scatter_add(const Step *step, Run *run, i64 task, i64 thread) {
    const Rows *const rows = (const Rows *)step;
    const Link *const links = (const Link *)resolve(run, rows->links);
    const Axis *const axis = row_axes(rows), last = axis[rows->axes - 1];
    const i64 size = rows->item_size, end = smaller((task + 1) * rows->chunk, rows->count);
    const int dense = last.indexed == size && last.listed == size;
    for (i64 k = task * rows->chunk; k < end; k++) {
        if (links[k].offset == TAKEN) continue;
        prefetch_ahead(rows, run, k, end, last);
        for (i64 number = 0; number < rows->lines; number++) {
            const Line line = find_line(axis, rows->axes, number);
            char *const out = resolve(run, rows->indexed) + links[k].offset + line.indexed;
            const char *const values = resolve(run, rows->listed) + line.listed;
            /* With constant sizes and strides the common cases are vectorized. */
            if (dense && size == 4) add_chain(out, values, rows, links, k, (Axis){last.length, 4, 4}, 4);
            else if (dense && size == 8) add_chain(out, values, rows, links, k, (Axis){last.length, 8, 8}, 8);
            else add_chain(out, values, rows, links, k, last, size);
        }
    }
}
