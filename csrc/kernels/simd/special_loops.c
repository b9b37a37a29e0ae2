// The special functions of one real number.
#include "kernels/simd/special.h"

#define MATH_BODY "kernels/simd/vector_math_erf.h"
#include "kernels/simd/vector_math_types.h"

DEFINE_LOOPS(erf, FLOATS, VECTOR_UNARY, MATH(erf)(x));
DEFINE_LOOPS(erfc, FLOATS, VECTOR_UNARY, MATH(erfc)(x));
DEFINE_LOOPS(erf_grad, FLOATS, VECTOR_BINARY, MATH(exp)(-x *x) * (T)M_2_SQRTPI * y);
DEFINE_LOOPS(lgamma, FLOATS, VECTOR_UNARY, MATH(lgamma)(x));
DEFINE_LOOPS(digamma, FLOATS, VECTOR_UNARY, MATH(digamma)(x));
