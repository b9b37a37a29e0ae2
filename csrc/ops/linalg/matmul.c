// Matrix products. The ops differ only in how their attributes say which way each operand is read.
#include "base/memory.h"
#include "kernels/reduce/workspace.h"
#include "ops/linalg/matrices.h"

// The positions of the attributes for operand a, which those for b follow. UNKNOWN where the op has none.
typedef struct Variant {
    int transpose, adjoint;
    bool is_batched;
} Variant;

static inline Orientation orientation_of(const OpDef *op, const Attr *attrs, int operand) {
    const Variant *variant = op->family;
    if (variant->adjoint != UNKNOWN && attrs[variant->adjoint + operand].i) return ADJOINT;
    return variant->transpose != UNKNOWN && attrs[variant->transpose + operand].i ? TRANSPOSED : AS_STORED;
}

static inline int64_t rows_of(const Tensor *x, Orientation as) { return dim_of(x, as == AS_STORED ? -2 : -1); }
static inline int64_t columns_of(const Tensor *x, Orientation as) { return dim_of(x, as == AS_STORED ? -1 : -2); }

static bool product_shape(Call *c) {
    const Tensor *a = c->in[0], *b = c->in[1];
    const bool is_batched = ((const Variant *)c->op->family)->is_batched, is_plain = a->rank == 2 && b->rank == 2;
    const int max_rank = is_batched ? MAX_RANK : 2;
    if (!is_plain && !(require_rank(a, "a", 2, max_rank) && require_rank(b, "b", 2, max_rank))) return false;
    const Orientation a_as = orientation_of(c->op, c->attrs, 0), b_as = orientation_of(c->op, c->attrs, 1);
    int64_t depth = columns_of(a, a_as);
    if (!merge_dim(&depth, rows_of(b, b_as))) {
        return fail(ERROR_SHAPE_MISMATCH, "cannot multiply shapes %s%s and %s%s: the inner sizes are %lld and %lld",
                    SHAPE_TEXT(a), a_as == AS_STORED ? "" : " transposed", SHAPE_TEXT(b),
                    b_as == AS_STORED ? "" : " transposed", (long long)depth, (long long)rows_of(b, b_as));
    }
    Shape batch;
    if (is_plain || !is_batched) {
        batch.rank = 0;
    } else if (a->rank == UNKNOWN || b->rank == UNKNOWN) {
        batch.rank = UNKNOWN;
    } else {
        copy_batch_shape(&batch, a);
        if (!broadcast_shape(&batch, b->rank - 2, b->dims)) {
            return fail(ERROR_SHAPE_MISMATCH, "the batch axes of shapes %s and %s do not broadcast", SHAPE_TEXT(a),
                        SHAPE_TEXT(b));
        }
    }
    return set_matrices(c, 0, a->dtype, &batch, rows_of(a, a_as), columns_of(b, b_as));
}

static bool matrix_product_shape(Call *c) {
    for (int i = 0; i < 2; i++) {
        if (c->attrs[i].i && c->attrs[2 + i].i) {
            return fail(ERROR_VALUE, "transpose_%c and adjoint_%c cannot both be true", "ab"[i], "ab"[i]);
        }
    }
    return product_shape(c);
}

// Multiplies buffers of `dtype` that have the shapes of the call's tensors.
static bool multiply(const Call *c, DType dtype, const void *a_data, const void *b_data, void *out_data) {
    const Tensor *a = c->in[0], *b = c->in[1], *out = c->out[0];
    const Orientation a_as = orientation_of(c->op, c->attrs, 0), b_as = orientation_of(c->op, c->attrs, 1);
    const int64_t n = dim_of(out, -1);
    Gemm g = {dtype,
              false,
              dim_of(out, -2),
              n,
              columns_of(a, a_as),
              {a_data, dim_of(a, -1), a_as},
              {b_data, dim_of(b, -1), b_as},
              out_data,
              n};
    if (out->rank == 2) return gemm_parallel(&g);
    const int64_t count = matrix_count(out);
    // Against a single matrix, the rows of a whole batch are one tall matrix.
    const bool is_real = !dtype_in(dtype, COMPLEX_TYPES);
    if (g.m == 1 && (a_as == TRANSPOSED || is_real)) g.a = (GemmOperand){a_data, g.k, AS_STORED};
    if (g.k == 0 || (g.a.orientation == AS_STORED && matrix_count(b) == 1)) {
        g.m *= count;
        return gemm_parallel(&g);
    }
    // Likewise a batch of columns, once the product is transposed.
    if (n == 1 && matrix_count(a) == 1 && (is_real || (a_as != ADJOINT && b_as != ADJOINT))) {
        const GemmOperand flipped = {a_data, g.a.stride, g.a.orientation == AS_STORED ? TRANSPOSED : AS_STORED};
        return gemm_parallel(&(Gemm){dtype, false, count, g.m, g.k, {b_data, g.k, AS_STORED}, flipped, out_data, g.m});
    }
    Layout a_matrices, b_matrices;
    layout_broadcast(&a_matrices, a->rank - 2, a->dims, out->rank - 2, out->dims);
    layout_broadcast(&b_matrices, b->rank - 2, b->dims, out->rank - 2, out->dims);
    return gemm_batch(&g, count, &a_matrices, &b_matrices);
}

