// Rounding, and the quotients and remainders that go with it.
#include "kernels/simd/vector_loop.h"

// Those that int32 can hold.
#define NARROW_INTEGERS(X, ...)     \
    X(DT_INT8, int8_t, __VA_ARGS__) \
    X(DT_INT16, int16_t, __VA_ARGS__) X(DT_INT32, int32_t, __VA_ARGS__) BYTES(X, __VA_ARGS__)
#define FLOATS_AND_NARROW(X, ...) FLOATS(X, __VA_ARGS__) NARROW_INTEGERS(X, __VA_ARGS__)

DEFINE_LOOPS(floor, FLOATS, VECTOR_UNARY, MATH(floor)(x));
DEFINE_LOOPS(ceil, FLOATS, VECTOR_UNARY, -MATH(floor)(-x));
DEFINE_LOOPS(nearest, FLOATS, VECTOR_UNARY, MATH(nearest)(x));

// Vectors cannot divide integers, but a float64 quotient is close enough to round the right way.
ALWAYS_INLINE int32_t truncated(double quotient) { return (int32_t)(fabs(quotient) < 0x1p31 ? quotient : -0x1p31); }
ALWAYS_INLINE int32_t floor_quotient(int32_t x, int32_t y) { return truncated(floor((double)x / y)); }

LOOPS(floor_divide, FLOATS, VECTOR_BINARY, MATH(floor)(x / y))
LOOPS(floor_divide, NARROW_INTEGERS, BINARY, is_defined &= y != 0, floor_quotient(x, y))
LOOP_TABLE(floor_divide, FLOATS_AND_NARROW);

LOOPS(floor_mod, FLOATS, VECTOR_BINARY, MATH(floor_mod)(x, y))
LOOPS(floor_mod, NARROW_INTEGERS, BINARY, is_defined &= y != 0, x - floor_quotient(x, y) * y)
LOOP_TABLE(floor_mod, FLOATS_AND_NARROW);

LOOPS(truncate_divide, FLOATS, VECTOR_BINARY, MATH(truncate)(x / y))
LOOPS(truncate_divide, NARROW_INTEGERS, BINARY, is_defined &= y != 0, truncated((double)x / y))
LOOP_TABLE(truncate_divide, FLOATS_AND_NARROW);

LOOPS(truncate_mod, FLOATS, VECTOR_BINARY, MATH(truncate_mod)(x, y))
LOOPS(truncate_mod, NARROW_INTEGERS, BINARY, is_defined &= y != 0, x - truncated((double)x / y) * y)
LOOP_TABLE(truncate_mod, FLOATS_AND_NARROW);
