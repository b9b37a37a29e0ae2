#include "kernels/ragged.h"

#include <stdatomic.h>

#include "kernels/copy.h"
#include "kernels/simd/reduce/scans.h"

// What a row costs besides its items, in bytes.
enum { ROW_BYTES = 48 };

enum { CHECKED_ROWS = 16 << 10, MIN_SUMMED_ROWS = 4 << 10, MAX_SUMMED_CHUNKS = 512 };

typedef struct Checking {
    const int64_t *splits;
    int64_t (*loop)(const int64_t *, int64_t);
    _Atomic uint64_t most;  // As unsigned, -1 wins.
} Checking;

static void check_task(void *context, int64_t begin, int64_t end) {
    Checking *job = context;
    const uint64_t own = (uint64_t)job->loop(job->splits + begin, end - begin);
    for (uint64_t most = job->most; own > most && !atomic_compare_exchange_weak(&job->most, &most, own);) continue;
}

int64_t longest_row(const int64_t *splits, int64_t count, bool is_exact) {
    Checking job = {splits, is_exact ? FOR_CPU(ragged_loops)->longest : FOR_CPU(ragged_loops)->length_bound};
    if (count <= CHECKED_ROWS) return job.loop(splits, count);
    parallel_for(count, CHECKED_ROWS, check_task, &job);
    return (int64_t)job.most;
}

// Each chunk first totals its lengths, and then sums them on from the total of the chunks before it.
typedef struct Summing {
    int64_t *splits;
    const int64_t *lengths;
    MeasureTask measure;
    const void *context;
    int64_t grain;
    struct Chunk {
        int64_t total, bits;
    } *chunks;
} Summing;

static void total_task(void *context, int64_t begin, int64_t end) {
    const Summing *job = context;
    struct Chunk *chunk = &job->chunks[begin / job->grain];
    if (job->measure) job->measure(job->context, job->splits + 1, begin, end);
    chunk->total = FOR_CPU(ragged_loops)->total(job->lengths + begin, end - begin, &chunk->bits);
}

static void sum_task(void *context, int64_t begin, int64_t end) {
    const Summing job = *(const Summing *)context;
    int64_t before = job.chunks[begin / job.grain].total;
    (*FOR_CPU(scan_table))[DT_INT64].sum_row(job.splits + begin + 1, job.lengths + begin, end - begin, 1, &before);
}

static bool run_summing(Summing job, int64_t count) {
    struct Chunk chunks[MAX_SUMMED_CHUNKS];
    job.chunks = chunks;
    job.grain = max_i64(MIN_SUMMED_ROWS, ceil_div(count, MAX_SUMMED_CHUNKS));
    parallel_for(count, job.grain, total_task, &job);
    int64_t before = 0, bits = count;
    for (int64_t i = 0; i * job.grain < count; i++) {
        const int64_t own = chunks[i].total;
        chunks[i].total = before;
        before += own;
        bits |= chunks[i].bits;
    }
    job.splits[0] = 0;
    parallel_for(count, job.grain, sum_task, &job);
    return bits >> 31 == 0 || longest_row(job.splits, count, false) >= 0;
}

bool sum_lengths(int64_t *splits, const int64_t *lengths, int64_t count) {
    return run_summing((Summing){splits, lengths}, count);
}

bool measure_rows(int64_t *splits, int64_t count, MeasureTask measure, const void *context) {
    return run_summing((Summing){splits, splits + 1, measure, context}, count);
}

typedef struct RowJob {
    const int64_t *splits;
    int64_t count, item_bytes;
    RangeTask task;
    void *context;
} RowJob;

static int64_t work_before(const RowJob *job, int64_t row) {
    return (job->splits[row] - job->splits[0]) * job->item_bytes + row * ROW_BYTES;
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
    const int64_t work = work_before(&job, count), grain = grain_for_bytes(1);
    if (work > grain) {
        parallel_for(work, grain, rows_task, &job);
    } else {
        task(context, 0, count);
    }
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
