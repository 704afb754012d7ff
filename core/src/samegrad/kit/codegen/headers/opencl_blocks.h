/* The sum and the maximum of a few hundred terms, for a CPU. Every kernel calls the same copy. */
static __attribute__((noinline)) $number sum_of_$number(const $number *terms, long count)
{
    $vector lanes = 0;
    long at = 0;
#pragma nounroll
    for (; at + 8 <= count; at += 8)
        lanes += vload8(0, terms + at);
    lanes += lanes.s45670123;
    lanes += lanes.s23012301;
    $number rest = 0;
#pragma nounroll
    for (; at < count; at++)
        rest += terms[at];
    return lanes.s0 + lanes.s1 + rest;
}

#define LARGER(x, y) (((x) > (y)) | ((x) != (x)) ? (x) : (y))
static __attribute__((noinline)) $number max_of_$number(const $number *terms, long count)
{
    $vector lanes = -INFINITY;
    long at = 0;
#pragma nounroll
    for (; at + 8 <= count; at += 8) {
        const $vector next = vload8(0, terms + at);
        lanes = LARGER(lanes, next);
    }
    lanes = LARGER(lanes, lanes.s45670123);
    lanes = LARGER(lanes, lanes.s23012301);
    $number most = LARGER(lanes.s0, lanes.s1);
#pragma nounroll
    for (; at < count; at++)
        most = LARGER(most, terms[at]);
    return most;
}
#undef LARGER
