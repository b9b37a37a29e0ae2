// Rounding, and the quotients and remainders that go with it.
#include "base/shape.h"
#include "kernels/simd/vector_loop.h"

DEFINE_LOOPS(floor, FLOATS, VECTOR_UNARY, MATH(floor)(x));
DEFINE_LOOPS(ceil, FLOATS, VECTOR_UNARY, -MATH(floor)(-x));
DEFINE_LOOPS(nearest, FLOATS, VECTOR_UNARY, MATH(nearest)(x));

// Adjacent floats of one sign have adjacent bits. Zero takes the sign of the way that it goes.
#define NEXT_AFTER(V, Mask)                                                      \
    ALWAYS_INLINE V V##_next_after(V x, V y) {                                   \
        const V from = V##_select(x == 0, V##_with_sign_of(x, y), x);            \
        const V next = (V)((Mask)from + ((((x < y) ^ (x > 0)) & (x != 0)) | 1)); \
        return V##_select((x < y) | (x > y), next, V##_select(x == x, y, x));    \
    }
NEXT_AFTER(vf32, vi32)
NEXT_AFTER(vf64, vi64)
DEFINE_LOOPS(next_after, FLOATS, VECTOR_BINARY, _Generic(x, vf32: vf32_next_after, vf64: vf64_next_after)(x, y));

// Those that int32 can hold.
#define NARROW_INTEGERS(X, ...)     \
    X(DT_INT8, int8_t, __VA_ARGS__) \
    X(DT_INT16, int16_t, __VA_ARGS__) X(DT_INT32, int32_t, __VA_ARGS__) BYTES(X, __VA_ARGS__)
#define DIVIDED(X, ...) FLOATS(X, __VA_ARGS__) NARROW_INTEGERS(X, __VA_ARGS__) X(DT_INT64, int64_t, __VA_ARGS__)

// Vectors cannot divide integers, but a quotient of floats with some bits to spare rounds the right way.
#define REAL_FOR(T) __typeof__(__builtin_choose_expr(sizeof(T) < 4, 1.0F, 1.0))
#define REAL(x) ((REAL_FOR(T))(x))
#define WHOLE_PART(x) ((int32_t)(sizeof(T) < 4 ? (y ? (x) : 0) : fabs((double)(x)) < 0x1p31 ? (x) : -0x1p31))
#define FLOOR(x) _Generic(x, float: floorf, double: floor)(x)

// With one positive divisor, half a unit is margin enough for multiplying by its reciprocal instead. One element,
// such as a loop's counter, is divided sooner as an integer.
#define DIVISION(dtype, Type, name, plain, round, nudge, result)                                    \
    LOOP(name##_any_##dtype, 2, Type, Type, Type,                                                   \
         (is_defined &= y != 0, result(WHOLE_PART(round(REAL(x) / REAL(y))))))                      \
    static bool name##_##dtype(void *out, const void *const *in, unsigned scalars, int64_t count) { \
        typedef Type T;                                                                             \
        if (count == 1) return plain##_loops_plain.of[dtype](out, in, scalars, count);              \
        const T *dividends = in[0], y = *(const T *)in[1];                                          \
        if (scalars != 2 || y <= 0) return name##_any_##dtype(out, in, scalars, count);             \
        const REAL_FOR(T) inverse = 1 / REAL(y);                                                    \
        INDEPENDENT for (int64_t i = 0; i < count; i++) {                                           \
            const T x = dividends[i];                                                               \
            ((T *)out)[i] = (T)result((int32_t)round((REAL(x) + (nudge)) * inverse));               \
        }                                                                                           \
        return true;                                                                                \
    }

// Most int64 values would fit int32, whose loops are several times as fast as dividing them one by one.
static bool divide_int64(Loop narrow, Loop wide, int64_t *out, const void *const *in, unsigned scalars, int64_t count) {
    enum { BLOCK = 512 };
    for (int64_t done = 0; done < count; done += BLOCK) {
        const int64_t size = min_i64(BLOCK, count - done);
        int32_t operands[2][BLOCK], results[BLOCK];
        const int64_t *from[2];
        uint64_t high_bits = 0;
        for (int k = 0; k < 2; k++) {
            const int64_t *values = from[k] = (const int64_t *)in[k] + (scalars >> k & 1 ? 0 : done);
            for (int64_t i = 0, end = scalars >> k & 1 ? 1 : size; i < end; i++) {
                operands[k][i] = (int32_t)values[i];
                high_bits |= (uint64_t)values[i] + (1U << 30);
            }
        }
        if (high_bits >> 31) {
            if (!wide(out + done, (const void *[]){from[0], from[1]}, scalars, size)) return false;
            continue;
        }
        if (!narrow(results, (const void *[]){operands[0], operands[1]}, scalars, size)) return false;
        for (int64_t i = 0; i < size; i++) out[done + i] = results[i];
    }
    return true;
}

#define DEFINE_DIVISION(name, plain, float_formula, ...)                                             \
    extern const LoopTable plain##_loops_plain;                                                      \
    LOOPS(name, FLOATS, VECTOR_BINARY, float_formula)                                                \
    NARROW_INTEGERS(DIVISION, name, plain, __VA_ARGS__)                                              \
    static bool name##_DT_INT64(void *out, const void *const *in, unsigned scalars, int64_t count) { \
        const Loop wide = plain##_loops_plain.of[DT_INT64];                                          \
        return count < 16 ? wide(out, in, scalars, count)                                            \
                          : divide_int64(name##_DT_INT32, wide, out, in, scalars, count);            \
    }                                                                                                \
    LOOP_TABLE(name, DIVIDED)

#define AS_IT_IS(value) (value)
#define REMAINDER(quotient) (x - (quotient) * y)
#define AWAY_FROM_ZERO (x > 0 ? 0.5F : -0.5F)

DEFINE_DIVISION(floor_divide, floor_divide, MATH(floor)(x / y), FLOOR, 0.5F, AS_IT_IS);
DEFINE_DIVISION(floor_mod, floor_mod, MATH(floor_mod)(x, y), FLOOR, 0.5F, REMAINDER);
DEFINE_DIVISION(truncate_divide, divide, MATH(truncate)(x / y), AS_IT_IS, AWAY_FROM_ZERO, AS_IT_IS);
DEFINE_DIVISION(truncate_mod, truncate_mod, MATH(truncate_mod)(x, y), AS_IT_IS, AWAY_FROM_ZERO, REMAINDER);
