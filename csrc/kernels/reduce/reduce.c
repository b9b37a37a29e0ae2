#include "kernels/reduce/reduce.h"

#include <math.h>
#include <string.h>

#include "kernels/cast.h"
#include "kernels/layout.h"
#include "kernels/reduce/reducer.h"
#include "kernels/reduce/workspace.h"

void plan_reduction(Reduction *reduction, int rank, const int64_t *dims, uint64_t axes) {
    // Runs of kept and of reduced axes take turns, starting and ending with a kept one.
    int64_t runs[MAX_RANK + 2], terms = 1;
    int last = 0;
    runs[0] = 1;
    for (int i = 0; i < rank; i++) {
        int is_reduced = axes >> i & 1;
        if (dims[i] == 1) continue;
        if (is_reduced != (last & 1)) runs[++last] = 1;
        runs[last] *= dims[i];
        if (is_reduced) terms *= dims[i];
    }
    if (last & 1) runs[++last] = 1;
    reduction->terms = terms;
    reduction->pass_count = last > 2 && terms > 0 ? last / 2 : 1;
    if (reduction->pass_count == 1) {
        int64_t outer = runs[0];
        for (int i = 2; i < last; i += 2) outer *= runs[i];
        reduction->passes[0] = last ? (Lanes){outer, terms, runs[last]} : (Lanes){1, 1, outer};
        return;
    }
    // The longest run goes first, since that leaves the least for the others.
    for (int pass = 0; pass < reduction->pass_count; pass++) {
        int longest = 1;
        for (int i = 3; i < last; i += 2) longest = runs[i] >= runs[longest] ? i : longest;
        reduction->passes[pass] = lanes_along(longest, last + 1, runs);
        runs[longest] = 1;
    }
}

typedef struct Pass {
    const Reducer *reducer;
    const Reduction *finishing;  // Set if this pass gives results that need `finish_results`.
    void *out;
    const void *in;
} Pass;

static __attribute__((noinline)) void reduce_converted(const Reducer *reducer, void *out, const void *in,
                                                       const Tile *tile) {
    _Alignas(64) int64_t converted[TILE_ELEMENTS];
    load_tile(reducer, converted, in, tile);
    Tile dense = dense_tile(tile);
    reducer->reduce(reducer, out, converted, &dense);
}

static void reduce_tile(const Pass *pass, void *out, const Tile *tile, const TilePlace *place) {
    const Reducer *reducer = pass->reducer;
    if (reducer->source == reducer->working) {
        reducer->reduce(reducer, out, element_at(pass->in, place->element, reducer->working_bytes), tile);
    } else {
        reduce_converted(reducer, out, element_at(pass->in, place->element, dtype_size(reducer->source)), tile);
    }
}

static void partial_task(const void *context, const Tile *tile, const TilePlace *place) {
    const Pass *pass = context;
    reduce_tile(pass, element_at(pass->out, place->result, pass->reducer->partial_bytes), tile, place);
}

static void finishing_task(const void *context, const Tile *tile, const TilePlace *place) {
    const Pass *pass = context;
    __int128 wide_totals[TILE_LANES];
    size_t out_bytes = dtype_size(reduced_dtype(pass->finishing->kind, pass->finishing->dtype));
    void *out = element_at(pass->out, place->result, out_bytes);
    void *totals = out_bytes == pass->reducer->partial_bytes ? out : wide_totals;
    reduce_tile(pass, totals, tile, place);
    finish_results(pass->reducer, pass->finishing, out, totals, tile_lanes(tile));
}

// Main memory streams best in long runs, which a plain fold can take since it keeps no copy of its tile.
static int64_t tile_capacity(const Reducer *reducer, const Lanes *lanes) {
    bool is_plain = reducer->reduce == fold_tile && reducer->source == reducer->working;
    return is_plain && lanes->inner >= NARROW && element_count(lanes) >= 64 * TILE_ELEMENTS ? 8 * TILE_ELEMENTS
                                                                                            : TILE_ELEMENTS;
}

// Reduces along `lanes` and then along each of the `later` ones. `finishing` is as in a Pass.
static bool run_passes(const Reducer *reducer, const Reduction *finishing, void *out, const void *in,
                       const Lanes *lanes, const Lanes *later, int later_count) {
    Tiling tiling;
    plan_tiles(&tiling, lanes, tile_capacity(reducer, lanes));
    int64_t cost = (int64_t)reducer->working_bytes * (reducer->reduce == logsumexp_tile ? 8 : 1);
    if (tiling.parts == 1 && later_count == 0) {
        Pass pass = {reducer, finishing, out, in};
        for_each_tile(&tiling, cost, finishing ? finishing_task : partial_task, &pass);
        return true;
    }
    Workspace space;
    void *partials = workspace_take(&space, (size_t)(lane_count(lanes) * tiling.parts) * reducer->partial_bytes);
    if (!partials) return false;
    for_each_tile(&tiling, cost, partial_task, &(Pass){reducer, NULL, partials, in});
    Reducer merger = *reducer;
    merger.loop = merger.merge;
    merger.source = merger.working;
    merger.working_bytes = merger.partial_bytes;
    bool is_done = tiling.parts > 1 ? run_passes(&merger, finishing, out, partials,
                                                 &(Lanes){lanes->outer, tiling.parts, lanes->inner}, later, later_count)
                                    : run_passes(&merger, finishing, out, partials, later, later + 1, later_count - 1);
    workspace_release(&space);
    return is_done;
}

