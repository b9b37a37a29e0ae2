// Comparisons, predicates and operations on bits.
#include <math.h>

#include "kernels/simd/vector_loop.h"

#define MAGNITUDE(x) _Generic(x, float: fabsf, double: fabs)(x)

#if VECTOR_BYTES == 32
// Narrows the results of `count` comparisons of vectors, with lanes of `count` bytes, to one vector of bools.
ALWAYS_INLINE vi8 bools_of(vi8 *masks, int count) {
    _Pragma("GCC unroll 4") for (int step = 1; step <= __builtin_ctz(count); step++) {
        _Pragma("GCC unroll 4") for (int i = 0; i < count >> step; i++) {
            const __m256i halves = _mm256_packs_epi16((__m256i)masks[2 * i], (__m256i)masks[2 * i + 1]);
            masks[i] = (vi8)(count >> step > 1 && step == __builtin_ctz(count) - 1 ? halves
                             : count >= 4 && count >> step == 1
                                 ? _mm256_permutevar8x32_epi32(halves, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))
                                 : _mm256_permute4x64_epi64(halves, 0xD8));
        }
    }
    return masks[0] & 1;
}

// Compilers narrow AVX2's masks in twice the instructions, so whole blocks take the formula on vectors.
#define TEST(function, arity, Type, formula)                                                        \
    LOOP(function##_rest, arity, uint8_t, Type, Type, formula)                                      \
    static bool function(void *out, const void *const *in, unsigned scalars, int64_t count) {       \
        enum { BLOCK = VECTOR_BYTES };                                                              \
        if (count < BLOCK) return function##_rest(out, in, scalars, count);                         \
        typedef Type T;                                                                             \
        typedef T V __attribute__((vector_size(VECTOR_BYTES), aligned(1)));                         \
        OPERAND(x, 0, arity, T)                                                                     \
        OPERAND(y, 1, arity, T)                                                                     \
        int8_t *next = out;                                                                         \
        for (; count >= BLOCK; count -= BLOCK, next += BLOCK, x_next += x_step, y_next += y_step) { \
            vi8 masks[sizeof(T)];                                                                   \
            _Pragma("GCC unroll 8") for (size_t i = 0; i < sizeof(T); i++) {                        \
                __attribute__((unused)) const V x = ((const V *)x_next)[i],                         \
                                                y = arity > 1 ? ((const V *)y_next)[i] : x;         \
                masks[i] = (vi8)formula;                                                            \
            }                                                                                       \
            vi8_store(next, bools_of(masks, sizeof(T)));                                            \
        }                                                                                           \
        return count == 0 || function##_rest(next, (const void *[]){x_next, y_next}, 0, count);     \
    }
#else
#define TEST(function, arity, Type, formula) LOOP(function, arity, uint8_t, Type, Type, formula)
#endif

#define PREDICATE(dtype, Type, name, formula) TEST(name##_##dtype, 1, Type, formula)
#define RELATION(dtype, Type, name, formula) TEST(name##_##dtype, 2, Type, formula)

DEFINE_LOOPS(equal, FLOATS_AND_UNSIGNED, RELATION, x == y);
DEFINE_LOOPS(not_equal, FLOATS_AND_UNSIGNED, RELATION, x != y);
DEFINE_LOOPS(less, REALS, RELATION, x < y);
DEFINE_LOOPS(less_equal, REALS, RELATION, x <= y);

#define SWAPPED(dtype, Type, name, other)                                                                      \
    static bool name##_##dtype(void *out, const void *const *in, unsigned scalars, int64_t count) {            \
        return other##_##dtype(out, (const void *[]){in[1], in[0]}, scalars >> 1 | (scalars & 1) << 1, count); \
    }
REALS(SWAPPED, greater, less)
LOOP_TABLE(greater, REALS);
REALS(SWAPPED, greater_equal, less_equal)
LOOP_TABLE(greater_equal, REALS);

#define TOLERANT(dtype, Type, name, formula) LOOP(name##_##dtype, 3, uint8_t, Type, Type, formula)
DEFINE_LOOPS(approximate_equal, FLOATS, TOLERANT, MAGNITUDE(x - y) <= z);

DEFINE_LOOPS(is_nan, FLOATS, PREDICATE, x != x);
DEFINE_LOOPS(is_inf, FLOATS, PREDICATE, (x == (T)INFINITY) | (x == -(T)INFINITY));
DEFINE_LOOPS(is_finite, FLOATS, PREDICATE, x * 0 == 0);

DEFINE_LOOPS(bitwise_and, UNSIGNED, BINARY, (x & y));
DEFINE_LOOPS(bitwise_or, UNSIGNED, BINARY, x | y);
DEFINE_LOOPS(bitwise_xor, UNSIGNED, BINARY, x ^ y);
DEFINE_LOOPS(invert, UNSIGNED, UNARY, ~x);
DEFINE_LOOPS(logical_not, BYTES, UNARY, x ^ 1);

// C leaves a shift undefined unless it is from 0 to one less than the width.
#define WIDEST_SHIFT ((T)(8 * sizeof(T) - 1))
#define SHIFT (y > WIDEST_SHIFT ? WIDEST_SHIFT : y > 0 ? y : 0)

// Vectors cannot shift each byte by its own distance, so this shifts pairs of bytes for each bit of the distance. The
// bits of a negative number are inverted while it moves right.
ALWAYS_INLINE vu8 shift_bytes(vu8 x, vu8 distance, bool is_left, bool is_signed) {
    if (is_signed) distance &= (vu8)((vi8)distance > 0);
    distance |= (vu8)(distance > 7);
    const vu8 inverted = is_signed && !is_left ? (vu8)((vi8)x < 0) : (vu8){0};
    x ^= inverted;
    _Pragma("GCC unroll 3") for (int step = 1; step < 8; step *= 2) {
        const vu8 moved = is_left ? (vu8)((vu16)x << step) & (uint8_t)(0xff << step)
                                  : (vu8)((vu16)x >> step) & (uint8_t)(0xff >> step);
        x = vu8_select((distance & (uint8_t)step) == 0, x, moved);
    }
    return x ^ inverted;
}

#define BOTH_SIGNS(X, bits, ...) \
    X(DT_INT##bits, int##bits##_t, __VA_ARGS__) X(DT_UINT##bits, uint##bits##_t, __VA_ARGS__)
#define WIDER_INTEGERS(X, ...) \
    BOTH_SIGNS(X, 16, __VA_ARGS__) BOTH_SIGNS(X, 32, __VA_ARGS__) BOTH_SIGNS(X, 64, __VA_ARGS__)
#define DEFINE_SHIFT(name, by, is_left)                                              \
    VECTOR_LOOP(name##_DT_INT8, 2, uint8_t, vu8, shift_bytes(x, y, is_left, true))   \
    VECTOR_LOOP(name##_DT_UINT8, 2, uint8_t, vu8, shift_bytes(x, y, is_left, false)) \
    LOOPS(name, WIDER_INTEGERS, BINARY, x by SHIFT)                                  \
    LOOP_TABLE(name, INTEGERS)
DEFINE_SHIFT(left_shift, <<, true);
DEFINE_SHIFT(right_shift, >>, false);
