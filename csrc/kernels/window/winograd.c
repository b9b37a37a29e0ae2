// Winograd's F(2x2, 3x3). Each 2x2 tile of the output comes from a 4x4 patch of the input. Patches and filters are
// taken to 16 planes, in each of which the correlation is a matrix product of tiles by channels with channels by
// channels. The transforms only add, subtract and halve, so the error stays that of a direct sum.
#include "kernels/simd/winograd.h"

#include <stdatomic.h>

#include "base/memory.h"
#include "base/pool.h"
#include "kernels/gemm.h"
#include "kernels/window/correlation.h"

enum {
    PLANES = 16,
    // With fewer channels the transforms take longer than the multiplications that they save.
    MIN_CHANNELS = 32,
    // Transforming the filter costs as much as this many multiplications with each pair of channels.
    FILTER_COST = 512,
    // A block of tiles stays in the cache between its three passes, but is large enough to pay for reading the filter.
    BLOCK_BYTES = 1 << 20,
    MIN_BLOCK_TILES = 256,
    LINE_FLOATS = 16,
};

static int64_t tiles_along(const WindowAxis *a) { return (a->out + 1) / 2; }

static int64_t tile_count(const Window *w) {
    return w->batch * w->axes[0].out * tiles_along(&w->axes[1]) * tiles_along(&w->axes[2]);
}

bool suits_winograd(const Correlation *c) {
    const Window *w = c->window;
    if (c->dtype != DT_FLOAT32 || w->groups > 1 || min_i64(w->in_channels, w->out_channels) < MIN_CHANNELS)
        return false;
    const WindowAxis *z = &w->axes[0];
    if (z->taps != 1 || z->stride != 1 || z->before != 0 || z->in != z->out) return false;
    for (const WindowAxis *a = z + 1; a < z + SPATIAL_AXES; a++) {
        if (a->taps != 3 || a->stride != 1 || a->dilation != 1) return false;
    }
    // In multiplications for each pair of channels. A tile's transforms cost about 200 for each channel on either side.
    const int64_t per_tile = PLANES + 200 / w->in_channels + 200 / w->out_channels;
    return tile_count(w) * per_tile + FILTER_COST < w->batch * out_pixels(w) * 9;
}

// 16 matrices, `pitch` apart.
typedef struct Planes {
    float *data;
    int64_t columns, pitch;
} Planes;

// An odd number of cache lines apart, so that the planes do not compete for the same sets.
static Planes planes_for(int64_t rows, int64_t columns) {
    return (Planes){NULL, columns, (ceil_div(rows * columns, LINE_FLOATS) | 1) * LINE_FLOATS};
}

typedef struct Winograd {
    const Correlation *c;
    Planes in, filter, out;
    int64_t first_tile, tiles;  // The present block.
    atomic_bool saw_non_finite;
} Winograd;

static void run_transform(Winograd *job, Transform kind, const Planes *planes, int64_t row, float *const *cells) {
    float *first = planes->data + row * planes->columns;
    if (!FOR_CPU(winograd_transforms)->of_kind[kind](first, planes->pitch, cells, planes->columns))
        job->saw_non_finite = true;
}

// Transforms tiles [begin, end) of the block, on one side of the window.
static void transform_tiles(Winograd *job, Side side, int64_t begin, int64_t end) {
    const Correlation *c = job->c;
    const WindowAxis *y = &c->window->axes[1], *x = &c->window->axes[2];
    const bool is_in = side == INPUT_SIDE;
    const Planes *planes = is_in ? &job->in : &job->out;
    float *images = is_in ? (float *)c->in : c->out;
    const int64_t height = is_in ? y->in : y->out, width = is_in ? x->in : x->out, across = tiles_along(x);
    const int cells_a_side = is_in ? 4 : 2;
    const Transform kind = is_in ? FROM_INPUT : c->finds_filter ? FROM_OUTPUT : TO_OUTPUT;
    for (int64_t tile = begin; tile < end;) {
        const int64_t line = (job->first_tile + tile) / across, image = line / tiles_along(y);
        const int64_t top = 2 * (line % tiles_along(y)) - (is_in ? y->before : 0);
        for (int64_t column = (job->first_tile + tile) % across; column < across && tile < end; column++, tile++) {
            const int64_t left = 2 * column - (is_in ? x->before : 0);
            float *cells[PLANES], **cell = cells;
            for (int64_t i = top; i < top + cells_a_side; i++) {
                for (int64_t j = left; j < left + cells_a_side; j++) {
                    const bool is_inside = (uint64_t)i < (uint64_t)height && (uint64_t)j < (uint64_t)width;
                    *cell++ = is_inside ? images + ((image * height + i) * width + j) * planes->columns : NULL;
                }
            }
            run_transform(job, kind, planes, tile, cells);
        }
    }
}

