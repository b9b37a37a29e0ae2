#include "kernels/sequence.h"

#include <string.h>

#include "base/pool.h"
#include "kernels/cast.h"
#include "kernels/copy.h"
#include "kernels/layout.h"
#include "kernels/simd/ranges.h"

enum { BLOCK = 1024 };

typedef struct Range {
    char *out;
    DType dtype;
    int64_t count;
    Progression values;
} Range;

static void range_task(void *context, int64_t begin, int64_t end) {
    const Range *range = context;
    DType dtype = range->dtype;
    DType wide = dtype_in(dtype, INTEGER_TYPES) && dtype != DT_INT32 ? DT_INT64 : dtype_widened(dtype);
    bool streams = wide == dtype && range->count * dtype_size(dtype) >= MIN_STREAMED_BYTES;
    int64_t stage[BLOCK];
    for (; begin < end; begin += BLOCK) {
        int count = (int)min_i64(BLOCK, end - begin);
        char *out = range->out + begin * dtype_size(dtype);
        // `begin` is a multiple of BLOCK, so float32 holds it exactly up to 2^34.
        FOR_CPU(range_block)(wide != dtype || streams ? (void *)stage : out, wide, &range->values, begin, count);
        if (wide != dtype) cast_elements(dtype, out, wide, stage, count);
        if (streams) copy_rows(out, 0, (const char *)stage, 0, 1, count * (int64_t)dtype_size(dtype), true);
    }
    finish_streaming(streams);
}

static void fill_range(Range *range) {
    parallel_for(range->count, even_grain(range->count, 16 * BLOCK, BLOCK), range_task, range);
}

void fill_integer_range(void *out, DType dtype, int64_t count, int64_t start, int64_t delta) {
    fill_range(&(Range){out, dtype, count, {start, delta}});
}

void fill_float_range(void *out, DType dtype, int64_t count, double start, double delta) {
    fill_range(&(Range){out, dtype, count, {.float_start = start, .float_delta = delta}});
}

// Sets the hot elements of outer indices [begin, end), whose planes start at `plane`.
static inline __attribute__((always_inline)) void set_hot_elements(const OneHot *job, char *plane, int64_t begin,
                                                                   int64_t end, size_t bytes) {
    const int64_t depth = job->depth, inner = job->inner;
    char on[MAX_ELEMENT_BYTES];
    memcpy(on, job->on, bytes);
    int64_t indices[BLOCK], column = 0;
    for (int64_t at = begin * inner; at < end * inner; at += BLOCK) {
        int64_t count = min_i64(BLOCK, end * inner - at);
        cast_elements(DT_INT64, indices, job->index_dtype, job->indices + at * dtype_size(job->index_dtype), count);
        for (int64_t i = 0; inner == 1 && i < count; i++, plane += depth * bytes) {
            if (__builtin_expect((uint64_t)indices[i] < (uint64_t)depth, 1))
                memcpy(plane + indices[i] * bytes, on, bytes);
        }
        for (int64_t i = 0; inner > 1 && i < count; i++) {
            if ((uint64_t)indices[i] < (uint64_t)depth)
                memcpy(plane + (indices[i] * inner + column) * bytes, on, bytes);
            if (++column == inner) {
                column = 0;
                plane += depth * inner * bytes;
            }
        }
    }
}

static void write_planes(const OneHot *job, char *out, int64_t begin, int64_t end) {
    size_t bytes = job->element_bytes;
    fill_elements(out, job->off, bytes, (end - begin) * job->depth * job->inner);
    if (bytes == 4) {
        set_hot_elements(job, out, begin, end, 4);
    } else if (bytes == 8) {
        set_hot_elements(job, out, begin, end, 8);
    } else if (bytes == 1) {
        set_hot_elements(job, out, begin, end, 1);
    } else {
        set_hot_elements(job, out, begin, end, bytes);
    }
}

static int64_t plane_bytes(const OneHot *job) { return job->depth * job->inner * (int64_t)job->element_bytes; }

static void one_hot_task(void *context, int64_t begin, int64_t end) {
    const OneHot *job = context;
    int64_t bytes = plane_bytes(job);
    if (bytes > COPY_BLOCK_BYTES || bytes * job->outer < MIN_STREAMED_BYTES) {
        write_planes(job, job->out + begin * bytes, begin, end);
        return;
    }
    // A large output is made in the cache, a block at a time, and written past it.
    _Alignas(64) char stage[COPY_BLOCK_BYTES];
    for (int64_t step = COPY_BLOCK_BYTES / bytes; begin < end; begin += step) {
        int64_t planes = min_i64(step, end - begin);
        write_planes(job, stage, begin, begin + planes);
        copy_rows(job->out + begin * bytes, 0, stage, 0, 1, planes * bytes, true);
    }
    finish_streaming(true);
}

void fill_one_hot(OneHot *job) {
    parallel_for_items(job->outer, plane_bytes(job) + job->inner * (int64_t)sizeof(int64_t), one_hot_task, job);
}
