/* float64, in C. */
typedef double f64;

SG_FUNCTION u64 sg_bits_of_f64(f64 x) { return (union { f64 value; u64 bits; }){.value = x}.bits; }
SG_FUNCTION f64 sg_f64_of_bits(u64 x) { return (union { f64 value; u64 bits; }){.bits = x}.value; }

SG_FUNCTION f64 sg_remainder_f64(f64 x, f64 y) {
    const f64 rest = fmod(x, y);
    return rest == 0 ? copysign(0, y) : (rest < 0) != (y < 0) ? rest + y : rest;
}
