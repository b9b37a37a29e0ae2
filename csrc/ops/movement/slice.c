// Ops that read a slice of a tensor, replace it, or add to it.
#include "base/memory.h"
#include "kernels/accumulate.h"
#include "ops/movement/movement.h"

// The elements of input 0 that a slice takes. Only the shape means anything unless `is_known`.
typedef struct Selection {
    bool is_known;
    int64_t offset;
    Shape shape;
    int64_t strides[MAX_RANK];
} Selection;

// One of the two ways to describe a slice, by the inputs from 1 to `n_bounds`.
typedef struct Slicing {
    bool (*select)(Call *, Selection *);
    int n_bounds;
} Slicing;

static bool select_box(Call *c, Selection *selection) {
    Shape *shape = &selection->shape;
    shape_copy(shape, c->in[0]);
    Ints begin, size;
    if (!read_axis_values(c, 1, "begin", shape, &begin) || !read_axis_values(c, 2, "size", shape, &size)) return false;
    contiguous_strides(shape->rank, shape->dims, selection->strides);
    selection->is_known = begin.is_complete && size.is_complete;
    selection->offset = 0;
    for (int i = 0; i < shape->rank; i++) {
        const bool has_start = begin.count != UNKNOWN && begin.values[i] != UNKNOWN_VALUE;
        const int64_t start = has_start ? begin.values[i] : 0, length = size.values[i], dim = shape->dims[i];
        const int64_t rest = (dim == UNKNOWN ? INT64_MAX : dim) - start;
        if (start < 0 || rest < 0 || length > rest || (length < -1 && length != UNKNOWN_VALUE)) {
            return fail(ERROR_INVALID_SHAPE, "a slice of size %s from %s does not lie within shape %s",
                        INTS_TEXT(size.count, size.values), INTS_TEXT(begin.count, begin.values), SHAPE_TEXT(c->in[0]));
        }
        shape->dims[i] = length >= 0 ? length : length == -1 && has_start && dim != UNKNOWN ? rest : UNKNOWN;
        selection->offset += start * selection->strides[i];
    }
    return true;
}

// Few bits are set, and the baseline has no instruction for this.
static inline int count_bits(uint64_t bits) {
    int count = 0;
    for (; bits; bits &= bits - 1) count++;
    return count;
}

static inline void select_axis(Selection *selection, int64_t size, int64_t stride) {
    selection->strides[selection->shape.rank] = stride;
    selection->shape.dims[selection->shape.rank++] = size;
}

// Where a range starts or stops on an axis, by Python's rules.
static inline int64_t clamp_bound(int64_t bound, int64_t size, bool is_backward) {
    return max_i64(min_i64(bound < 0 ? bound + size : bound, size - is_backward), -is_backward);
}

// Adds the axis that a range takes from an axis of the input. A bound is NULL if it is left out.
static inline void select_range(Selection *selection, int64_t size, int64_t stride, const int64_t *begin,
                                const int64_t *end, int64_t step) {
    if (size == UNKNOWN || step == UNKNOWN_VALUE || (begin && *begin == UNKNOWN_VALUE) ||
        (end && *end == UNKNOWN_VALUE)) {
        select_axis(selection, UNKNOWN, 0);
        return;
    }
    const bool is_backward = step < 0;
    const int64_t first = begin ? clamp_bound(*begin, size, is_backward) : is_backward ? size - 1 : 0;
    const int64_t stop = end ? clamp_bound(*end, size, is_backward) : is_backward ? -1 : size;
    const int64_t span = is_backward ? first - stop : stop - first, pace = is_backward ? -step : step;
    const int64_t length = span <= 0 ? 0 : pace == 1 ? span : (span - 1) / pace + 1;
    select_axis(selection, length, length > 1 ? step * stride : 0);
    selection->offset += first * stride;
}

