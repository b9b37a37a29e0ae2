#include "kernels/cast.h"

#include <string.h>

#include "base/shape.h"
#include "kernels/simd/cast.h"

enum { BLOCK = 512 };

// Converts between a complex dtype and the dtype of its parts.
#define COMPLEX_CASTS(T)                                                                  \
    static void real_parts_of_##T(T *restrict out, const T *restrict in, int64_t count) { \
        for (int64_t i = 0; i < count; i++) out[i] = in[2 * i];                           \
    }                                                                                     \
    static void complex_from_##T(T *restrict out, const T *restrict in, int64_t count) {  \
        for (int64_t i = 0; i < count; i++) {                                             \
            out[2 * i] = in[i];                                                           \
            out[2 * i + 1] = 0;                                                           \
        }                                                                                 \
    }
COMPLEX_CASTS(float)
COMPLEX_CASTS(double)

static void cast_through(DType between, DType to, char *out, DType from, const char *in, int64_t count) {
    _Alignas(64) double block[BLOCK];
    for (int64_t done = 0; done < count; done += BLOCK) {
        int64_t size = min_i64(BLOCK, count - done);
        cast_elements(between, block, from, in + done * dtype_size(from), size);
        cast_elements(to, out + done * dtype_size(to), between, block, size);
    }
}

void cast_elements(DType to, void *out, DType from, const void *in, int64_t count) {
    if (count == 0) return;
    CastLoop loop = FOR_CPU(cast_loops)->from_to[from][to];
    DType from_part = dtype_real_part(from), to_part = dtype_real_part(to);
    if (from == to) {
        memcpy(out, in, (size_t)count * dtype_size(to));
    } else if (loop) {
        loop(out, in, count);
    } else if (from != from_part && to != to_part) {
        cast_elements(to_part, out, from_part, in, 2 * count);
    } else if (to == from_part) {
        to == DT_FLOAT32 ? real_parts_of_float(out, in, count) : real_parts_of_double(out, in, count);
    } else if (from == to_part) {
        from == DT_FLOAT32 ? complex_from_float(out, in, count) : complex_from_double(out, in, count);
    } else {
        cast_through(from != from_part ? from_part : to != to_part ? to_part : DT_FLOAT32, to, out, from, in, count);
    }
}
