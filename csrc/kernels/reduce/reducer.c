#include "kernels/reduce/reducer.h"

#include <math.h>
#include <string.h>

#include "kernels/cast.h"
#include "kernels/reduce/workspace.h"

static __attribute__((noinline)) void fold_tall_tile(const Reducer *reducer, char *out, const char *in,
                                                     const Tile *tile) {
    _Alignas(64) char partials[(NARROW + 1) * NARROW * MAX_ELEMENT_BYTES];
    const int64_t width = tile->width, wide = NARROW * width, odd_rows = tile->length % NARROW;
    const size_t in_bytes = reducer->working_bytes;
    for (int64_t o = 0; o < tile->outer; o++) {
        reducer->loop(partials, in, &(Tile){1, tile->length / NARROW, wide, wide});
        in = element_at(in, tile->length * width, in_bytes);
        if (odd_rows) {
            reducer->loop(element_at(partials, wide, reducer->partial_bytes),
                          element_at(in, -odd_rows * width, in_bytes), &(Tile){1, odd_rows, width, width});
        }
        reducer->merge(element_at(out, o * width, reducer->partial_bytes), partials,
                       &(Tile){1, NARROW + (odd_rows > 0), width, width});
    }
}

void fold_tile(const Reducer *reducer, void *out, const void *in, const Tile *tile) {
    if (is_tall_and_narrow(tile)) {
        fold_tall_tile(reducer, out, in, tile);
    } else {
        reducer->loop(out, in, tile);
    }
}

// Long rows of bools stop at the first element that settles them.
static void search_bools(bool settling, const Reducer *reducer, bool *out, const char *in, const Tile *tile) {
    if (tile->stride > 1 || tile->length <= 256) {
        fold_tile(reducer, out, in, tile);
        return;
    }
    for (int64_t r = 0; r < tile->outer; r++) {
        out[r] = memchr(in + r * tile->length, settling, (size_t)tile->length) ? settling : !settling;
    }
}

static void any_tile(const Reducer *reducer, void *out, const void *in, const Tile *tile) {
    search_bools(true, reducer, out, in, tile);
}
static void all_tile(const Reducer *reducer, void *out, const void *in, const Tile *tile) {
    search_bools(false, reducer, out, in, tile);
}

// Loops for what vectors do not help with. `step` gives the new `total` from it and `x`.
#define DEFINE_SCALAR_FOLD(name, In, Total, start, step)                                   \
    static void name(void *results, const void *elements, const Tile *tile) {              \
        const Tile t = *tile;                                                              \
        const In *in = elements;                                                           \
        Total *out = results;                                                              \
        for (int64_t o = 0; o < t.outer; o++, in += t.length * t.stride, out += t.width) { \
            for (int64_t j = 0; j < t.width; j++) {                                        \
                Total total = start;                                                       \
                for (int64_t i = 0; i < t.length; i++) {                                   \
                    In x = in[i * t.stride + j];                                           \
                    total = step;                                                          \
                }                                                                          \
                out[j] = total;                                                            \
            }                                                                              \
        }                                                                                  \
    }

DEFINE_SCALAR_FOLD(multiply_complex64, float _Complex, float _Complex, 1, i ? total * x : x)
DEFINE_SCALAR_FOLD(multiply_complex128, double _Complex, double _Complex, 1, i ? total * x : x)
DEFINE_SCALAR_FOLD(add_int64_exactly, int64_t, __int128, 0, total + x)
DEFINE_SCALAR_FOLD(add_uint64_exactly, uint64_t, __int128, 0, total + x)
DEFINE_SCALAR_FOLD(add_int128, __int128, __int128, 0, total + x)
DEFINE_SCALAR_FOLD(add_magnitudes, int64_t, int64_t, 0, total + max_i64(x, -x))
DEFINE_SCALAR_FOLD(largest_magnitude, int64_t, int64_t, 0, max_i64(total, max_i64(x, -x)))

DType dtype_for_extremes(DType dtype) {
    if (dtype == DT_BOOL) return DT_UINT8;
    if (dtype == DT_UINT32) return DT_INT64;
    return dtype == DT_INT8 || dtype == DT_INT16 || dtype == DT_UINT16 ? DT_INT32 : dtype_widened(dtype);
}

static void use_fold(Reducer *reducer, Fold fold, DType working) { *reducer = fold_reducer(fold, working); }

// Sums integers in the narrowest type that cannot overflow.
static void use_exact_sum(Reducer *reducer, DType dtype, int64_t terms) {
    int bits = 8 * (int)dtype_size(dtype) + 64 - __builtin_clzll((uint64_t)terms);
    use_fold(reducer, FOLD_SUM, bits < 32 ? DT_INT32 : DT_INT64);
    if (bits < 64) return;
    reducer->loop = dtype == DT_UINT64 ? add_uint64_exactly : add_int64_exactly;
    reducer->merge = add_int128;
    reducer->partial_bytes = sizeof(__int128);
}

