static inline $number load_$number(long at, __global const $number *from)
{
    return from[at];
}

static inline void add_to_$number(long at, __global $number *to, $number total)
{
    to[at] += total;
}
