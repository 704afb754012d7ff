/* float16 as its 16 bits, in OpenCL C. Every device can load and store it, though few can compute with it. */
SG_FUNCTION f32 sg_f32_from_f16(u16 x) { return vload_half(0, (const half *)&x); }

SG_FUNCTION u16 sg_f16_from_f32(f32 x) {
    u16 bits;
    vstore_half_rte(x, 0, (half *)&bits);
    return bits;
}