bool fold_lanes(Fold fold, DType dtype, void *out, const void *in, const Lanes *lanes) {
    Reducer reducer = fold_reducer(fold, dtype);
    return run_passes(&reducer, NULL, out, in, lanes, NULL, 0);
}

// The results of reducing no elements.
static void fill_empty(const Reduction *reduction, void *out) {
    static const double values[] = {[REDUCE_MEAN] = NAN,
                                    [REDUCE_PROD] = 1,
                                    [REDUCE_MAX] = -INFINITY,
                                    [REDUCE_MIN] = INFINITY,
                                    [REDUCE_LOGSUMEXP] = -INFINITY,
                                    [REDUCE_NORM] = 0};
    const ReductionKind kind = reduction->kind;
    const DType dtype = kind == REDUCE_NORM ? dtype_real_part(reduction->dtype) : reduced_dtype(kind, reduction->dtype);
    _Alignas(16) char element[MAX_ELEMENT_BYTES] = {0};
    if (dtype_in(dtype, FLOAT_TYPES) || kind == REDUCE_PROD) {
        cast_elements(dtype, element, DT_FLOAT64, &values[kind], 1);
    } else if (kind == REDUCE_MAX || kind == REDUCE_MIN) {
        uint64_t lowest = dtype_in(dtype, SIGNED_TYPES) ? 1ULL << (8 * dtype_size(dtype) - 1) : 0;
        cast_elements(dtype, element, DT_UINT64, &(uint64_t){kind == REDUCE_MAX ? lowest : ~lowest}, 1);
    }
    fill_elements(out, element, dtype_size(dtype), lane_count(&reduction->passes[0]));
}

// Sums and means take the two parts as columns, and norms start from the magnitudes.
static bool reduce_complex(const Reduction *reduction, void *out, const void *in) {
    Reduction real = *reduction;
    real.dtype = dtype_real_part(reduction->dtype);
    if (reduction->kind != REDUCE_NORM) {
        for (int i = 0; i < real.pass_count; i++) real.passes[i].inner *= 2;
        return reduce(&real, out, in);
    }
    int64_t count = element_count(&real.passes[0]);
    Workspace space;
    void *magnitudes = workspace_take(&space, (size_t)count * dtype_size(real.dtype));
    Reduction pairs = {REDUCE_NORM, real.dtype, .order = 2, .terms = 2, .pass_count = 1, .passes = {{count, 2, 1}}};
    bool is_done = magnitudes && reduce(&pairs, magnitudes, in) && reduce(&real, out, magnitudes);
    workspace_release(&space);
    return is_done;
}

// The first few elements usually settle `any` and `all` of a whole tensor.
static bool settle_early(const Reduction *reduction, bool *out, const void *in) {
    const Lanes *lanes = &reduction->passes[0];
    if (lane_count(lanes) > 1) return false;
    bool settling = reduction->kind == REDUCE_MAX;
    size_t probed = (size_t)min_i64(lanes->length, 2 * TILE_ELEMENTS);
    *out = memchr(in, settling, probed) ? settling : !settling;
    return *out == settling || probed == (size_t)lanes->length;
}

bool reduce(const Reduction *reduction, void *out, const void *in) {
    const DType dtype = reduction->dtype;
    if (reduction->terms == 0) {
        fill_empty(reduction, out);
        return true;
    }
    if (dtype_in(dtype, COMPLEX_TYPES) && reduction->kind != REDUCE_PROD) return reduce_complex(reduction, out, in);
    const DType out_dtype = reduced_dtype(reduction->kind, dtype);
    if (out_dtype == DT_BOOL && settle_early(reduction, out, in)) return true;
    Reducer reducer;
    choose_reducer(&reducer, reduction);
    bool needs_finishing = reduction->kind == REDUCE_MEAN || reducer.partial_bytes != dtype_size(out_dtype);
    return run_passes(&reducer, needs_finishing ? reduction : NULL, out, in, reduction->passes, reduction->passes + 1,
                      reduction->pass_count - 1);
}
