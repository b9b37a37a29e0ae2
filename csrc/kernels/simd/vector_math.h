// Elementary functions on vectors: `vf32_exp`, `vf64_exp`, `vf32_log` and so on, written once for both types in
// `vector_math_body.h`. Each is right over the whole range, with denormals, infinities, NaN and signed zeros, and a
// lane's result never depends on the other lanes. The errors stated there are checked by tests/test_accuracy.py.
#pragma once

#include <float.h>
#include <math.h>
#include <stdbool.h>

#include "kernels/simd/vector.h"

#ifdef __aarch64__
#include <arm_neon.h>
#endif

#if defined(__FMA__) || defined(__aarch64__)
#define HAS_FMA 1
#else
#define HAS_FMA 0
#endif

// See `vector_math_types.h`.
#define hasty_vf32_select vf32_select
#define hasty_vf64_select vf64_select
#define hasty_vf32_splat vf32_splat
#define hasty_vf64_splat vf64_splat

#define MATH_BODY "kernels/simd/vector_math_body.h"
#include "kernels/simd/vector_math_types.h"
