/* A row is reduced in blocks that stay in the first cache, and a block in independent lanes that fill vectors. */
#define SG_BLOCK 1024
#define SG_LANES 16
#define SG_EACH_LANE(count) _Pragma("omp simd") for (int lane = 0; lane < (count); lane++)
#define SG_EACH_HALVING(width) _Pragma("GCC unroll 4") for (int width = SG_LANES / 2; width > 0; width /= 2)

/* float32 is worth folding by hand. These are not inlined, so they are compiled once for all loops. */
typedef f64 sg_f64x4 __attribute__((vector_size(32)));
#define SG_WIDENED(x) ((sg_f64x4){(x)[0], (x)[1], (x)[2], (x)[3]})

static __attribute__((noinline, unused)) f64 sg_sum_f32(f64 total, const f32 *x, i64 count) {
    sg_f64x4 a = {0}, b = {0}, c = {0}, d = {0};
    for (; count >= 16; count -= 16, x += 16) {
        a += SG_WIDENED(x), b += SG_WIDENED(x + 4), c += SG_WIDENED(x + 8), d += SG_WIDENED(x + 12);
    }
    for (; count >= 4; count -= 4, x += 4) a += SG_WIDENED(x);
    for (; count; count--) total += *x++;
    a = a + b + (c + d);
    return total + (a[0] + a[2] + (a[1] + a[3]));
}

#ifdef __AVX__
#define SG_WIDTH 8
#define SG_LARGER __builtin_ia32_maxps256
#elif defined(__SSE__)
#define SG_WIDTH 4
#define SG_LARGER __builtin_ia32_maxps
#else
#define SG_WIDTH 4
#define SG_LARGER(x, y) ((sg_floats)(((sg_masks)(x) & (x > y)) | ((sg_masks)(y) & ~(x > y))))
#endif
typedef f32 sg_floats __attribute__((vector_size(4 * SG_WIDTH), aligned(4)));
typedef i32 sg_masks __attribute__((vector_size(4 * SG_WIDTH)));

static __attribute__((noinline, unused)) f32 sg_max_f32(f32 total, const f32 *x, i64 count) {
    i32 nan = total != total;
    if (count >= SG_WIDTH) {
        /* Two chains start from the two ends, and may overlap in the middle. */
        sg_floats low = *(const sg_floats *)x, high = low;
        sg_masks nans = {0};
        for (i64 i = 0; 2 * i < count; i += SG_WIDTH) {
            const sg_floats a = *(const sg_floats *)(x + i), b = *(const sg_floats *)(x + count - SG_WIDTH - i);
            low = SG_LARGER(low, a), high = SG_LARGER(high, b), nans |= (a != a) | (b != b);
        }
        low = SG_LARGER(low, high);
        _Pragma("GCC unroll 8") for (int lane = 0; lane < SG_WIDTH; lane++) {
            total = low[lane] > total ? low[lane] : total, nan |= nans[lane];
        }
    } else {
        for (i64 i = 0; i < count; i++) total = x[i] > total ? x[i] : total, nan |= x[i] != x[i];
    }
    return nan ? NAN : total;
}
