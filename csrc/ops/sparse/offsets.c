// Ops that check coordinates against a dense shape and find their places in it.
#include "core/gradient.h"
#include "kernels/layout.h"
#include "kernels/selection.h"
#include "ops/converted.h"
#include "ops/sparse/sparse.h"

#define ROW_TEXT(of, position) INTS_TEXT((int)(of).rank, row_at(of, position))

bool require_along(const Tensor *indices, int axis, const Tensor *vector, const char *what) {
    if (!require_rank(indices, "indices", 2, 2)) return false;
    if (dim_of(indices, 1) > MAX_RANK) {
        return fail(ERROR_INVALID_SHAPE, "indices have shape %s, but ranks are limited to %d", SHAPE_TEXT(indices),
                    MAX_RANK);
    }
    return may_have_shape(vector, 1, &(int64_t){dim_of(indices, axis)}) ||
           fail(ERROR_SHAPE_MISMATCH, "%s of shape %s must have one element for each %s of indices of shape %s", what,
                SHAPE_TEXT(vector), axis ? "column" : "row", SHAPE_TEXT(indices));
}

bool check_bounds(Coordinates of, const int64_t *shape, const int64_t *strides, int64_t *offsets) {
    if (of.rank == 0 && !offsets) return true;  // Such indices take no memory, so there may be any number.
    const int64_t bad = find_outside(of, shape, strides, offsets);
    return bad < 0 || fail(ERROR_INVALID_ARGUMENT, "indices[%lld] = %s is outside shape %s", (long long)bad,
                           ROW_TEXT(of, bad), INTS_TEXT((int)of.rank, shape));
}

bool check_order(Coordinates of) {
    const int64_t bad = of.rank == 0 ? (of.count > 1 ? 1 : -1) : find_descent(of, 0, of.rank, true);
    if (bad < 0) return true;
    const bool is_repeated = !row_precedes(row_at(of, bad), row_at(of, bad - 1), of.rank);
    return fail(ERROR_INVALID_ARGUMENT, "indices[%lld] = %s is %s", (long long)bad, ROW_TEXT(of, bad),
                is_repeated ? "repeated" : "out of order: see sparse.reorder");
}

// The strides of a tensor of shape `target` that is broadcast to `shape`, and its number of elements.
static bool broadcast_strides(const Shape *shape, const Shape *target, int64_t *strides, int64_t *size) {
    bool fits = target->rank <= shape->rank, overflows = false, is_empty = false;
    *size = 1;
    for (int axis = shape->rank - 1, i = target->rank - 1; axis >= 0; axis--, i--) {
        const int64_t dim = i < 0 ? 1 : target->dims[i];
        fits &= dim == 1 || dim == shape->dims[axis];
        strides[axis] = dim == 1 ? 0 : *size;
        overflows |= __builtin_mul_overflow(*size, dim, size);
        is_empty |= dim == 0;
    }
    if (!fits) {
        return fail(ERROR_SHAPE_MISMATCH, "shape %s does not broadcast to the sparse shape %s", SHAPE_TEXT(target),
                    SHAPE_TEXT(shape));
    }
    return !overflows || is_empty ||
           fail(ERROR_INVALID_SHAPE, "shape %s has too many elements to number", SHAPE_TEXT(target));
}

static bool require_dense_shape(Call *c) { return require_along(c->in[0], 1, c->in[1], "dense_shape"); }

static bool check_shape(Call *c) { return require_dense_shape(c) && set_output(c, 0, DT_INT64, 0, NULL); }

static bool check_kernel(Call *c) {
    const Coordinates of = coordinates_of(c->in[0]);
    Shape shape;
    *(int64_t *)c->out[0]->data = of.count;
    return read_shape(c, 1, &shape) && check_bounds(of, shape.dims, NULL, NULL) && (!c->attrs[0].i || check_order(of));
}

DEFINE_OP(SparseCheck, .signature = "indices: int64, dense_shape: int64; checks_order: bool=false -> count",
          .flags = OP_INTERNAL | OP_CHECKS, .shape = check_shape, .kernel = check_kernel);

static bool offsets_shape(Call *c) {
    return require_dense_shape(c) && set_vector(c, 0, DT_INT64, dim_of(c->in[0], 0)) &&
           set_output(c, 1, DT_INT64, 0, NULL);
}

static bool offsets_kernel(Call *c) {
    Shape shape, target;
    int64_t strides[MAX_RANK];
    return read_shape(c, 1, &shape) && read_shape(c, 2, &target) &&
           broadcast_strides(&shape, &target, strides, c->out[1]->data) &&
           check_bounds(coordinates_of(c->in[0]), shape.dims, strides, c->out[0]->data);
}

// Where each entry falls among the `size` elements of a tensor of shape `target`, which broadcasts to the dense shape.
DEFINE_OP(SparseOffsets, .signature = "indices: int64, dense_shape: int64, target: int64 -> offsets, size",
          .flags = OP_INTERNAL, .shape = offsets_shape, .kernel = offsets_kernel);

static bool reshape_shape(Call *c) {
    if (!require_dense_shape(c) || !require_rank(c->in[2], "new_shape", 1, 1)) return false;
    const int64_t rank = dim_of(c->in[2], 0);
    if (rank > MAX_RANK)
        return fail(ERROR_INVALID_SHAPE, "rank %lld is above the limit of %d", (long long)rank, MAX_RANK);
    return set_indices(c, 0, dim_of(c->in[0], 0), rank) && set_vector(c, 1, DT_INT64, rank);
}

