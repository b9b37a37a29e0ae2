// Elementary functions of real numbers.
#include "kernels/simd/vector_loop.h"

DEFINE_LOOPS(exp, FLOATS, VECTOR_UNARY, MATH(exp)(x));
DEFINE_LOOPS(expm1, FLOATS, VECTOR_UNARY, MATH(expm1)(x));
DEFINE_LOOPS(log1p, FLOATS, VECTOR_UNARY, MATH(log1p)(x));
DEFINE_LOOPS(log, FLOATS, VECTOR_UNARY, MATH(log)(x));
DEFINE_LOOPS(tanh, FLOATS, VECTOR_UNARY, MATH(tanh)(x));
DEFINE_LOOPS(sigmoid, FLOATS, VECTOR_UNARY, MATH(sigmoid)(x));
DEFINE_LOOPS(sin, FLOATS, VECTOR_UNARY, MATH(sin)(x));
DEFINE_LOOPS(cos, FLOATS, VECTOR_UNARY, MATH(cos)(x));
DEFINE_LOOPS(tan, FLOATS, VECTOR_UNARY, MATH(tan)(x));

// As a power, the square root of -0 is +0 and that of -inf is +inf.
#define ROOT(x) _Generic(x, float: sqrtf, double: sqrt)((x) == -(T)INFINITY ? (T)INFINITY : (x) + 0)

// Common exponents need no logarithm. These are within 3 ULP.
LOOPS(power_1, FLOATS, UNARY, x)
LOOPS(power_2, FLOATS, UNARY, (x * x))
LOOPS(power_3, FLOATS, UNARY, x * x * x)
LOOPS(power_4, FLOATS, UNARY, (x * x) * (x * x))
LOOPS(power_minus_1, FLOATS, UNARY, 1 / x)
LOOPS(power_minus_2, FLOATS, UNARY, (1 / x) * (1 / x))
LOOPS(power_half, FLOATS, UNARY, ROOT(x))
LOOPS(power_minus_half, FLOATS, UNARY, 1 / ROOT(x))
LOOPS(any_power, FLOATS, VECTOR_BINARY, MATH(pow)(x, y))

#define POWER(dtype, Type, name)                                                                                    \
    static bool name##_##dtype(void *out, const void *const *in, unsigned scalars, int64_t count) {                 \
        static const struct {                                                                                       \
            Type exponent;                                                                                          \
            Loop loop;                                                                                              \
        } shortcuts[] = {{2, power_2_##dtype},        {1, power_1_##dtype},       {3, power_3_##dtype},             \
                         {4, power_4_##dtype},        {0.5, power_half_##dtype},  {-0.5, power_minus_half_##dtype}, \
                         {-1, power_minus_1_##dtype}, {-2, power_minus_2_##dtype}};                                 \
        for (size_t i = 0; scalars & 2 && i < sizeof shortcuts / sizeof *shortcuts; i++) {                          \
            if (*(const Type *)in[1] == shortcuts[i].exponent) return shortcuts[i].loop(out, in, scalars, count);   \
        }                                                                                                           \
        return any_power_##dtype(out, in, scalars, count);                                                          \
    }
FLOATS(POWER, pow)
LOOP_TABLE(pow, FLOATS);
