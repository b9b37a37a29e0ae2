#include "kernels/reduce/runs.h"

#include <stdatomic.h>
#include <string.h>

#include "base/status.h"
#include "kernels/layout.h"
#include "kernels/reduce/reducer.h"
#include "kernels/reduce/workspace.h"
#include "kernels/selection.h"

enum { ID_BLOCK = 256, ID_GROUP = 16, ID_GRAIN = 16 << 10 };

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

// Folds runs [begin, end), all short, and then turns the totals into results.
static void fold_short_runs(const RunJob *job, Fold fold, int64_t begin, int64_t end) {
    const Runs *runs = job->runs;
    const FoldLoops *loops = fold_loops(runs->dtype);
    const int64_t width = runs->row_length;
    if (width == 1) {
        loops->runs[fold](element_at(job->out, begin, job->row_bytes), job->in, runs->splits + begin, end - begin);
        if (runs->kind == REDUCE_SUM || runs->kind == REDUCE_PROD) return;
    }
    for (int64_t run = begin; run < end; run++) {
        const int64_t length = run_length(runs, run);
        void *out = element_at(job->out, run, job->row_bytes);
        if (length == 0) {
            fill_elements(out, runs->empty, dtype_size(runs->dtype), width);
            continue;
        }
        const void *in = element_at(job->in, runs->splits[run], job->row_bytes);
        if (width > 1) loops->fold[fold](out, in, &(Tile){1, length, width, width});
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
    static const Fold folds[] = {[REDUCE_SUM] = FOLD_SUM,
                                 [REDUCE_MEAN] = FOLD_SUM,
                                 [REDUCE_PROD] = FOLD_PROD,
                                 [REDUCE_MAX] = FOLD_MAX,
                                 [REDUCE_MIN] = FOLD_MIN};
    RunJob *job = context;
    const Runs *runs = job->runs;
    const Fold fold = folds[runs->kind];
    // The sum for a mean of integers needs a wider type.
    const bool can_fold =
        fold_loops(runs->dtype)->runs[fold] && (runs->kind != REDUCE_MEAN || dtype_in(runs->dtype, FLOAT_TYPES));
    const int64_t short_length = runs->row_length == 1 ? TILE_ELEMENTS : COLUMN_LENGTH;
    for (int64_t run = run_at(runs, work_begin), end = run_at(runs, work_end); run < end; run++) {
        const int64_t first = run;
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
    return !job.has_failed || fail(ERROR_RESOURCE_EXHAUSTED, "out of memory for partial results");
}

typedef struct SplitJob {
    int64_t *ends;
    int64_t segments;
    const void *ids;
    int id_bytes;
    int64_t count;
    atomic_bool saw_bad_id;
} SplitJob;

// Whether ids [begin, end] ascend from zero or more. Only signs are looked at, which vectorises everywhere.
#define DEFINE_ASCEND(name, T)                                                             \
    static bool name(const T *ids, int64_t begin, int64_t end) {                           \
        T signs = ids[begin];                                                              \
        for (int64_t i = begin; i < end; i++) signs |= ids[i + 1] | (ids[i + 1] - ids[i]); \
        return signs >= 0;                                                                 \
    }
DEFINE_ASCEND(int32_ids_ascend, int32_t)
DEFINE_ASCEND(int64_ids_ascend, int64_t)

// Each id stores where it ends so far, so no branch depends on the lengths of short runs.
static inline __attribute__((always_inline)) bool mark_ends(const SplitJob *job, int64_t begin, int64_t end,
                                                            int bytes) {
    const void *ids = job->ids;
    int64_t *ends = job->ends;
    // The run that goes on into the next chunk is that chunk's to mark.
    const int64_t next = end < job->count ? load_index(ids, end, bytes) : job->segments;
    if (next > job->segments) return false;
    for (; begin < end; begin += ID_BLOCK) {
        const int64_t stop = min_i64(begin + ID_BLOCK, end), last = min_i64(stop, job->count - 1);
        if (!(bytes == 4 ? int32_ids_ascend(ids, begin, last) : int64_ids_ascend(ids, begin, last))) {
            return false;
        }
        for (int64_t group = begin; group < stop; group += ID_GROUP) {
            const int64_t group_end = min_i64(group + ID_GROUP, stop);
            const bool is_one_run = load_index(ids, group, bytes) == load_index(ids, group_end - 1, bytes);
            for (int64_t i = is_one_run ? group_end - 1 : group; i < group_end; i++) {
                const int64_t id = load_index(ids, i, bytes);
                if (id >= 0 && id < next) ends[id] = i + 1;
            }
        }
    }
    return true;
}

static void split_task(void *context, int64_t begin, int64_t end) {
    SplitJob *job = context;
    if (!(job->id_bytes == 4 ? mark_ends(job, begin, end, 4) : mark_ends(job, begin, end, 8))) job->saw_bad_id = true;
}

bool splits_of_sorted_ids(int64_t *splits, int64_t segments, const void *ids, int id_bytes, int64_t count) {
    if (count > 0 && load_index(ids, count - 1, id_bytes) >= segments) return false;
    fill_elements(splits, &(int64_t){0}, sizeof *splits, segments + 1);
    SplitJob job = {splits + 1, segments, ids, id_bytes, count};
    parallel_for(count, ID_GRAIN, split_task, &job);
    for (int64_t i = 1, end = 0; i <= segments; i++) splits[i] = end = max_i64(end, splits[i]);
    return !job.saw_bad_id;
}
