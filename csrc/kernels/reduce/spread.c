#include "kernels/reduce/spread.h"

#include "kernels/reduce/workspace.h"

typedef struct SpreadJob {
    SpreadLoop loop;
    size_t bytes;
    void *out;
    const void *in, *values;
} SpreadJob;

static void spread_task(const void *context, const Tile *tile, const TilePlace *place) {
    const SpreadJob *job = context;
    job->loop(element_at(job->out, place->element, job->bytes), tile->stride,
              element_at(job->in, place->element, job->bytes), element_at(job->values, place->lane, job->bytes), tile,
              0);
}

void spread_lanes(Spread spread, DType dtype, void *out, const void *in, const void *values, const Lanes *lanes) {
    Tiling tiling;
    plan_tiles(&tiling, lanes, TILE_ELEMENTS);
    SpreadJob job = {spread_loop(spread, dtype), dtype_size(dtype), out, in, values};
    for_each_tile(&tiling, 3 * (int64_t)job.bytes, spread_task, &job);
}
