// Discrete Fourier transforms of the last axes. A Python function computes them, and their adjoints.
#include "core/batch.h"
#include "core/callback.h"
#include "core/gradient.h"
#include "core/shape_rule.h"

enum { FUNCTION, RANK, IS_INVERSE, IS_REAL, IS_ADJOINT };

// The input has been cut or padded to fit. `length` is that of the real side's last axis, if there is a real side.
static bool result_of(Call *c, DType *dtype, Shape *shape) {
    const Tensor *x = c->in[0];
    const bool is_real = c->attrs[IS_REAL].i, gives_real = is_real && c->attrs[IS_INVERSE].i != c->attrs[IS_ADJOINT].i;
    if (dtype_in(x->dtype, COMPLEX_TYPES) != (!is_real || gives_real))
        return fail(ERROR_INVALID_DTYPE, "the input cannot have dtype %s", dtype_name(x->dtype));
    int64_t length;
    if (!require_rank(x, "the input", (int)max_i64(c->attrs[RANK].i, 1), MAX_RANK) ||
        !read_int(c, 1, "fft_length", &length))
        return false;
    const DType real = dtype_real_part(x->dtype);
    *dtype = gives_real ? real : real == DT_FLOAT32 ? DT_COMPLEX64 : DT_COMPLEX128;
    shape_copy(shape, x);
    if (length < 0 && length != UNKNOWN_VALUE)
        return fail(ERROR_INVALID_ARGUMENT, "fft_length cannot be %lld", (long long)length);
    if (is_real && shape->rank != UNKNOWN)
        shape->dims[shape->rank - 1] = length == UNKNOWN_VALUE     ? UNKNOWN
                                       : gives_real || length == 0 ? length
                                                                   : length / 2 + 1;
    return true;
}

static bool fourier_shape(Call *c) {
    DType dtype;
    Shape shape;
    return result_of(c, &dtype, &shape) && (!c->is_symbolic || set_output(c, 0, dtype, shape.rank, shape.dims));
}

// The function takes the input and a vector of the attributes, the length and the size of the result's last axis.
static bool fourier_kernel(Call *c) {
    DType dtype;
    Shape shape;
    int64_t length;
    if (!result_of(c, &dtype, &shape) || !read_int(c, 1, "fft_length", &length)) return false;
    const Attr *attrs = c->attrs;
    const int64_t settings[] = {attrs[RANK].i, attrs[IS_INVERSE].i,       attrs[IS_REAL].i, attrs[IS_ADJOINT].i,
                                length,        shape.dims[shape.rank - 1]};
    Tensor *in[] = {c->in[0], tensor_from_data(DT_INT64, 1, &(int64_t){sizeof settings / sizeof *settings}, settings)},
           *result = NULL;
    Callback *callback = (Callback *)attrs[FUNCTION].object;
    const bool is_done = in[1] && callback->call(callback, in, 2, &result, 1);
    tensor_release(in[1]);
    if (!is_done) return false;
    c->out[0] = result;
    return (result && !tensor_is_symbolic(result) && result->dtype == dtype &&
            may_have_shape(result, shape.rank, shape.dims)) ||
           fail(ERROR_INTERNAL, "the transform did not give a tensor of shape %s", SHAPE_TEXT(&shape));
}

static void fourier_gradient(Scope *s, const Backward *b) {
    const Attr *a = b->attrs;
    give(s, b, 0,
         CALL_WITH(s, Fourier, ATTRS(a[FUNCTION], a[RANK], a[IS_INVERSE], a[IS_REAL], {.i = !a[IS_ADJOINT].i}),
                   b->grad[0], b->in[1]));
}

static bool fourier_batch(Scope *s, const Batch *b) {
    if (b->is_batched[1] || unbatched_rank(b, 0) < b->attrs[RANK].i) return false;
    b->out[0] = scope_call(s, b->op, b->attrs, b->in, 2);
    return true;
}

DEFINE_OP(Fourier,
          .signature =
              "input: T=float32|float64|complex, length: Tlength=index; function: object, rank: int, is_inverse: bool, "
              "is_real: bool, is_adjoint: bool -> output",
          .flags = OP_INTERNAL | OP_CALLS_BACK, .shape = fourier_shape, .kernel = fourier_kernel,
          .gradient = fourier_gradient, .batch = fourier_batch);
