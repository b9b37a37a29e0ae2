// Ops that order, group, merge and select the entries of sparse tensors.
#include <string.h>

#include "core/apply.h"
#include "core/gradient.h"
#include "kernels/reduce/workspace.h"
#include "kernels/sparse/merge.h"
#include "kernels/sparse/order.h"
#include "ops/sparse/sparse.h"

static bool order_shape(Call *c) {
    const Tensor *indices = c->in[0];
    return require_rank(indices, "indices", 2, 2) && set_indices(c, 0, dim_of(indices, 0), dim_of(indices, 1)) &&
           set_vector(c, 1, DT_INT64, dim_of(indices, 0));
}

static bool order_kernel(Call *c) {
    const Coordinates of = coordinates_of(c->in[0]), sorted = coordinates_of(c->out[0]);
    const int64_t leading = c->attrs[0].i < 0 ? of.rank : min_i64(c->attrs[0].i, of.rank);
    if (!order_rows(of, leading, c->out[0]->data, c->out[1]->data)) return false;
    if (leading == of.rank || !c->attrs[1].i || find_descent(sorted, 0, of.rank, false) < 0) return true;
    return order_rows(of, of.rank, c->out[0]->data, c->out[1]->data);
}

// Sorts stably by the `leading` columns, or by all if that is negative. With `is_hint` the order is always that of all
// columns, and `leading` only says how many are likely to be enough.
DEFINE_OP(SparseOrder, .signature = "indices: int64; leading: int=-1, is_hint: bool=false -> sorted, order",
          .flags = OP_INTERNAL, .shape = order_shape, .kernel = order_kernel);

static bool group_shape(Call *c) {
    const Tensor *indices = c->in[0];
    return require_rank(indices, "indices", 2, 2) && set_indices(c, 0, UNKNOWN, dim_of(indices, 1)) &&
           set_vector(c, 1, DT_INT64, dim_of(indices, 0));
}

static bool group_kernel(Call *c) {
    const Coordinates of = coordinates_of(c->in[0]);
    Workspace space;
    int64_t *order = workspace_take(&space, of.count * (of.rank + 1) * sizeof *order), *groups = c->out[1]->data;
    if (!order) return false;
    int64_t *rows = order + of.count, last = 0;
    bool is_done = order_rows(of, of.rank, rows, order);
    // The distinct rows move to the front, where they never overtake the row being read.
    WITH_RANK(
        of.rank, for (int64_t i = 0; is_done && i < of.count; i++) {
            last += row_precedes(rows + max_i64(i - 1, 0) * RANK, rows + i * RANK, RANK);
            memmove(rows + last * RANK, rows + i * RANK, RANK * sizeof *rows);
            groups[order[i]] = last;
        });
    is_done = is_done && set_indices(c, 0, last + (of.count > 0), of.rank);
    if (is_done) memcpy(c->out[0]->data, rows, tensor_bytes(c->out[0]));
    workspace_release(&space);
    return is_done;
}

// The distinct rows in order, and for each row which of them it is.
DEFINE_OP(SparseGroup, .signature = "indices: int64 -> distinct, groups", .flags = OP_INTERNAL, .shape = group_shape,
          .kernel = group_kernel);

static bool align_shape(Call *c) {
    Tensor *const *in = c->in;
    if (!require_along(in[0], 0, in[1], "values") || !require_along(in[3], 0, in[4], "values") ||
        !require_along(in[0], 1, in[2], "dense_shape") || !require_along(in[3], 1, in[5], "dense_shape"))
        return false;
    return set_indices(c, 0, UNKNOWN, dim_of(in[0], 1)) && set_vector(c, 1, in[1]->dtype, UNKNOWN) &&
           set_vector(c, 2, in[1]->dtype, UNKNOWN);
}

// Checks one side of a merge, and sorts it if need be, into tensors that the scope owns.
static bool load_side(Scope *s, Merge *merge, int side, Tensor *const *in, const Shape *shape) {
    Tensor *parts[] = {in[0], in[1]}, *sorted[2];
    const Coordinates of = coordinates_of(in[0]);
    if (!check_bounds(of, shape->dims, NULL, NULL)) return false;
    if (find_descent(of, 0, of.rank, false) >= 0) {
        if (!execute_nested(&(Node){OP(SparseOrder), ATTRS({.i = -1}), parts, sorted, 1, 2}, 0)) return false;
        parts[0] = scope_own(s, sorted[0]);
        Tensor *gathered[] = {in[1], scope_own(s, sorted[1])};
        if (s->has_failed || !execute_nested(&(Node){OP(Gather), ATTRS({0}), gathered, &parts[1], 2, 1}, 0) ||
            !scope_own(s, parts[1]))
            return false;
    }
    merge->in[side] = coordinates_of(parts[0]);
    merge->values[side] = parts[1]->data;
    return true;
}

