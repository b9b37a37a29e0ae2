// Ops that join tensors along an axis, and the ones that cut them apart again.
#include "kernels/join.h"

#include "base/memory.h"
#include "ops/movement/movement.h"

// The plan: the whole and each part are matrices with this many rows, and each step along the axis is so many bytes.
typedef struct Joint {
    int64_t rows, step_bytes;
    int axis;
    bool parts_have_axis;
} Joint;

static void plan_joint(Call *c, DType dtype, int rank, const int64_t *whole, int axis, bool parts_have_axis) {
    const int64_t step_bytes = dims_product(whole, axis + 1, rank) * (int64_t)dtype_size(dtype);
    *PLAN(c, Joint) = (Joint){dims_product(whole, 0, axis), step_bytes, axis, parts_have_axis};
}

static inline bool move_parts(Call *c, Tensor *whole, Tensor *const *tensors, int count, bool joins) {
    const Joint *joint = PLAN(c, Joint);
    Part few[32];
    const size_t list_bytes = (size_t)count * sizeof(Part);
    Part *parts = list_bytes <= sizeof few ? few : memory_alloc(list_bytes);
    if (!parts) return false;
    int64_t start = 0;
    for (int i = 0; i < count; i++) {
        const int64_t bytes = (joint->parts_have_axis ? tensors[i]->dims[joint->axis] : 1) * joint->step_bytes;
        parts[i] = (Part){tensors[i]->data, start, bytes};
        start += bytes;
    }
    (joins ? join_parts : split_parts)(whole->data, joint->rows, parts, count);
    if (parts != few) memory_free(parts, list_bytes);
    return true;
}

static bool concat_kernel(Call *c) { return move_parts(c, c->out[0], c->in, c->n_in - 1, true); }
static bool pack_kernel(Call *c) { return move_parts(c, c->out[0], c->in, c->n_in, true); }
static bool split_kernel(Call *c) { return move_parts(c, c->in[1], c->out, c->n_out, false); }
static bool split_first_input_kernel(Call *c) { return move_parts(c, c->in[0], c->out, c->n_out, false); }

// Applies an op that cuts the gradient into a part for each of the first `count` inputs.
static void give_parts(Scope *s, const Backward *b, int count, const OpDef *op, const Attr *attrs, Tensor *const *in,
                       int n_in) {
    Tensor **parts = SCOPE_ARRAY(s, Tensor *, count);
    if (!parts) return;
    scope_apply(s, op, attrs, in, n_in, parts, count);
    for (int i = 0; i < count; i++) {
        if (wants(b, i)) give(s, b, i, parts[i]);
    }
}

// Applies an op to the gradients of all outputs, followed by `axis` unless that is NULL.
static Tensor *joined_gradients(Scope *s, const Backward *b, const OpDef *op, const Attr *attrs, Tensor *axis) {
    Tensor **in = SCOPE_ARRAY(s, Tensor *, b->n_out + 1);
    if (!in) return NULL;
    for (int i = 0; i < b->n_out; i++) in[i] = grad_or_zeros(s, b, i);
    in[b->n_out] = axis;
    return scope_call(s, op, attrs, in, b->n_out + (axis != NULL));
}

// Likewise for the first `count` inputs, each with the batch axis.
static Tensor *joined_batches(Scope *s, const Batch *b, int count, const Attr *attrs, Tensor *axis) {
    Tensor **in = SCOPE_ARRAY(s, Tensor *, count + 1);
    if (!in) return NULL;
    for (int i = 0; i < count; i++) in[i] = batched_input(s, b, i);
    in[count] = axis;
    return scope_call(s, b->op, attrs, in, count + (axis != NULL));
}

// Reads the axis of `x` that input `index` names. It is UNKNOWN if its value or the rank is.
static bool read_axis(Call *c, int index, const Tensor *x, int *axis) {
    int64_t value;
    *axis = UNKNOWN;
    if (!read_int(c, index, "axis", &value)) return false;
    if (value == UNKNOWN_VALUE || x->rank == UNKNOWN) return require_rank(x, "each value", 1, MAX_RANK);
    return normalize_axis(value, x->rank, x, axis);
}

