// Adding to picked rows where adding one update after another would lose too much to rounding, or leave threads idle.
#pragma once

#include "kernels/reduce/segments.h"

// True for 16-bit floats, which are to be rounded once, for long sums of 32-bit ones, and for many updates of few rows.
static inline bool needs_careful_sums(const Selection *s, DType dtype, Combine combine) {
    enum { SHARED_PICKS = 1 << 15, SHARED_PICKS_PER_ROW = 16 };
    if (combine != COMBINE_ADD && combine != COMBINE_SUB) return false;
    if (dtype_in(dtype, HALF_TYPES)) return s->picks > 1;
    if (s->picks >= SHARED_PICKS && s->batches * s->outer == 1 && s->rows < s->picks / SHARED_PICKS_PER_ROW &&
        dtype != DT_BOOL)
        return true;
    return s->picks > most_terms_in_order(dtype, s->batches * s->outer, s->rows);
}

// `scatter_rows` for such a call, whose indices out of range are passed over. False if memory ran out, and then the
// table is as it was.
bool scatter_sums(const Selection *s, void *table, const void *indices, const void *part, int64_t part_stride,
                  DType dtype, Combine combine);
