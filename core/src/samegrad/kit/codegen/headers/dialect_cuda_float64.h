/* float64, in CUDA C. */
typedef double f64;

SG_FUNCTION u64 sg_bits_of_f64(f64 x) { return (u64)__double_as_longlong(x); }
SG_FUNCTION f64 sg_f64_of_bits(u64 x) { return __longlong_as_double((i64)x); }

SG_FUNCTION f64 sg_remainder_f64(f64 x, f64 y) {
    const f64 rest = fmod(x, y);
    return rest == 0 ? copysign(0.0, y) : (rest < 0) != (y < 0) ? rest + y : rest;
}

SG_FUNCTION f64 sg_multiply_add_f64(f64 x, f64 y, f64 z) { return fma(x, y, z); }
