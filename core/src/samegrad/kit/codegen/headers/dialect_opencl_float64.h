/* float64, in OpenCL C. */
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

typedef double f64;

SG_FUNCTION u64 sg_bits_of_f64(f64 x) { return as_ulong(x); }
SG_FUNCTION f64 sg_f64_of_bits(u64 x) { return as_double(x); }

SG_FUNCTION f64 sg_remainder_f64(f64 x, f64 y) {
    const f64 rest = fmod(x, y);
    return rest == 0 ? copysign(0.0, y) : (rest < 0) != (y < 0) ? rest + y : rest;
}

SG_FUNCTION f64 sg_tanh_f64(f64 x) { return fabs(x) > 19.1 ? copysign(1.0, x) : tanh(x); }

SG_FUNCTION f64 sg_multiply_add_f64(f64 x, f64 y, f64 z) { return fma(x, y, z); }
