/* Rounding twice can be off by one, unless the first rounding is to odd: cut, and set the last bit if inexact. */
SG_FUNCTION u16 sg_f16_from_f64(f64 x) {
    const u64 bits = sg_bits_of_f64(x), dropped = ((u64)1 << 29) - 1;
    return sg_f16_from_f32((f32)sg_f64_of_bits((bits & ~dropped) | (bits & dropped ? dropped + 1 : 0)));
}
