/* The types and bit casts of generated code, in OpenCL C. */
#pragma OPENCL FP_CONTRACT OFF

typedef char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;
typedef float f32;

#define SG_FUNCTION static inline

SG_FUNCTION u32 sg_bits_of_f32(f32 x) { return as_uint(x); }
SG_FUNCTION f32 sg_f32_of_bits(u32 x) { return as_float(x); }

SG_FUNCTION f32 sg_remainder_f32(f32 x, f32 y) {
    const f32 rest = fmod(x, y);
    return rest == 0 ? copysign(0.0f, y) : (rest < 0) != (y < 0) ? rest + y : rest;
}

SG_FUNCTION f32 sg_multiply_add_f32(f32 x, f32 y, f32 z) {
#pragma OPENCL FP_CONTRACT ON
    return x * y + z;
}

/* Whether this work-item is the first to raise the flag. */
#define sg_claim(flag) (atomic_cmpxchg((volatile __global int *)(flag), 0, 1) == 0)
