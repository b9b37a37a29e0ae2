// The positions of extremes. Each tile is folded and then, while it is in the cache, searched for what the fold gave.
#include "kernels/cast.h"
#include "kernels/reduce/columns.h"
#include "kernels/reduce/reducer.h"
#include "kernels/reduce/workspace.h"

#include <string.h>

typedef struct Search {
    Reducer reducer;
    Fold fold;
    DType out_dtype;
    void *positions;
    void *extremes;  // NULL if only the positions are wanted.
    const void *in;
    size_t in_bytes;
} Search;

// Searches NARROW rows at a time as one wide row, and then takes the earliest of each column's NARROW candidates.
static void find_in_tall_tile(const Search *search, int32_t *positions, const char *in, const char *extremes,
                              const Tile *tile) {
    const FindLoop find = fold_loops(search->reducer.working)->find;
    const int64_t width = tile->width, wide = NARROW * width, odd_rows = tile->length % NARROW;
    const size_t bytes = search->reducer.working_bytes, row_bytes = (size_t)width * bytes;
    int64_t repeated[NARROW * NARROW];
    int32_t candidates[NARROW * NARROW];
    for (int64_t o = 0; o < tile->outer; o++, positions += width, extremes += row_bytes) {
        memcpy(repeated, extremes, row_bytes);
        for (size_t filled = row_bytes; filled < NARROW * row_bytes; filled *= 2)
            memcpy((char *)repeated + filled, repeated, filled);
        find(candidates, in, repeated, &(Tile){1, tile->length / NARROW, wide, wide}, search->fold);
        in = element_at(in, tile->length, row_bytes);
        find(positions, element_at(in, -odd_rows, row_bytes), extremes, &(Tile){1, odd_rows, width, width},
             search->fold);
        for (int64_t j = 0; j < width; j++) {
            int64_t first = tile->length - odd_rows + positions[j];
            for (int row = 0; row < NARROW; row++) first = min_i64(first, candidates[row * width + j] * NARROW + row);
            positions[j] = (int32_t)first;
        }
    }
}

static void search_tile(const Search *search, const void *in, const Tile *given, int64_t result) {
    const Reducer *reducer = &search->reducer;
    _Alignas(64) int64_t local_extremes[TILE_LANES];
    _Alignas(64) int32_t positions[TILE_LANES];
    _Alignas(64) int64_t columns[TILE_ELEMENTS];
    Tile arranged = *given, *tile = &arranged;
    in = tile_as_columns(tile, columns, in, reducer->working_bytes);
    void *extremes = search->extremes ? element_at(search->extremes, result, reducer->working_bytes) : local_extremes;
    fold_tile(reducer, extremes, in, tile);
    if (is_tall_and_narrow(tile)) {
        find_in_tall_tile(search, positions, in, extremes, tile);
    } else {
        fold_loops(reducer->working)->find(positions, in, extremes, tile, search->fold);
    }
    cast_elements(search->out_dtype, element_at(search->positions, result, dtype_size(search->out_dtype)), DT_INT32,
                  positions, tile_lanes(tile));
}

static void search_task(const void *context, const Tile *tile, const TilePlace *place) {
    const Search *search = context;
    search_tile(search, element_at(search->in, place->element, search->in_bytes), tile, place->result);
}

static void converting_search_task(const void *context, const Tile *tile, const TilePlace *place) {
    const Search *search = context;
    _Alignas(64) int64_t converted[TILE_ELEMENTS];
    load_tile(&search->reducer, converted, element_at(search->in, place->element, search->in_bytes), tile);
    Tile dense = dense_tile(tile);
    search_tile(search, converted, &dense, place->result);
}

static void run_search(const Search *search, const Tiling *tiling) {
    TileTask task = search->in_bytes == search->reducer.working_bytes ? search_task : converting_search_task;
    for_each_tile(tiling, 2 * (int64_t)search->reducer.working_bytes, task, search);
}

// Searches each part of the lanes, and then the parts' extremes.
static bool search_in_parts(const Search *whole, const Tiling *tiling) {
    const Lanes parts = {tiling->lanes.outer, tiling->parts, tiling->lanes.inner};
    const int64_t count = element_count(&parts), lanes = lane_count(&parts);
    Workspace space;
    int64_t *winners = workspace_take(&space, (size_t)(lanes * 8 + count * 12));
    if (!winners) return false;
    int32_t *positions = (int32_t *)(winners + lanes + count);
    Search search = *whole;
    search.extremes = winners + lanes;
    search.positions = positions;
    search.out_dtype = DT_INT32;
    run_search(&search, tiling);
    bool is_done = find_extremes(search.fold == FOLD_MAX_NUMBER, DT_INT64, winners, search.reducer.working,
                                 search.extremes, &parts);
    if (is_done) {
        int64_t *winner = winners;
        for (int64_t o = 0; o < parts.outer; o++, positions += parts.length * parts.inner) {
            for (int64_t j = 0; j < parts.inner; j++, winner++)
                *winner = *winner * tiling->tile.length + positions[*winner * parts.inner + j];
        }
        convert_elements(whole->out_dtype, whole->positions, DT_INT64, winners, lanes);
    }
    workspace_release(&space);
    return is_done;
}

bool find_extremes(bool is_max, DType out_dtype, void *out, DType dtype, const void *in, const Lanes *lanes) {
    Fold fold = is_max ? FOLD_MAX_NUMBER : FOLD_MIN_NUMBER;
    Search search = {fold_reducer(fold, dtype_for_extremes(dtype)), fold, out_dtype, out, NULL, in, dtype_size(dtype)};
    search.reducer.source = dtype;
    Tiling tiling;
    plan_tiles(&tiling, lanes, TILE_ELEMENTS);
    if (tiling.parts > 1) return search_in_parts(&search, &tiling);
    run_search(&search, &tiling);
    return true;
}
