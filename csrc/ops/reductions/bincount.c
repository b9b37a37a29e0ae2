// Counting how often each integer occurs.
#include "core/batch.h"
#include "kernels/reduce/segments.h"
#include "ops/converted.h"
#include "ops/reductions/axes.h"

enum { VALUES, MIN_LENGTH, MAX_LENGTH, WEIGHTS };
enum { DTYPE, PER_ROW, BINARY_OUTPUT };

enum { CACHED_BINS = 4096 };

typedef struct Lengths {
    int64_t least, most;
} Lengths;

static bool has_rows(const Attr *attrs, const Tensor *values) { return attrs[PER_ROW].i && values->rank == 2; }

static bool set_bins(Call *c, int64_t length) {
    const Tensor *values = c->in[VALUES];
    const DType dtype = c->n_in > WEIGHTS ? c->in[WEIGHTS]->dtype : (DType)c->attrs[DTYPE].i;
    if (c->attrs[PER_ROW].i && values->rank == UNKNOWN) return set_output(c, 0, dtype, UNKNOWN, NULL);
    if (!has_rows(c->attrs, values)) return set_output(c, 0, dtype, 1, &length);
    return set_output(c, 0, dtype, 2, (int64_t[]){values->dims[0], length});
}

// Empty weights count as none.
static bool is_weighted(Tensor *const *in, int n_in) { return n_in > WEIGHTS && in[WEIGHTS]->count != 0; }

static bool bincount_shape(Call *c) {
    const Tensor *values = c->in[VALUES];
    Lengths *lengths = PLAN(c, Lengths);
    if (!read_int(c, MIN_LENGTH, "minlength", &lengths->least) ||
        !read_int(c, MAX_LENGTH, "maxlength", &lengths->most) ||
        (c->attrs[PER_ROW].i && !require_rank(values, "arr", 0, 2))) {
        return false;
    }
    if (lengths->most != UNKNOWN_VALUE && lengths->most < max_i64(lengths->least, 0)) {
        return fail(ERROR_INVALID_SHAPE, "maxlength %lld is below the least length, %lld", (long long)lengths->most,
                    (long long)max_i64(lengths->least, 0));
    }
    if (c->n_in > WEIGHTS && c->attrs[BINARY_OUTPUT].i) {
        return fail(ERROR_VALUE, "weights cannot be given with binary_output");
    }
    Shape shape;
    shape_copy(&shape, values);
    if (is_weighted(c->in, c->n_in) && !merge_shape(&shape, c->in[WEIGHTS]->rank, c->in[WEIGHTS]->dims)) {
        return fail(ERROR_SHAPE_MISMATCH, "weights of shape %s do not match arr of shape %s",
                    SHAPE_TEXT(c->in[WEIGHTS]), SHAPE_TEXT(values));
    }
    return set_bins(c, lengths->least == lengths->most ? max_i64(lengths->most, UNKNOWN) : UNKNOWN);
}

static bool fill_bins(Call *c, Segments *segments) {
    Tensor *out = c->out[0], *wide_weights = NULL, *wide_out;
    const bool has_weights = is_weighted(c->in, c->n_in), is_binary = c->attrs[BINARY_OUTPUT].i;
    // Many narrow counters miss the cache less often, which pays for widening them afterwards.
    const bool prefers_narrow =
        out->dtype != DT_INT64 || (segments->count > CACHED_BINS && segments->picks > segments->count / 2);
    const DType counter = prefers_narrow && segments->picks <= INT32_MAX ? DT_INT32 : DT_INT64;
    const DType dtype = has_weights ? dtype_widened(out->dtype) : is_binary ? DT_INT32 : counter;
    const void *weights = has_weights ? elements_as(c->in[WEIGHTS], dtype, &wide_weights) : &(int32_t){1};
    void *bins = output_as(out, dtype, &wide_out);
    const bool is_done =
        weights && bins &&
        (has_weights || is_binary ? combine_segments(segments, bins, weights, 1, has_weights, dtype,
                                                     is_binary ? COMBINE_MAX : COMBINE_ADD, (const double[2]){0})
                                  : count_segments(segments, bins, dtype));
    tensor_release(wide_weights);
    return finish_output(out, wide_out, is_done);
}

static bool count_values(Call *c, Segments *segments) {
    const Lengths *lengths = PLAN(c, Lengths);
    int64_t largest = -1, smallest = 0;
    if (lengths->least != lengths->most) {
        if (c->in[VALUES]->count && !extreme_id(segments, true, &largest)) return false;
        if (!set_bins(c, max_i64(min_i64(largest, lengths->most - 1) + 1, max_i64(lengths->least, 0)))) return false;
    }
    segments->count = dim_of(c->out[0], -1);
    if (!fill_bins(c, segments) || (segments->saw_bad_id && !extreme_id(segments, false, &smallest))) return false;
    return smallest >= 0 ||
           fail(ERROR_INVALID_ARGUMENT, "arr must not be negative, but holds %lld", (long long)smallest);
}

static bool bincount_kernel(Call *c) {
    const Tensor *values = c->in[VALUES];
    const DType id_dtype = dtype_size(values->dtype) < 4 || values->dtype == DT_INT32 ? DT_INT32 : DT_INT64;
    const bool is_batch = has_rows(c->attrs, values);
    Tensor *wide;
    Segments segments = {elements_as(values, id_dtype, &wide), (int)dtype_size(id_dtype),
                         is_batch ? values->dims[0] : 1, is_batch ? values->dims[1] : values->count};
    const bool is_done = segments.ids && count_values(c, &segments);
    tensor_release(wide);
    return is_done;
}

// `x`, of rank 2 at most, as a matrix.
static Tensor *as_rows(Scope *s, Tensor *x) {
    Tensor *one = int_scalar(s, 1), *sizes = prepend(s, one, prepend(s, one, shape_of(s, x)));
    return reshape(s, x, CALL(s, Gather, sizes, add(s, rank_of(s, x), INT_VECTOR(s, 0, 1))));
}

static void bincount_gradient(Scope *s, const Backward *b) {
    if (!is_weighted(b->in, b->n_in) || !wants(b, WEIGHTS)) return;
    Tensor *values = b->in[VALUES], *grad = b->grad[0];
    const bool may_have_rows = b->attrs[PER_ROW].i && values->rank == UNKNOWN;
    const Attr *picking = ATTRS({.text = "IGNORE"}, {.i = may_have_rows || has_rows(b->attrs, values)});
    if (may_have_rows) {
        values = as_rows(s, values);
        grad = as_rows(s, grad);
    }
    Tensor *picked = CALL_WITH(s, GatherNd, picking, grad, expand_dims(s, cast_to(s, values, DT_INT64), -1));
    give(s, b, WEIGHTS, reshape_like(s, picked, b->in[VALUES]));
}

// Unlike Bincount and DenseBincount, it finds the number of bins itself.
DEFINE_OP(CountValues,
          .signature =
              "arr: Tidx=real, minlength: Tmin=int, maxlength: Tmax=int, weights?: T=number; "
              "dtype: type(number)=int32, per_row: bool=false, binary_output: bool=false -> bins",
          .flags = OP_INTERNAL, .shape = bincount_shape, .kernel = bincount_kernel, .gradient = bincount_gradient,
          .needs = {[WEIGHTS] = NEEDS_IN(VALUES)});
