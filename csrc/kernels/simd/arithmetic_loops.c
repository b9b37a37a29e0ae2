// Arithmetic, most of which the compiler vectorises by itself.
#include <tgmath.h>

#include "kernels/elementwise/slopes.h"
#include "kernels/simd/vector_loop.h"

// `1u *` keeps small unsigned types from being promoted to int, where a product could overflow.
DEFINE_LOOPS(add, FLOATS_AND_UNSIGNED, BINARY, x + y);
DEFINE_LOOPS(subtract, FLOATS_AND_UNSIGNED, BINARY, x - y);
LOOPS(multiply, FLOATS_AND_UNSIGNED, BINARY, 1u * x * y)
DEFINE_INEXACT(divide, BINARY, x / y);
#define WITH_HALVES(X, ...) FLOATS_AND_UNSIGNED(X, __VA_ARGS__) HALVES(X, __VA_ARGS__)
LOOPS(negative, FLOATS_AND_UNSIGNED, UNARY, -x)
LOOPS(negative, HALVES, UNARY, x ^ 0x8000)
LOOP_TABLE(negative, WITH_HALVES);
DEFINE_LOOPS(square, FLOATS_AND_UNSIGNED, UNARY, 1u * x * x);
DEFINE_LOOPS(squared_difference, FLOATS_AND_UNSIGNED, BINARY, 1u * (x - y) * (x - y));
DEFINE_INEXACT(reciprocal, UNARY, 1 / x);
DEFINE_INEXACT(sqrt, UNARY, sqrt(x));
DEFINE_INEXACT(rsqrt, UNARY, 1 / sqrt(x));
DEFINE_INEXACT(divide_no_nan, BINARY, y == 0 ? 0 : x / y);
DEFINE_LOOPS(multiply_no_nan, FLOATS, BINARY, y == 0 ? 0 : x * y);

// Gradients, where y is the incoming one. Those that can be infinite still turn a zero into zero.
DEFINE_LOOPS(square_grad, FLOATS, BINARY, (x + x) * y);
DEFINE_LOOPS(tanh_grad, FLOATS, BINARY, (1 - x * x) * y);
DEFINE_LOOPS(sigmoid_grad, FLOATS, BINARY, (1 - x) * x * y);
DEFINE_LOOPS(sqrt_grad, FLOATS, BINARY, y == 0 ? 0 : y / (x + x));
DEFINE_LOOPS(rsqrt_grad, FLOATS, BINARY, y == 0 ? 0 : -0.5f * y * x * x * x);
DEFINE_LOOPS(reciprocal_grad, FLOATS, BINARY, y == 0 ? 0 : -y * x * x);

#define DEFINE_SLOPE(name, formula) DEFINE_LOOPS(name, FLOATS, BINARY, formula);
SLOPES(DEFINE_SLOPE)
DEFINE_LOOPS(multiply_add, FLOATS_AND_UNSIGNED, TERNARY, (x * y) + z);

// Each float64 lane carries a complex64.
ALWAYS_INLINE vf64 complex_product(vf64 x, vf64 y) {
    const vu64 a = (vu64)x, b = (vu64)y, real = a & UINT32_MAX, imaginary = a >> 32;
    const vf32 turned = (vf32)((b << 32 | b >> 32) ^ 1u << 31);  // i times y.
    return (vf64)((vf32)(real | real << 32) * (vf32)b + (vf32)(imaginary | imaginary << 32) * turned);
}

#define WITH_COMPLEX64(X, ...) FLOATS_AND_UNSIGNED(X, __VA_ARGS__) X(DT_COMPLEX64, complex64, __VA_ARGS__)
VECTOR_LOOP(multiply_DT_COMPLEX64, 2, double, vf64, complex_product(x, y))
LOOP_TABLE(multiply, WITH_COMPLEX64);
