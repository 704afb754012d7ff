/* A row is reduced in blocks that stay in the first cache, and a block in independent lanes that fill vectors. */
#define SG_BLOCK 1024
#define SG_LANES 16
#define SG_EACH_LANE(count) _Pragma("omp simd") for (int lane = 0; lane < (count); lane++)
#define SG_EACH_HALVING(width) _Pragma("GCC unroll 4") for (int width = SG_LANES / 2; width > 0; width /= 2)
