#include "kernels/simd/reduce/spreads.h"

#include "kernels/simd/reduce/shuffles.h"
#include "kernels/simd/vector_math.h"

#define EACH_SPREAD(X) \
    X(SPREAD_SUBTRACT) \
    X(SPREAD_MULTIPLY) X(SPREAD_NORMALIZE) X(SPREAD_SHIFTED_EXP) X(SPREAD_LOG_PLUS) X(SPREAD_RATIO_POWER)

#define T float
#define V vf32
#include "kernels/simd/reduce/spread_template.h"

#define T double
#define V vf64
#include "kernels/simd/reduce/spread_template.h"

#define LOOPS(V)                                                     \
    {V##_SPREAD_SUBTRACT, V##_SPREAD_MULTIPLY, V##_SPREAD_NORMALIZE, \
     V##_shifted_exp,     V##_SPREAD_LOG_PLUS, V##_SPREAD_RATIO_POWER}

SpreadTable PER_ISA(spread_table) = {LOOPS(vf32), LOOPS(vf64)};
