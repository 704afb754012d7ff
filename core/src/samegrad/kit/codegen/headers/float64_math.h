/* float64 functions without calls or branches, and the float32 ones that need its precision. Each is within 4 ulp. */
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA) || defined(__FP_FAST_FMA)
#define SG_FMA64(x, y, z) __builtin_fma(x, y, z)
#else
#define SG_FMA64(x, y, z) ((x) * (y) + (z))
#endif

/* a + b x + c x^2 + d x^3 */
#define SG_CUBIC(x, a, b, c, d) SG_FMA64(SG_FMA64(SG_FMA64(d, x, c), x, b), x, a)

#define SG_LN2_HIGH64 0x1.62e42fefa2p-1
#define SG_LN2_LOW64 0x1.9ef35793c7673p-41

/* exp(x) = 2^(biased - 1023) * (1 + rest). The exponents are unsigned, as AVX2 has few signed 64-bit operations. */
typedef struct { u64 biased; f64 rest; } sg_exp_parts64;

SG_FUNCTION sg_exp_parts64 sg_split_exp64(f64 x) {
    const f64 shifted = SG_FMA64(x, 1.4426950408889634, 0x1.8p52), n = shifted - 0x1.8p52;
    const f64 r = SG_FMA64(n, -SG_LN2_LOW64, SG_FMA64(n, -SG_LN2_HIGH64, x)), square = r * r, fourth = square * square;
    /* Taylor's series, from the second power to the thirteenth. */
    const f64 low = SG_CUBIC(r, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120);
    const f64 middle = SG_CUBIC(r, 1.0 / 720, 1.0 / 5040, 1.0 / 40320, 1.0 / 362880);
    const f64 high = SG_CUBIC(r, 1.0 / 3628800, 1.0 / 39916800, 1.0 / 479001600, 1.0 / 6227020800);
    const f64 series = SG_FMA64(SG_FMA64(high, fourth, middle), fourth, low);
    return (sg_exp_parts64){sg_bits_of_f64(shifted) - 0x4338000000000000u + 1023, SG_FMA64(square, series, r)};
}

SG_FUNCTION f64 sg_exp_f64(f64 x) {
    const f64 capped = x > 710 ? 710 : x;
    const sg_exp_parts64 e = sg_split_exp64(x < -746 ? 0 : capped);
    /* The power of two may be out of range where the result is not. */
    const u64 both = e.biased + 1023, half = both >> 1;
    const f64 first = sg_f64_of_bits(half << 52), second = sg_f64_of_bits((both - half) << 52);
    return sg_f64_of_bits(sg_bits_of_f64(SG_FMA64(e.rest, first, first) * second) & (x < -746 ? 0 : ~(u64)0));
}

SG_FUNCTION f64 sg_expm1_f64(f64 x) {
    const f64 capped = x > 710 ? 710 : x;
    const sg_exp_parts64 e = sg_split_exp64(capped < -40 ? -40 : capped);
    const f64 half = sg_f64_of_bits((e.biased - 1) << 52);
    return fabs(x) < 0x1p-54 ? x : 2 * SG_FMA64(e.rest, half, half - 0.5);
}

SG_FUNCTION f64 sg_tanh_f64(f64 x) {
    const sg_exp_parts64 e = sg_split_exp64(2 * (fabs(x) > 20 ? 20 : fabs(x)));
    const f64 scale = sg_f64_of_bits(e.biased << 52), grown = SG_FMA64(e.rest, scale, scale - 1);
    return copysign(grown / (grown + 2), x);
}

/* log(x * 2^exponent) + correction, for a positive normal x, in the way of sg_log_normal. */
SG_FUNCTION f64 sg_log_normal64(f64 x, f64 exponent, f64 correction) {
    const u64 one = 0x3ff0000000000000u, root_of_half = 0x3fe6a09e667f3bcdu;
    const u64 biased = (sg_bits_of_f64(x) + (one - root_of_half)) >> 52;
    const f64 f = sg_f64_of_bits(sg_bits_of_f64(x) - (biased << 52) + one) - 1;
    const f64 n = sg_f64_of_bits(biased | 0x4330000000000000u) - (0x1p52 + 1023) + exponent;
    const f64 s = f / (2 + f), z = s * s;
    const f64 high = SG_CUBIC(z, 2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21);
    const f64 middle = SG_CUBIC(z, 2.0 / 9, 2.0 / 11, 2.0 / 13, high);
    const f64 series = z * SG_CUBIC(z, 2.0 / 3, 2.0 / 5, 2.0 / 7, middle);
    return SG_FMA64(n, SG_LN2_HIGH64, f + SG_FMA64(s, series - f, SG_FMA64(n, SG_LN2_LOW64, correction)));
}

