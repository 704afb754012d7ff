/* A CPU driver's math functions have branches and calls, which keep a loop from being vectorized. */
#define fabsf fabs
#define copysignf copysign
#define half halved
#include "float32_math.h"
#undef half
