// Comparisons, predicates and operations on bits.
#include <math.h>

#include "kernels/elementwise/loop.h"

#define MAGNITUDE(x) _Generic(x, float: fabsf, double: fabs)(x)

DEFINE_LOOPS(equal, FLOATS_AND_UNSIGNED, COMPARISON, x == y);
DEFINE_LOOPS(not_equal, FLOATS_AND_UNSIGNED, COMPARISON, x != y);
DEFINE_LOOPS(less, REALS, COMPARISON, x < y);
DEFINE_LOOPS(less_equal, REALS, COMPARISON, x <= y);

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
DEFINE_LOOPS(is_inf, FLOATS, PREDICATE, MAGNITUDE(x) == (T)INFINITY);
DEFINE_LOOPS(is_finite, FLOATS, PREDICATE, MAGNITUDE(x) < (T)INFINITY);

DEFINE_LOOPS(bitwise_and, UNSIGNED, BINARY, (x & y));
DEFINE_LOOPS(bitwise_or, UNSIGNED, BINARY, x | y);
DEFINE_LOOPS(bitwise_xor, UNSIGNED, BINARY, x ^ y);
DEFINE_LOOPS(invert, UNSIGNED, UNARY, ~x);
DEFINE_LOOPS(logical_not, BYTES, UNARY, x ^ 1);

// C leaves a shift undefined unless it is from 0 to one less than the width.
#define WIDEST_SHIFT ((T)(8 * sizeof(T) - 1))
#define SHIFT (y > WIDEST_SHIFT ? WIDEST_SHIFT : y > 0 ? y : 0)
DEFINE_LOOPS(left_shift, INTEGERS, BINARY, x << SHIFT);
DEFINE_LOOPS(right_shift, INTEGERS, BINARY, x >> SHIFT);
