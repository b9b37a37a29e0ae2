// Ops that reduce the rows which share a segment id.
#include "kernels/reduce/segments.h"

#include <float.h>
#include <math.h>

#include "kernels/cast.h"
#include "kernels/reduce/reducer.h"
#include "kernels/reduce/runs.h"
#include "kernels/reduce/spread.h"
#include "ops/converted.h"
#include "ops/reductions/axes.h"

typedef struct SegmentReduction {
    ReductionKind kind;
    bool takes_root;  // A mean that divides by the square root of the count.
} SegmentReduction;

typedef struct Element {
    _Alignas(16) char bytes[MAX_ELEMENT_BYTES];
} Element;

static const SegmentReduction *reduction_of(const OpDef *op) { return op->family; }

// Sets the output to `segments` rows like those of the data, which are what follows the axes of the ids.
static bool set_segments(Call *c, DType dtype, int ids_rank, int64_t segments) {
    const Tensor *data = c->in[0], *ids = c->in[1];
    if (data->rank == UNKNOWN || ids_rank == UNKNOWN) return set_output(c, 0, dtype, UNKNOWN, NULL);
    bool fits = ids_rank <= data->rank;
    for (int i = 0; fits && i < ids->rank; i++) fits = merge_dim(&(int64_t){ids->dims[i]}, data->dims[i]);
    if (!fits) {
        return fail(ERROR_SHAPE_MISMATCH, "data of shape %s does not start with the shape %s of the segment ids",
                    SHAPE_TEXT(data), SHAPE_TEXT(ids));
    }
    int64_t dims[MAX_RANK + 1];
    dims[0] = segments;
    for (int i = ids_rank; i < data->rank; i++) dims[i - ids_rank + 1] = data->dims[i];
    return set_output(c, 0, dtype, data->rank - ids_rank + 1, dims);
}

static int64_t row_length_of(const Tensor *out) { return dims_product(out->dims, 1, out->rank); }

static bool sorted_shape(Call *c) {
    return require_rank(c->in[1], "segment_ids", 1, 1) && set_segments(c, c->in[0]->dtype, 1, UNKNOWN);
}

static bool refuse_unsorted(const Tensor *ids) {
    for (int64_t i = 0, previous = 0; i < ids->count; i++) {
        const int64_t id = index_at(ids, i);
        if (id < previous) {
            return fail(ERROR_INVALID_ARGUMENT,
                        "segment ids must ascend from 0, but segment_ids[%lld] = %lld is below %lld", (long long)i,
                        (long long)id, (long long)previous);
        }
        previous = id;
    }
    return fail(ERROR_INVALID_ARGUMENT, "the segment ids changed while in use");
}

static bool sorted_kernel(Call *c) {
    const Tensor *data = c->in[0], *ids = c->in[1];
    const int id_bytes = (int)dtype_size(ids->dtype);
    const int64_t last = ids->count ? load_index(ids->data, ids->count - 1, id_bytes) : -1;
    if (ids->count && last < 0) return refuse_unsorted(ids);
    const int64_t count = min_i64(last, INT64_MAX - 1) + 1;
    if (!set_segments(c, data->dtype, 1, count)) return false;
    if (c->out[0]->count == 0) return true;
    Workspace space;
    int64_t *splits = workspace_take(&space, (count + 1) * sizeof *splits);
    if (!splits) return false;
    const ReductionKind kind = reduction_of(c->op)->kind;
    Element empty = {0};
    if (kind == REDUCE_PROD) cast_elements(data->dtype, &empty, DT_INT32, &(int32_t){1}, 1);
    const Runs runs = {kind, data->dtype, splits, count, row_length_of(c->out[0]), &empty};
    const bool is_done =
        (splits_of_sorted_ids(splits, count, ids->data, id_bytes, ids->count) || refuse_unsorted(ids)) &&
        reduce_runs(&runs, c->out[0]->data, data->data);
    workspace_release(&space);
    return is_done;
}

