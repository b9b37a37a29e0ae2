// Discrete Fourier transforms of the last axes, and their adjoints.
#include "kernels/fourier/fourier.h"

#include "core/batch.h"
#include "core/gradient.h"
#include "core/shape_rule.h"
#include "kernels/copy.h"
#include "kernels/layout.h"

enum { RANK, IS_INVERSE, IS_REAL, IS_ADJOINT };

// The input has been cut or padded to fit. `length` is that of the real side's last axis, if there is a real side.
static bool result_of(Call *c, DType *dtype, Shape *shape) {
    const Tensor *x = c->in[0];
    const bool is_real = c->attrs[IS_REAL].i, gives_real = is_real && c->attrs[IS_INVERSE].i != c->attrs[IS_ADJOINT].i;
    if (dtype_in(x->dtype, COMPLEX_TYPES) != (!is_real || gives_real))
        return fail(ERROR_INVALID_DTYPE, "the input cannot have dtype %s", dtype_name(x->dtype));
    int64_t length;
    if (!require_rank(x, "the input", (int)c->attrs[RANK].i, MAX_RANK) || !read_int(c, 1, "fft_length", &length))
        return false;
    const DType real = dtype_real_part(x->dtype);
    *dtype = gives_real ? real : real == DT_FLOAT32 ? DT_COMPLEX64 : DT_COMPLEX128;
    shape_copy(shape, x);
    if (length < 0 && length != UNKNOWN_VALUE)
        return fail(ERROR_INVALID_ARGUMENT, "fft_length cannot be %lld", (long long)length);
    if (!is_real || shape->rank == UNKNOWN) return true;
    const int64_t samples = length == UNKNOWN_VALUE ? UNKNOWN : length;
    const int64_t frequencies = samples > 0 ? samples / 2 + 1 : samples;
    int64_t *last = &shape->dims[shape->rank - 1];
    if (!merge_dim(last, gives_real ? frequencies : samples))
        return fail(ERROR_SHAPE_MISMATCH, "shape %s does not fit fft_length %lld", SHAPE_TEXT(x), (long long)length);
    *last = gives_real ? samples : frequencies;
    return true;
}

static bool fourier_shape(Call *c) {
    DType dtype;
    Shape shape;
    if (c->attrs[RANK].i < 1 || c->attrs[RANK].i > MAX_FOURIER_RANK) {
        return fail(ERROR_INVALID_ARGUMENT, "cannot transform %lld axes", (long long)c->attrs[RANK].i);
    }
    return result_of(c, &dtype, &shape) && set_output(c, 0, dtype, shape.rank, shape.dims);
}

// The adjoint of a transform is the opposite one with the scaling left where it was.
static bool fourier_kernel(Call *c) {
    const Tensor *x = c->in[0], *out = c->out[0];
    const int rank = (int)c->attrs[RANK].i, first = x->rank - rank;
    const bool is_adjoint = c->attrs[IS_ADJOINT].i, goes_back = c->attrs[IS_INVERSE].i != is_adjoint;
    const Tensor *signals = goes_back ? out : x;
    if (x->count == 0) {
        fill_elements(out->data, zero_element, dtype_size(out->dtype), out->count);
        return true;
    }
    Fourier job = {out->data,
                   x->data,
                   out->dtype,
                   x->dtype,
                   dims_product(x->dims, 0, first),
                   rank,
                   .goes_back = goes_back,
                   .is_scaled = c->attrs[IS_INVERSE].i,
                   .paired_weight = !is_adjoint ? 1
                                    : goes_back ? 0.5
                                                : 2};
    for (int i = 0; i < rank; i++) job.lengths[i] = signals->dims[first + i];
    return run_fourier(&job);
}

static void fourier_gradient(Scope *s, const Backward *b) {
    const Attr *a = b->attrs;
    give(s, b, 0,
         CALL_WITH(s, Fourier, ATTRS(a[RANK], a[IS_INVERSE], a[IS_REAL], {.i = !a[IS_ADJOINT].i}), b->grad[0],
                   b->in[1]));
}

static bool fourier_batch(Scope *s, const Batch *b) {
    if (b->is_batched[1] || unbatched_rank(b, 0) < b->attrs[RANK].i) return false;
    b->out[0] = scope_call(s, b->op, b->attrs, b->in, 2);
    return true;
}

DEFINE_OP(Fourier,
          .signature =
              "input: T=float32|float64|complex, length: Tlength=index; rank: int, is_inverse: bool, "
              "is_real: bool, is_adjoint: bool -> output",
          .flags = OP_INTERNAL | OP_COSTLY, .shape = fourier_shape, .kernel = fourier_kernel,
          .gradient = fourier_gradient, .batch = fourier_batch);
