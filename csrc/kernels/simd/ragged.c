// Rows are mostly short, and a branch on their lengths would be mispredicted. So each is written in whole blocks,
// which run on into the next rows of the same task.
#include "kernels/simd/ragged.h"

#include "base/shape.h"
#include "kernels/simd/moves.h"

enum { BLOCK_BYTES = 128 };

#define FOR_BLOCK(at) _Pragma("GCC unroll 8") for (int at = 0; at < BLOCK_BYTES; at += VECTOR_BYTES)

ALWAYS_INLINE void copy_over(char *out, const char *out_end, const char *in, const char *in_end, int64_t bytes) {
    if (__builtin_expect(bytes + BLOCK_BYTES > min_i64(min_i64(out_end - out, in_end - in), MIN_LIBC_RUN), 0)) {
        move_run(out, in, (size_t)bytes, false);
        return;
    }
    int64_t done = 0;
    do {
        FOR_BLOCK(at) store_vector(out + done + at, load_vector(in + done + at));
    } while ((done += BLOCK_BYTES) < bytes);
}

ALWAYS_INLINE void fill_over(char *out, const char *out_end, vu8 pattern, int64_t bytes) {
    for (; bytes > 0 && out_end - out >= BLOCK_BYTES; out += BLOCK_BYTES, bytes -= BLOCK_BYTES) {
        FOR_BLOCK(at) store_vector(out + at, pattern);
    }
    for (; bytes > 0; out += VECTOR_BYTES, bytes -= VECTOR_BYTES) {
        store_bytes(out, (vi8)pattern, (size_t)min_i64(bytes, VECTOR_BYTES), 1);
    }
}

ALWAYS_INLINE void copy_stepping(const RangeCopy *job, int64_t begin, int64_t end, int64_t item_bytes) {
    const RangeSource source = job->sources[0];
    const int64_t step = job->step;
    char *out = job->out + job->splits[begin] * item_bytes;
    for (int64_t row = begin; row < end; row++) {
        const int64_t start = source.starts[row], length = source.splits[row + 1] - source.splits[row];
        for (int64_t i = 0; i < length; i++, out += item_bytes) {
            move_run(out, source.data + (start + i * step) * item_bytes, (size_t)item_bytes, false);
        }
    }
}

ALWAYS_INLINE void copy_sources(const RangeCopy job, int64_t begin, int64_t end, const RangeSource *restrict sources,
                                int n_sources, int64_t times) {
    char *out = job.out + job.splits[begin] * job.item_bytes;
    const char *out_end = job.out + job.splits[end] * job.item_bytes;
    for (int64_t row = begin; row < end; row++) {
        if (times > 2 && job.splits[row] == job.splits[row + 1]) continue;
        for (int64_t time = 0; time < times; time++) {
            for (const RangeSource *source = sources; source < sources + n_sources; source++) {
                const int64_t bytes = (source->splits[row + 1] - source->splits[row]) * job.item_bytes;
                copy_over(out, out_end, source->data + source->starts[row] * job.item_bytes, source->end, bytes);
                out += bytes;
            }
        }
    }
}

static void copy_task(void *context, int64_t begin, int64_t end) {
    const RangeCopy *job = context;
    if (job->step != 1 && job->item_bytes == 4) {
        copy_stepping(job, begin, end, 4);
    } else if (job->step != 1) {
        copy_stepping(job, begin, end, job->item_bytes);
    } else if (job->n_sources == 1 && job->times == 1) {
        copy_sources(*job, begin, end, job->sources, 1, 1);
    } else {
        copy_sources(*job, begin, end, job->sources, job->n_sources, job->times);
    }
}

static void pad_task(void *context, int64_t begin, int64_t end) {
    const RowPadding job = *(const RowPadding *)context;
    vu8 pattern;
    for (int i = 0; i < VECTOR_BYTES; i++) pattern[i] = (uint8_t)job.element[i & (job.element_bytes - 1)];
    const int64_t row_bytes = job.width * job.item_bytes;
    const char *out_end = job.out + end * row_bytes;
    for (int64_t row = begin; row < end; row++) {
        const int64_t bytes = min_i64(job.splits[row + 1] - job.splits[row], job.width) * job.item_bytes;
        char *out = job.out + row * row_bytes;
        copy_over(out, out_end, job.in + job.splits[row] * job.item_bytes, job.in_end, bytes);
        fill_over(out + bytes, out_end, pattern, row_bytes - bytes);
    }
}

