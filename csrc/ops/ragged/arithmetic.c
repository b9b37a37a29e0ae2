// Ops that reduce, scan or count along each row.
#include <float.h>
#include <math.h>

#include "kernels/cast.h"
#include "kernels/reduce/runs.h"
#include "kernels/reduce/workspace.h"
#include "ops/ragged/splits.h"

static ReductionKind kind_of(const OpDef *op) { return *(const ReductionKind *)op->family; }

static bool reduce_shape(Call *c) {
    return require_ragged(c->in[0], c->in[1]) && set_items(c, c->in[0], 1, 1, &(int64_t){row_count(c->in[1])});
}

// What an empty row gives. Its maximum is the lowest finite number of `dtype`, and its minimum the highest.
static bool empty_result(ReductionKind kind, DType dtype, DType working, void *element) {
    static const double highest[DT_COUNT] = {
        [DT_FLOAT16] = 65504, [DT_BFLOAT16] = 0x1.fep127, [DT_FLOAT32] = FLT_MAX, [DT_FLOAT64] = DBL_MAX};
    if (kind == REDUCE_MEAN || highest[dtype]) {
        const double by_kind[] = {
            [REDUCE_MEAN] = NAN, [REDUCE_PROD] = 1, [REDUCE_MAX] = -highest[dtype], [REDUCE_MIN] = highest[dtype]};
        cast_elements(working, element, DT_FLOAT64, &by_kind[kind], 1);
        return true;
    }
    _Alignas(16) char start[MAX_ELEMENT_BYTES];
    if (!reduce_all(kind, dtype, start, NULL, 0)) return false;
    cast_elements(working, element, dtype, start, 1);
    return true;
}

SCOPED_KERNEL(reduce_kernel) {
    const Tensor *values = c->in[0];
    Tensor *out = c->out[0];
    const DType dtype = values->dtype;
    const DType working = dtype_size(dtype) < 4 && !dtype_in(dtype, HALF_TYPES) ? DT_INT32 : dtype_widened(dtype);
    _Alignas(16) char empty[MAX_ELEMENT_BYTES];
    const Runs runs = {kind_of(c->op),
                       working,
                       checked_splits(s, c->in[1], values->dims[0], NULL),
                       out->dims[0],
                       dims_product(out->dims, 1, out->rank),
                       empty};
    const void *in = elements_in(s, values, working);
    void *results = staging_for(s, out, working);
    return runs.splits && in && results && empty_result(runs.kind, dtype, working, empty) &&
           reduce_runs(&runs, results, in) && deliver(out, results, working);
}

static void sum_gradient(Scope *s, const Backward *b) {
    give(s, b, 0, reshape_like(s, CALL(s, RaggedSpread, b->grad[0], b->in[1]), b->in[0]));
}

static void mean_gradient(Scope *s, const Backward *b) {
    const DType dtype = b->out[0]->dtype, wide = dtype_widened(dtype);
    Tensor *rows = numbers(s, int_scalar(s, 0), size_along(s, b->out[0], 0)), *one = int_scalar(s, 1);
    Tensor *lengths = sub(s, CALL(s, Gather, b->in[1], add(s, rows, one)), CALL(s, Gather, b->in[1], rows));
    Tensor *ones = CALL_WITH(s, Ones, ATTRS({.i = DT_INT64}), sub(s, rank_of(s, b->out[0]), one));
    Tensor *column = reshape(s, lengths, CALL(s, ConcatV2, INT_VECTOR(s, -1), ones, int_scalar(s, 0)));
    Tensor *shares = CALL(s, DivNoNan, cast_to(s, b->grad[0], wide), cast_to(s, column, wide));
    give(s, b, 0, reshape_like(s, CALL(s, RaggedSpread, cast_to(s, shares, dtype), b->in[1]), b->in[0]));
}

// That of the unsorted segment op, with each item's row for its id.
static void segment_gradient(Scope *s, const Backward *b) {
    const ReductionKind kind = kind_of(b->op);
    Backward segments = *b;
    segments.op = kind == REDUCE_PROD  ? OP(UnsortedSegmentProd)
                  : kind == REDUCE_MAX ? OP(UnsortedSegmentMax)
                                       : OP(UnsortedSegmentMin);
    Tensor *rows = size_along(s, b->out[0], 0);
    segments.in = (Tensor *[]){b->in[0], CALL(s, RaggedSpread, numbers(s, int_scalar(s, 0), rows), b->in[1]), rows};
    segments.totals = (Gradient *[]){b->totals[0], NULL, NULL};
    segments.n_in = 3;
    if (!s->has_failed) segments.op->gradient(s, &segments);
}

#define REDUCTION(kind, dtypes)                                                                                        \
    .signature = "values: T=" dtypes ", splits: Tsplits=index -> output", .flags = OP_INTERNAL, .shape = reduce_shape, \
    .kernel = reduce_kernel, .family = &(const ReductionKind) {                                                        \
        kind                                                                                                           \
    }
#define LIKE_SEGMENTS .gradient = segment_gradient, .needs = {NEEDS_IN(0) | NEEDS_OUT(0)}

DEFINE_OP(RaggedSum, REDUCTION(REDUCE_SUM, "number"), .gradient = sum_gradient);
DEFINE_OP(RaggedMean, REDUCTION(REDUCE_MEAN, "inexact"), .gradient = mean_gradient);
DEFINE_OP(RaggedProd, REDUCTION(REDUCE_PROD, "number"), LIKE_SEGMENTS);
DEFINE_OP(RaggedMax, REDUCTION(REDUCE_MAX, "real|bool"), LIKE_SEGMENTS);
DEFINE_OP(RaggedMin, REDUCTION(REDUCE_MIN, "real|bool"), LIKE_SEGMENTS);

