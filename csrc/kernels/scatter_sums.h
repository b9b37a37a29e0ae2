// Adding to picked rows where adding one update after another would lose too much to rounding.
#pragma once

#include "kernels/reduce/segments.h"

// True for 16-bit floats, which are to be rounded once, and for long sums of 32-bit ones.
static inline bool needs_careful_sums(const Selection *s, DType dtype, Combine combine) {
    if (combine != COMBINE_ADD && combine != COMBINE_SUB) return false;
    if (dtype_in(dtype, HALF_TYPES)) return s->picks > 1;
    return s->picks > most_terms_in_order(dtype, s->batches * s->outer, s->rows);
}

// `scatter_rows` for such a call, whose indices out of range are passed over. False if memory ran out, and then the
// table is as it was.
bool scatter_sums(const Selection *s, void *table, const void *indices, const void *part, int64_t part_stride,
                  DType dtype, Combine combine);
