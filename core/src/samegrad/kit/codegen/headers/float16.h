/* float16 as its 16 bits. No float32 here is subnormal, so a device that flushes those gives the same answers. */
SG_FUNCTION f32 sg_f32_from_f16(u16 x) {
    const u32 sign = (u32)(x & 0x8000) << 16, magnitude = x & 0x7fff;
    const u32 subnormal = sg_bits_of_f32((f32)(i32)magnitude * 0x1p-24f);
    const u32 rebias = magnitude >= 0x7c00 ? 0x70000000u : 0x38000000u;
    return sg_f32_of_bits(sign | (magnitude < 0x400 ? subnormal : (magnitude << 13) + rebias));
}

SG_FUNCTION u16 sg_f16_from_f32(f32 x) {
    const u32 sign = (sg_bits_of_f32(x) >> 16) & 0x8000, magnitude = sg_bits_of_f32(x) & 0x7fffffffu;
    /* The spacing of float32 above 0.5 is that of float16's subnormals, so the addition does the rounding. */
    const u32 subnormal = sg_bits_of_f32(sg_f32_of_bits(magnitude) + 0.5f) - 0x3f000000u;
    const u32 normal = (magnitude - 0x38000000u + 0xfff + ((magnitude >> 13) & 1)) >> 13;
    const u32 finite = magnitude < 0x38800000u ? subnormal : normal;
    return (u16)(sign | (magnitude > 0x7f800000u ? 0x7e00u : magnitude >= 0x47800000u ? 0x7c00u : finite));
}
