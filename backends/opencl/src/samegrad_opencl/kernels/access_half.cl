static inline float load_half(long at, __global const half *from)
{
    return vload_half(0, from + at);
}

/* The total is rounded before it is added, as it would be if it had been stored first. */
static inline void add_to_half(long at, __global half *to, float total)
{
    ushort rounded;
    vstore_half_rte(total, 0, (half *)&rounded);
    vstore_half_rte(vload_half(0, to + at) + vload_half(0, (const half *)&rounded), 0, to + at);
}
