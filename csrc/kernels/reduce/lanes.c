#include "kernels/reduce/lanes.h"

// Cutting columns shorter than this would make their partial results a large share of the traffic.
enum { SHORTEST_PART = 32, STRIP_ALIGNMENT = 64 };

void split_into_tiles(Tiling *tiling, int64_t capacity) {
    const Lanes *lanes = &tiling->lanes;
    Tile *tile = &tiling->tile;
    int64_t longest = lanes->inner == 1 ? TILE_ELEMENTS : COLUMN_LENGTH * (lanes->inner < NARROW ? NARROW : 1);
    int64_t slab = lanes->length * lanes->inner;
    if (lanes->length <= longest && slab <= capacity && lanes->inner <= TILE_LANES) {
        if (element_count(lanes) <= capacity && lane_count(lanes) <= TILE_LANES) return;
        const int64_t most = min_i64(capacity / slab, TILE_LANES / lanes->inner);
        const int64_t group = most >= 64 ? 16 : 1;  // Row loops take rows in groups of up to 16.
        tile->outer = even_grain(lanes->outer, most - most % group, group);
        tiling->count = ceil_div(lanes->outer, tile->outer);
        return;
    }
    tile->outer = 1;
    if (lanes->length > 2 * SHORTEST_PART) {
        int64_t fitting = max_i64(capacity / lanes->inner / SHORTEST_PART, 1) * SHORTEST_PART;
        tile->length = min_i64(lanes->length, even_grain(lanes->length, min_i64(fitting, longest), SHORTEST_PART));
    }
    int64_t widest = min_i64(capacity / tile->length, TILE_LANES);
    if (lanes->inner > widest) {
        int64_t even_share = ceil_div(lanes->inner, ceil_div(lanes->inner, widest - widest % STRIP_ALIGNMENT));
        tile->width = ceil_div(even_share, STRIP_ALIGNMENT) * STRIP_ALIGNMENT;
    }
    tiling->parts = ceil_div(lanes->length, tile->length);
    tiling->strips = ceil_div(lanes->inner, tile->width);
    tiling->count = lanes->outer * tiling->parts * tiling->strips;
}

typedef struct TileJob {
    const Tiling *tiling;
    TileTask task;
    const void *context;
} TileJob;

static void run_tiles(void *context, int64_t begin, int64_t end) {
    const TileJob *job = context;
    const Tiling *tiling = job->tiling;
    const Lanes *lanes = &tiling->lanes;
    const Tile *full = &tiling->tile;
    for (int64_t index = begin; index < end; index++) {
        int64_t band = index / tiling->strips, part = band % tiling->parts;
        int64_t slab = band / tiling->parts * full->outer;
        int64_t row = part * full->length, column = index % tiling->strips * full->width;
        Tile tile = {min_i64(full->outer, lanes->outer - slab), min_i64(full->length, lanes->length - row),
                     min_i64(full->width, lanes->inner - column), lanes->inner};
        TilePlace place = {.element = (slab * lanes->length + row) * lanes->inner + column,
                           .lane = slab * lanes->inner + column,
                           .result = (slab * tiling->parts + part) * lanes->inner + column};
        job->task(job->context, &tile, &place);
    }
}

void share_out_tiles(const Tiling *tiling, int64_t element_cost, TileTask task, const void *context) {
    int64_t tile_cost = tile_lanes(&tiling->tile) * (tiling->tile.length + 1) * element_cost;
    parallel_for_items(tiling->count, tile_cost, run_tiles, &(TileJob){tiling, task, context});
}
