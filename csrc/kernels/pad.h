// Borders of a constant or of mirror images.
#pragma once

#include "base/dtype.h"
#include "kernels/copy.h"

typedef enum PadMode { PAD_REFLECT, PAD_SYMMETRIC, PAD_CONSTANT } PadMode;

typedef struct PaddedAxis {
    int64_t size, before, after;
} PaddedAxis;

// Set it up with `padding_start`, and append the axes, outermost first. Some axis must have a border.
typedef struct Padding {
    PadMode mode;
    int rank;
    PaddedAxis axes[MAX_RANK];
} Padding;

static inline void padding_start(Padding *padding, PadMode mode) {
    padding->mode = mode;
    padding->rank = 0;
}

// An axis without a border is merged into the one before it, unless that is mirrored.
static inline void padding_append(Padding *padding, int64_t size, int64_t before, int64_t after) {
    if (padding->rank > 0 && before == 0 && after == 0) {
        PaddedAxis *last = &padding->axes[padding->rank - 1];
        if (padding->mode == PAD_CONSTANT || size == 1 || (last->before == 0 && last->after == 0)) {
            *last = (PaddedAxis){last->size * size, last->before * size, last->after * size};
            return;
        }
    }
    padding->axes[padding->rank++] = (PaddedAxis){size, before, after};
}

// Writes the padded tensor, which is not empty, in one pass over the pool. Only PAD_CONSTANT reads `constant`.
void pad_elements(void *padded, const void *in, const Padding *padding, const void *constant, size_t element_bytes);

// The gradient of mirror padding: each element of `out` is the sum of its place in `padded` and its images there.
void fold_mirror_images(void *out, const void *padded, const Padding *padding, DType dtype);
