// Casts, and the parts of complex numbers.
#include "ops/elementwise/engine.h"

static bool cast_shape(Call *c) {
    DType from = c->in[0]->dtype, to = (DType)c->attrs[0].i;
    if (from != to && (dtype_in(from, OBJECT_TYPES) || dtype_in(to, OBJECT_TYPES))) {
        return fail(ERROR_UNIMPLEMENTED, "%s cannot be cast to %s", dtype_name(from), dtype_name(to));
    }
    return elementwise_shape(c);
}

static void cast_gradient(Scope *s, const Backward *b) {
    DType dtype = b->in[0]->dtype;
    if (dtype_in(dtype, INEXACT_TYPES) && dtype_in(b->grad[0]->dtype, INEXACT_TYPES))
        give(s, b, 0, cast_to(s, b->grad[0], dtype));
}

static const Elementwise cast_function = {.result = RESULT_CAST, .identity_for = ALL_TYPES};
DEFINE_OP(Cast, .signature = "x: SrcT=any; DstT: type(any), Truncate: bool=false -> y", .flags = OP_ELEMENTWISE,
          .family = &cast_function, .shape = cast_shape, .plan = elementwise_plan, .kernel = elementwise_kernel,
          .gradient = cast_gradient, .batch = elementwise_batch);

static void conj_gradient(Scope *s, const Backward *b) { give(s, b, 0, conj_of(s, b->grad[0])); }

DEFINE_FUNCTION(conj, PLAIN, .identity_for = REAL_TYPES);
DEFINE_ELEMENTWISE(Conj, conj, "input: T=number -> output", .gradient = conj_gradient);

DEFINE_FUNCTION(real, PLAIN, .result = RESULT_REAL_PART, .identity_for = REAL_TYPES);
DEFINE_ELEMENTWISE(Real, real, "input: T=number -> output", .gradient = cast_gradient);

static void imag_gradient(Scope *s, const Backward *b) {
    if (dtype_in(b->in[0]->dtype, COMPLEX_TYPES))
        give(s, b, 0, CALL(s, Complex, scalar_like(s, 0, b->grad[0]), b->grad[0]));
}

DEFINE_FUNCTION(imag, PLAIN, .result = RESULT_REAL_PART);
DEFINE_ELEMENTWISE(Imag, imag, "input: T=number|bool -> output", .gradient = imag_gradient);

static void angle_gradient(Scope *s, const Backward *b) {
    if (!dtype_in(b->in[0]->dtype, COMPLEX_TYPES)) return;
    Tensor *turn = CALL(s, Complex, scalar_like(s, 0, b->grad[0]), b->grad[0]);
    give(s, b, 0, divide(s, turn, conj_of(s, b->in[0])));
}

DEFINE_FUNCTION(angle, SIMD, .result = RESULT_REAL_PART, .cost = 10);
DEFINE_ELEMENTWISE(Angle, angle, "input: T=inexact -> output", .gradient = angle_gradient, .needs = {NEEDS_IN(0)});

static void complex_gradient(Scope *s, const Backward *b) {
    GIVE(0, CALL(s, Real, b->grad[0]));
    GIVE(1, CALL(s, Imag, b->grad[0]));
}

DEFINE_FUNCTION(complex_from, PLAIN, .result = RESULT_COMPLEX);
DEFINE_ELEMENTWISE(Complex, complex_from, "real: T=float32|float64, imag: T -> out", .gradient = complex_gradient);