static bool select_strided(Call *c, Selection *selection) {
    const Tensor *x = c->in[0];
    Ints begin, end, steps;
    if (!read_ints(c, 1, "begin", 1, 1, &begin) || !read_ints(c, 2, "end", 1, 1, &end) ||
        !read_ints(c, 3, "strides", 1, 1, &steps)) {
        return false;
    }
    int64_t count = begin.count;
    if (!merge_dim(&count, end.count) || !merge_dim(&count, steps.count) || count > 64) {
        return fail(ERROR_SHAPE_MISMATCH, "begin, end and strides must have one length, up to 64, not %d, %d and %d",
                    begin.count, end.count, steps.count);
    }
    uint64_t ellipsis = (uint64_t)c->attrs[ELLIPSIS_MASK].i;
    if (ellipsis & (ellipsis - 1)) return fail(ERROR_INVALID_INDEXER, "an index may have only one ellipsis");
    selection->is_known = begin.is_complete && end.is_complete && steps.is_complete;
    selection->offset = 0;
    selection->shape.rank = UNKNOWN;
    if (x->rank == UNKNOWN || count == UNKNOWN) return true;
    assume_count(&begin, (int)count);
    assume_count(&end, (int)count);
    assume_count(&steps, (int)count);

    const uint64_t listed = count == 64 ? UINT64_MAX : (1ULL << count) - 1;
    ellipsis &= listed;
    const uint64_t new_axes = (uint64_t)c->attrs[NEW_AXIS_MASK].i & listed & ~ellipsis;
    const uint64_t integers = (uint64_t)c->attrs[SHRINK_AXIS_MASK].i & listed & ~ellipsis & ~new_axes;
    const int n_new = count_bits(new_axes), n_indexed = (int)count - n_new - (ellipsis != 0);
    if (n_indexed > x->rank) {
        return fail(ERROR_INVALID_INDEXER, "%d indices are too many for shape %s", n_indexed, SHAPE_TEXT(x));
    }
    if (x->rank + n_new - count_bits(integers) > MAX_RANK) {
        return fail(ERROR_INVALID_SHAPE, "%d new axes take shape %s above rank %d", n_new, SHAPE_TEXT(x), MAX_RANK);
    }
    int64_t strides[MAX_RANK];
    contiguous_strides(x->rank, x->dims, strides);
    selection->shape.rank = 0;
    int axis = 0;
    for (int i = 0; i < count; i++) {
        const int64_t step = steps.values[i];
        if (ellipsis >> i & 1) {
            for (int n = x->rank - n_indexed; n > 0; n--, axis++) select_axis(selection, x->dims[axis], strides[axis]);
        } else if (new_axes >> i & 1) {
            select_axis(selection, 1, 0);
        } else if (step == 0 || (integers >> i & 1 && step < 0 && step != UNKNOWN_VALUE)) {
            return fail(ERROR_INVALID_INDEXER, "index %d cannot have a step of %lld", i, (long long)step);
        } else if (integers >> i & 1) {
            const int64_t index = begin.values[i], size = x->dims[axis];
            if (index != UNKNOWN_VALUE && size != UNKNOWN && (index < -size || index >= size)) {
                return fail(ERROR_INVALID_INDEXER, "index %lld is out of range for axis %d of shape %s",
                            (long long)index, axis, SHAPE_TEXT(x));
            }
            selection->offset += (index < 0 ? index + size : index) * strides[axis++];
        } else {
            select_range(selection, x->dims[axis], strides[axis],
                         c->attrs[BEGIN_MASK].i >> i & 1 ? NULL : &begin.values[i],
                         c->attrs[END_MASK].i >> i & 1 ? NULL : &end.values[i], step);
            axis++;
        }
    }
    for (; axis < x->rank; axis++) select_axis(selection, x->dims[axis], strides[axis]);
    return true;
}

static const Slicing box = {select_box, 2}, strided = {select_strided, 3};

static bool slice_shape(Call *c) {
    Selection selection;
    if (!((const Slicing *)c->op->family)->select(c, &selection)) return false;
    View *view = start_view(c, selection.offset);
    for (int i = 0; i < selection.shape.rank; i++) {
        layout_append(&view->layout, selection.shape.dims[i], selection.strides[i]);
    }
    return set_output_from_view(c, selection.shape.rank, selection.shape.dims, selection.is_known);
}