static void transform_inputs(void *job, int64_t begin, int64_t end) { transform_tiles(job, INPUT_SIDE, begin, end); }
static void transform_outputs(void *job, int64_t begin, int64_t end) { transform_tiles(job, OUTPUT_SIDE, begin, end); }

static void transform_filter(void *context, int64_t begin, int64_t end) {
    Winograd *job = context;
    const Correlation *c = job->c;
    const Transform kind = !c->finds_filter ? FROM_FILTER : c->accumulates ? ONTO_FILTER : TO_FILTER;
    for (int64_t channel = begin; channel < end; channel++) {
        float *cells[9];
        for (int tap = 0; tap < 9; tap++) {
            cells[tap] = (float *)c->filter + (tap * job->in.columns + channel) * job->out.columns;
        }
        run_transform(job, kind, &job->filter, channel, cells);
    }
}

static Gemm product_of_plane(const Winograd *job, int64_t plane) {
    const int64_t c = job->in.columns, k = job->out.columns;
    float *in = job->in.data + plane * job->in.pitch, *out = job->out.data + plane * job->out.pitch;
    float *filter = job->filter.data + plane * job->filter.pitch;
    if (!job->c->finds_filter) return (Gemm){DT_FLOAT32, false, job->tiles, k, c, {in, c}, {filter, k}, out, k};
    return (Gemm){DT_FLOAT32, job->first_tile > 0, c, k, job->tiles, {in, c, TRANSPOSED}, {out, k}, filter, k};
}

static void multiply_plane(void *job, int64_t plane, int64_t end) {
    const Gemm product = product_of_plane(job, plane);
    gemm(&product);
}

static void transform_all(Winograd *job, int64_t rows, const Planes *planes, RangeTask task) {
    parallel_for_items(rows, 2 * PLANES * planes->columns * (int64_t)sizeof(float), task, job);
}

bool correlate_by_winograd(const Correlation *c, bool *is_finite) {
    const int64_t in_channels = c->window->in_channels, out_channels = c->window->out_channels;
    const int64_t tiles = tile_count(c->window),
                  tile_bytes = PLANES * (in_channels + out_channels) * (int64_t)sizeof(float);
    const int64_t block = ceil_div(tiles, max_i64(1, tiles / max_i64(MIN_BLOCK_TILES, BLOCK_BYTES / tile_bytes)));
    Winograd job = {
        c,    planes_for(block, in_channels), planes_for(in_channels, out_channels), planes_for(block, out_channels), 0,
        block};
    const size_t bytes = (size_t)(job.in.pitch + job.filter.pitch + job.out.pitch) * PLANES * sizeof(float);
    if (!(job.in.data = memory_alloc(bytes))) return false;
    job.filter.data = job.in.data + PLANES * job.in.pitch;
    job.out.data = job.filter.data + PLANES * job.filter.pitch;
    const Gemm largest = product_of_plane(&job, 0);
    const bool ok = gemm_prepare(&largest);

    if (!c->finds_filter) transform_all(&job, in_channels, &job.filter, transform_filter);
    for (; ok && job.first_tile < tiles; job.first_tile += block) {
        job.tiles = min_i64(block, tiles - job.first_tile);
        transform_all(&job, job.tiles, &job.in, transform_inputs);
        if (c->finds_filter) transform_all(&job, job.tiles, &job.out, transform_outputs);
        parallel_for(PLANES, 1, multiply_plane, &job);
        if (!c->finds_filter) transform_all(&job, job.tiles, &job.out, transform_outputs);
    }
    if (ok && c->finds_filter) transform_all(&job, in_channels, &job.filter, transform_filter);
    *is_finite &= !job.saw_non_finite;
    memory_free(job.in.data, bytes);
    return ok;
}
