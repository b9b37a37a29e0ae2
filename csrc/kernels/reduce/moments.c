// Each tile is centred on its own mean while it is in the cache, so nothing cancels and memory is read once. The
// moments of the parts of a lane are then merged in float64.
#include "kernels/reduce/moments.h"

#include <math.h>

#include "kernels/layout.h"
#include "kernels/reduce/columns.h"
#include "kernels/reduce/reducer.h"
#include "kernels/reduce/workspace.h"
#include "kernels/simd/reduce/spreads.h"

typedef struct Moments {
    void *means, *variances;
    DType dtype;
} Moments;

typedef struct Centring {
    Moments out;
    const void *in;
    Reducer sum, sum_squares;
} Centring;

// A variance below this share of the mean square is all rounding error, as where the values are equal.
#define NOISE(value) (sizeof(value) == sizeof(float) ? 1e-6 : 1e-12)

// Stores the moments of values whose differences from `centre` have the mean `drift` and the mean square `square`.
#define STORE_MOMENTS(Out, out, at, centre, drift, square)                                      \
    do {                                                                                        \
        const Out variance = (Out)(square) - (Out)(drift) * (Out)(drift);                       \
        ((Out *)(out).means)[at] = (Out)(centre) + ((drift) - (drift) == 0 ? (Out)(drift) : 0); \
        ((Out *)(out).variances)[at] = variance < (square) * (Out)NOISE(centre) ? 0 : variance; \
    } while (0)

static void centre_tile(const void *context, const Tile *given, const TilePlace *place) {
    const Centring *job = context;
    _Alignas(64) double columns[TILE_ELEMENTS], terms[TILE_ELEMENTS], centres[TILE_LANES], sums[TILE_LANES],
        squares[TILE_LANES];
    const DType working = job->sum.working;
    Tile arranged = *given, *tile = &arranged;
    const Moments out = job->out;
    const int64_t count = tile_lanes(tile), first = place->result, length = tile->length;
    const void *in = element_at(job->in, place->element, dtype_size(job->sum.source));
    in = tile_as_columns(tile, columns, in, dtype_size(job->sum.source));
    const Tile dense = dense_tile(tile);
    if (job->sum.source != working) {
        load_tile(&job->sum, terms, in, tile);
        in = terms, arranged = dense;
    }
    fold_tile(&job->sum, centres, in, tile);
    WITH_FLOAT_TYPE(working, for (int64_t i = 0; i < count; i++)((T *)centres)[i] /= (T)length)
    spread_loop(SPREAD_SUBTRACT, working)(terms, dense.stride, in, centres, tile, 0);
    fold_tile(&job->sum, sums, terms, &dense);
    fold_tile(&job->sum_squares, squares, terms, &dense);
#define STORE_LANES(Out)                                                                                          \
    for (int64_t i = 0; i < count; i++) {                                                                         \
        STORE_MOMENTS(Out, out, first + i, ((T *)centres)[i], ((T *)sums)[i] * share, ((T *)squares)[i] * share); \
    }
    WITH_FLOAT_TYPE(
        working, const T share = 1 / (T)length; if (out.dtype == working) { STORE_LANES(T) } else {STORE_LANES(double)})
}

typedef struct Merge {
    Moments out, in;
    Lanes lanes;
    double share, last_share;  // Of a lane's elements that each part stands for.
} Merge;

enum { MERGED_LANES = 64 };

static void merge_task(void *context, int64_t begin, int64_t end) {
    const Merge job = *(const Merge *)context;
    const int64_t length = job.lanes.length, inner = job.lanes.inner;
    for (int64_t count; begin < end; begin += count) {
        count = min_i64(MERGED_LANES, min_i64(end - begin, inner - begin % inner));
        const int64_t first = begin / inner * length * inner + begin % inner;
        const double *means = (double *)job.in.means + first, *variances = (double *)job.in.variances + first;
        double centres[MERGED_LANES], drifts[MERGED_LANES], squares[MERGED_LANES];
        for (int64_t j = 0; j < count; j++) centres[j] = drifts[j] = squares[j] = 0;
        for (int64_t i = 0; i < length; i++) {
            const double share = i + 1 < length ? job.share : job.last_share;
            for (int64_t j = 0; j < count; j++) centres[j] += share * means[i * inner + j];
        }
        for (int64_t i = 0; i < length; i++) {
            const double share = i + 1 < length ? job.share : job.last_share;
            for (int64_t j = 0; j < count; j++) {
                const double difference = means[i * inner + j] - centres[j];
                drifts[j] += share * difference;
                squares[j] += share * (difference * difference + variances[i * inner + j]);
            }
        }
        for (int64_t j = 0; j < count; j++) {
            WITH_FLOAT_TYPE(job.out.dtype, STORE_MOMENTS(T, job.out, begin + j, centres[j], drifts[j], squares[j]))
        }
    }
}

bool find_moments(const Reduction *reduction, void *means, void *variances, const void *in) {
    const DType working = dtype_widened(reduction->dtype);
    const Lanes *first = &reduction->passes[0];
    if (reduction->terms == 0) {
        WITH_FLOAT_TYPE(working, fill_elements(means, &(T){NAN}, sizeof(T), lane_count(first));
                        fill_elements(variances, &(T){NAN}, sizeof(T), lane_count(first)))
        return true;
    }
    const Moments results = {means, variances, working};
    Centring job = {results, in, fold_reducer(FOLD_SUM, working), fold_reducer(FOLD_SUM_SQUARES, working)};
    job.sum.source = reduction->dtype;
    Tiling tiling;
    plan_tiles(&tiling, first, TILE_ELEMENTS);
    const int64_t cost = 3 * (int64_t)dtype_size(working), count = lane_count(first) * tiling.parts;
    if (tiling.parts == 1 && reduction->pass_count == 1) {
        for_each_tile(&tiling, cost, centre_tile, &job);
        return true;
    }
    // Each merge at least halves the count, so the partial results of all the passes fit in twice that of the first.
    Workspace space;
    double *partials = workspace_take(&space, 4 * count * sizeof(double));
    if (!partials) return false;
    Merge merge = {.out = job.out = (Moments){partials, partials + 2 * count, DT_FLOAT64}};
    for_each_tile(&tiling, cost, centre_tile, &job);
    for (int pass = tiling.parts == 1; pass < reduction->pass_count; pass++) {
        merge.lanes = pass ? reduction->passes[pass] : (Lanes){first->outer, tiling.parts, first->inner};
        const int64_t part = pass ? 1 : tiling.tile.length, whole = reduction->passes[pass].length;
        merge.share = (double)part / (double)whole;
        merge.last_share = (double)(whole - part * (merge.lanes.length - 1)) / (double)whole;
        merge.in = merge.out;
        merge.out.means = (double *)merge.in.means + element_count(&merge.lanes);
        merge.out.variances = (double *)merge.in.variances + element_count(&merge.lanes);
        if (pass + 1 == reduction->pass_count) merge.out = results;
        parallel_for(lane_count(&merge.lanes), max_i64(grain_for_bytes(24 * merge.lanes.length), MERGED_LANES),
                     merge_task, &merge);
    }
    workspace_release(&space);
    return true;
}
