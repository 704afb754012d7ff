/* The types and bit casts of generated code, in CUDA C. It includes nothing, so NVRTC needs no toolkit. */
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef float f32;

#define SG_FUNCTION static __device__ __forceinline__
#ifndef INFINITY
#define INFINITY __uint_as_float(0x7f800000u)
#endif

SG_FUNCTION u32 sg_bits_of_f32(f32 x) { return __float_as_uint(x); }
SG_FUNCTION f32 sg_f32_of_bits(u32 x) { return __uint_as_float(x); }

SG_FUNCTION f32 sg_remainder_f32(f32 x, f32 y) {
    const f32 rest = fmodf(x, y);
    return rest == 0 ? copysignf(0.0f, y) : (rest < 0) != (y < 0) ? rest + y : rest;
}

SG_FUNCTION f32 sg_multiply_add_f32(f32 x, f32 y, f32 z) { return fmaf(x, y, z); }

/* Whether this thread is the first to raise the flag. */
SG_FUNCTION bool sg_claim(i64 *flag) { return atomicCAS((int *)flag, 0, 1) == 0; }
