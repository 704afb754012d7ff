/* float32 functions without calls or branches, so that the loops around them vectorize. Each is within 3 ulp. */
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA) || defined(__FP_FAST_FMAF)
#define SG_FMA(x, y, z) __builtin_fmaf(x, y, z)
#else
#define SG_FMA(x, y, z) ((x) * (y) + (z))
#endif

/* log(2) in two parts. The first is short, so that its product with any exponent is exact. */
#define SG_LN2_HIGH 0x1.62e4p-1f
#define SG_LN2_LOW 1.42860682e-06f

SG_FUNCTION f32 sg_power_of_two(u32 n) { return sg_f32_of_bits((n + 127) << 23); }

/* exp(x) = 2^n * (1 + rest) */
typedef struct { i32 n; f32 rest; } sg_exp_parts;

SG_FUNCTION sg_exp_parts sg_split_exp(f32 x) {
    /* The addition rounds x / log(2) to a whole number and leaves that in the low bits. */
    const f32 shifted = SG_FMA(x, 1.44269504f, 0x1.8p23f), n = shifted - 0x1.8p23f;
    const f32 r = SG_FMA(n, -SG_LN2_LOW, SG_FMA(n, -SG_LN2_HIGH, x)), square = r * r;
    /* A least-squares fit of (expm1(r) - r) / r^2 for |r| <= log(2) / 2. */
    const f32 high = SG_FMA(square, 0.00139411492f, SG_FMA(r, 0.00836678501f, 0.0416663513f));
    const f32 fit = SG_FMA(square, high, SG_FMA(r, 0.166665405f, 0.5f));
    return (sg_exp_parts){(i32)(sg_bits_of_f32(shifted) - 0x4b400000u), SG_FMA(square, fit, r)};
}

SG_FUNCTION f32 sg_exp_f32(f32 x) {
    /* Masked logits are common, and a product that underflows is slow on many processors. */
    const u32 nonzero = x < -104.0f ? 0 : ~0u;
    const sg_exp_parts e = sg_split_exp(sg_f32_of_bits(sg_bits_of_f32(x > 89.0f ? 89.0f : x) & nonzero));
    /* 2^n may be out of range where the result is not. */
    const f32 first = sg_power_of_two(e.n >> 1), second = sg_power_of_two(e.n - (e.n >> 1));
    return sg_f32_of_bits(sg_bits_of_f32(SG_FMA(e.rest, first, first) * second) & nonzero);
}

SG_FUNCTION f32 sg_expm1_f32(f32 x) {
    const f32 capped = x > 89.0f ? 89.0f : x;
    const sg_exp_parts e = sg_split_exp(capped < -20.0f ? -20.0f : capped);
    const f32 half = sg_power_of_two((u32)e.n - 1);
    return fabsf(x) < 0x1p-25f ? x : 2 * SG_FMA(e.rest, half, half - 0.5f);
}

SG_FUNCTION f32 sg_tanh_f32(f32 x) {
    /* Capped as an integer, which is one instruction; the last step brings a NaN back. */
    const u32 magnitude = sg_bits_of_f32(x) & 0x7fffffffu, ten = 0x41200000u;
    const sg_exp_parts e = sg_split_exp(2 * sg_f32_of_bits(magnitude < ten ? magnitude : ten));
    const f32 scale = sg_power_of_two(e.n), grown = SG_FMA(e.rest, scale, scale - 1);
    return sg_f32_of_bits(sg_bits_of_f32(copysignf(grown / (grown + 2), x)) | (x != x ? ~0u : 0));
}

/* log(x * 2^exponent) + correction, for a positive normal x. */
SG_FUNCTION f32 sg_log_normal(f32 x, i32 exponent, f32 correction) {
    /* x = 2^k * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2). */
    const i32 k = (i32)(sg_bits_of_f32(x) - 0x3f3504f3u) >> 23;
    const f32 f = sg_f32_of_bits(sg_bits_of_f32(x) - ((u32)k << 23)) - 1, n = (f32)(k + exponent);
    /* log(1 + f) = 2 atanh(s) = 2s + s * series, and 2s = f - s * f. */
    const f32 s = f / (2 + f), z = s * s;
    const f32 series = z * SG_FMA(z, SG_FMA(z, SG_FMA(z, 2.0f / 9, 2.0f / 7), 2.0f / 5), 2.0f / 3);
    return SG_FMA(n, SG_LN2_HIGH, f + SG_FMA(s, series - f, SG_FMA(n, SG_LN2_LOW, correction)));
}

/* `usual` if x is positive and finite, and else log(x). */
SG_FUNCTION f32 sg_log_or(f32 x, f32 usual) {
    const f32 special = x == 0 ? -INFINITY : x < 0 ? NAN : x;
    return (x > 0) & (x < INFINITY) ? usual : special;
}

SG_FUNCTION f32 sg_log_f32(f32 x) {
    const i32 exponent = x < 0x1p-126f ? -24 : 0;
    return sg_log_or(x, sg_log_normal(x * sg_power_of_two(-exponent), exponent, 0));
}

SG_FUNCTION f32 sg_log1p_f32(f32 x) {
    const f32 sum = 1 + x, logarithm = sg_log_or(sum, sg_log_normal(sum, 0, (x - (sum - 1)) / sum));
    return sum == 1 ? x : logarithm;
}
