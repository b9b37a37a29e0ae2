#include "kernels/ragged.h"

#include "kernels/copy.h"

// What a row costs besides its items, in bytes.
enum { ROW_BYTES = 48 };

typedef struct RowJob {
    const int64_t *splits;
    int64_t count, item_bytes;
    RangeTask task;
    void *context;
} RowJob;

static int64_t work_before(const RowJob *job, int64_t row) {
    return job->splits[row] * job->item_bytes + row * ROW_BYTES;
}

static int64_t first_row_from(const RowJob *job, int64_t work) {
    int64_t low = 0, high = job->count;
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        if (work_before(job, middle) < work) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static void rows_task(void *context, int64_t begin, int64_t end) {
    const RowJob *job = context;
    job->task(job->context, first_row_from(job, begin), first_row_from(job, end));
}

void parallel_rows(const int64_t *splits, int64_t count, int64_t item_bytes, RangeTask task, void *context) {
    RowJob job = {splits, count, item_bytes, task, context};
    parallel_for(work_before(&job, count), grain_for_bytes(1), rows_task, &job);
}

typedef struct Spreading {
    char *out;
    const char *in;
    const int64_t *splits;
    int64_t item_bytes;
} Spreading;

static void spread_task(void *context, int64_t begin, int64_t end) {
    const Spreading *job = context;
    const int64_t bytes = job->item_bytes, *splits = job->splits;
    for (int64_t row = begin; row < end; row++) {
        copy_rows(job->out + splits[row] * bytes, bytes, job->in + row * bytes, 0, splits[row + 1] - splits[row], bytes,
                  false);
    }
}

void spread_items(void *out, const void *in, const int64_t *splits, int64_t count, int64_t item_bytes) {
    if ((item_bytes == 4 || item_bytes == 8) && (uintptr_t)in % (size_t)item_bytes == 0) {
        RowCounting by_zero = {out, splits, item_bytes == 4 ? DT_INT32 : DT_INT64, in, &(int64_t){0}, 1, 0};
        parallel_rows(splits, count, item_bytes, FOR_CPU(ragged_loops)->count, &by_zero);
    } else {
        parallel_rows(splits, count, item_bytes, spread_task, &(Spreading){out, in, splits, item_bytes});
    }
}
