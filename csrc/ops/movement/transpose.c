// Ops that permute axes.
#include "base/pool.h"
#include "kernels/factorize.h"
#include "ops/movement/movement.h"

typedef struct Transposition {
    bool conjugates;
    bool is_inverse;  // Axis `i` of the input becomes axis `perm[i]`.
} Transposition;

static bool conjugates(const OpDef *op, const Tensor *x) {
    return dtype_in(x->dtype, COMPLEX_TYPES) && op->family && ((const Transposition *)op->family)->conjugates;
}

// Output axis `i` is axis `order[i]` of `x`, or is not known if that is UNKNOWN.
static bool permute(Call *c, const int64_t *x_dims, int rank, const int *order, bool is_known) {
    int64_t strides[MAX_RANK], dims[MAX_RANK];
    contiguous_strides(rank, x_dims, strides);
    View *view = start_view(c, 0);
    for (int i = 0; i < rank; i++) {
        dims[i] = order[i] == UNKNOWN ? UNKNOWN : x_dims[order[i]];
        if (order[i] != UNKNOWN) layout_append(&view->layout, dims[i], strides[order[i]]);
    }
    return set_output_from_view(c, rank, dims, is_known && !conjugates(c->op, c->in[0]));
}

static bool transpose_shape(Call *c) {
    Shape x;
    shape_copy(&x, c->in[0]);
    Ints perm;
    if (c->n_in > 1 && !read_axis_values(c, 1, "perm", &x, &perm)) return false;
    if (x.rank == UNKNOWN) return set_output_of_rank(c, c->in[0], UNKNOWN);
    int order[MAX_RANK];
    for (int i = 0; i < x.rank; i++) order[i] = c->n_in > 1 ? UNKNOWN : x.rank - 1 - i;
    if (c->n_in == 1) return permute(c, x.dims, x.rank, order, true);
    const bool is_inverse = ((const Transposition *)c->op->family)->is_inverse;
    uint64_t seen = 0;
    for (int i = 0; i < x.rank; i++) {
        if (perm.values[i] == UNKNOWN_VALUE) continue;
        const int64_t axis = perm.values[i] + (perm.values[i] < 0 ? x.rank : 0);
        if (axis < 0 || axis >= x.rank || seen >> axis & 1) {
            return fail(ERROR_INVALID_SHAPE, "perm %s does not list each axis of shape %s once",
                        INTS_TEXT(perm.count, perm.values), SHAPE_TEXT(&x));
        }
        seen |= 1ULL << axis;
        order[is_inverse ? axis : i] = is_inverse ? i : (int)axis;
    }
    return permute(c, x.dims, x.rank, order, perm.is_complete);
}

static void conjugate_range(void *tensor, int64_t begin, int64_t end) {
    const Tensor *x = tensor;
    conjugate_in_place(x->dtype, (char *)x->data + begin * dtype_size(x->dtype), end - begin);
}

static bool transpose_kernel(Call *c) {
    Tensor *out = c->out[0];
    read_view(c);
    if (conjugates(c->op, out)) parallel_for_items(out->count, dtype_size(out->dtype), conjugate_range, out);
    return true;
}

static void transpose_gradient(Scope *s, const Backward *b) {
    const OpDef *undo = ((const Transposition *)b->op->family)->is_inverse ? OP(Transpose) : OP(InverseTranspose);
    Tensor *inputs[] = {b->grad[0], b->n_in > 1 ? b->in[1] : NULL};
    Tensor *gradient = scope_call(s, undo, NULL, inputs, b->n_in);
    give(s, b, 0, conjugates(b->op, b->in[0]) ? conj_of(s, gradient) : gradient);
}

static bool transpose_batch(Scope *s, const Batch *b) {
    Tensor *perm;
    if (b->n_in > 1) {
        if (!(perm = shifted_axes(s, b, 1))) return false;
    } else {
        const int rank = unbatched_rank(b, 0);
        if (rank == UNKNOWN) return false;
        int64_t reversed[MAX_RANK];
        for (int i = 0; i < rank; i++) reversed[i] = rank - i;
        perm = int_vector(s, rank, reversed);
    }
    b->out[0] = scope_call(s, b->op, NULL, INPUTS(b->in[0], prepend_int(s, 0, perm)));
    return true;
}

#define DEFINE_TRANSPOSE(Name, extra_flags, ...)                                                                      \
    DEFINE_OP(Name, .signature = "x: T=any, perm?: Tperm=index -> y", .flags = extra_flags, .shape = transpose_shape, \
              .kernel = transpose_kernel, .gradient = transpose_gradient, .batch = transpose_batch,                   \
              .family = &(const Transposition){__VA_ARGS__})

DEFINE_TRANSPOSE(Transpose, OP_MOVES_DATA, .is_inverse = false);
DEFINE_TRANSPOSE(ConjugateTranspose, OP_MOVES_DATA, .conjugates = true);
DEFINE_TRANSPOSE(InverseTranspose, OP_MOVES_DATA | OP_INTERNAL, .is_inverse = true);

static bool matrix_transpose_shape(Call *c) {
    const Tensor *x = c->in[0];
    if (!require_rank(x, "a", 2, MAX_RANK)) return false;
    if (x->rank == UNKNOWN) return set_output_of_rank(c, x, UNKNOWN);
    int order[MAX_RANK];
    for (int i = 0; i < x->rank; i++) order[i] = i < x->rank - 2 ? i : 2 * x->rank - 3 - i;
    return permute(c, x->dims, x->rank, order, true);
}

static void matrix_transpose_gradient(Scope *s, const Backward *b) {
    give(s, b, 0, CALL(s, MatrixTranspose, b->grad[0]));
}

DEFINE_OP(MatrixTranspose, .signature = "a: T=any -> output", .flags = OP_MOVES_DATA | OP_INTERNAL,
          .shape = matrix_transpose_shape, .kernel = read_view, .gradient = matrix_transpose_gradient,
          .batch = batch_over_leading_axes);