static bool unsorted_shape(Call *c) {
    int64_t count;
    if (!require_rank(c->in[2], "num_segments", 0, 0) || !read_size(c, 2, "num_segments", &count)) return false;
    DType dtype = c->in[0]->dtype;
    if (reduction_of(c->op)->kind == REDUCE_MEAN && dtype_in(dtype, INTEGER_TYPES)) {
        dtype = dtype_size(dtype) < 4 ? DT_FLOAT32 : DT_FLOAT64;
    }
    // With no segments no kernel runs, so the ids are checked here.
    const Tensor *ids = c->in[1];
    for (int64_t i = 0; count == 0 && read_value(c, 1) && i < ids->count; i++) {
        const int64_t id = load_index(read_value(c, 1), i, (int)dtype_size(ids->dtype));
        if (id >= 0) return fail(ERROR_INVALID_ARGUMENT, "segment id %lld is not below num_segments 0", (long long)id);
    }
    return set_segments(c, dtype, ids->rank, count);
}

// An empty segment's maximum is the lowest finite number of `dtype`, and its minimum the highest.
static void mark_empty_segments(Tensor *out, void *results, const void *sizes, bool is_max) {
    static const double highest[DT_COUNT] = {
        [DT_FLOAT16] = 65504, [DT_BFLOAT16] = 0x1.fep127, [DT_FLOAT32] = FLT_MAX, [DT_FLOAT64] = DBL_MAX};
    const double value = is_max ? -highest[out->dtype] : highest[out->dtype];
    const int64_t width = row_length_of(out);
    WITH_FLOAT_TYPE(
        dtype_widened(out->dtype), for (int64_t row = 0; row < out->dims[0]; row++) {
            for (int64_t i = 0; ((const T *)sizes)[row] == 0 && i < width; i++)
                ((T *)results)[row * width + i] = (T)value;
        });
}

static bool has_infinite_row(const Tensor *out, const void *results) {
    const int64_t width = row_length_of(out);
    bool has_one = false;
    WITH_FLOAT_TYPE(
        dtype_widened(out->dtype),
        for (int64_t i = 0; i < out->count; i += width) { has_one |= isinf(((const T *)results)[i]) != 0; });
    return has_one;
}

// Overwrites `sizes`.
static void divide_by_sizes(Tensor *out, void *results, void *sizes, bool takes_root) {
    const DType dtype = dtype_real_part(dtype_widened(out->dtype));
    const Lanes rows = {out->dims[0], row_length_of(out) * (dtype_in(out->dtype, COMPLEX_TYPES) ? 2 : 1), 1};
    WITH_FLOAT_TYPE(
        dtype, for (T *size = sizes; size < (T *)sizes + rows.outer; size++) {
            *size = *size > 1 ? *size : 1;
            if (takes_root) *size = _Generic(*size, float: sqrtf, double: sqrt)(*size);
        });
    spread_lanes(SPREAD_DIVIDE, dtype, results, results, sizes, rows.length > 1 ? &rows : &(Lanes){1, 1, rows.outer});
}

// Does what needs the segments' sizes, where anything does.
static bool apply_sizes(Segments *segments, const SegmentReduction *reduction, Tensor *out, void *results) {
    const bool is_extreme = reduction->kind == REDUCE_MAX || reduction->kind == REDUCE_MIN;
    if (is_extreme ? !dtype_in(out->dtype, FLOAT_TYPES) || !has_infinite_row(out, results)
                   : reduction->kind != REDUCE_MEAN) {
        return true;
    }
    const DType counter = segments->picks <= INT32_MAX ? DT_INT32 : DT_INT64;
    Workspace space;
    double *sizes = workspace_take(&space, segments->count * (sizeof *sizes + dtype_size(counter)));
    const bool is_done = sizes && count_segments(segments, sizes + segments->count, counter);
    if (is_done) {
        cast_elements(dtype_real_part(dtype_widened(out->dtype)), sizes, counter, sizes + segments->count,
                      segments->count);
        if (is_extreme) mark_empty_segments(out, results, sizes, reduction->kind == REDUCE_MAX);
        if (!is_extreme) divide_by_sizes(out, results, sizes, reduction->takes_root);
    }
    workspace_release(&space);
    return is_done;
}

// Negative ids are left out; those that are too large are errors.
static bool check_ids(const Segments *segments) {
    int64_t largest = 0;
    if (segments->saw_bad_id && !extreme_id(segments, true, &largest)) return false;
    return largest < segments->count || fail(ERROR_INVALID_ARGUMENT, "segment id %lld is not below num_segments %lld",
                                             (long long)largest, (long long)segments->count);
}

