// Functions that choose between values.
#include <math.h>

#include "kernels/simd/vector_loop.h"

LOOPS(abs, FLOATS, UNARY, _Generic(x, float: fabsf, double: fabs)(x))
LOOPS(abs, HALVES, UNARY, (x & 0x7fff))
LOOPS(abs, SIGNED, UNARY, x < 0 ? -x : x)

// The squares of float32 parts cannot overflow in float64. An infinite part wins over NaN.
static inline float hypotenuse(float a, float b) {
    float root = (float)sqrt((double)a * a + (double)b * b);
    return ((fabsf(a) == INFINITY) | (fabsf(b) == INFINITY)) ? INFINITY : root;
}

#define WITH_MAGNITUDE(X, ...) \
    FLOATS_AND_SIGNED(X, __VA_ARGS__) HALVES(X, __VA_ARGS__) X(DT_COMPLEX64, complex64, __VA_ARGS__)
LOOP(abs_DT_COMPLEX64, 1, float, complex64, complex64, hypotenuse(__real__ x, __imag__ x))
LOOP_TABLE(abs, WITH_MAGNITUDE);

LOOPS(sign, FLOATS_AND_SIGNED, UNARY, x > 0 ? 1 : x < 0 ? -1 : x == 0 ? 0 : x)
TABLE_WITH_COMPLEX(sign, FLOATS_AND_SIGNED);
DEFINE_LOOPS(relu, FLOATS_AND_SIGNED, UNARY, x <= 0 ? 0 : x);
DEFINE_LOOPS(relu_grad, FLOATS, BINARY, y > 0 ? x : 0);
// Adding zero turns -0.0 into 0.0.
LOOPS(relu6, FLOATS, VECTOR_UNARY, MATH(at_most)(MATH(at_least)(x, MATH(splat)(0)), MATH(splat)(6)) + 0)
LOOPS(relu6, INTEGERS, UNARY, x <= 0 ? 0 : x > 6 ? 6 : x)
LOOP_TABLE(relu6, REALS);
DEFINE_LOOPS(relu6_grad, FLOATS, BINARY, ((y > 0) & (y < 6)) ? x : 0);

// NaN if either is, since a mask of all ones is a NaN.
#define OR_NAN_OF(b, result) ((__typeof__(x))((__typeof__(x == x))(result) | ((b) != (b))))
#define LARGER(a, b) OR_NAN_OF(b, MATH(at_least)(a, b))
#define SMALLER(a, b) OR_NAN_OF(b, MATH(at_most)(a, b))

LOOPS(maximum, FLOATS, VECTOR_BINARY, LARGER(x, y))
LOOPS(maximum, INTEGERS, BINARY, x < y ? y : x)
LOOP_TABLE(maximum, REALS);

LOOPS(minimum, FLOATS, VECTOR_BINARY, SMALLER(x, y))
LOOPS(minimum, INTEGERS, BINARY, x > y ? y : x)
LOOP_TABLE(minimum, REALS);

LOOPS(clip, FLOATS, VECTOR_TERNARY, LARGER(SMALLER(x, z), y))
LOOPS(clip, INTEGERS, TERNARY, x = x > z ? z : x, x < y ? y : x)
LOOP_TABLE(clip, REALS);

// Masks keep the last few elements free of branches too.
DEFINE_LOOPS(select, UNSIGNED, CHOICE, z ^ ((y ^ z) & -(T)x));
