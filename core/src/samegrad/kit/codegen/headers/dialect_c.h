/* The types and bit casts of generated code, in C. */
#include <math.h>
#include <stdint.h>

typedef int8_t i8;
typedef int16_t i16;
typedef int32_t i32;
typedef int64_t i64;
typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef float f32;

/* A loop that holds a call is not vectorized. */
#define SG_FUNCTION static inline __attribute__((always_inline, unused))

SG_FUNCTION u32 sg_bits_of_f32(f32 x) { return (union { f32 value; u32 bits; }){.value = x}.bits; }
SG_FUNCTION f32 sg_f32_of_bits(u32 x) { return (union { f32 value; u32 bits; }){.bits = x}.value; }

SG_FUNCTION f32 sg_remainder_f32(f32 x, f32 y) {
    const f32 rest = fmodf(x, y);
    return rest == 0 ? copysignf(0, y) : (rest < 0) != (y < 0) ? rest + y : rest;
}
