#include "kernels/simd/reduce/spreads.h"

#include "kernels/simd/reduce/shuffles.h"
#include "kernels/simd/vector_math.h"

// In vectors.
enum { SHORT_RUN = 8 };

#define EACH_SPREAD(X) \
    X(SPREAD_SUBTRACT) \
    X(SPREAD_MULTIPLY) \
    X(SPREAD_DIVIDE) X(SPREAD_RECIPROCAL) X(SPREAD_SHIFTED_EXP) X(SPREAD_LOG_PLUS) X(SPREAD_RATIO_POWER)

#define T float
#define V vf32
#include "kernels/simd/reduce/spread_template.h"

#define T double
#define V vf64
#include "kernels/simd/reduce/spread_template.h"

#define FLOAT32_ENTRY(SPREAD) [SPREAD] = vf32_##SPREAD,
#define FLOAT64_ENTRY(SPREAD) [SPREAD] = vf64_##SPREAD,

SpreadTable PER_ISA(spread_table) = {{EACH_SPREAD(FLOAT32_ENTRY)}, {EACH_SPREAD(FLOAT64_ENTRY)}};
