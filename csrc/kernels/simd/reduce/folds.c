#include "kernels/simd/reduce/folds.h"

#include <math.h>

#include "kernels/simd/reduce/shuffles.h"

// Compilers do not find the maximum and minimum instructions from a comparison and a select.
#if VECTOR_BYTES == 64 && defined(__AVX512BW__)
#define X86(name, suffix) JOIN(_mm512_##name, suffix)
#define X86_INTEGERS __m512i
#elif VECTOR_BYTES == 32
#define X86(name, suffix) JOIN(_mm256_##name, suffix)
#define X86_INTEGERS __m256i
#elif VECTOR_BYTES == 16 && defined(__x86_64__)
#define X86(name, suffix) JOIN(_mm_##name, suffix)
#define X86_INTEGERS __m128i
#endif

#define T float
#define V vf32
#define Mask vi32
#define LOWEST (-INFINITY)
#define HIGHEST INFINITY
#if defined(X86)
#define X86_SUFFIX ps
#define X86_VECTOR vf32
#endif
#include "kernels/simd/reduce/fold_template.h"

#define T double
#define V vf64
#define Mask vi64
#define LOWEST (-INFINITY)
#define HIGHEST INFINITY
#if defined(X86)
#define X86_SUFFIX pd
#define X86_VECTOR vf64
#endif
#include "kernels/simd/reduce/fold_template.h"

#define T int32_t
#define V vi32
#define Mask vi32
#define LOWEST INT32_MIN
#define HIGHEST INT32_MAX
#if defined(X86) && VECTOR_BYTES > 16
#define X86_SUFFIX epi32
#define X86_VECTOR X86_INTEGERS
#endif
#include "kernels/simd/reduce/fold_template.h"

#define T int64_t
#define V vi64
#define Mask vi64
#define LOWEST INT64_MIN
#define HIGHEST INT64_MAX
#include "kernels/simd/reduce/fold_template.h"

#define T uint8_t
#define V vu8
#define Mask vi8
#define LOWEST 0
#define HIGHEST UINT8_MAX
#if defined(X86)
#define X86_SUFFIX epu8
#define X86_VECTOR X86_INTEGERS
#endif
#include "kernels/simd/reduce/fold_template.h"

#define T uint64_t
#define V vu64
#define Mask vi64
#define LOWEST 0
#define HIGHEST UINT64_MAX
#include "kernels/simd/reduce/fold_template.h"

#define EXTREMES(X, V) X(V, FOLD_MAX) X(V, FOLD_MIN)
#define ARITHMETIC(X, V) EXTREMES(X, V) X(V, FOLD_SUM) X(V, FOLD_PROD)
#define ALL_FOLDS(X, V) \
    ARITHMETIC(X, V)    \
    X(V, FOLD_MAX_NUMBER) X(V, FOLD_MIN_NUMBER) X(V, FOLD_SUM_ABS) X(V, FOLD_MAX_ABS) X(V, FOLD_SUM_SQUARES)

#define DEFINE_LOOP(V, FOLD) \
    static void V##_##FOLD(void *out, const void *in, const Tile *tile) { V##_fold(FOLD, out, in, tile); }

ALL_FOLDS(DEFINE_LOOP, vf32)
ALL_FOLDS(DEFINE_LOOP, vf64)
ARITHMETIC(DEFINE_LOOP, vi32)
ARITHMETIC(DEFINE_LOOP, vi64)
EXTREMES(DEFINE_LOOP, vu8)
EXTREMES(DEFINE_LOOP, vu64)

#define DEFINE_RUN_LOOP(V, FOLD)                                                                   \
    static void V##_runs_##FOLD(void *out, const void *in, const int64_t *splits, int64_t count) { \
        V##_fold_runs(FOLD, out, in, splits, count);                                               \
    }                                                                                              \
    static int64_t V##_rows_##FOLD(void *out, const void *in, const RowRuns *job) {                \
        return V##_fold_runs_of_rows(FOLD, out, in, *job);                                         \
    }                                                                                              \
    static void V##_columns_##FOLD(void *out, const void *in, const RunColumns *job) {             \
        V##_fold_run_columns(FOLD, out, in, *job);                                                 \
    }

ARITHMETIC(DEFINE_RUN_LOOP, vf32)
ARITHMETIC(DEFINE_RUN_LOOP, vf64)
ARITHMETIC(DEFINE_RUN_LOOP, vi32)
ARITHMETIC(DEFINE_RUN_LOOP, vi64)

#define RUN_ENTRY(V, FOLD) [FOLD] = {V##_runs_##FOLD, V##_rows_##FOLD, V##_columns_##FOLD},
#define ENTRY(V, FOLD) [FOLD] = V##_##FOLD,

// Integers have no NaN to skip.
#define INTEGER_ENTRIES(V) [FOLD_MAX_NUMBER] = V##_FOLD_MAX, [FOLD_MIN_NUMBER] = V##_FOLD_MIN

FoldTable PER_ISA(fold_table) = {
    [DT_FLOAT32] = {{ALL_FOLDS(ENTRY, vf32)}, vf32_find, {ARITHMETIC(RUN_ENTRY, vf32)}},
    [DT_FLOAT64] = {{ALL_FOLDS(ENTRY, vf64)}, vf64_find, {ARITHMETIC(RUN_ENTRY, vf64)}},
    [DT_INT32] = {{ARITHMETIC(ENTRY, vi32) INTEGER_ENTRIES(vi32)}, vi32_find, {ARITHMETIC(RUN_ENTRY, vi32)}},
    [DT_INT64] = {{ARITHMETIC(ENTRY, vi64) INTEGER_ENTRIES(vi64)}, vi64_find, {ARITHMETIC(RUN_ENTRY, vi64)}},
    [DT_UINT8] = {{EXTREMES(ENTRY, vu8) INTEGER_ENTRIES(vu8)}, vu8_find},
    [DT_UINT64] = {{EXTREMES(ENTRY, vu64) INTEGER_ENTRIES(vu64)}, vu64_find},
};
