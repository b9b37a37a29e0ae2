// Each function is a few steps over a block of whole lanes. Small blocks stay in the cache and share out the pool
// between them; in a large one each step runs over the pool instead.
#include "kernels/reduce/softmax.h"

#include <stdatomic.h>
#include <string.h>

#include "base/status.h"
#include "kernels/reduce/columns.h"
#include "kernels/reduce/reducer.h"
#include "kernels/reduce/spread.h"
#include "kernels/reduce/workspace.h"

static void spread_flat(Spread spread, DType dtype, void *out, const void *in, const void *values, int64_t count) {
    spread_lanes(spread, dtype, out, in, values, &(Lanes){1, 1, count});
}

// The steps below take a block in float32 or float64, and room for a few values of each lane.
enum { MAXIMA, SUMS, MORE, LANE_VALUES };

static void *lane_values(const Softmax *b, void *room, int which) {
    return element_at(room, which * lane_count(&b->lanes), dtype_size(b->dtype));
}

// Sets `out` to exp(logits - maxima), and sums that.
static bool exponentiate(const Softmax *b, const void *maxima, void *sums) {
    spread_lanes(SPREAD_SHIFTED_EXP, b->dtype, b->out, b->logits, maxima, &b->lanes);
    return fold_lanes(FOLD_SUM, b->dtype, sums, b->out, &b->lanes);
}

static void take_logarithms(const Softmax *b, void *out, const void *sums, void *zeros) {
    const int64_t count = lane_count(&b->lanes);
    memset(zeros, 0, (size_t)count * dtype_size(b->dtype));
    spread_flat(SPREAD_LOG_PLUS, b->dtype, out, sums, zeros, count);
}

// The logarithm is subtracted after the maximum, to which it could not be added without rounding.
static void finish_log_softmax(const Softmax *b, void *maxima, void *sums) {
    spread_lanes(SPREAD_SUBTRACT, b->dtype, b->out, b->logits, maxima, &b->lanes);
    take_logarithms(b, sums, sums, maxima);
    spread_lanes(SPREAD_SUBTRACT, b->dtype, b->out, b->out, sums, &b->lanes);
}

// With s = sum(labels), the loss is s log(sums) - sum(labels (logits - maxima)) and its gradient s softmax - labels.
static bool dense_cross_entropy(const Softmax *b, void *maxima, void *sums, void *label_sums) {
    const DType dtype = b->dtype;
    const int64_t count = element_count(&b->lanes), lanes = lane_count(&b->lanes);
    spread_lanes(SPREAD_SUBTRACT, dtype, b->out, b->logits, maxima, &b->lanes);
    spread_flat(SPREAD_MULTIPLY, dtype, b->out, b->out, b->labels, count);
    if (!fold_lanes(FOLD_SUM, dtype, b->loss, b->out, &b->lanes) ||
        !fold_lanes(FOLD_SUM, dtype, label_sums, b->labels, &b->lanes) || !exponentiate(b, maxima, sums)) {
        return false;
    }
    void *factors = maxima;
    take_logarithms(b, factors, sums, factors);
    spread_flat(SPREAD_MULTIPLY, dtype, factors, factors, label_sums, lanes);
    spread_flat(SPREAD_SUBTRACT, dtype, b->loss, factors, b->loss, lanes);
    spread_flat(SPREAD_DIVIDE, dtype, factors, label_sums, sums, lanes);
    spread_lanes(SPREAD_MULTIPLY, dtype, b->out, b->out, factors, &b->lanes);
    spread_flat(SPREAD_SUBTRACT, dtype, b->out, b->out, b->labels, count);
    return true;
}

static int64_t label_at(const Softmax *b, int64_t row) {
    return b->label_dtype == DT_INT32 ? ((const int32_t *)b->labels)[row] : ((const int64_t *)b->labels)[row];
}

// Turns the softmax in `out` into the gradient, and finds the loss. False if a label is out of range.
static bool pick_labels(const Softmax *block, const void *maxima, const void *sums) {
    const Softmax b = *block;
    const int64_t count = lane_count(&b.lanes), classes = b.lanes.length, lane_step = b.lanes.inner > 1 ? 1 : classes;
    WITH_FLOAT_TYPE(
        b.dtype, for (int64_t lane = 0; lane < count; lane++) {
            const int64_t label = label_at(&b, lane), at = lane * lane_step + label * b.lanes.inner;
            if ((uint64_t)label >= (uint64_t)classes) return false;
            ((T *)b.loss)[lane] = ((const T *)maxima)[lane] - ((const T *)b.logits)[at];
            ((T *)b.out)[at] -= 1;
        })
    spread_flat(SPREAD_LOG_PLUS, b.dtype, b.loss, sums, b.loss, count);
    return true;
}

static bool run_steps(const Softmax *b, void *room) {
    void *maxima = lane_values(b, room, MAXIMA), *sums = lane_values(b, room, SUMS), *more = lane_values(b, room, MORE);
    // A NaN needs no care here, since it reaches the sum anyway.
    if (!fold_lanes(FOLD_MAX_NUMBER, b->dtype, maxima, b->logits, &b->lanes)) return false;
    if (b->kind == DENSE_CROSS_ENTROPY) return dense_cross_entropy(b, maxima, sums, more);
    if (!exponentiate(b, maxima, sums)) return false;
    if (b->kind == LOG_SOFTMAX) {
        finish_log_softmax(b, maxima, sums);
        return true;
    }
    spread_flat(SPREAD_RECIPROCAL, b->dtype, more, sums, sums, lane_count(&b->lanes));
    spread_lanes(SPREAD_MULTIPLY, b->dtype, b->out, b->out, more, &b->lanes);
    return b->kind == SOFTMAX || pick_labels(b, maxima, sums);
}