// Copies `wanted`, with the size that makes `size` elements in place of a -1.
static bool complete_shape(int64_t *dims, const Tensor *wanted, int64_t size, const Shape *shape) {
    const int64_t *given = wanted->data;
    int64_t product = 1, *open = NULL;
    bool fits = true;
    for (int i = 0; i < wanted->count; i++) {
        dims[i] = given[i];
        if (dims[i] == -1 && !open) {
            open = &dims[i];
        } else {
            fits &= dims[i] >= 0 && !__builtin_mul_overflow(product, dims[i], &product);
        }
    }
    if (fits && open && product) product *= *open = size / product;
    return (fits && product == size && (!open || *open >= 0)) ||
           fail(ERROR_SHAPE_MISMATCH, "shape %s cannot be reshaped to %s", SHAPE_TEXT(shape),
                INTS_TEXT((int)wanted->count, given));
}

static bool reshape_kernel(Call *c) {
    const Coordinates of = coordinates_of(c->in[0]);
    Shape shape;
    int64_t strides[MAX_RANK], size, *dims = c->out[1]->data;
    if (!read_shape(c, 1, &shape) || !broadcast_strides(&shape, &shape, strides, &size) ||
        !complete_shape(dims, c->in[2], size, &shape))
        return false;
    Workspace space;
    int64_t *offsets = workspace_take(&space, of.count * sizeof *offsets);
    const bool is_done = offsets && check_bounds(of, shape.dims, strides, offsets);
    if (is_done) unravel_offsets(c->out[0]->data, offsets, of.count, (int)c->out[1]->count, dims);
    workspace_release(&space);
    return is_done;
}

DEFINE_OP(SparseReshape,
          .signature = "input_indices: int64, input_shape: int64, new_shape: int64 -> output_indices, output_shape",
          .shape = reshape_shape, .kernel = reshape_kernel);

static bool to_dense_shape(Call *c) {
    const Tensor *indices = c->in[0], *values = c->in[2];
    Shape shape;
    if (!require_rank(indices, "sparse_indices", 0, 2) || !require_rank(c->in[1], "output_shape", 1, 1) ||
        !require_rank(c->in[3], "default_value", 0, 0) || !read_shape(c, 1, &shape))
        return false;
    Coordinates of = coordinates_of(indices->rank == UNKNOWN ? c->in[3] : indices);
    if (indices->rank == UNKNOWN) of.count = of.rank = UNKNOWN;
    if (!merge_dim(&of.rank, shape.rank) || (values->rank != 0 && !may_have_shape(values, 1, &of.count))) {
        return fail(ERROR_SHAPE_MISMATCH,
                    "indices of shape %s, values of shape %s and an output shape of length %d do not agree",
                    SHAPE_TEXT(indices), SHAPE_TEXT(values), shape.rank);
    }
    // Without elements no kernel runs, and any index is outside.
    if (of.count > 0 && shape.rank > 0 && dims_product(shape.dims, 0, shape.rank) == 0) {
        return fail(ERROR_INVALID_ARGUMENT, "the indices are outside shape %s", SHAPE_TEXT(&shape));
    }
    return set_output(c, 0, values->dtype, shape.rank, shape.dims);
}

static bool to_dense_kernel(Call *c) {
    Tensor *out = c->out[0], *wide;
    Coordinates of = coordinates_of(c->in[0]);
    if (!(of.rows = elements_as(c->in[0], DT_INT64, &wide))) return false;
    if (of.rank == 0 && c->in[2]->rank == 0) of.count = min_i64(of.count, 2);  // They are all the same.
    Selection s = {1, 1, out->count, of.count, 1, 8, out->rank};
    for (int i = 0; i < out->rank; i++) s.limits[i] = out->dims[i];
    fill_elements(out->data, c->in[3]->data, dtype_size(out->dtype), out->count);
    const bool is_done =
        (scatter_rows(&s, out->data, of.rows, c->in[2]->data, c->in[2]->rank, out->dtype, COMBINE_UPDATE) ||
         check_bounds(of, out->dims, NULL, NULL)) &&
        (!c->attrs[0].i || check_order(of));
    tensor_release(wide);
    return is_done;
}

static void to_dense_gradient(Scope *s, const Backward *b) {
    Tensor *indices = b->in[0], *grad = b->grad[0];
    if (indices->rank != 2) indices = reshape(s, indices, CALL(s, Pack, int_scalar(s, -1), size_of(s, b->in[1])));
    if (wants(b, 2)) {
        // Of entries that were allowed to repeat, only the last is seen.
        Tensor *picked = scope_call(s, b->attrs[0].i ? OP(GatherNd) : OP(GatherLastNd), NULL, INPUTS(grad, indices));
        give(s, b, 2, sum_like(s, picked, b->in[2]));
    }
    if (wants(b, 3)) {
        Tensor *zero = scalar_like(s, 0, grad), *one = scalar_like(s, 1, grad);
        Tensor *is_default = CALL_WITH(s, SparseToDense, ATTRS({.i = false}), b->in[0], b->in[1], zero, one);
        give(s, b, 3, CALL(s, Sum, CALL(s, MulNoNan, grad, is_default)));
    }
}

DEFINE_OP(SparseToDense,
          .signature =
              "sparse_indices: Tindices=index, output_shape: Tindices, sparse_values: T=any, default_value: T; "
              "validate_indices: bool=true -> dense",
          .flags = OP_MOVES_DATA, .shape = to_dense_shape, .kernel = to_dense_kernel, .gradient = to_dense_gradient);
