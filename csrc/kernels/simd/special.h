// What the loops of the special functions share. Those of several arguments work in float64 for either dtype.
//
// A function that iterates takes the mask of the `lanes` that count, and holds each lane still once it has converged.
// So a result never depends on the other lanes, and a lane with no answer never keeps a loop going.
#pragma once

#include "base/shape.h"
#include "kernels/simd/vector_loop.h"

// The C library's `lgamma` writes a global variable.
static inline double log_gamma(double x) {
    int sign;
    return lgamma_r(x, &sign);
}

#define MATH_BODY "kernels/simd/vector_math_gamma.h"
#include "kernels/simd/vector_math_types.h"

static inline bool any(vi64 lanes) { return any_lane((vi8)lanes); }
static inline vf64 all(double value) { return vf64_splat(value); }
static inline vf64 pick(vi64 lanes, vf64 yes, vf64 no) { return vf64_select(lanes, yes, no); }
static inline vf64 only(vi64 lanes, vf64 x) { return vf64_zero_unless(lanes, x); }
static inline vf64 size_of(vf64 x) { return vf64_magnitude(x); }

// Sets those lanes of `result`. The value is evaluated only if there are any.
#define SET_LANES(result, lanes, value)                        \
    do {                                                       \
        if (any(lanes)) (result) = pick(lanes, value, result); \
    } while (0)

// These are used too often to be inlined.
#define OUT_OF_LINE(name) \
    __attribute__((noinline, unused)) static vf64 name##_of(vf64 x) { return vf64_##name(x); }
OUT_OF_LINE(exp)
OUT_OF_LINE(expm1)
OUT_OF_LINE(log)
OUT_OF_LINE(log1p)
OUT_OF_LINE(lgamma)
OUT_OF_LINE(digamma)

// A sum may stop at terms of this relative size. It leaves a float32 result a few bits to spare.
#define TOLERANCE_OF(Type) (sizeof(Type) == sizeof(float) ? 0x1p-30 : 0x1p-53)

// The kinds of loop. The formula also sees `tolerance`. Spare lanes repeat the last element.
#define WIDE_BINARY(dtype, Type, name, formula) WIDE_LOOP(name##_##dtype, 2, Type, formula)
#define WIDE_TERNARY(dtype, Type, name, formula) WIDE_LOOP(name##_##dtype, 3, Type, formula)

#define WIDE_LOOP(function, arity, Type, formula)                                                           \
    static bool function(void *out, const void *const *in, unsigned scalars, int64_t count) {               \
        __attribute__((unused)) const double tolerance = TOLERANCE_OF(Type);                                \
        for (int64_t done = 0; done < count; done += LANES(double)) {                                       \
            const int64_t size = min_i64(LANES(double), count - done);                                      \
            vf64 operands[arity];                                                                           \
            for (int i = 0; i < arity; i++) {                                                               \
                const Type *from = (const Type *)in[i] + (scalars >> i & 1 ? 0 : done);                     \
                const int64_t last = scalars >> i & 1 ? 0 : size - 1;                                       \
                vf64 operand = {0};                                                                         \
                for (int lane = 0; lane < LANES(double); lane++) operand[lane] = from[min_i64(lane, last)]; \
                operands[i] = operand;                                                                      \
            }                                                                                               \
            __attribute__((unused)) const vf64 x = operands[0], y = operands[1], z = operands[arity - 1];   \
            const vf64 result = formula;                                                                    \
            for (int lane = 0; lane < size; lane++) ((Type *)out)[done + lane] = (Type)result[lane];        \
        }                                                                                                   \
        return true;                                                                                        \
    }
