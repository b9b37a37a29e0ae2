// The functions that densities, entropies and quantiles are written with.
#include "kernels/simd/vector_loop.h"

#define MATH_BODY "kernels/simd/vector_math_quantile.h"
#include "kernels/simd/vector_math_types.h"
#define MATH_BODY "kernels/simd/vector_math_bessel.h"
#include "kernels/simd/vector_math_types.h"

DEFINE_LOOPS(erfinv, FLOATS, LONG_UNARY, MATH(erfinv)(x));
DEFINE_LOOPS(ndtri, FLOATS, LONG_UNARY, MATH(ndtri)(x));

DEFINE_LOOPS(bessel_i0, FLOATS, VECTOR_UNARY, MATH(bessel_i)(x, 0, false));
DEFINE_LOOPS(bessel_i1, FLOATS, VECTOR_UNARY, MATH(bessel_i)(x, 1, false));
DEFINE_LOOPS(bessel_i0e, FLOATS, VECTOR_UNARY, MATH(bessel_i)(x, 0, true));
DEFINE_LOOPS(bessel_i1e, FLOATS, VECTOR_UNARY, MATH(bessel_i)(x, 1, true));

// Where x is zero, so is the result. Replacing y there also keeps the logarithm off its slow path.
#define GUARDED(y) MATH(select)(x == 0, MATH(splat)(1), y)
DEFINE_INEXACT(xlogy, VECTOR_BINARY, MATH(zero_unless)(x != 0, MATH(log)(GUARDED(y)) * x));
DEFINE_INEXACT(xlog1py, LONG_BINARY, MATH(zero_unless)(x != 0, MATH(log1p)(GUARDED(y)) * x));
DEFINE_INEXACT(xdivy, VECTOR_BINARY, MATH(zero_unless)(x != 0, x / y));
