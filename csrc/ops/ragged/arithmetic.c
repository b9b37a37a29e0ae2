// Ops that reduce, scan or count along each row.
#include <float.h>
#include <math.h>

#include "kernels/cast.h"
#include "kernels/reduce/runs.h"
#include "kernels/reduce/workspace.h"
#include "kernels/selection.h"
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

static Tensor *row_lengths(Scope *s, Tensor *splits) {
    Tensor *ends = numbers(s, int_scalar(s, 1), axis_size(s, splits, 0));
    return sub(s, CALL(s, Gather, splits, ends), CALL(s, Gather, splits, sub(s, ends, int_scalar(s, 1))));
}

static void mean_gradient(Scope *s, const Backward *b) {
    const DType dtype = b->out[0]->dtype, wide = dtype_widened(dtype);
    Tensor *lengths = row_lengths(s, b->in[1]), *one = int_scalar(s, 1);
    Tensor *ones = CALL_WITH(s, Ones, ATTRS({.i = DT_INT64}), sub(s, rank_of(s, b->out[0]), one));
    Tensor *column = reshape(s, lengths, CALL(s, ConcatV2, INT_VECTOR(s, -1), ones, int_scalar(s, 0)));
    Tensor *shares = CALL(s, DivNoNan, cast_to(s, b->grad[0], wide), cast_to(s, column, wide));
    give(s, b, 0, reshape_like(s, CALL(s, RaggedSpread, cast_to(s, shares, dtype), b->in[1]), b->in[0]));
}

// The gradient of the unsorted segment op that does the same with these ids.
static void give_as_segments(Scope *s, const Backward *b, Tensor *ids) {
    const OpDef *by_kind[] = {[REDUCE_SUM] = OP(UnsortedSegmentSum),
                              [REDUCE_PROD] = OP(UnsortedSegmentProd),
                              [REDUCE_MAX] = OP(UnsortedSegmentMax),
                              [REDUCE_MIN] = OP(UnsortedSegmentMin)};
    Backward segments = *b;
    segments.op = by_kind[kind_of(b->op)];
    segments.in = (Tensor *[]){b->in[0], ids, axis_size(s, b->out[0], 0)};
    segments.totals = (Gradient *[]){b->totals[0], NULL, NULL};
    segments.n_in = 3;
    if (!s->has_failed) segments.op->gradient(s, &segments);
}

static void segment_gradient(Scope *s, const Backward *b) {
    Tensor *ids = CALL(s, RaggedSpread, numbers(s, int_scalar(s, 0), axis_size(s, b->out[0], 0)), b->in[1]);
    // An empty result was made without a look at the splits, so this checks that they cover the values.
    give_as_segments(s, b, reshape(s, ids, expand_dims(s, axis_size(s, b->in[0], 0), 0)));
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

static bool columns_shape(Call *c) {
    return require_ragged(c->in[0], c->in[1]) && set_items(c, c->in[0], 1, 1, &(int64_t){UNKNOWN});
}

SCOPED_KERNEL(columns_kernel) {
    const Tensor *values = c->in[0];
    const DType working = dtype_widened(values->dtype);
    int64_t longest;
    const Runs runs = {kind_of(c->op), working, checked_splits(s, c->in[1], values->dims[0], &longest),
                       row_count(c->in[1]), dims_product(values->dims, 1, values->rank)};
    if (!runs.splits || !set_items(c, values, 1, 1, &longest)) return false;
    const void *in = elements_in(s, values, working);
    void *results = staging_for(s, c->out[0], working);
    return in && results && reduce_across_runs(&runs, longest, results, in) && deliver(c->out[0], results, working);
}

static void columns_gradient(Scope *s, const Backward *b) {
    Tensor *lengths = cast_to(s, row_lengths(s, b->in[1]), DT_INT64), *ranges[2];
    scope_apply(s, OP(RaggedRange), NULL, INPUTS(int_scalar(s, 0), lengths, int_scalar(s, 1)), ranges, 2);
    give_as_segments(s, b, ranges[1]);
}

// These reduce the items that have the same position in their rows.
#define ACROSS_ROWS(kind)                                                                        \
    .signature = "values: T=float|index, splits: Tsplits=index -> output", .flags = OP_INTERNAL, \
    .shape = columns_shape, .kernel = columns_kernel, .gradient = columns_gradient,              \
    .family = (const ReductionKind[]) {                                                          \
        kind                                                                                     \
    }

DEFINE_OP(RaggedColumnSum, ACROSS_ROWS(REDUCE_SUM));
DEFINE_OP(RaggedColumnProd, ACROSS_ROWS(REDUCE_PROD), .needs = {NEEDS_IN(0)});
DEFINE_OP(RaggedColumnMax, ACROSS_ROWS(REDUCE_MAX), .needs = {NEEDS_IN(0) | NEEDS_OUT(0)});
DEFINE_OP(RaggedColumnMin, ACROSS_ROWS(REDUCE_MIN), .needs = {NEEDS_IN(0) | NEEDS_OUT(0)});

static bool like_values_shape(Call *c) { return require_ragged(c->in[0], c->in[1]) && shape_like_input(c); }

SCOPED_KERNEL(softmax_kernel) {
    const Tensor *values = c->in[0];
    const DType working = dtype_widened(values->dtype);
    const Runs runs = {REDUCE_SUM, working, checked_splits(s, c->in[1], values->dims[0], NULL), row_count(c->in[1]),
                       dims_product(values->dims, 1, values->rank)};
    const void *in = elements_in(s, values, working);
    void *results = staging_for(s, c->out[0], working);
    return runs.splits && in && results && softmax_of_runs(&runs, c->attrs[0].i, results, in) &&
           deliver(c->out[0], results, working);
}

static void softmax_gradient(Scope *s, const Backward *b) {
    Tensor *grad = b->grad[0], *out = b->out[0], *splits = b->in[1];
    const bool is_logarithm = b->attrs[0].i;
    Tensor *sums = CALL(s, RaggedSum, is_logarithm ? grad : mul(s, grad, out), splits);
    sums = reshape_like(s, CALL(s, RaggedSpread, sums, splits), out);
    give(s, b, 0, is_logarithm ? sub(s, grad, mul(s, CALL(s, Exp, out), sums)) : mul(s, sub(s, grad, sums), out));
}

DEFINE_OP(RaggedSoftmax, .signature = "logits: T=float, splits: Tsplits=index; is_logarithm: bool -> output",
          .flags = OP_INTERNAL, .shape = like_values_shape, .kernel = softmax_kernel, .gradient = softmax_gradient,
          .needs = {NEEDS_OUT(0)});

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
          .flags = OP_INTERNAL, .shape = like_values_shape, .kernel = cumsum_kernel, .gradient = cumsum_gradient);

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

