// The transforms of Winograd's F(2x2, 3x3), between a square of pixels or taps and 16 planes.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cpu.h"

// The first three write the planes, and the rest read them. ONTO_FILTER adds to the filter.
typedef enum Transform {
    FROM_INPUT,
    FROM_FILTER,
    FROM_OUTPUT,
    TO_OUTPUT,
    TO_FILTER,
    ONTO_FILTER,
    TRANSFORM_COUNT
} Transform;

// Handles `count` channels, at least 16. `cells` lists the square row by row; a NULL is read as zeros and not written.
// False if a cell is given a value that is not finite.
typedef bool TransformKernel(float *planes, int64_t pitch, float *const *cells, int64_t count);

typedef struct WinogradTransforms {
    TransformKernel *of_kind[TRANSFORM_COUNT];
} WinogradTransforms;

DECLARE_PER_ISA(const WinogradTransforms, winograd_transforms);
