// Merging the entries of two sparse tensors whose coordinates are in row-major order.
#pragma once

#include <stddef.h>

#include "kernels/sparse/coordinates.h"

// Where a chunk starts in each input and in the result.
typedef struct MergeChunk {
    int64_t in[2], out;
} MergeChunk;

// Set the first three fields, call `merge_plan`, set the outputs, call `merge_write`, and always call `merge_free`.
typedef struct Merge {
    Coordinates in[2];
    const char *values[2];
    size_t element_bytes;

    int64_t count;  // Of the result, in which equal rows of the two inputs pair off.
    int64_t *out_rows;
    char *out_values[2];  // Each input's values, with zeros where only the other has an entry.

    MergeChunk *chunks;
    uint8_t *steps;  // For each entry of the result, bit i says that input i has it.
    int64_t n_chunks;
    size_t bytes;
} Merge;

// False if memory ran out.
bool merge_plan(Merge *merge);
void merge_write(Merge *merge);
void merge_free(Merge *merge);