/* `usual` if x is positive and finite, and else log(x). */
SG_FUNCTION f64 sg_log_or64(f64 x, f64 usual) {
    const f64 special = x == 0 ? -INFINITY : x < 0 ? NAN : x;
    return (x > 0) & (x < INFINITY) ? usual : special;
}

SG_FUNCTION f64 sg_log_f64(f64 x) {
    const int subnormal = x < 0x1p-1022;
    return sg_log_or64(x, sg_log_normal64(x * (subnormal ? 0x1p54 : 1), subnormal ? -54.0 : 0.0, 0));
}

SG_FUNCTION f64 sg_log1p_f64(f64 x) {
    const f64 sum = 1 + x, logarithm = sg_log_or64(sum, sg_log_normal64(sum, 0, (x - (sum - 1)) / sum));
    return sum == 1 ? x : logarithm;
}

SG_FUNCTION f32 sg_pow_f32(f32 x, f32 y) {
    const f64 size = fabsf(x);
    const f32 magnitude = (f32)sg_exp_f64(y * sg_log_or64(size, sg_log_normal64(size, 0, 0)));
    const f32 unsigned_power = (y == 0) | (x == 1) | ((x == -1) & (y == y)) ? 1 : magnitude;
    const int whole = floorf(y) == y, odd = whole & (2 * floorf(y / 2) != y);
    const u32 sign = sg_bits_of_f32(x) & (odd ? 0x80000000u : 0);
    return sg_f32_of_bits(sg_bits_of_f32(unsigned_power) | sign | ((x < 0) & (x > -INFINITY) & !whole ? ~0u : 0));
}

SG_FUNCTION f64 sg_fraction(f64 x) { return x - rint(x); }

/* x radians in turns, between -1/2 and 1/2. 1 / (2 pi) is cut into pieces whose products with x are exact, so that
 * whole turns drop out without error however large x is. */
SG_FUNCTION f64 sg_turns(f32 x) {
    f64 turns = sg_fraction(x * 0x1.45f306dp-3);
    turns = sg_fraction(turns + sg_fraction(x * 0x1.9391054p-32));
    turns += sg_fraction(x * 0x1.4fe13abp-61);
    turns += sg_fraction(x * 0x1.d1f534dp-90);
    turns += sg_fraction(x * 0x1.b81b6c5p-119);
    return SG_FMA64(x, 0x1.5993c439041fep-150, sg_fraction(turns));
}

/* Taylor's series, which has the precision of float32 up to a quarter of a turn. */
SG_FUNCTION f64 sg_small_sine(f64 turns) {
    const f64 x = turns * 6.283185307179586, z = x * x;
    const f64 high = SG_CUBIC(z, -1.0 / 5040, 1.0 / 362880, -1.0 / 39916800, 1.0 / 6227020800);
    return x * SG_CUBIC(z, 1.0, -1.0 / 6, 1.0 / 120, high);
}

SG_FUNCTION f64 sg_sine(f64 turns) { return sg_small_sine(fabs(turns) > 0.25 ? copysign(0.5, turns) - turns : turns); }
SG_FUNCTION f64 sg_cosine(f64 turns) { return sg_small_sine(0.25 - fabs(turns)); }

/* Taking the fraction loses the sign of a zero. */
SG_FUNCTION f32 sg_keep_zero(f32 x, f64 result) {
    return sg_f32_of_bits(sg_bits_of_f32((f32)result) | (x == 0 ? sg_bits_of_f32(x) : 0));
}

SG_FUNCTION f32 sg_sin_f32(f32 x) { return sg_keep_zero(x, sg_sine(sg_turns(x))); }
SG_FUNCTION f32 sg_cos_f32(f32 x) { return (f32)sg_cosine(sg_turns(x)); }

SG_FUNCTION f32 sg_tan_f32(f32 x) {
    const f64 turns = sg_turns(x);
    return sg_keep_zero(x, sg_sine(turns) / sg_cosine(turns));
}
