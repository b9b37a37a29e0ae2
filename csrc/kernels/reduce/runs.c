#include "kernels/reduce/runs.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "base/status.h"
#include "kernels/layout.h"
#include "kernels/ragged.h"
#include "kernels/reduce/reducer.h"
#include "kernels/reduce/workspace.h"
#include "kernels/selection.h"
#include "kernels/simd/compact.h"
#include "kernels/simd/reduce/spreads.h"

enum { ID_BLOCK = 1024, ID_GRAIN = 16 << 10 };
enum { MAX_COLUMN_PARTS = 256, MAX_COLUMN_SPANS = 16, COLUMN_SPAN = 4096, SOFTMAX_COST = 8 };

static const Fold folds[] = {[REDUCE_SUM] = FOLD_SUM,
                             [REDUCE_MEAN] = FOLD_SUM,
                             [REDUCE_PROD] = FOLD_PROD,
                             [REDUCE_MAX] = FOLD_MAX,
                             [REDUCE_MIN] = FOLD_MIN};

static bool refuse_partial_results(void) { return fail(ERROR_RESOURCE_EXHAUSTED, "out of memory for partial results"); }

typedef struct RunJob {
    const Runs *runs;
    void *out;
    const void *in;
    size_t row_bytes;
    int64_t longest;  // A run with more rows is left for all threads to share.
    atomic_bool has_long_runs, has_failed;
} RunJob;

static int64_t run_length(const Runs *runs, int64_t run) { return runs->splits[run + 1] - runs->splits[run]; }

static void reduce_any_run(RunJob *job, int64_t run) {
    const Runs *runs = job->runs;
    Reduction reduction;
    reduction.kind = runs->kind;
    reduction.dtype = runs->dtype;
    plan_reduction(&reduction, 2, (int64_t[]){run_length(runs, run), runs->row_length}, 1);
    const void *in = element_at(job->in, runs->splits[run], job->row_bytes);
    if (!reduce(&reduction, element_at(job->out, run, job->row_bytes), in)) job->has_failed = true;
}

// The two steps that finish short runs of single elements, written so that they vectorise.
#define DEFINE_FINISHING(Word, Float)                                                              \
    static void mark_empty_##Word(Word *out, const int64_t *splits, int64_t count, Word empty) {   \
        for (int64_t i = 0; i < count; i++) {                                                      \
            const Word is_empty = -(Word)((int32_t)(splits[i + 1] - splits[i]) == 0);              \
            out[i] = (out[i] & ~is_empty) | (empty & is_empty);                                    \
        }                                                                                          \
    }                                                                                              \
    static void average_##Float(Float *out, const int64_t *splits, int64_t count) {                \
        for (int64_t i = 0; i < count; i++) out[i] /= (Float)(int32_t)(splits[i + 1] - splits[i]); \
    }
DEFINE_FINISHING(int32_t, float)
DEFINE_FINISHING(int64_t, double)

static void finish_elements(const Runs *runs, void *out, const int64_t *splits, int64_t count) {
    if (runs->kind == REDUCE_SUM || runs->kind == REDUCE_PROD) return;
    const int bytes = (int)dtype_size(runs->dtype);
    if (runs->kind == REDUCE_MEAN) bytes == 4 ? average_float(out, splits, count) : average_double(out, splits, count);
    const int64_t empty = load_index(runs->empty, 0, bytes);
    bytes == 4 ? mark_empty_int32_t(out, splits, count, (int32_t)empty) : mark_empty_int64_t(out, splits, count, empty);
}

