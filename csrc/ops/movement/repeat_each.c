// Repeating each element along an axis.
#include "kernels/copy.h"
#include "kernels/ragged.h"
#include "kernels/reduce/lanes.h"
#include "kernels/selection.h"
#include "ops/movement/movement.h"

// The size of an axis of `size` after repeating.
static bool repeated_size(const Tensor *repeats, int64_t size, int64_t *total) {
    bool overflows = false;
    *total = 0;
    for (int64_t i = 0; i < repeats->count; i++) {
        const int64_t times = index_at(repeats, i);
        if (times < 0)
            return fail(ERROR_INVALID_SHAPE, "repeats must not be negative, but one is %lld", (long long)times);
        overflows |= __builtin_add_overflow(*total, times, total);
    }
    if (repeats->count == 1) overflows = __builtin_mul_overflow(*total, size, total);
    return !overflows || fail(ERROR_INVALID_SHAPE, "the repeats of %lld elements are too many", (long long)size);
}

// The plan is the axis.
static bool repeat_shape(Call *c) {
    const Tensor *x = c->in[0], *repeats = c->in[1];
    if (!require_rank(repeats, "repeats", 0, 1)) return false;
    if (x->rank == UNKNOWN) return set_output(c, 0, x->dtype, UNKNOWN, NULL);
    Shape shape;
    shape_copy(&shape, x);
    if (x->rank == 0) shape.dims[shape.rank++] = 1;
    if (!normalize_axis(c->attrs[0].i, shape.rank, x, PLAN(c, int))) return false;
    int64_t *size = &shape.dims[*PLAN(c, int)];
    if (repeats->count != 1 && !merge_dim(size, repeats->count)) {
        return fail(ERROR_SHAPE_MISMATCH, "repeats of shape %s do not fit axis %d of shape %s", SHAPE_TEXT(repeats),
                    *PLAN(c, int), SHAPE_TEXT(x));
    }
    if (*size == UNKNOWN || (repeats->count != 0 && !read_value(c, 1))) {
        *size = UNKNOWN;
    } else if (*size > 0 && !repeated_size(known_value(repeats), *size, size)) {
        return false;
    }
    return set_output(c, 0, x->dtype, shape.rank, shape.dims);
}

// Needs scratch memory for each input position, and none for each output position.
static bool repeat_in_runs(const Call *c, Lanes lanes, int64_t total) {
    Tensor *bounds = tensor_new(DT_INT64, 1, &(int64_t){lanes.length + 1});
    if (!bounds) return false;
    int64_t *splits = bounds->data;
    splits[0] = 0;
    for (int64_t i = 0; i < lanes.length; i++)
        splits[i + 1] = splits[i] + min_i64(max_i64(index_at(c->in[1], i), 0), total - splits[i]);
    splits[lanes.length] = total;
    const int64_t bytes = lanes.inner * (int64_t)dtype_size(c->in[0]->dtype);
    for (int64_t i = 0; i < lanes.outer; i++) {
        spread_items((char *)c->out[0]->data + i * total * bytes, (char *)c->in[0]->data + i * lanes.length * bytes,
                     splits, lanes.length, bytes);
    }
    tensor_release(bounds);
    return true;
}

static bool repeat_kernel(Call *c) {
    enum { STRIDE = 8 };  // Positions are written this many at a time, so that few repeats take no branch.
    enum { LONG_RUN = 64 };
    const Tensor *x = c->in[0], *repeats = c->in[1];
    Tensor *out = c->out[0];
    const int axis = *PLAN(c, int);
    const Lanes lanes = x->rank ? lanes_along(axis, x->rank, x->dims) : (Lanes){1, 1, 1};
    const int64_t total = out->dims[axis];
    if (repeats->count == 1) {
        const int64_t times = total / lanes.length;
        Copy copy;
        copy_start(&copy, out->data, x->data, dtype_size(x->dtype));
        copy_append(&copy, lanes.outer * lanes.length, times * lanes.inner, lanes.inner);
        copy_append(&copy, times, lanes.inner, 0);
        copy_append(&copy, lanes.inner, 1, 1);
        copy_run(&copy);
        return true;
    }
    if (total / lanes.length >= LONG_RUN) return repeat_in_runs(c, lanes, total);
    Tensor *sources = tensor_new(DT_INT64, 1, &(int64_t){total + STRIDE});
    if (!sources) return false;
    int64_t *positions = sources->data;
    for (int64_t i = 0, next = 0; i < lanes.length; i++) {
        const int64_t end = next + min_i64(max_i64(index_at(repeats, i), 0), total - next);
        do {
            for (int j = 0; j < STRIDE; j++) positions[next + j] = i;
        } while ((next += STRIDE) < end);
        next = end;
    }
    gather_rows(&(Selection){1, lanes.outer, lanes.length, total, lanes.inner, sizeof(int64_t), 1, {lanes.length}},
                out->data, x->data, positions, dtype_size(x->dtype));
    tensor_release(sources);
    return true;
}

static void repeat_gradient(Scope *s, const Backward *b) {
    Tensor *x = b->in[0], *axis = int_scalar(s, b->attrs[0].i), *zero = int_scalar(s, 0);
    // A scalar counts as a vector.
    Tensor *zeros = x->rank > 0 ? x : mul(s, zeros_like(s, x), reshape(s, scalar_like(s, 0, x), INT_VECTOR(s, 1)));
    if (!zeros) return;
    Tensor *size = CALL(s, GatherV2, shape_of(s, zeros), CALL(s, FloorMod, axis, rank_of(s, zeros)), zero);
    Tensor *sources = CALL(s, RepeatEach, CALL(s, Range, zero, size, int_scalar(s, 1)), b->in[1]);
    give(s, b, 0, reshape_like(s, CALL(s, GatherAdd, zeros_like(s, zeros), sources, axis, b->grad[0]), x));
}

static bool repeat_batch(Scope *s, const Batch *b) {
    if (b->is_batched[1] || unbatched_rank(b, 0) < 1) return false;
    b->out[0] = CALL_WITH(s, RepeatEach, ATTRS({.i = past_batch(b->attrs[0].i)}), b->in[0], b->in[1]);
    return true;
}

DEFINE_OP(RepeatEach, .signature = "input: T=any, repeats: Trepeats=index; axis: int=0 -> output",
          .flags = OP_INTERNAL | OP_MOVES_DATA, .shape = repeat_shape, .kernel = repeat_kernel,
          .gradient = repeat_gradient, .batch = repeat_batch);
