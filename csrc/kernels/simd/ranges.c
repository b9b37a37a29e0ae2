#include "kernels/simd/ranges.h"

#include "kernels/simd/vector.h"

// The product is rounded by itself, so that the values are the same on every CPU.
#define FLOAT_RANGE(V, T)                                                     \
    {                                                                         \
        const T start = (T)range->float_start, delta = (T)range->float_delta; \
        V places;                                                             \
        for (int i = 0; i < LANES(T); i++) places[i] = (T)i;                  \
        for (int i = 0; i < count; i += LANES(T)) {                           \
            V distances = ((T)first + (places + (T)i)) * delta;               \
            OPAQUE(distances);                                                \
            if (count - i >= LANES(T)) {                                      \
                V##_store((T *)out + i, start + distances);                   \
            } else {                                                          \
                V##_store_first((T *)out + i, start + distances, count - i);  \
            }                                                                 \
        }                                                                     \
    }

void PER_ISA(range_block)(void *out, DType dtype, const Progression *range, int64_t first, int count) {
    if (dtype == DT_INT32) {
        uint32_t delta = (uint32_t)range->delta, value = (uint32_t)(range->start + first * range->delta);
        for (int i = 0; i < count; i++, value += delta) ((uint32_t *)out)[i] = value;
    } else if (dtype == DT_INT64) {
        int64_t delta = range->delta, value = range->start + first * delta;
        for (int i = 0; i < count; i++, value += delta) ((int64_t *)out)[i] = value;
    } else if (dtype == DT_FLOAT32) {
        FLOAT_RANGE(vf32, float)
    } else {
        FLOAT_RANGE(vf64, double)
    }
}