// Folds runs [begin, end), all short, and then turns the totals into results.
static void fold_short_runs(const RunJob *job, Fold fold, int64_t begin, int64_t end) {
    const Runs *runs = job->runs;
    const FoldLoops *loops = fold_loops(runs->dtype);
    const int64_t width = runs->row_length;
    if (width == 1) {
        void *out = element_at(job->out, begin, job->row_bytes);
        loops->runs[fold].along(out, job->in, runs->splits + begin, end - begin);
        finish_elements(runs, out, runs->splits + begin, end - begin);
        return;
    }
    for (int64_t run = begin; run < end; run++) {
        if (width < NARROW) {
            const RowRuns rest = {runs->splits + run, end - run, width, runs->empty, runs->kind == REDUCE_MEAN};
            run += loops->runs[fold].along_rows(element_at(job->out, run, job->row_bytes), job->in, &rest);
        }
        const int64_t length = run_length(runs, run);
        void *out = element_at(job->out, run, job->row_bytes);
        if (length == 0) {
            fill_elements(out, runs->empty, dtype_size(runs->dtype), width);
            continue;
        }
        const void *in = element_at(job->in, runs->splits[run], job->row_bytes);
        loops->fold[fold](out, in, &(Tile){1, length, width, width});
        if (runs->kind != REDUCE_MEAN) continue;
        WITH_FLOAT_TYPE(runs->dtype, for (int64_t i = 0; i < width; i++)((T *)out)[i] /= (T)length);
    }
}