// Runs the steps on a block, as columns if its lanes are short and there is `spare` room for three copies of it.
static bool run_arranged(const Softmax *b, void *room, void *spare) {
    if (!spare) return run_steps(b, room);
    const size_t bytes = dtype_size(b->dtype);
    const int64_t count = element_count(&b->lanes);
    Softmax columns = *b;
    columns.lanes = as_columns(&b->lanes);
    columns.logits = spare;
    columns.out = element_at(spare, count, bytes);
    to_columns(spare, b->logits, &b->lanes, bytes);
    if (b->kind == DENSE_CROSS_ENTROPY) {
        columns.labels = spare = element_at(spare, 2 * count, bytes);
        to_columns(spare, b->labels, &b->lanes, bytes);
    }
    if (!run_steps(&columns, room)) return false;
    from_columns(b->out, columns.out, &b->lanes, bytes);
    return true;
}

// Runs a block of any dtypes, by way of copies of what is not in the working one.
static bool run_block(const Softmax *block) {
    const DType dtype = block->dtype, working = dtype_widened(dtype);
    const int64_t count = element_count(&block->lanes), lanes = lane_count(&block->lanes);
    const bool widens = working != dtype,
               converts_labels = block->kind == DENSE_CROSS_ENTROPY && block->label_dtype != working;
    const size_t bytes = dtype_size(working);
    const bool is_arranged = gains_as_columns(&block->lanes, bytes);
    const int64_t held = (LANE_VALUES + widens) * lanes + (2 * widens + converts_labels) * count;
    Workspace space;
    void *room = workspace_take(&space, (size_t)(held + 3 * count * is_arranged) * bytes);
    if (!room) return false;
    Softmax b = *block;
    void *spare = element_at(room, LANE_VALUES * lanes, bytes);
    if (converts_labels) {
        convert_elements(working, spare, b.label_dtype, b.labels, count);
        b.labels = spare;
        spare = element_at(spare, count, bytes);
    }
    if (widens) {
        convert_elements(working, spare, dtype, b.logits, count);
        b.dtype = working;
        b.logits = spare;
        b.out = element_at(spare, count, bytes);
        b.loss = element_at(spare, 2 * count, bytes);
    }
    bool is_done = run_arranged(&b, room, is_arranged ? element_at(room, held, bytes) : NULL);
    if (is_done && widens) {
        convert_elements(dtype, block->out, working, b.out, count);
        if (block->loss) convert_elements(dtype, block->loss, working, b.loss, lanes);
    }
    workspace_release(&space);
    return is_done;
}

typedef struct SoftmaxJob {
    const Softmax *whole;
    atomic_bool has_failed;
} SoftmaxJob;

static void run_slabs(void *context, int64_t begin, int64_t end) {
    SoftmaxJob *job = context;
    Softmax block = *job->whole;
    const int64_t lane = begin * block.lanes.inner, element = lane * block.lanes.length;
    const size_t bytes = dtype_size(block.dtype);
    block.lanes.outer = end - begin;
    block.logits = element_at(block.logits, element, bytes);
    block.out = element_at(block.out, element, bytes);
    if (block.loss) {
        block.loss = element_at(block.loss, lane, bytes);
        block.labels =
            element_at(block.labels, block.kind == DENSE_CROSS_ENTROPY ? element : lane, dtype_size(block.label_dtype));
    }
    if (!run_block(&block)) job->has_failed = true;
}

// Pool workers cannot report errors, so this finds out what went wrong.
static bool report_failure(const Softmax *softmax) {
    const int64_t classes = softmax->lanes.length;
    for (int64_t row = 0; softmax->kind == SPARSE_CROSS_ENTROPY && row < softmax->lanes.outer; row++) {
        int64_t label = label_at(softmax, row);
        if (label < 0 || label >= classes) {
            return fail(ERROR_INVALID_ARGUMENT, "label %lld at position %lld is not in [0, %lld)", (long long)label,
                        (long long)row, (long long)classes);
        }
    }
    return fail(ERROR_RESOURCE_EXHAUSTED, "no memory is left to work on %lld logits",
                (long long)element_count(&softmax->lanes));
}

bool run_softmax(const Softmax *softmax) {
    enum { BLOCK_ELEMENTS = 3072, LARGE_SLAB = 16 * TILE_ELEMENTS, ENOUGH_SLABS = 4 };
    const Lanes *lanes = &softmax->lanes;
    const int64_t slab = lanes->length * lanes->inner;
    if (lanes->outer * slab <= BLOCK_ELEMENTS) return run_block(softmax) || report_failure(softmax);
    SoftmaxJob job = {softmax, false};
    if (slab > LARGE_SLAB || (slab > TILE_ELEMENTS && lanes->outer < ENOUGH_SLABS && lanes->outer != pool_size())) {
        for (int64_t i = 0; i < lanes->outer; i++) run_slabs(&job, i, i + 1);
    } else {
        const int64_t grain = max_i64(BLOCK_ELEMENTS / slab, 1);
        parallel_for(lanes->outer, even_grain(lanes->outer, grain, grain > 16 ? 16 : 1), run_slabs, &job);
    }
    return !job.has_failed || report_failure(softmax);
}
