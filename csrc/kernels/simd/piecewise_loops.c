// Functions that choose between values.
#include <math.h>

#include "kernels/elementwise/loop.h"

LOOPS(abs, FLOATS, UNARY, _Generic(x, float: fabsf, double: fabs)(x))
LOOPS(abs, SIGNED, UNARY, x < 0 ? -x : x)
LOOP_TABLE(abs, FLOATS_AND_SIGNED);

DEFINE_LOOPS(sign, FLOATS_AND_SIGNED, UNARY, x > 0 ? 1 : x < 0 ? -1 : x == 0 ? 0 : x);
DEFINE_LOOPS(relu, FLOATS_AND_SIGNED, UNARY, x <= 0 ? 0 : x);
DEFINE_LOOPS(relu_grad, FLOATS, BINARY, y > 0 ? x : 0);

LOOPS(maximum, FLOATS, BINARY, (x < y) | (y != y) ? y : x)
LOOPS(maximum, INTEGERS, BINARY, x < y ? y : x)
LOOP_TABLE(maximum, REALS);

LOOPS(minimum, FLOATS, BINARY, (x > y) | (y != y) ? y : x)
LOOPS(minimum, INTEGERS, BINARY, x > y ? y : x)
LOOP_TABLE(minimum, REALS);

// Masks keep the last few elements free of branches too.
DEFINE_LOOPS(select, UNSIGNED, CHOICE, z ^ ((y ^ z) & -(T)x));
