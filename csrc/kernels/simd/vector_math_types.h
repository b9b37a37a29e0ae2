// Includes the file MATH_BODY once for float32 and once for float64, with the macros that it is written in. There,
// `F(name)` stands for `vf32_name` or `vf64_name`. Polynomials are minimax fits of the function's relative error, with
// coefficients from the constant term up.
//
// Each function also gets a twin, `hasty_vf32_name`, that gives NaN where it would have to take a rare path. Having no
// branch, several calls of it can be interleaved. `MEETS(lanes)` says whether to take such a path, and
// `UNLESS(lanes, result)` is the result if it is not taken.

#define T PICK(float, double)
#define V PICK(vf32, vf64)
#define Mask PICK(vi32, vi64)
#define Bits PICK(vu32, vu64)
#define F(name) MATH_NAME(PICK(vf32_##name, vf64_##name))
#define SPLAT(value) F(splat)((T)(value))
#define BITS_OF(value) ((Bits)SPLAT(value))
#define ANY(mask) __builtin_expect(any_lane((vi8)(mask)), 0)
#define LIST(...) __VA_ARGS__
#define POLYNOMIAL(x, coefficients) \
    F(polynomial)(x, (const T[]){LIST coefficients}, (int)(sizeof((const T[]){LIST coefficients}) / sizeof(T)))
#define MANTISSA_BITS PICK(23, 52)
#define EXPONENT_BIAS PICK(127, 1023)
#define SMALLEST_NORMAL PICK(FLT_MIN, DBL_MIN)
// From this on every number is whole.
#define WHOLE PICK(0x1p23f, 0x1p52)
// Adding this rounds to a whole number, and leaves it in the low bits.
#define ROUNDER PICK(0x1.8p23f, 0x1.8p52)
// The first part is short, so that its product with any exponent is exact.
#define LN2_HIGH PICK(0x1.62e4p-1f, 0x1.62e42fefa4p-1)
#define LN2_LOW PICK(0x1.7f7d1cp-20f, -0x1.8432a1b0e2634p-43)
// Within this, exp is a normal number.
#define EXP_NORMAL_LIMIT PICK(87.0f, 708.0)
// Beyond this, exp is zero or infinite.
#define EXP_LIMIT PICK(104.0f, 746.0)

#if VECTOR_BYTES == 64 && defined(__AVX512F__)
#define X86(name) PICK(_mm512_##name##_ps, _mm512_##name##_pd)
#elif VECTOR_BYTES == 32 && defined(__AVX__)
#define X86(name) PICK(_mm256_##name##_ps, _mm256_##name##_pd)
#elif VECTOR_BYTES == 16 && defined(__x86_64__)
#define X86(name) PICK(_mm_##name##_ps, _mm_##name##_pd)
#endif

#define MATH_NAME(name) name
#define MEETS(lanes) ANY(lanes)
#define UNLESS(lanes, result) (result)
#include "kernels/simd/vector_math_pair.h"

#define MATH_NAME(name) JOIN(hasty, name)
#define MEETS(lanes) 0
#define UNLESS(lanes, result) ((V)((Mask)(result) | (lanes)))
#include "kernels/simd/vector_math_pair.h"

#undef MATH_BODY
#undef T
#undef V
#undef Mask
#undef Bits
#undef F
#undef SPLAT
#undef BITS_OF
#undef ANY
#undef LIST
#undef POLYNOMIAL
#undef MANTISSA_BITS
#undef EXPONENT_BIAS
#undef SMALLEST_NORMAL
#undef WHOLE
#undef ROUNDER
#undef LN2_HIGH
#undef LN2_LOW
#undef EXP_NORMAL_LIMIT
#undef EXP_LIMIT
#undef X86
