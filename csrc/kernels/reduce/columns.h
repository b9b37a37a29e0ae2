// Many short lanes fill vectors badly. Rearranged as (length, outer * inner), they are the columns of a wide matrix,
// whose results lie in the same order.
#pragma once

#include "kernels/copy.h"
#include "kernels/reduce/lanes.h"

static inline bool gains_as_columns(const Lanes *lanes, size_t element_bytes) {
    const int64_t run = lanes->inner > 1 ? lanes->inner : lanes->length;
    return run * (int64_t)element_bytes < 48 && lanes->length > 1 && lanes->length <= 16 && lanes->outer >= 16;
}

static inline Lanes as_columns(const Lanes *lanes) { return (Lanes){1, lanes->length, lane_count(lanes)}; }

// Copies (outer, length, inner) to (length, outer, inner), on this thread.
static inline void swap_axes(void *out, const void *in, int64_t outer, int64_t length, int64_t inner, size_t bytes) {
    const int64_t unit = inner * (int64_t)bytes;
    const CopyAxis axes[] = {{length, outer * unit, unit}, {outer, unit, length * unit}};
    FOR_CPU(block_copier)->copy(out, in, axes, 2, (size_t)unit, false);
}

static inline void to_columns(void *out, const void *in, const Lanes *lanes, size_t element_bytes) {
    swap_axes(out, in, lanes->outer, lanes->length, lanes->inner, element_bytes);
}

static inline void from_columns(void *out, const void *in, const Lanes *lanes, size_t element_bytes) {
    swap_axes(out, in, lanes->length, lanes->outer, lanes->inner, element_bytes);
}

// If that gains, moves a tile's elements to `room` and makes the tile one of columns. Returns where the elements are.
static inline const void *tile_as_columns(Tile *tile, void *room, const void *in, size_t element_bytes) {
    const Lanes lanes = {tile->outer, tile->length, tile->width};
    if (!gains_as_columns(&lanes, element_bytes)) return in;
    to_columns(room, in, &lanes, element_bytes);
    *tile = (Tile){1, lanes.length, lane_count(&lanes), lane_count(&lanes)};
    return room;
}
