// Work along one axis. A buffer is seen as (outer, length, inner), and a lane is the `length` elements that share an
// outer and an inner position. Lanes are rows if `inner` is 1, and columns otherwise.
#pragma once

#include "base/pool.h"
#include "base/shape.h"

typedef struct Lanes {
    int64_t outer, length, inner;
} Lanes;

static inline Lanes lanes_along(int axis, int rank, const int64_t *dims) {
    return (Lanes){dims_product(dims, 0, axis), dims[axis], dims_product(dims, axis + 1, rank)};
}

static inline int64_t lane_count(const Lanes *lanes) { return lanes->outer * lanes->inner; }
static inline int64_t element_count(const Lanes *lanes) { return lane_count(lanes) * lanes->length; }

// The part of the lanes that one call of a loop handles. Its element (o, i, j) is at (o * length + i) * stride + j,
// and that lane's result at o * width + j. Where `outer` is above 1, `stride` equals `width`.
typedef struct Tile {
    int64_t outer, length, width, stride;
} Tile;

static inline Tile flat_tile(int64_t count) { return (Tile){1, 1, count, count}; }
static inline Tile dense_tile(const Tile *tile) { return (Tile){tile->outer, tile->length, tile->width, tile->width}; }
static inline int64_t tile_lanes(const Tile *tile) { return tile->outer * tile->width; }

// How far the tile reaches from its first element.
static inline int64_t tile_span(const Tile *tile) {
    return (tile->outer * tile->length - 1) * tile->stride + tile->width;
}

enum {
    TILE_ELEMENTS = 16384,  // What a tile holds, unless its user allows more.
    TILE_LANES = 4096,      // The most lanes in a tile.
    COLUMN_LENGTH = 128,    // The longest columns that a loop takes. It bounds a sum's rounding error.
    NARROW = 32,            // Fewer columns than this fill vectors badly, so this many rows are taken as one.
};

// Where a tile is. A lane too long for one tile is cut into parts, whose results are laid out as (outer, parts, inner).
typedef struct TilePlace {
    int64_t element;  // Of its first element.
    int64_t lane;     // Of its first lane.
    int64_t result;   // Of its first result.
} TilePlace;

typedef void (*TileTask)(const void *context, const Tile *tile, const TilePlace *place);

// A division of lanes into tiles. It depends on sizes alone, so results do not depend on the number of threads.
typedef struct Tiling {
    Lanes lanes;
    Tile tile;  // The largest.
    int64_t parts, strips, count;
} Tiling;

void split_into_tiles(Tiling *tiling, int64_t capacity);

// Divides lanes that are not empty into tiles of at most `capacity` elements, which is TILE_ELEMENTS or more.
static inline void plan_tiles(Tiling *tiling, const Lanes *lanes, int64_t capacity) {
    tiling->lanes = *lanes;
    tiling->tile = (Tile){lanes->outer, lanes->length, lanes->inner, lanes->inner};
    tiling->parts = tiling->strips = tiling->count = 1;
    if (element_count(lanes) > 2 * COLUMN_LENGTH) split_into_tiles(tiling, capacity);
}

void share_out_tiles(const Tiling *tiling, int64_t element_cost, TileTask task, const void *context);

// Runs `task` on every tile, over the pool. An element takes as long as streaming `element_cost` bytes.
static inline void for_each_tile(const Tiling *tiling, int64_t element_cost, TileTask task, const void *context) {
    if (tiling->count > 1) {
        share_out_tiles(tiling, element_cost, task, context);
    } else {
        task(context, &tiling->tile, &(TilePlace){0, 0, 0});
    }
}
