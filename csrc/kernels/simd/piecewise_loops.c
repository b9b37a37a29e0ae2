// Functions that choose between values.
#include <math.h>

#include "kernels/elementwise/loop.h"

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

DEFINE_LOOPS(sign, FLOATS_AND_SIGNED, UNARY, x > 0 ? 1 : x < 0 ? -1 : x == 0 ? 0 : x);
DEFINE_LOOPS(relu, FLOATS_AND_SIGNED, UNARY, x <= 0 ? 0 : x);
DEFINE_LOOPS(relu_grad, FLOATS, BINARY, y > 0 ? x : 0);
DEFINE_LOOPS(relu6, REALS, UNARY, x <= 0 ? 0 : x > 6 ? 6 : x);
DEFINE_LOOPS(relu6_grad, FLOATS, BINARY, ((y > 0) & (y < 6)) ? x : 0);

// NaN if either is.
#define LARGER(a, b) ((((a) < (b)) | ((b) != (b))) ? (b) : (a))
#define SMALLER(a, b) ((((a) > (b)) | ((b) != (b))) ? (b) : (a))

DEFINE_LOOPS(maximum, REALS, BINARY, LARGER(x, y));
DEFINE_LOOPS(minimum, REALS, BINARY, SMALLER(x, y));
DEFINE_LOOPS(clip, REALS, TERNARY, x = SMALLER(x, z), LARGER(x, y));

// Masks keep the last few elements free of branches too.
DEFINE_LOOPS(select, UNSIGNED, CHOICE, z ^ ((y ^ z) & -(T)x));