static bool unsorted_kernel(Call *c) {
    static const Combine combines[] = {[REDUCE_SUM] = COMBINE_ADD,
                                       [REDUCE_MEAN] = COMBINE_ADD,
                                       [REDUCE_PROD] = COMBINE_MUL,
                                       [REDUCE_MAX] = COMBINE_MAX,
                                       [REDUCE_MIN] = COMBINE_MIN};
    const SegmentReduction *reduction = reduction_of(c->op);
    const Combine combine = combines[reduction->kind];
    Tensor *out = c->out[0], *wide_ids, *wide_data, *wide_out;
    const DType dtype = dtype_widened(out->dtype), id_dtype = c->in[1]->dtype == DT_INT64 ? DT_INT64 : DT_INT32;
    const int64_t width = row_length_of(out);
    Segments segments = {elements_as(c->in[1], id_dtype, &wide_ids), (int)dtype_size(id_dtype), 1, c->in[1]->count,
                         out->dims[0]};
    const void *data = elements_as(c->in[0], dtype, &wide_data);
    void *results = output_as(out, dtype, &wide_out);
    Element start = {0};
    const bool is_done = segments.ids && data && results &&
                         (combine == COMBINE_ADD || reduce_all(reduction->kind, dtype, &start, NULL, 0)) &&
                         combine_segments(&segments, results, data, width, width, dtype, combine, &start) &&
                         check_ids(&segments) && apply_sizes(&segments, reduction, out, results);
    tensor_release(wide_ids);
    tensor_release(wide_data);
    return finish_output(out, wide_out, is_done);
}

// For each row of the data, its segment's row of `rows`, or zeros if it has none.
static Tensor *spread(Scope *s, const Backward *b, Tensor *rows) {
    return CALL_WITH(s, GatherNd, ATTRS({.text = "IGNORE"}), rows, expand_dims(s, b->in[1], -1));
}

// Applies an unsorted op to `x` with the segments of the op being differentiated.
static Tensor *per_segment(Scope *s, const Backward *b, const OpDef *op, Tensor *x) {
    Tensor *count = b->n_in == 3 ? b->in[2] : axis_size(s, b->out[0], 0);
    return scope_call(s, op, NULL, INPUTS(x, b->in[1], count));
}

static void sum_gradient(Scope *s, const Backward *b) { give(s, b, 0, spread(s, b, b->grad[0])); }

// Shares each segment's gradient among `counts` rows, which have the widened dtype.
static Tensor *share(Scope *s, const Backward *b, Tensor *counts) {
    const DType dtype = b->out[0]->dtype, wide = dtype_widened(dtype);
    counts = CALL(s, Maximum, counts, scalar_like(s, 1, counts));
    if (reduction_of(b->op)->takes_root) counts = CALL(s, Sqrt, counts);
    return spread(s, b, cast_to(s, divide(s, cast_to(s, b->grad[0], wide), cast_to(s, counts, wide)), dtype));
}

static void mean_gradient(Scope *s, const Backward *b) {
    const DType dtype = dtype_real_part(dtype_widened(b->out[0]->dtype));
    Tensor *sizes =
        per_segment(s, b, OP(UnsortedSegmentSum), CALL_WITH(s, OnesLikeAs, ATTRS({.i = DT_INT64}), b->in[1]));
    Tensor *ones = CALL_WITH(s, Ones, ATTRS({.i = DT_INT64}), sub(s, rank_of(s, b->out[0]), int_scalar(s, 1)));
    give(s, b, 0, share(s, b, reshape(s, cast_to(s, sizes, dtype), prepend(s, int_scalar(s, -1), ones))));
}

static void extreme_gradient(Scope *s, const Backward *b) {
    const DType dtype = b->out[0]->dtype;
    Tensor *is_tied = cast_to(s, CALL(s, Equal, b->in[0], spread(s, b, b->out[0])), dtype_widened(dtype));
    give(s, b, 0, mul(s, share(s, b, per_segment(s, b, OP(UnsortedSegmentSum), is_tied)), cast_to(s, is_tied, dtype)));
}