// Work is measured in rows read and written. This is the first run that starts at `work` or later.
static int64_t run_at(const Runs *runs, int64_t work) {
    int64_t low = 0, high = work ? runs->count : 0;
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        if (runs->splits[middle] - runs->splits[0] + middle < work) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static void runs_task(void *context, int64_t work_begin, int64_t work_end) {
    RunJob *job = context;
    const Runs *runs = job->runs;
    const Fold fold = folds[runs->kind];
    // The sum for a mean of integers needs a wider type.
    const bool can_fold =
        fold_loops(runs->dtype)->runs[fold].along && (runs->kind != REDUCE_MEAN || dtype_in(runs->dtype, FLOAT_TYPES));
    const int64_t short_length = runs->row_length == 1 ? TILE_ELEMENTS : COLUMN_LENGTH;
    const int64_t begin = run_at(runs, work_begin), end = run_at(runs, work_end);
    const bool all_fold = can_fold && longest_row(runs->splits + begin, end - begin, false) <= short_length;
    for (int64_t run = begin; run < end; run++) {
        const int64_t first = run;
        if (all_fold) run = end;
        while (can_fold && run < end && run_length(runs, run) <= short_length) run++;
        if (run > first) fold_short_runs(job, fold, first, run);
        if (run == end) break;
        if (run_length(runs, run) == 0) {
            fill_elements(element_at(job->out, run, job->row_bytes), runs->empty, dtype_size(runs->dtype),
                          runs->row_length);
        } else if (run_length(runs, run) > job->longest) {
            job->has_long_runs = true;
        } else {
            reduce_any_run(job, run);
        }
    }
}

bool reduce_runs(const Runs *runs, void *out, const void *in) {
    if (runs->row_length == 0) return true;
    RunJob job = {runs, out, in, runs->row_length * dtype_size(runs->dtype)};
    const int64_t work = runs->splits[runs->count] - runs->splits[0] + runs->count;
    const int64_t grain = grain_for_bytes((int64_t)job.row_bytes);
    job.longest = max_i64(max_i64(2 * grain, work / 16), COLUMN_LENGTH);
    parallel_for(work, grain, runs_task, &job);
    for (int64_t run = 0; job.has_long_runs && run < runs->count; run++) {
        if (run_length(runs, run) > job.longest) reduce_any_run(&job, run);
    }
    return !job.has_failed || refuse_partial_results();
}

// The runs are cut into parts, each with results of its own, and those into spans of columns.
typedef struct ColumnJob {
    const Runs *runs;
    char *results;
    const void *in;
    int64_t columns, span, spans, part_runs;
} ColumnJob;

static void columns_task(void *context, int64_t begin, int64_t end) {
    const ColumnJob *job = context;
    const Runs *runs = job->runs;
    const int64_t part = begin / job->spans, first = begin % job->spans * job->span;
    const int64_t last_run = min_i64((part + 1) * job->part_runs, runs->count);
    void *out = element_at(job->results, part * job->columns, dtype_size(runs->dtype));
    for (int64_t run = part * job->part_runs; run < last_run; run += COLUMN_LENGTH) {
        const RunColumns block = {runs->splits + run,
                                  min_i64(COLUMN_LENGTH, last_run - run),
                                  runs->row_length,
                                  first,
                                  min_i64(first + job->span, job->columns),
                                  runs->splits[runs->count] * runs->row_length};
        fold_loops(runs->dtype)->runs[folds[runs->kind]].across(out, job->in, &block);
    }
}

bool reduce_across_runs(const Runs *runs, int64_t longest, void *out, const void *in) {
    const int64_t bytes = (int64_t)dtype_size(runs->dtype), wanted = longest * runs->row_length;
    if (wanted == 0) return true;
    const int64_t columns = ceil_div(wanted * bytes, RUN_STRIP_BYTES) * RUN_STRIP_BYTES / bytes;
    const int64_t elements = runs->splits[runs->count] * runs->row_length;
    const int64_t parts = min_i64(1 + elements / max_i64(TILE_ELEMENTS, 8 * columns), MAX_COLUMN_PARTS);
    const int64_t span = COLUMN_SPAN * ceil_div(columns, (int64_t)COLUMN_SPAN * MAX_COLUMN_SPANS);
    Workspace space;
    ColumnJob job = {runs,
                     workspace_take(&space, (size_t)((parts + 1) * columns * bytes)),
                     in,
                     columns,
                     span,
                     ceil_div(columns, span),
                     ceil_div(runs->count, parts)};
    int64_t start;
    bool ok = job.results && reduce_all(runs->kind, runs->dtype, &start, NULL, 0);
    if (ok) {
        fill_elements(job.results, &start, (size_t)bytes, parts * columns);
        parallel_for(parts * job.spans, 1, columns_task, &job);
        char *totals = job.results + parts * columns * bytes;
        Reduction reduction;
        reduction.kind = runs->kind;
        reduction.dtype = runs->dtype;
        plan_reduction(&reduction, 2, (int64_t[]){parts, columns}, 1);
        ok = reduce(&reduction, totals, job.results);
        if (ok) memcpy(out, totals, (size_t)(wanted * bytes));
    }
    workspace_release(&space);
    return ok;
}

typedef struct SoftmaxJob {
    const Runs *runs;
    bool is_logarithm;
    void *out;
    const void *in;
    atomic_bool has_failed;
} SoftmaxJob;

// Works on a block of runs that stays in the cache. Each run's maximum, and then its sum, is repeated for its rows.
static void softmax_task(void *context, int64_t begin, int64_t end) {
    SoftmaxJob *job = context;
    const DType dtype = job->runs->dtype;
    const int64_t *splits = job->runs->splits + begin, count = end - begin, width = job->runs->row_length;
    const int64_t rows = splits[count] - splits[0], row_bytes = width * (int64_t)dtype_size(dtype);
    if (rows == 0) return;
    Workspace space;
    int64_t *own = workspace_take(&space, (size_t)((count + 1) * 8 + (count + rows) * row_bytes));
    if (!own) {
        job->has_failed = true;
        return;
    }
    for (int64_t i = 0; i <= count; i++) own[i] = splits[i] - splits[0];
    char *per_run = (char *)(own + count + 1), *per_row = per_run + count * row_bytes;
    char *out = (char *)job->out + splits[0] * row_bytes;
    const char *in = (const char *)job->in + splits[0] * row_bytes;
    const Tile flat = flat_tile(rows * width);
    Runs runs = {REDUCE_MAX, dtype, own, count, width, &(double){0}};
    bool ok = reduce_runs(&runs, per_run, in);
    spread_items(per_row, per_run, own, count, row_bytes);
    spread_loop(SPREAD_SHIFTED_EXP, dtype)(out, flat.stride, in, per_row, &flat, 0);
    runs.kind = REDUCE_SUM;
    ok = ok && reduce_runs(&runs, per_run, out);
    if (job->is_logarithm) {
        spread_loop(SPREAD_SUBTRACT, dtype)(out, flat.stride, in, per_row, &flat, 0);
        WITH_FLOAT_TYPE(dtype, for (int64_t i = 0; i < count * width; i++)((T *)per_run)[i] = (T)log(((T *)per_run)[i]))
    } else {
        WITH_FLOAT_TYPE(dtype, for (int64_t i = 0; i < count * width; i++)((T *)per_run)[i] = 1 / ((T *)per_run)[i])
    }
    spread_items(per_row, per_run, own, count, row_bytes);
    spread_loop(job->is_logarithm ? SPREAD_SUBTRACT : SPREAD_MULTIPLY, dtype)(out, flat.stride, out, per_row, &flat, 0);
    workspace_release(&space);
    if (!ok) job->has_failed = true;
}

bool softmax_of_runs(const Runs *runs, bool is_logarithm, void *out, const void *in) {
    SoftmaxJob job = {runs, is_logarithm, out, in};
    const int64_t row_bytes = runs->row_length * (int64_t)dtype_size(runs->dtype);
    parallel_rows(runs->splits, runs->count, SOFTMAX_COST * row_bytes, softmax_task, &job);
    return !job.has_failed || refuse_partial_results();
}

typedef struct SplitJob {
    int64_t *splits;
    int64_t segments;
    const void *ids;
    int id_bytes;
    atomic_bool saw_bad_id;
} SplitJob;

// The segments after `before`, up to `after`, start at `position`. Mostly there are one or two, which takes no branch.
static inline bool mark_starts(int64_t *splits, int64_t segments, int64_t before, int64_t after, int64_t position) {
    if (before < -1 || before >= after || after > segments) return false;
    splits[before + 1] = splits[after] = position;
    for (int64_t id = before + 2; id < after; id++) splits[id] = position;
    return true;
}

// Looks between ids i and i + 1, for each i in [begin, end).
static void split_task(void *context, int64_t begin, int64_t end) {
    SplitJob *job = context;
    const void *ids = job->ids;
    const int bytes = job->id_bytes;
    int64_t *splits = job->splits, segments = job->segments, positions[ID_BLOCK];
    uint8_t differs[ID_BLOCK];
    for (; begin < end && !job->saw_bad_id; begin += ID_BLOCK) {
        const int64_t length = min_i64(ID_BLOCK, end - begin);
        FOR_CPU(ragged_loops)->compare_ids(differs, element_at(ids, begin, (size_t)bytes), bytes, length);
        const int64_t found = FOR_CPU(compact_loops)->count(differs, length);
        FOR_CPU(compact_loops)->positions(positions, found, differs, length, begin);
        for (int64_t i = 0; i < found; i++) {
            const int64_t at = positions[i];
            if (mark_starts(splits, segments, load_index(ids, at, bytes), load_index(ids, at + 1, bytes), at + 1))
                continue;
            job->saw_bad_id = true;
            return;
        }
    }
}

bool splits_of_sorted_ids(int64_t *splits, int64_t segments, const void *ids, int id_bytes, int64_t count) {
    if (count == 0) return mark_starts(splits, segments, -1, segments, 0);
    SplitJob job = {splits, segments, ids, id_bytes};
    parallel_for(count - 1, ID_GRAIN, split_task, &job);
    return !job.saw_bad_id && mark_starts(splits, segments, -1, load_index(ids, 0, id_bytes), 0) &&
           mark_starts(splits, segments, load_index(ids, count - 1, id_bytes), segments, count);
}
