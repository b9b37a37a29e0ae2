// The inverse trigonometric functions, and the hyperbolic ones with their inverses.
#include "base/shape.h"
#include "kernels/simd/vector_loop.h"

#define MATH_BODY "kernels/simd/vector_math_angles.h"
#include "kernels/simd/vector_math_types.h"

DEFINE_INEXACT(asin, VECTOR_UNARY, MATH(asin)(x));
DEFINE_INEXACT(acos, VECTOR_UNARY, MATH(acos)(x));
DEFINE_INEXACT(atan, VECTOR_UNARY, MATH(atan)(x));
DEFINE_INEXACT(sinh, VECTOR_UNARY, MATH(sinh)(x));
DEFINE_INEXACT(cosh, VECTOR_UNARY, MATH(cosh)(x));
DEFINE_INEXACT(asinh, LONG_UNARY, MATH(asinh)(x));
DEFINE_INEXACT(acosh, LONG_UNARY, MATH(acosh)(x));
DEFINE_INEXACT(atanh, LONG_UNARY, MATH(atanh)(x));
DEFINE_LOOPS(atan2, FLOATS, VECTOR_BINARY, MATH(atan2)(x, y));

// Takes complex numbers apart for the loop of atan2, a block at a time.
#define COMPLEX_ANGLE(dtype, Part, part_dtype)                                                                     \
    static bool angle_##dtype(void *out, const void *const *in, unsigned scalars, int64_t count) {                 \
        enum { BLOCK = 256 };                                                                                      \
        Part real[BLOCK], imag[BLOCK];                                                                             \
        for (int64_t done = 0; done < count; done += BLOCK) {                                                      \
            const int64_t size = min_i64(BLOCK, count - done);                                                     \
            const Part *parts = (const Part *)in[0] + (scalars ? 0 : 2 * done);                                    \
            for (int64_t i = 0; i < (scalars ? 1 : size); i++) real[i] = parts[2 * i], imag[i] = parts[2 * i + 1]; \
            atan2_##part_dtype((Part *)out + done, (const void *[]){imag, real}, scalars ? 3 : 0, size);           \
        }                                                                                                          \
        return true;                                                                                               \
    }
COMPLEX_ANGLE(DT_COMPLEX64, float, DT_FLOAT32)
COMPLEX_ANGLE(DT_COMPLEX128, double, DT_FLOAT64)
LOOPS(angle, FLOATS, UNARY, x < 0 ? (T)M_PI : 0)
LOOP_TABLE(angle, INEXACTS);
