#include "kernels/simd/ranking.h"

#include <float.h>
#include <math.h>

#include "kernels/simd/reduce/folds.h"
#include "kernels/simd/reduce/shuffles.h"

enum {
    DIGIT_VALUES = 256,
    COUNTED_KEYS_PER_BYTE = 5,  // Of a vector. Counting is quadratic, and beyond this a radix sort is faster.
};

#define T int32_t
#define U uint32_t
#define V vi32
#define DTYPE DT_INT32
#define INFINITY_BITS 0x7f800000
#include "kernels/simd/ranking_template.h"

#define T int64_t
#define U uint64_t
#define V vi64
#define DTYPE DT_INT64
#define INFINITY_BITS 0x7ff0000000000000
#include "kernels/simd/ranking_template.h"

static int64_t count_above(const float *scores, int64_t count, float target) {
    int32_t above = 0, is_finite = 1;
    for (int64_t i = 0; i < count; i++) {
        above += scores[i] > target;
        is_finite &= fabsf(scores[i]) <= FLT_MAX;
    }
    return is_finite ? above : -1;
}

const RankingLoops PER_ISA(ranking_loops) = {
    {vi32_make_keys, vi32_find_largest}, {vi64_make_keys, vi64_find_largest}, count_above};