static bool concat_shape(Call *c) {
    const int count = c->n_in - 1;
    if (count == 0) return fail(ERROR_INVALID_SHAPE, "there are no values to join");
    const Tensor *first = c->in[0];
    if (count == 1) return set_output_view(c, first->rank, first->dims, 0);
    for (int i = 1; i < count && first->rank == UNKNOWN; i++) first = c->in[i];
    int axis;
    if (!read_axis(c, count, first, &axis)) return false;
    if (axis == UNKNOWN) return set_output_of_rank(c, first, first->rank);
    Shape shape;
    shape_copy(&shape, first);
    int64_t total = 0;
    for (int i = 0; i < count; i++) {
        const Tensor *x = c->in[i];
        bool fits = x->rank == shape.rank || x->rank == UNKNOWN;
        for (int j = 0; fits && j < x->rank; j++) fits = j == axis || merge_dim(&shape.dims[j], x->dims[j]);
        if (!fits) {
            return fail(ERROR_SHAPE_MISMATCH, "shapes may differ only on axis %d, but value %d has %s against %s", axis,
                        i, SHAPE_TEXT(x), SHAPE_TEXT(&shape));
        }
        if (total == UNKNOWN || dim_of(x, axis) == UNKNOWN) {
            total = UNKNOWN;
        } else if (__builtin_add_overflow(total, x->dims[axis], &total)) {
            return fail(ERROR_INVALID_SHAPE, "axis %d is too long with value %d of shape %s", axis, i, SHAPE_TEXT(x));
        }
    }
    shape.dims[axis] = total;
    plan_joint(c, first->dtype, shape.rank, shape.dims, axis, true);
    return set_output(c, 0, first->dtype, shape.rank, shape.dims);
}

// The size of each input of a concatenation along its axis, as a vector.
static Tensor *concatenated_sizes(Scope *s, const Backward *b) {
    const int count = b->n_in - 1;
    Ints axis;
    bool are_known = known_ints(b->in[count], &axis) && axis.is_complete;
    for (int i = 0; are_known && i < count; i++) are_known = dim_of(b->in[i], (int)axis.values[0]) != UNKNOWN;
    if (are_known) {
        Tensor *sizes = scope_own(s, tensor_new(DT_INT64, 1, (int64_t[]){count}));
        for (int i = 0; sizes && i < count; i++) ((int64_t *)sizes->data)[i] = dim_of(b->in[i], (int)axis.values[0]);
        return sizes;
    }
    Tensor **shapes = SCOPE_ARRAY(s, Tensor *, count);
    if (!shapes) return NULL;
    for (int i = 0; i < count; i++) shapes[i] = shape_of(s, b->in[i]);
    Tensor *by_axis = scope_call(s, OP(Pack), ATTRS({.i = 1}), shapes, count);
    Tensor *index = reshape(s, cast_to(s, b->in[count], DT_INT64), INT_VECTOR(s, 1));
    return CALL_WITH(s, StridedSlice, ATTRS([SHRINK_AXIS_MASK] = {.i = 1}), by_axis, index, index, INT_VECTOR(s, 1));
}

static void concat_gradient(Scope *s, const Backward *b) {
    const int count = b->n_in - 1;
    if (count == 1) {
        give(s, b, 0, b->grad[0]);
        return;
    }
    give_parts(s, b, count, OP(SplitV), ATTRS({.i = count}),
               INPUTS(b->grad[0], concatenated_sizes(s, b), b->in[count]));
}

static bool concat_batch(Scope *s, const Batch *b) {
    Tensor *axis = shifted_axes(s, b, b->n_in - 1);
    if (axis) b->out[0] = joined_batches(s, b, b->n_in - 1, NULL, axis);
    return axis != NULL;
}

DEFINE_OP(ConcatV2, .signature = "values: N*T=any, axis: Tidx=index -> output", .flags = OP_MOVES_DATA,
          .shape = concat_shape, .kernel = concat_kernel, .gradient = concat_gradient, .batch = concat_batch);