// The inputs of the op, with `x` to be sliced, and `value` after the bounds.
typedef struct SliceInputs {
    Tensor *in[5];
    int n_bounds;
} SliceInputs;

static SliceInputs with_same_bounds(const Backward *b, Tensor *x, Tensor *value) {
    SliceInputs inputs = {{x}, ((const Slicing *)b->op->family)->n_bounds};
    for (int i = 1; i <= inputs.n_bounds; i++) inputs.in[i] = b->in[i];
    inputs.in[inputs.n_bounds + 1] = value;
    return inputs;
}

static void slice_gradient(Scope *s, const Backward *b) {
    const SliceInputs inputs = with_same_bounds(b, NULL, b->grad[0]);
    give_part(s, b, 0, b->op->family == &box ? OP(SliceAdd) : OP(StridedSliceAdd), b->attrs, inputs.in + 1,
              inputs.n_bounds + 1);
}

// Makes the slice take all of the batch axis. Serves the ops that write to a slice too.
static bool slice_batch(Scope *s, const Batch *b) {
    const int n_bounds = ((const Slicing *)b->op->family)->n_bounds, value = n_bounds + 1;
    const bool is_box = b->op->family == &box;
    for (int i = 1; i <= n_bounds; i++) {
        if (b->is_batched[i]) return false;
    }
    // A value that is broadcast would have to be aligned with the slice, whose rank is not at hand.
    const bool broadcasts = b->op == OP(TensorStridedSliceUpdate);
    if (broadcasts && (b->is_batched[value] || b->in[value]->rank != 0)) return false;
    Tensor *in[5] = {batched_input(s, b, 0), prepend_int(s, 0, b->in[1]), prepend_int(s, -1, b->in[2])};
    Attr masks[MASK_COUNT];
    if (!is_box) {
        in[3] = prepend_int(s, 1, b->in[3]);
        for (int i = 0; i < MASK_COUNT; i++) masks[i].i = (int64_t)((uint64_t)b->attrs[i].i << 1 | (i == END_MASK));
    }
    if (b->n_in > value) in[value] = broadcasts ? b->in[value] : batched_input(s, b, value);
    b->out[0] = scope_call(s, b->op, is_box ? NULL : masks, in, b->n_in);
    return true;
}

#define BOX_INPUTS "begin: Index=index, size: Index"
#define STRIDED_INPUTS "begin: Index=index|int16, end: Index, strides: Index"
#define MASKS "begin_mask: int=0, end_mask: int=0, ellipsis_mask: int=0, new_axis_mask: int=0, shrink_axis_mask: int=0"

DEFINE_OP(Slice, .signature = "input: T=any, " BOX_INPUTS " -> output", .flags = OP_MOVES_DATA, .shape = slice_shape,
          .kernel = read_view, .gradient = slice_gradient, .batch = slice_batch, .family = &box);

DEFINE_OP(StridedSlice, .signature = "input: T=any, " STRIDED_INPUTS "; " MASKS " -> output", .flags = OP_MOVES_DATA,
          .shape = slice_shape, .kernel = read_view, .gradient = slice_gradient, .batch = slice_batch,
          .family = &strided);

// The last input is the value, which is broadcast to the slice and may have more leading axes of size 1.
static bool write_slice_shape(Call *c) {
    Selection *selection = PLAN(c, Selection);
    if (!((const Slicing *)c->op->family)->select(c, selection)) return false;
    const Tensor *value = c->in[c->n_in - 1];
    const Shape *shape = &selection->shape;
    for (int i = 1; shape->rank != UNKNOWN && i <= value->rank; i++) {
        int64_t size = i <= shape->rank ? shape->dims[shape->rank - i] : 1;
        if (dim_of(value, -i) != 1 && !merge_dim(&size, dim_of(value, -i))) {
            return fail(ERROR_SHAPE_MISMATCH, "a value of shape %s does not fit a slice of shape %s", SHAPE_TEXT(value),
                        SHAPE_TEXT(shape));
        }
    }
    return shape_like_input(c);
}

