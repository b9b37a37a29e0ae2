// Reducing rows into the segments that ids, in any order, name. Functions that return false have recorded an error.
#pragma once

#include "kernels/selection.h"

// The ids have shape [batches, picks], and each batch has `count` segments of its own.
typedef struct Segments {
    const void *ids;
    int id_bytes;  // 4 or 8.
    int64_t batches, picks, count;
    bool saw_bad_id;  // Set on meeting an id out of range, whose row is left out.
} Segments;

// Sums, multiplies or takes the extremes of each segment's rows, starting from the element `start`. The rows are
// `stride` elements apart.
bool combine_segments(Segments *segments, void *out, const void *in, int64_t row_length, int64_t stride, DType dtype,
                      Combine combine, const void *start);

// How often each id occurs, as int32 or int64.
bool count_segments(Segments *segments, void *out, DType dtype);

// The largest or the smallest id. There is at least one.
bool extreme_id(const Segments *segments, bool is_max, int64_t *id);