static bool pack_shape(Call *c) {
    if (c->n_in == 0) return fail(ERROR_INVALID_INDEXER, "there are no values to join");
    const Tensor *first = c->in[0];
    Shape part;
    shape_copy(&part, first);
    for (int i = 1; i < c->n_in; i++) {
        if (!same_shape(c->in[i], first) && !merge_shape(&part, c->in[i]->rank, c->in[i]->dims)) {
            return fail(ERROR_SHAPE_MISMATCH, "all values must have one shape, but value %d has %s against %s", i,
                        SHAPE_TEXT(c->in[i]), SHAPE_TEXT(&part));
        }
    }
    if (part.rank == UNKNOWN) return set_output_of_rank(c, first, UNKNOWN);
    int axis;
    if (!normalize_axis(c->attrs[0].i, part.rank + 1, first, &axis)) return false;
    int64_t dims[MAX_RANK + 1];
    for (int i = 0; i <= part.rank; i++) dims[i] = i == axis ? c->n_in : part.dims[i - (i > axis)];
    if (c->n_in == 1) return set_output_view(c, part.rank + 1, dims, 0);
    plan_joint(c, first->dtype, part.rank + 1, dims, axis, false);
    return set_output(c, 0, first->dtype, part.rank + 1, dims);
}

static void pack_gradient(Scope *s, const Backward *b) {
    give_parts(s, b, b->n_in, OP(Unpack), ATTRS({.i = b->n_in}, b->attrs[0]), b->grad, 1);
}

static bool pack_batch(Scope *s, const Batch *b) {
    b->out[0] = joined_batches(s, b, b->n_in, ATTRS({.i = past_batch(b->attrs[0].i)}), NULL);
    return true;
}

DEFINE_OP(Pack, .signature = "values: N*T=any; axis: int=0 -> output", .flags = OP_MOVES_DATA, .shape = pack_shape,
          .kernel = pack_kernel, .gradient = pack_gradient, .batch = pack_batch);

static bool set_outputs(Call *c, DType dtype, const Shape *shape) {
    for (int i = 0; i < c->n_out; i++) {
        if (!set_output(c, i, dtype, shape->rank, shape->dims)) return false;
    }
    return true;
}

static bool unpack_shape(Call *c) {
    const Tensor *x = c->in[0];
    Shape part;
    part.rank = UNKNOWN;
    if (x->rank != UNKNOWN) {
        int axis;
        if (!normalize_axis(c->attrs[1].i, x->rank, x, &axis)) return false;
        if (x->dims[axis] != UNKNOWN && x->dims[axis] != c->n_out) {
            return fail(ERROR_SHAPE_MISMATCH, "axis %d of shape %s does not have %d slices", axis, SHAPE_TEXT(x),
                        c->n_out);
        }
        part.rank = x->rank - 1;
        for (int i = 0; i < part.rank; i++) part.dims[i] = x->dims[i + (i >= axis)];
        plan_joint(c, x->dtype, x->rank, x->dims, axis, false);
    }
    return set_outputs(c, x->dtype, &part);
}

static void unpack_gradient(Scope *s, const Backward *b) {
    give(s, b, 0, joined_gradients(s, b, OP(Pack), &b->attrs[1], NULL));
}

static bool unpack_batch(Scope *s, const Batch *b) {
    scope_apply(s, b->op, ATTRS(b->attrs[0], {.i = past_batch(b->attrs[1].i)}), b->in, 1, b->out, b->n_out);
    return true;
}

DEFINE_OP(Unpack, .signature = "value: T=any; num: int, axis: int=0 -> output: num*", .flags = OP_MOVES_DATA,
          .shape = unpack_shape, .kernel = split_first_input_kernel, .gradient = unpack_gradient,
          .batch = unpack_batch);

// Starts the shape rule of a split. `part` gets the shape of the parts, but for their size on a known `axis`.
static bool start_split(Call *c, const Tensor *x, int axis_index, int *axis, Shape *part) {
    if (c->n_out == 0) return fail(ERROR_INVALID_SHAPE, "shape %s cannot be cut into no parts", SHAPE_TEXT(x));
    if (!read_axis(c, axis_index, x, axis)) return false;
    if (*axis == UNKNOWN) {
        part->rank = UNKNOWN;
        assume_rank(part, x->rank);
    } else {
        shape_copy(part, x);
        plan_joint(c, x->dtype, x->rank, x->dims, *axis, true);
    }
    return true;
}

