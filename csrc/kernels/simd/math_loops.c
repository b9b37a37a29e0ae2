// Elementary functions of real numbers.
#include "base/shape.h"
#include "kernels/simd/vector_loop.h"

DEFINE_INEXACT(exp, VECTOR_UNARY, MATH(exp)(x));
DEFINE_INEXACT(expm1, VECTOR_UNARY, MATH(expm1)(x));
DEFINE_INEXACT(log1p, LONG_UNARY, MATH(log1p)(x));
DEFINE_INEXACT(log, VECTOR_UNARY, MATH(log)(x));
DEFINE_INEXACT(tanh, VECTOR_UNARY, MATH(tanh)(x));
DEFINE_INEXACT(sigmoid, VECTOR_UNARY, MATH(sigmoid)(x));
DEFINE_INEXACT(sin, VECTOR_UNARY, MATH(sin)(x));
DEFINE_INEXACT(cos, VECTOR_UNARY, MATH(cos)(x));
DEFINE_INEXACT(tan, VECTOR_UNARY, MATH(tan)(x));

// As a power, the square root of -0 is +0 and that of -inf is +inf.
#define ROOT(x) _Generic(x, float: sqrtf, double: sqrt)((x) == -(T)INFINITY ? (T)INFINITY : (x) + 0)

// Common exponents need no logarithm. These are within 3 ULP.
LOOPS(power_1, FLOATS, UNARY, x)
LOOPS(power_2, FLOATS_AND_SIGNED, UNARY, (x * x))
LOOPS(power_3, FLOATS_AND_SIGNED, UNARY, x * x * x)
LOOPS(power_4, FLOATS, UNARY, (x * x) * (x * x))
LOOPS(power_minus_1, FLOATS, UNARY, 1 / x)
LOOPS(power_minus_2, FLOATS, UNARY, (1 / x) * (1 / x))
LOOPS(power_half, FLOATS, UNARY, ROOT(x))
LOOPS(power_minus_half, FLOATS, UNARY, 1 / ROOT(x))
LOOPS(any_power, FLOATS, LONG_BINARY, MATH(pow)(x, y))

// Takes the loop for a scalar exponent if it is among the pairs listed, and otherwise `any_power`.
#define POWER(dtype, Type, name, ...)                                                                             \
    static bool name##_##dtype(void *out, const void *const *in, unsigned scalars, int64_t count) {               \
        static const struct {                                                                                     \
            Type exponent;                                                                                        \
            Loop loop;                                                                                            \
        } shortcuts[] = {{2, power_2_##dtype}, {3, power_3_##dtype}, __VA_ARGS__};                                \
        for (size_t i = 0; scalars & 2 && i < sizeof shortcuts / sizeof *shortcuts; i++) {                        \
            if (*(const Type *)in[1] == shortcuts[i].exponent) return shortcuts[i].loop(out, in, scalars, count); \
        }                                                                                                         \
        return any_power_##dtype(out, in, scalars, count);                                                        \
    }
#define FLOAT_POWER(dtype, Type, name)                                                              \
    POWER(dtype, Type, name, {1, power_1_##dtype}, {4, power_4_##dtype}, {0.5, power_half_##dtype}, \
          {-0.5, power_minus_half_##dtype}, {-1, power_minus_1_##dtype}, {-2, power_minus_2_##dtype})
FLOATS(FLOAT_POWER, pow)

// Squares and multiplies a block at a time, for as many bits as its largest exponent has. The result wraps.
#define WHOLE_POWER(dtype, T, name)                                                                         \
    static bool name##_##dtype(void *out, const void *const *in, unsigned scalars, int64_t count) {         \
        enum { BLOCK = 8 * LANES(T) };                                                                      \
        OPERAND(x, 0, 2, T)                                                                                 \
        OPERAND(y, 1, 2, T)                                                                                 \
        for (T *next = out; count > 0; count -= BLOCK, next += BLOCK, x_next += x_step, y_next += y_step) { \
            const int64_t size = min_i64(count, BLOCK);                                                     \
            T bases[BLOCK], powers[BLOCK], bits = 0;                                                        \
            for (int64_t i = 0; i < size; i++) {                                                            \
                bits |= y_next[i];                                                                          \
                bases[i] = x_next[i];                                                                       \
                powers[i] = y_next[i] & 1 ? bases[i] : 1;                                                   \
            }                                                                                               \
            if (bits < 0) return false;                                                                     \
            for (int bit = 1; bits >> bit; bit++) {                                                         \
                const T mask = (T)((T)1 << bit);                                                            \
                for (int64_t i = 0; i < size; i++) {                                                        \
                    const T base = bases[i] = (T)(bases[i] * bases[i]);                                     \
                    powers[i] = (T)(powers[i] * (y_next[i] & mask ? base : 1));                             \
                }                                                                                           \
            }                                                                                               \
            for (int64_t i = 0; i < size; i++) next[i] = powers[i];                                         \
        }                                                                                                   \
        return true;                                                                                        \
    }
SIGNED(WHOLE_POWER, any_power)
SIGNED(POWER, pow, )
TABLE_WITH_COMPLEX(pow, FLOATS_AND_SIGNED);