static bool align_kernel(Call *c) {
    Shape shape, other;
    if (!read_shape(c, 2, &shape) || !read_shape(c, 5, &other)) return false;
    if (!merge_shape(&shape, other.rank, other.dims)) {
        return fail(ERROR_SHAPE_MISMATCH, "shapes %s and %s must be equal", SHAPE_TEXT(&shape), SHAPE_TEXT(&other));
    }
    const DType dtype = c->in[1]->dtype;
    Merge merge = {.element_bytes = dtype_size(dtype)};
    Scope s;
    scope_open(&s);
    const bool is_done = load_side(&s, &merge, 0, c->in, &shape) && load_side(&s, &merge, 1, c->in + 3, &shape) &&
                         merge_plan(&merge) && set_indices(c, 0, merge.count, shape.rank) &&
                         set_vector(c, 1, dtype, merge.count) && set_vector(c, 2, dtype, merge.count);
    if (is_done) {
        merge.out_rows = c->out[0]->data;
        for (int side = 0; side < 2; side++) merge.out_values[side] = c->out[side + 1]->data;
        merge_write(&merge);
    }
    merge_free(&merge);
    return scope_close(&s) && is_done;
}

// Aligning the numbers from 1 up shows where each value went.
static void align_gradient(Scope *s, const Backward *b) {
    Tensor *one = int_scalar(s, 1), *counts[2], *numbers[2], *aligned[3];
    for (int side = 0; side < 2; side++) {
        counts[side] = size_of(s, b->in[3 * side + 1]);
        numbers[side] = CALL(s, Range, one, add(s, counts[side], one), one);
    }
    scope_apply(s, b->op, NULL, INPUTS(b->in[0], numbers[0], b->in[2], b->in[3], numbers[1], b->in[5]), aligned, 3);
    for (int side = 0; side < 2; side++) {
        if (!wants(b, 3 * side + 1) || !b->grad[side + 1]) continue;
        give(s, b, 3 * side + 1,
             CALL(s, UnsortedSegmentSum, b->grad[side + 1], sub(s, aligned[side + 1], one), counts[side]));
    }
}

// The coordinates that either tensor has, in order, and the elements of each tensor there.
DEFINE_OP(SparseAlign,
          .signature =
              "a_indices: int64, a_values: T=number, a_shape: int64, b_indices: int64, b_values: T, b_shape: int64 -> "
              "indices, a, b",
          .flags = OP_INTERNAL, .shape = align_shape, .kernel = align_kernel, .gradient = align_gradient);

static bool window_shape(Call *c) {
    const Tensor *indices = c->in[0];
    return require_along(indices, 1, c->in[1], "start") && require_along(indices, 1, c->in[2], "size") &&
           set_vector(c, 0, DT_BOOL, dim_of(indices, 0));
}

typedef struct Window {
    const int64_t *rows, *start;
    Shape size;
    bool *is_inside;
} Window;

static void window_task(void *context, int64_t begin, int64_t end) {
    const Window *window = context;
    const int64_t *restrict rows = window->rows, *restrict start = window->start, *restrict size = window->size.dims;
    bool *restrict out = window->is_inside;
    WITH_RANK(
        window->size.rank, for (int64_t i = begin; i < end; i++) {
            bool is_inside = true;
            for (int64_t axis = 0; axis < RANK; axis++)
                is_inside &= (uint64_t)(rows[i * RANK + axis] - start[axis]) < (uint64_t)size[axis];
            out[i] = is_inside;
        });
}

static bool window_kernel(Call *c) {
    Window window = {c->in[0]->data, c->in[1]->data, .is_inside = c->out[0]->data};
    if (!read_shape(c, 2, &window.size)) return false;
    parallel_for_items(c->out[0]->count, 8 * window.size.rank, window_task, &window);
    return true;
}

DEFINE_OP(SparseInWindow, .signature = "indices: int64, start: int64, size: int64 -> is_inside", .flags = OP_INTERNAL,
          .shape = window_shape, .kernel = window_kernel);