static bool split_shape(Call *c) {
    const Tensor *x = c->in[1];
    int axis;
    Shape part;
    if (!start_split(c, x, 0, &axis, &part)) return false;
    if (axis != UNKNOWN && x->dims[axis] != UNKNOWN) {
        if (x->dims[axis] % c->n_out != 0) {
            return fail(ERROR_SHAPE_MISMATCH, "axis %d of shape %s cannot be cut into %d equal parts", axis,
                        SHAPE_TEXT(x), c->n_out);
        }
        part.dims[axis] /= c->n_out;
    }
    return set_outputs(c, x->dtype, &part);
}

static void split_gradient(Scope *s, const Backward *b) {
    give(s, b, 1, joined_gradients(s, b, OP(ConcatV2), NULL, b->in[0]));
}

static bool split_batch(Scope *s, const Batch *b) {
    Tensor *axis = shifted_axes(s, b, 0);
    if (axis) scope_apply(s, b->op, b->attrs, INPUTS(axis, b->in[1]), b->out, b->n_out);
    return axis != NULL;
}

DEFINE_OP(Split, .signature = "axis: Tidx=index, value: T=any; num_split: int -> output: num_split*",
          .flags = OP_MOVES_DATA, .shape = split_shape, .kernel = split_kernel, .gradient = split_gradient,
          .batch = split_batch);

static int64_t size_at(DType dtype, const void *sizes, int index) {
    if (dtype == DT_INT8) return ((const int8_t *)sizes)[index];
    return dtype == DT_INT32 ? ((const int32_t *)sizes)[index] : ((const int64_t *)sizes)[index];
}

static bool split_sizes_shape(Call *c) {
    const Tensor *x = c->in[0], *list = c->in[1];
    int axis;
    Shape part;
    if (!start_split(c, x, 2, &axis, &part) || !require_rank(list, "size_splits", 1, 1)) return false;
    if (has_known_shape(list) && list->count != c->n_out) {
        return fail(ERROR_SHAPE_MISMATCH, "there are %lld sizes for %d parts", (long long)list->count, c->n_out);
    }
    const void *sizes = read_value(c, 1);
    if (axis == UNKNOWN || !sizes) {
        if (axis != UNKNOWN) part.dims[axis] = UNKNOWN;
        return set_outputs(c, x->dtype, &part);
    }
    const bool has_known_size = x->dims[axis] != UNKNOWN;
    int64_t left = has_known_size ? x->dims[axis] : INT64_MAX;
    int free_part = UNKNOWN;
    for (int i = 0; i < c->n_out; i++) {
        const int64_t size = part.dims[axis] = size_at(list->dtype, sizes, i);
        if (size == -1 && free_part == UNKNOWN) {
            free_part = i;
            continue;
        }
        if (size < 0 || size > left) {
            return fail(ERROR_SHAPE_MISMATCH, "part %d cannot have size %lld on axis %d of shape %s", i,
                        (long long)size, axis, SHAPE_TEXT(x));
        }
        left -= size;
        if (!set_output(c, i, x->dtype, part.rank, part.dims)) return false;
    }
    part.dims[axis] = has_known_size ? left : UNKNOWN;
    if (free_part != UNKNOWN) return set_output(c, free_part, x->dtype, part.rank, part.dims);
    return part.dims[axis] <= 0 || fail(ERROR_SHAPE_MISMATCH, "the sizes fall %lld short of axis %d of shape %s",
                                        (long long)left, axis, SHAPE_TEXT(x));
}

static void split_sizes_gradient(Scope *s, const Backward *b) {
    give(s, b, 0, joined_gradients(s, b, OP(ConcatV2), NULL, b->in[2]));
}

static bool split_sizes_batch(Scope *s, const Batch *b) {
    Tensor *axis = b->is_batched[1] ? NULL : shifted_axes(s, b, 2);
    if (axis) scope_apply(s, b->op, b->attrs, INPUTS(b->in[0], b->in[1], axis), b->out, b->n_out);
    return axis != NULL;
}

DEFINE_OP(SplitV,
          .signature =
              "value: T=any, size_splits: Tlen=index|int8, axis: Tidx=index; num_split: int"
              " -> output: num_split*",
          .flags = OP_MOVES_DATA, .shape = split_sizes_shape, .kernel = split_first_input_kernel,
          .gradient = split_sizes_gradient, .batch = split_sizes_batch);
