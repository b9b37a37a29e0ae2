// Keeping what a mask of bools picks: first count, so that the output can be allocated, and then compact.
#pragma once

#include <stddef.h>

#include "base/shape.h"

enum { MAX_MASK_CHUNKS = 512 };

typedef struct CountedMask {
    const uint8_t *mask;
    int64_t length, chunk_length;
    int64_t true_count;
    int64_t starts[MAX_MASK_CHUNKS + 1];  // How many are true before each chunk.
} CountedMask;

void count_mask(CountedMask *counted, const uint8_t *mask, int64_t length);

static inline bool can_compact(size_t item_bytes) {
    return item_bytes == 1 || item_bytes == 2 || item_bytes == 4 || item_bytes == 8;
}

// Copies the items of `in` at which the mask is true.
void compact_items(const CountedMask *counted, void *out, const void *in, size_t item_bytes);

// Writes the `rank` coordinates of each true element, for a mask of shape `dims`.
void true_coordinates(const CountedMask *counted, int64_t *out, int rank, const int64_t *dims);