// 16-bit floats are multiplied as float32. Narrow integers are as int32, which wraps around to the same low bits.
static bool multiply_widened(const Call *c) {
    const Tensor *a = c->in[0], *b = c->in[1], *out = c->out[0];
    const DType wide = dtype_in(a->dtype, HALF_TYPES) ? DT_FLOAT32 : DT_INT32;
    const size_t bytes = (size_t)(a->count + b->count + out->count) * sizeof(int32_t);
    int32_t *wide_b = memory_alloc(bytes);
    if (!wide_b) return false;
    int32_t *wide_a = wide_b + b->count, *wide_out = wide_a + a->count;
    convert_elements(wide, wide_a, a->dtype, a->data, a->count);
    convert_elements(wide, wide_b, b->dtype, b->data, b->count);
    const bool succeeded = multiply(c, wide, wide_a, wide_b, wide_out);
    if (succeeded) convert_elements(out->dtype, out->data, wide, wide_out, out->count);
    memory_free(wide_b, bytes);
    return succeeded;
}

static bool product_kernel(Call *c) {
    if (!dtype_in(c->out[0]->dtype, GEMM_TYPES)) return multiply_widened(c);
    return multiply(c, c->out[0]->dtype, c->in[0]->data, c->in[1]->data, c->out[0]->data);
}

// A batch as one tall matrix. The number of columns is known and not zero.
static Tensor *stacked_rows(Scope *s, Tensor *x) { return reshape(s, x, INT_VECTOR(s, -1, dim_of(x, -1))); }

// With y = op(a) op(b), op(a) gets grad adjoint(op(b)) and op(b) gets adjoint(op(a)) grad. An operand that was read
// transposed or adjoint gets the same of that, which is again a single product.
static Tensor *operand_gradient(Scope *s, int operand, Orientation own_as, Tensor *other, Orientation other_as,
                                Tensor *grad) {
    Orientation other_now;
    if (own_as == ADJOINT) {
        other_now = other_as;
    } else {
        // The other operand is conjugated once more, and transposed once more unless the result is.
        const bool is_transposed = (other_as != AS_STORED) == (own_as == TRANSPOSED),
                   is_conjugated = other_as != ADJOINT;
        other_now = !is_transposed ? AS_STORED : is_conjugated ? ADJOINT : TRANSPOSED;
        if (is_conjugated && !is_transposed) other = conj_of(s, other);
    }
    const bool grad_is_first = (operand == 0) == (own_as == AS_STORED);
    return grad_is_first ? matmul(s, grad, own_as, other, other_now) : matmul(s, other, other_now, grad, own_as);
}

static void product_gradient(Scope *s, const Backward *b) {
    const Orientation a_as = orientation_of(b->op, b->attrs, 0), b_as = orientation_of(b->op, b->attrs, 1);
    Tensor *a = b->in[0], *grad = b->grad[0];
    if (wants(b, 0)) give(s, b, 0, sum_like(s, operand_gradient(s, 0, a_as, b->in[1], b_as, grad), a));
    if (!wants(b, 1)) return;
    // The sum over a batch that shared one matrix is part of a single product.
    if (b->in[1]->rank == 2 && a->rank > 2 && a_as == AS_STORED && dim_of(a, -1) > 0 && dim_of(grad, -1) > 0) {
        a = stacked_rows(s, a);
        grad = stacked_rows(s, grad);
    }
    give(s, b, 1, sum_like(s, operand_gradient(s, 1, b_as, a, a_as, grad), b->in[1]));
}

static bool product_batch(Scope *s, const Batch *b) {
    const int a_rank = unbatched_rank(b, 0), b_rank = unbatched_rank(b, 1), rank = (int)max_i64(a_rank, b_rank);
    if (a_rank < 2 || b_rank < 2 || rank == MAX_RANK) return false;
    b->out[0] = matmul(s, aligned_input(s, b, 0, rank), orientation_of(b->op, b->attrs, 0),
                       aligned_input(s, b, 1, rank), orientation_of(b->op, b->attrs, 1));
    return true;
}

// Each block reads all of b, so b must stay in the cache, and there must be blocks enough for the threads.
static bool product_split(const Call *c, Split *split) {
    enum { BLOCK_ROWS = 96, MIN_BLOCKS = 8, MAX_SHARED_BYTES = 256 << 10 };
    const Tensor *a = c->in[0], *b = c->in[1];
    *split = (Split){.axes = a->rank - 1, .inputs = 1, .min_rows = BLOCK_ROWS};
    return orientation_of(c->op, c->attrs, 0) == AS_STORED && b->rank == 2 && a->count > 0 &&
           tensor_bytes(b) <= MAX_SHARED_BYTES && dims_product(a->dims, 0, split->axes) >= MIN_BLOCKS * BLOCK_ROWS;
}

#define PRODUCT_RULES                                                                            \
    .kernel = product_kernel, .gradient = product_gradient, .needs = {NEEDS_IN(1), NEEDS_IN(0)}, \
    .batch = product_batch, .split = product_split

// grad_a and the like are hints about precision for other devices.
DEFINE_OP(MatMul,
          .signature =
              "a: T=number, b: T; transpose_a: bool=false, transpose_b: bool=false, grad_a: bool=false, "
              "grad_b: bool=false -> product",
          .flags = OP_COSTLY, .shape = product_shape, PRODUCT_RULES, .family = &(const Variant){0, UNKNOWN, false});

DEFINE_OP(BatchMatMulV2,
          .signature =
              "x: T=number, y: T; adj_x: bool=false, adj_y: bool=false, grad_x: bool=false, "
              "grad_y: bool=false -> output",
          .flags = OP_COSTLY, .shape = product_shape, PRODUCT_RULES, .family = &(const Variant){UNKNOWN, 0, true});

DEFINE_OP(MatrixProduct,
          .signature =
              "a: T=number, b: T; transpose_a: bool=false, transpose_b: bool=false, adjoint_a: bool=false, "
              "adjoint_b: bool=false -> product",
          .flags = OP_COSTLY | OP_INTERNAL, .shape = matrix_product_shape, PRODUCT_RULES,
          .family = &(const Variant){0, 2, true});
