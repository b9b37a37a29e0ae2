#include "kernels/simd/pooling.h"

#include <stdbool.h>

#include "kernels/simd/vector.h"

// Runs the statement that follows with `at` the offset of each tap.
#define FOR_EACH_TAP(at, taps, strides)         \
    for (int64_t z = 0; z < (taps)[0]; z++)     \
        for (int64_t y = 0; y < (taps)[1]; y++) \
            for (int64_t x = 0, at = z * (strides)[0] + y * (strides)[1]; x < (taps)[2]; x++, (at) += (strides)[2])

#define Scalar float
#define Vector vf32
#define Mask vi32
#include "kernels/simd/pooling_template.h"

#define Scalar double
#define Vector vf64
#define Mask vi64
#include "kernels/simd/pooling_template.h"

#define Scalar int64_t
#define Vector vi64
#define Mask vi64
#include "kernels/simd/pooling_template.h"

#define MAXIMUM_KERNELS(V) \
    [TAKE_MAXIMUM] = V##_TAKE_MAXIMUM, [TAKE_AT_MAXIMUM] = V##_TAKE_AT_MAXIMUM, [ADD_AT_MAXIMUM] = V##_ADD_AT_MAXIMUM
#define ALL_KERNELS(V) MAXIMUM_KERNELS(V), [TAKE_MEAN] = V##_TAKE_MEAN, [ADD_SHARES] = V##_ADD_SHARES

const PoolingKernels PER_ISA(pooling_kernels) = {{ALL_KERNELS(vf32)}, {ALL_KERNELS(vf64)}, {MAXIMUM_KERNELS(vi64)}};