// The product of the others is that of the nonzero ones, times the zeros. One other zero is kept as a factor, so that
// second derivatives are right too.
static void prod_gradient(Scope *s, const Backward *b) {
    Tensor *x = b->in[0], *zero = scalar_like(s, 0, x), *one = scalar_like(s, 1, x);
    Tensor *is_zero = CALL(s, Equal, x, zero), *nonzero = where(s, is_zero, one, x),
           *zeros = where(s, is_zero, x, zero);
    Tensor *own = cast_to(s, is_zero, DT_INT64);
    Tensor *other_zeros = sub(s, spread(s, b, per_segment(s, b, OP(UnsortedSegmentSum), own)), own);
    Tensor *other_zero = sub(s, spread(s, b, per_segment(s, b, OP(UnsortedSegmentSum), zeros)), zeros);
    Tensor *factor = where(s, CALL(s, Equal, other_zeros, int_scalar(s, 0)), one,
                           where(s, CALL(s, Equal, other_zeros, int_scalar(s, 1)), other_zero, zero));
    Tensor *others = divide(s, spread(s, b, per_segment(s, b, OP(UnsortedSegmentProd), nonzero)), nonzero);
    give(s, b, 0, mul(s, spread(s, b, b->grad[0]), conj_of(s, mul(s, others, factor))));
}

// The batch becomes the last axis of the rows.
static bool segment_batch(Scope *s, const Batch *b) {
    const int rank = b->in[0]->rank;
    if (b->is_batched[1] || (b->n_in == 3 && b->is_batched[2]) || rank == UNKNOWN || b->in[1]->rank == UNKNOWN) {
        return false;
    }
    int64_t order[MAX_RANK];
    for (int i = 0; i < rank; i++) order[i] = (i + 1) % rank;
    Tensor *in[] = {CALL(s, Transpose, b->in[0], int_vector(s, rank, order)), b->in[1], b->in[b->n_in - 1]};
    Tensor *reduced = scope_call(s, b->op, NULL, in, b->n_in);
    for (int i = 0; reduced && i < reduced->rank; i++) order[i] = (i ? i : reduced->rank) - 1;
    if (reduced) b->out[0] = CALL(s, Transpose, reduced, int_vector(s, reduced->rank, order));
    return true;
}

#define SORTED(dtypes)                                                                               \
    .signature = "data: T=" dtypes ", segment_ids: Tindices=index -> output", .shape = sorted_shape, \
    .kernel = sorted_kernel, .batch = segment_batch
#define UNSORTED(dtypes)                                                                                              \
    .signature = "data: T=" dtypes ", segment_ids: Tindices=index|int16, num_segments: Tnumsegments=index -> output", \
    .shape = unsorted_shape, .kernel = unsorted_kernel, .batch = segment_batch
#define REDUCTION(...) \
    .family = &(const SegmentReduction) { __VA_ARGS__ }
#define SUM REDUCTION(REDUCE_SUM), .gradient = sum_gradient
#define MEAN(takes_root) REDUCTION(REDUCE_MEAN, takes_root), .gradient = mean_gradient
#define PROD REDUCTION(REDUCE_PROD), .gradient = prod_gradient, .needs = {NEEDS_IN(0)}
#define EXTREME(kind) REDUCTION(kind), .gradient = extreme_gradient, .needs = {NEEDS_IN(0) | NEEDS_OUT(0)}

DEFINE_OP(SegmentSum, SORTED("number"), SUM);
DEFINE_OP(SegmentMean, SORTED("number"), MEAN(false));
DEFINE_OP(SegmentProd, SORTED("number"), PROD);
DEFINE_OP(SegmentMax, SORTED("real"), EXTREME(REDUCE_MAX));
DEFINE_OP(SegmentMin, SORTED("real"), EXTREME(REDUCE_MIN));
DEFINE_OP(UnsortedSegmentSum, UNSORTED("number"), SUM);
DEFINE_OP(UnsortedSegmentMean, UNSORTED("number"), MEAN(false), .flags = OP_INTERNAL);
DEFINE_OP(UnsortedSegmentSqrtN, UNSORTED("inexact"), MEAN(true), .flags = OP_INTERNAL);
DEFINE_OP(UnsortedSegmentProd, UNSORTED("number"), PROD);
DEFINE_OP(UnsortedSegmentMax, UNSORTED("real"), EXTREME(REDUCE_MAX));
DEFINE_OP(UnsortedSegmentMin, UNSORTED("real"), EXTREME(REDUCE_MIN));
