// Moving between a tensor of shape (batch, sizes..., depth), padded or cropped to whole blocks, and one of shape
// (positions within a block..., batch, blocks..., depth).
#pragma once

#include <stddef.h>

#include "base/shape.h"

// `blocks` blocks of length `block`, which hold the `size` real positions after a margin of `before`.
typedef struct BlockedAxis {
    int64_t size, before, block, blocks;
} BlockedAxis;

typedef struct SpaceBlocks {
    int64_t batch, depth;
    int rank;
    BlockedAxis axes[MAX_RANK];
} SpaceBlocks;

// Writes all of `out`, which is not empty, over the pool. Margins on the batch side become zero.
void move_space_blocks(void *out, const void *in, const SpaceBlocks *blocks, size_t element_bytes, bool to_batch);