static bool cumsum_shape(Call *c) { return require_ragged(c->in[0], c->in[1]) && shape_like_input(c); }

SCOPED_KERNEL(cumsum_kernel) {
    const Tensor *values = c->in[0];
    const DType working = dtype_for_arithmetic(values->dtype), part = dtype_real_part(working);
    const int64_t item_bytes = dims_product(values->dims, 1, values->rank) * (int64_t)dtype_size(working);
    RowScan job = {staging_for(s, c->out[0], working),
                   elements_in(s, values, working),
                   checked_splits(s, c->in[1], values->dims[0], NULL),
                   part,
                   item_bytes / (int64_t)dtype_size(part),
                   c->attrs[0].i,
                   c->attrs[1].i};
    if (!job.out || !job.in || !job.splits) return false;
    parallel_rows(job.splits, row_count(c->in[1]), 2 * item_bytes, FOR_CPU(ragged_loops)->scan, &job);
    return deliver(c->out[0], job.out, working);
}

static void cumsum_gradient(Scope *s, const Backward *b) {
    give(s, b, 0, CALL_WITH(s, RaggedCumsum, ATTRS(b->attrs[0], {.i = !b->attrs[1].i}), b->grad[0], b->in[1]));
}

DEFINE_OP(RaggedCumsum,
          .signature = "values: T=number, splits: Tsplits=index; exclusive: bool=false, reverse: bool=false -> output",
          .flags = OP_INTERNAL, .shape = cumsum_shape, .kernel = cumsum_kernel, .gradient = cumsum_gradient);

static bool range_shape(Call *c) {
    int64_t rows = UNKNOWN;
    bool are_scalars = true;
    for (int i = 0; i < 3; i++) {
        const Tensor *x = c->in[i];
        if (!require_rank(x, "each of starts, limits and deltas", 0, 1)) return false;
        are_scalars &= x->rank == 0;
        if (x->rank == 1 && !merge_dim(&rows, x->count)) {
            return fail(ERROR_SHAPE_MISMATCH, "starts, limits and deltas have shapes %s, %s and %s",
                        SHAPE_TEXT(c->in[0]), SHAPE_TEXT(c->in[1]), SHAPE_TEXT(c->in[2]));
        }
    }
    return set_splits(c, 0, (DType)c->attrs[0].i, are_scalars ? 1 : rows) &&
           set_output(c, 1, c->in[0]->dtype, 1, &(int64_t){UNKNOWN});
}

// These two give a negative length for a range that has none.
static inline int64_t integer_length(int64_t start, int64_t limit, int64_t delta) {
    if (delta == 0) return -1;
    const uint64_t stride = delta > 0 ? (uint64_t)delta : -(uint64_t)delta;
    const uint64_t span = (uint64_t)(delta > 0 ? max_i64(limit, start) - start : start - min_i64(limit, start));
    return (int64_t)(stride < 2 || span == 0 ? span : (span - 1) / stride + 1);
}

static inline int64_t float_length(double steps, double delta) {
    return delta != 0 && steps < 0x1p62 ? (int64_t)ceil(fmax(steps, 0)) : -1;
}

SCOPED_KERNEL(range_kernel) {
    const int64_t rows = row_count(c->out[0]);
    const DType dtype = c->in[0]->dtype;
    int64_t *splits = staging_for(s, c->out[0], DT_INT64), total = 0;
    if (!splits) return false;
    const void *starts = c->in[0]->data, *limits = c->in[1]->data, *deltas = c->in[2]->data;
    const int64_t start_stride = c->in[0]->rank, limit_stride = c->in[1]->rank, delta_stride = c->in[2]->rank;
    splits[0] = 0;
#define SUM_LENGTHS(T, length_of)                                                                                    \
    for (int64_t row = 0; row < rows; row++) {                                                                       \
        const T start = ((const T *)starts)[row * start_stride], limit = ((const T *)limits)[row * limit_stride];    \
        const T delta = ((const T *)deltas)[row * delta_stride];                                                     \
        const int64_t length = length_of;                                                                            \
        splits[row + 1] = total += length;                                                                           \
        if ((length | total) < 0) {                                                                                  \
            return MALFORMED("a row cannot count from %g to %g by %g", (double)start, (double)limit, (double)delta); \
        }                                                                                                            \
    }
    if (dtype == DT_INT32) SUM_LENGTHS(int32_t, integer_length(start, limit, delta))
    if (dtype == DT_INT64) SUM_LENGTHS(int64_t, integer_length(start, limit, delta))
    if (dtype == DT_FLOAT32) SUM_LENGTHS(float, float_length((limit - start) / delta, delta))
    if (dtype == DT_FLOAT64) SUM_LENGTHS(double, float_length((limit - start) / delta, delta))
    if (!deliver_splits(c->out[0], splits) || !set_output(c, 1, dtype, 1, &total)) return false;
    RowCounting job = {c->out[1]->data, splits, dtype, starts, deltas, start_stride, delta_stride};
    parallel_rows(splits, rows, (int64_t)dtype_size(dtype), FOR_CPU(ragged_loops)->count, &job);
    return true;
}

DEFINE_OP(RaggedRange,
          .signature =
              "starts: T=index|float32|float64, limits: T, deltas: T; Tsplits: type(index)=int64 "
              "-> rt_nested_splits, rt_dense_values",
          .shape = range_shape, .kernel = range_kernel);