// The context is the call's inputs. A step of 1 for all rows is worth a loop of its own.
static void measure_ranges(const void *context, int64_t *lengths, int64_t begin, int64_t end) {
    Tensor *const *in = context;
    const void *starts = in[0]->data, *limits = in[1]->data, *deltas = in[2]->data;
    const int64_t start_stride = in[0]->rank, limit_stride = in[1]->rank, delta_stride = in[2]->rank;
#define MEASURE(T, delta_of, length_of)                                                                           \
    for (int64_t row = begin; row < end; row++) {                                                                 \
        const T start = ((const T *)starts)[row * start_stride], limit = ((const T *)limits)[row * limit_stride]; \
        const T delta = delta_of;                                                                                 \
        lengths[row] = length_of;                                                                                 \
    }
#define MEASURE_ANY(T, length_of) MEASURE(T, ((const T *)deltas)[row * delta_stride], length_of)
    const DType dtype = in[0]->dtype;
    const bool is_by_one =
        !delta_stride && dtype_in(dtype, INDEX_TYPES) && load_index(deltas, 0, (int)dtype_size(dtype)) == 1;
    if (dtype == DT_INT32 && is_by_one) MEASURE(int32_t, 1, integer_length(start, limit, delta))
    if (dtype == DT_INT64 && is_by_one) MEASURE(int64_t, 1, integer_length(start, limit, delta))
    if (dtype == DT_INT32 && !is_by_one) MEASURE_ANY(int32_t, integer_length(start, limit, delta))
    if (dtype == DT_INT64 && !is_by_one) MEASURE_ANY(int64_t, integer_length(start, limit, delta))
    if (dtype == DT_FLOAT32) MEASURE_ANY(float, float_length((limit - start) / delta, delta))
    if (dtype == DT_FLOAT64) MEASURE_ANY(double, float_length((limit - start) / delta, delta))
}

static bool refuse_range(const Call *c, const int64_t *splits) {
    int64_t row = 0;
    while (row < row_count(c->out[0]) - 1 && splits[row] <= splits[row + 1]) row++;
    double bounds[3];
    for (int i = 0; i < 3; i++) {
        const Tensor *x = c->in[i];
        cast_elements(DT_FLOAT64, &bounds[i], x->dtype, element_at(x->data, row * x->rank, dtype_size(x->dtype)), 1);
    }
    return MALFORMED("a row cannot count from %g to %g by %g", bounds[0], bounds[1], bounds[2]);
}

SCOPED_KERNEL(range_kernel) {
    const int64_t rows = row_count(c->out[0]);
    const Tensor *starts = c->in[0], *deltas = c->in[2];
    int64_t *splits = staging_for(s, c->out[0], DT_INT64);
    if (!splits || !(measure_rows(splits, rows, measure_ranges, c->in) || refuse_range(c, splits)) ||
        !deliver_splits(c->out[0], splits) || !set_output(c, 1, starts->dtype, 1, &splits[rows]))
        return false;
    RowCounting job = {c->out[1]->data, splits, starts->dtype, starts->data, deltas->data, starts->rank, deltas->rank};
    parallel_rows(splits, rows, (int64_t)dtype_size(job.dtype), FOR_CPU(ragged_loops)->count, &job);
    return true;
}

DEFINE_OP(RaggedRange,
          .signature =
              "starts: T=index|float32|float64, limits: T, deltas: T; Tsplits: type(index)=int64 "
              "-> rt_nested_splits, rt_dense_values",
          .shape = range_shape, .kernel = range_kernel);