static void use_norm(Reducer *reducer, DType dtype, double order) {
    if (dtype_in(dtype, FLOAT_TYPES)) {
        use_fold(reducer, order == 1 ? FOLD_SUM_ABS : FOLD_MAX_ABS, dtype_widened(dtype));
        if (order != 1 && !isinf(order)) reducer->reduce = order == 2 ? euclidean_norm_tile : scaled_norm_tile;
        reducer->order = order;
        return;
    }
    use_fold(reducer, order == 1 ? FOLD_SUM : FOLD_MAX, order != 1 && dtype == DT_UINT64 ? DT_UINT64 : DT_INT64);
    if (dtype_in(dtype, SIGNED_TYPES)) reducer->loop = order == 1 ? add_magnitudes : largest_magnitude;
}

void choose_reducer(Reducer *reducer, const Reduction *reduction) {
    const DType dtype = reduction->dtype;
    const ReductionKind kind = reduction->kind;
    if (kind == REDUCE_COUNT) {
        use_fold(reducer, FOLD_SUM, reduction->terms <= INT32_MAX ? DT_INT32 : DT_INT64);
    } else if (kind == REDUCE_MEAN && dtype_in(dtype, INTEGER_TYPES)) {
        use_exact_sum(reducer, dtype, reduction->terms);
    } else if (kind == REDUCE_SUM || kind == REDUCE_MEAN) {
        use_fold(reducer, FOLD_SUM, dtype_for_arithmetic(dtype));
    } else if (kind == REDUCE_MAX || kind == REDUCE_MIN) {
        use_fold(reducer, kind == REDUCE_MAX ? FOLD_MAX : FOLD_MIN, dtype_for_extremes(dtype));
        if (dtype == DT_BOOL) reducer->reduce = kind == REDUCE_MAX ? any_tile : all_tile;
    } else if (kind == REDUCE_NORM) {
        use_norm(reducer, dtype, reduction->order);
    } else if (kind == REDUCE_LOGSUMEXP) {
        use_fold(reducer, FOLD_SUM, dtype_widened(dtype));
        reducer->reduce = logsumexp_tile;
    } else if (dtype_in(dtype, COMPLEX_TYPES)) {
        FoldLoop loop = dtype == DT_COMPLEX64 ? multiply_complex64 : multiply_complex128;
        *reducer = (Reducer){fold_tile, loop, loop, dtype, dtype, dtype_size(dtype), dtype_size(dtype), 0};
    } else {
        use_fold(reducer, FOLD_PROD, dtype_for_arithmetic(dtype));
    }
    // A dtype of the same size as the working one has the same bits.
    if (dtype_size(dtype) != reducer->working_bytes) reducer->source = dtype;
}

void load_tile(const Reducer *reducer, void *out, const void *in, const Tile *tile) {
    const bool is_dense = tile->width == tile->stride;
    const int64_t runs = is_dense ? 1 : tile->length, run = is_dense ? tile_span(tile) : tile->width;
    for (int64_t i = 0; i < runs; i++) {
        cast_elements(reducer->working, element_at(out, i * run, dtype_size(reducer->working)), reducer->source,
                      element_at(in, i * tile->stride, dtype_size(reducer->source)), run);
    }
}

#define DIVIDE_ALL(T, totals, count, divisor) \
    for (int64_t i = 0; i < (count); i++) ((T *)(totals))[i] /= (T)(divisor)

static void divide_totals(const Reducer *reducer, void *totals, int64_t count, int64_t terms) {
    if (reducer->working == DT_FLOAT32) {
        DIVIDE_ALL(float, totals, count, terms);
    } else if (reducer->working == DT_FLOAT64) {
        DIVIDE_ALL(double, totals, count, terms);
    } else if (reducer->working == DT_INT32) {
        // Exact, and unlike integer division it vectorises.
        for (int64_t i = 0; i < count; i++) ((int32_t *)totals)[i] = (int32_t)(((int32_t *)totals)[i] / (double)terms);
    } else if (reducer->partial_bytes == sizeof(int64_t)) {
        DIVIDE_ALL(int64_t, totals, count, terms);
    } else {
        for (int64_t i = 0; i < count; i++) ((int64_t *)totals)[i] = (int64_t)(((__int128 *)totals)[i] / terms);
    }
}

void finish_results(const Reducer *reducer, const Reduction *reduction, void *out, void *totals, int64_t count) {
    if (reduction->kind == REDUCE_MEAN) divide_totals(reducer, totals, count, reduction->terms);
    if (out != totals)
        cast_elements(reduced_dtype(reduction->kind, reduction->dtype), out, reducer->working, totals, count);
}
