// Reducers that scale each lane by its largest element, so that nothing overflows on the way.
#include <math.h>

#include "kernels/reduce/columns.h"
#include "kernels/reduce/reducer.h"
#include "kernels/simd/reduce/spreads.h"

static void run_fold(Fold fold, DType dtype, void *out, const void *in, const Tile *tile) {
    Reducer reducer = fold_reducer(fold, dtype);
    fold_tile(&reducer, out, in, tile);
}

static void sum_of_spread(Spread spread, const Reducer *reducer, void *out, const void *in, const void *values,
                          const Tile *tile) {
    _Alignas(64) double terms[TILE_ELEMENTS];
    Tile dense = dense_tile(tile);
    spread_loop(spread, reducer->working)(terms, dense.stride, in, values, tile, reducer->order);
    run_fold(FOLD_SUM, reducer->working, out, terms, &dense);
}

void logsumexp_tile(const Reducer *reducer, void *out, const void *in, const Tile *given) {
    _Alignas(64) double shifts[TILE_LANES], columns[TILE_ELEMENTS];
    Tile arranged = *given, *tile = &arranged;
    in = tile_as_columns(tile, columns, in, reducer->working_bytes);
    const int64_t count = tile_lanes(tile);
    run_fold(FOLD_MAX_NUMBER, reducer->working, shifts, in, tile);
    WITH_FLOAT_TYPE(
        reducer->working, for (T *shift = (T *)shifts; shift < (T *)shifts + count; shift++) {
            *shift = *shift - *shift == 0 ? *shift : 0;  // An infinite one would make NaN of itself.
        })
    sum_of_spread(SPREAD_SHIFTED_EXP, reducer, out, in, shifts, tile);
    Tile results = flat_tile(count);
    spread_loop(SPREAD_LOG_PLUS, reducer->working)(out, count, out, shifts, &results, 0);
}

void scaled_norm_tile(const Reducer *reducer, void *out, const void *in, const Tile *tile) {
    _Alignas(64) double sums[TILE_LANES];
    const int64_t count = tile_lanes(tile);
    run_fold(FOLD_MAX_ABS, reducer->working, out, in, tile);
    sum_of_spread(SPREAD_RATIO_POWER, reducer, sums, in, out, tile);
    // A lane whose largest magnitude is zero, infinite or NaN has that as its norm.
    WITH_FLOAT_TYPE(
        reducer->working, for (int64_t i = 0; i < count; i++) {
            T *norm = (T *)out + i;
            if (*norm > 0 && isfinite(*norm)) *norm = (T)(*norm * pow(((T *)sums)[i], 1 / reducer->order));
        })
}

// Whether squares may have overflowed or lost bits to underflow on the way to this norm.
#define IS_DOUBTFUL(T, norm) (((norm) < (T)(sizeof(T) == 4 ? 0x1p-55 : 0x1p-503)) | ((norm) == (T)INFINITY))

static __attribute__((noinline)) void mend_norms(const Reducer *reducer, void *out, const void *in, const Tile *tile) {
    _Alignas(64) double better[TILE_LANES];
    const int64_t count = tile_lanes(tile);
    // Lanes of zeros are common, and right as they are.
    run_fold(FOLD_MAX_ABS, reducer->working, better, in, tile);
    int is_needed = 0;
    WITH_FLOAT_TYPE(reducer->working, for (int64_t i = 0; i < count; i++) is_needed |=
                                      IS_DOUBTFUL(T, ((T *)out)[i]) & (((T *)better)[i] > 0))
    if (!is_needed) return;
    scaled_norm_tile(reducer, better, in, tile);
    WITH_FLOAT_TYPE(
        reducer->working, for (int64_t i = 0; i < count; i++) {
            if (IS_DOUBTFUL(T, ((T *)out)[i])) ((T *)out)[i] = ((T *)better)[i];
        })
}

void euclidean_norm_tile(const Reducer *reducer, void *out, const void *in, const Tile *tile) {
    const int64_t count = tile_lanes(tile);
    run_fold(FOLD_SUM_SQUARES, reducer->working, out, in, tile);
    int has_doubt = 0;
    WITH_FLOAT_TYPE(
        reducer->working, for (int64_t i = 0; i < count; i++) {
            T *norm = (T *)out + i;
            *norm = _Generic(*norm, float: sqrtf, double: sqrt)(*norm);
            has_doubt |= IS_DOUBTFUL(T, *norm);
        })
    if (has_doubt) mend_norms(reducer, out, in, tile);
}
