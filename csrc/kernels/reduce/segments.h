// Reducing rows into the segments that ids, in any order, name. Functions that return false have recorded an error.
#pragma once

#include "kernels/selection.h"

// The ids have shape [batches, picks], and each batch has `count` segments of its own.
typedef struct Segments {
    const void *ids;
    int id_bytes;  // 4 or 8.
    int64_t batches, picks, count;
    bool saw_bad_id;        // Set on meeting an id out of range, whose row is left out.
    const Selection *grid;  // If set, each id is several coordinates, with the depth and limits of this.
} Segments;

// How many rows a batch may add one after another into `count` segments before rounding errors begin to matter. Cutting
// up each of several batches costs more, so it starts later.
static inline int64_t most_terms_in_order(DType dtype, int64_t batches, int64_t count) {
    if (dtype != DT_FLOAT32 && dtype != DT_COMPLEX64) return INT64_MAX;
    return max_i64(256, 64 * min_i64(count, INT32_MAX)) * (batches == 1 ? 1 : 8);
}

// Sums, multiplies or takes the extremes of each segment's rows, starting from the element `start`. The rows are
// `stride` elements apart.
bool combine_segments(Segments *segments, void *out, const void *in, int64_t row_length, int64_t stride, DType dtype,
                      Combine combine, const void *start);

// How often each id occurs, as int32 or int64.
bool count_segments(Segments *segments, void *out, DType dtype);

// The largest or the smallest id. There is at least one.
bool extreme_id(const Segments *segments, bool is_max, int64_t *id);
