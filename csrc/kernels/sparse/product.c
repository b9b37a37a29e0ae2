#include "kernels/sparse/product.h"

#include <string.h>

#include "base/pool.h"
#include "kernels/reduce/workspace.h"
#include "kernels/sparse/coordinates.h"

enum { MAX_CHUNKS = 256, MAX_OWNERS = 8, SHARED_ROW_BYTES = 64, SHARED_BYTES = 1 << 20 };

typedef struct Product {
    const PickedRows *rows;
    const PickedRowLoops *loops;
    int64_t row_bytes;
    struct Border {
        int64_t entry, target;
    } *borders;
    _Atomic bool has_failed;
} Product;

static Product product_of(const PickedRows *rows) {
    const PickedRowLoops *loops = &(*FOR_CPU(picked_row_loops))[rows->dtype == DT_FLOAT64];
    return (Product){rows, loops, rows->width * (int64_t)dtype_size(rows->dtype)};
}

static void clear_results(const Product *job, int64_t low, int64_t high) {
    memset(element_at(job->rows->results, low, job->row_bytes), 0, (high - low) * job->row_bytes);
}

static void ordered_task(void *context, int64_t begin, int64_t end) {
    Product *job = context;
    const struct Border from = job->borders[begin], to = job->borders[end];
    clear_results(job, from.target, to.target);
    if (!job->loops->add_runs(job->rows, from.entry, to.entry, from.target, to.target)) job->has_failed = true;
}

// Each chunk owns a range of targets. The borders presume that targets ascend, and the loop finds out if they do not.
bool sum_ordered_picks(const PickedRows *rows) {
    Product job = product_of(rows);
    const Coordinates targets = {rows->targets.at, rows->count, rows->targets.stride};
    const int64_t grain = max_i64(grain_for_bytes(job.row_bytes + 24), ceil_div(rows->count, MAX_CHUNKS));
    struct Border borders[MAX_CHUNKS + 1];
    borders[0] = (struct Border){0, 0};
    int64_t chunks = 1;
    for (int64_t entry = grain; entry < rows->count; entry += grain) {
        const int64_t target = *row_at(targets, entry);
        if (target < borders[chunks - 1].target || target >= rows->targets.limit) return false;
        if (target == borders[chunks - 1].target) continue;
        borders[chunks++] = (struct Border){lower_bound(targets, entry - grain, entry, &target, 1), target};
    }
    borders[chunks] = (struct Border){rows->count, rows->targets.limit};
    job.borders = borders;
    parallel_for(chunks, 1, ordered_task, &job);
    return !job.has_failed;
}

// Each owner of a range of targets reads all entries, so a target still gets its terms in order.
static void owner_task(void *context, int64_t low, int64_t high) {
    Product *job = context;
    clear_results(job, low, high);
    if (!job->loops->add_each(job->rows, 0, job->rows->count, low, high)) job->has_failed = true;
}

bool sum_picks(const PickedRows *rows) {
    if (sum_ordered_picks(rows)) return true;
    Product job = product_of(rows);
    const bool is_shared = job.row_bytes >= SHARED_ROW_BYTES && rows->count >= SHARED_BYTES / job.row_bytes;
    const int64_t owners = is_shared ? min_i64(pool_size(), MAX_OWNERS) : 1;
    parallel_for(rows->targets.limit, ceil_div(rows->targets.limit, owners), owner_task, &job);
    return !job.has_failed && rows->targets.limit > 0;
}

static void dot_task(void *context, int64_t begin, int64_t end) {
    Product *job = context;
    if (!job->loops->dot(job->rows, begin, end)) job->has_failed = true;
}

bool dot_picks(const PickedRows *rows) {
    Product job = product_of(rows);
    parallel_for_items(rows->count, 2 * job.row_bytes + 24, dot_task, &job);
    return !job.has_failed;
}