#define DEFINE_TYPED_TASKS(V, T)                                                                                \
    static void count_##V(const RowCounting job, int64_t begin, int64_t end) {                                  \
        enum { BLOCK = BLOCK_BYTES / sizeof(T) };                                                               \
        V lanes;                                                                                                \
        for (int i = 0; i < LANES(T); i++) lanes[i] = (T)i;                                                     \
        for (int64_t row = begin; row < end; row++) {                                                           \
            const T start = ((const T *)job.starts)[row * job.start_stride];                                    \
            const T delta = ((const T *)job.deltas)[row * job.delta_stride];                                    \
            const int64_t length = job.splits[row + 1] - job.splits[row];                                       \
            const int64_t room = job.splits[end] - job.splits[row];                                             \
            T *out = (T *)job.out + job.splits[row];                                                            \
            int64_t i = 0;                                                                                      \
            for (; i + BLOCK <= room && (i == 0 || i < length); i += BLOCK) {                                   \
                FOR_BLOCK(at) {                                                                                 \
                    const int64_t first = i + at / (int)sizeof(T);                                              \
                    V##_store(out + first, start + (lanes + (T)first) * delta);                                 \
                }                                                                                               \
            }                                                                                                   \
            for (; i < length; i++) out[i] = start + (T)i * delta;                                              \
        }                                                                                                       \
    }                                                                                                           \
    static void scan_##V(const RowScan job, int64_t begin, int64_t end) {                                       \
        const int64_t step = job.is_reversed ? -job.width : job.width;                                          \
        for (int64_t row = begin; row < end; row++) {                                                           \
            const int64_t length = job.splits[row + 1] - job.splits[row];                                       \
            if (length == 0) continue;                                                                          \
            const int64_t first = (job.is_reversed ? job.splits[row + 1] - 1 : job.splits[row]) * job.width;    \
            const T *in = (const T *)job.in + first;                                                            \
            T *out = (T *)job.out + first;                                                                      \
            for (int64_t j = 0; j < job.width; j++) out[j] = job.is_exclusive ? 0 : in[j];                      \
            if (!job.is_exclusive) in += step;                                                                  \
            T total = out[0];                                                                                   \
            for (int64_t i = 1; job.width == 1 && i < length; i++) out[i * step] = total += in[(i - 1) * step]; \
            for (int64_t i = 1; job.width > 1 && i < length; i++, in += step, out += step) {                    \
                for (int64_t j = 0; j < job.width; j++) out[step + j] = out[j] + in[j];                         \
            }                                                                                                   \
        }                                                                                                       \
    }

DEFINE_TYPED_TASKS(vf32, float)
DEFINE_TYPED_TASKS(vf64, double)
DEFINE_TYPED_TASKS(vi32, int32_t)
DEFINE_TYPED_TASKS(vi64, int64_t)

#define BY_DTYPE(dtype, name)              \
    ((dtype) == DT_FLOAT32   ? name##_vf32 \
     : (dtype) == DT_FLOAT64 ? name##_vf64 \
     : (dtype) == DT_INT32   ? name##_vi32 \
                             : name##_vi64)

static void count_task(void *context, int64_t begin, int64_t end) {
    const RowCounting *job = context;
    BY_DTYPE(job->dtype, count)(*job, begin, end);
}

static void scan_task(void *context, int64_t begin, int64_t end) {
    const RowScan *job = context;
    BY_DTYPE(job->dtype, scan)(*job, begin, end);
}

static int64_t longest(const int64_t *splits, int64_t count) {
    int64_t signs = splits[0], most = 0;
    for (int64_t i = 0; i < count; i++) {
        signs |= splits[i + 1] | (splits[i + 1] - splits[i]);
        most = max_i64(most, splits[i + 1] - splits[i]);
    }
    return signs < 0 ? -1 : most;
}

const RaggedLoops PER_ISA(ragged_loops) = {copy_task, pad_task, count_task, scan_task, longest};