static bool write_slice(Call *c, bool adds) {
    const Selection *selection = PLAN(c, Selection);
    const Tensor *x = c->in[0], *value = c->in[c->n_in - 1];
    Tensor *out = c->out[0];
    const size_t element_bytes = dtype_size(out->dtype);
    void *snapshot = NULL;
    if (value->data == out->data) {
        if (!(snapshot = memory_alloc(tensor_bytes(value)))) return false;
        copy_bytes(snapshot, value->data, tensor_bytes(value));
    }
    int64_t value_strides[MAX_RANK];
    contiguous_strides(value->rank, value->dims, value_strides);
    Copy copy;
    copy_start(&copy, (char *)out->data + selection->offset * (int64_t)element_bytes, snapshot ? snapshot : value->data,
               element_bytes);
    for (int i = 0, axis = value->rank - selection->shape.rank; i < selection->shape.rank; i++, axis++) {
        const int64_t value_stride = axis < 0 || value->dims[axis] == 1 ? 0 : value_strides[axis];
        copy_append(&copy, selection->shape.dims[i], selection->strides[i], value_stride);
    }
    if (out->data != x->data && (adds || copy.count < out->count)) copy_bytes(out->data, x->data, tensor_bytes(x));
    if (adds) {
        accumulate(&copy, out->dtype);
    } else {
        copy_run(&copy);
    }
    if (snapshot) memory_free(snapshot, tensor_bytes(value));
    return true;
}

static bool update_kernel(Call *c) { return write_slice(c, false); }
static bool add_kernel(Call *c) { return write_slice(c, true); }

static void give_to_value(Scope *s, const Backward *b) {
    const int index = b->n_in - 1;
    if (!wants(b, index)) return;
    const SliceInputs inputs = with_same_bounds(b, b->grad[0], NULL);
    Tensor *part = scope_call(s, b->op->family == &box ? OP(Slice) : OP(StridedSlice), b->attrs, inputs.in, index);
    while (part && part->rank != UNKNOWN && part->rank < b->in[index]->rank) part = expand_dims(s, part, 0);
    give(s, b, index, sum_like(s, part, b->in[index]));
}

static void update_gradient(Scope *s, const Backward *b) {
    give_to_value(s, b);
    if (!wants(b, 0)) return;
    const SliceInputs inputs = with_same_bounds(b, b->grad[0], scalar_like(s, 0, b->grad[0]));
    give(s, b, 0, scope_call(s, b->op, b->attrs, inputs.in, b->n_in));
}

static void add_gradient(Scope *s, const Backward *b) {
    give_to_value(s, b);
    if (wants(b, 0)) give(s, b, 0, b->grad[0]);
}

DEFINE_OP(TensorStridedSliceUpdate, .signature = "input: T=any, " STRIDED_INPUTS ", value: T; " MASKS " -> output",
          .flags = OP_MOVES_DATA, .shape = write_slice_shape, .kernel = update_kernel, .overwrites = 1,
          .gradient = update_gradient, .batch = slice_batch, .family = &strided);

// These two sum the gradients of slices, so their value has the shape of the slice.
DEFINE_OP(SliceAdd, .signature = "input: T=inexact, " BOX_INPUTS ", value: T -> output", .flags = OP_INTERNAL,
          .shape = write_slice_shape, .kernel = add_kernel, .overwrites = 1, .gradient = add_gradient,
          .batch = slice_batch, .family = &box);

DEFINE_OP(StridedSliceAdd, .signature = "input: T=inexact, " STRIDED_INPUTS ", value: T; " MASKS " -> output",
          .flags = OP_INTERNAL, .shape = write_slice_shape, .kernel = add_kernel, .overwrites = 1,
          .gradient = add_gradient, .batch = slice_batch, .family = &strided);
