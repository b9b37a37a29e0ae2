// The thread pool.
#pragma once

#include <stdint.h>

// Handles items [begin, end). It runs on any thread, with at least 1 MiB of stack.
typedef void (*RangeTask)(void *context, int64_t begin, int64_t end);

void pool_run(int64_t count, int64_t grain, RangeTask task, void *context);

// Calls `task` on [0, grain), [grain, 2 grain), ... up to `count`, in any order and on any threads. The borders do
// not depend on the number of threads, so neither do results. A chunk should take 2 to 20 microseconds; sharing out
// costs about 1. Inside a task, or while the pool is busy, all chunks run on the calling thread.
static inline void parallel_for(int64_t count, int64_t grain, RangeTask task, void *context) {
    if (count > grain) {
        pool_run(count, grain, task, context);
    } else if (count > 0) {
        task(context, 0, count);
    }
}

// The grain for items that each stream `item_bytes` of memory (reads and writes together).
static inline int64_t grain_for_bytes(int64_t item_bytes) {
    enum { CHUNK_BYTES = 96 << 10 };
    if (item_bytes >= CHUNK_BYTES) return 1;
    return (uint32_t)CHUNK_BYTES / (uint32_t)(item_bytes > 0 ? item_bytes : 1);
}

// A grain of at most about `grain`, and a multiple of `multiple`, that cuts `count` into an even number of chunks. A
// job of a few chunks would otherwise leave one thread with a whole chunk more than another. The last chunk is a little
// shorter, since the caller starts before the workers.
static inline int64_t even_grain(int64_t count, int64_t grain, int64_t multiple) {
    if (count <= grain) return grain;
    const int64_t padded = count + grain / 2 - 1, pairs = padded / (2 * grain) + 1;
    return (padded / (2 * pairs * multiple) + 1) * multiple;
}

// `parallel_for` over items that each take as long as streaming `item_bytes`.
static inline void parallel_for_items(int64_t count, int64_t item_bytes, RangeTask task, void *context) {
    parallel_for(count, even_grain(count, grain_for_bytes(item_bytes), 1), task, context);
}

// How many threads share work, the caller included.
int pool_size(void);

// Zero means as many as CPU affinity and cgroup limits allow.
void pool_set_size(int threads);
