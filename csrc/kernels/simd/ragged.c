// Rows are mostly short, and a branch on their lengths would be mispredicted. So a task writes as many vectors for
// each row as nearly all of its rows need, and they run on into its next rows.
#include "kernels/simd/ragged.h"

#include "base/shape.h"
#include "kernels/simd/moves.h"
#include "kernels/simd/reduce/scans.h"
#include "kernels/simd/reduce/shuffles.h"

enum { MAX_USUAL_BYTES = 320, PREFETCHED_ROWS = 16 };

// A little under twice the mean, which whole vectors then round up.
ALWAYS_INLINE int64_t usual_bytes(int64_t all_bytes, int64_t runs) {
    const int64_t bytes = (2 * all_bytes - all_bytes / 8) / max_i64(runs, 1);
    return bytes > MAX_USUAL_BYTES ? 0 : bytes;
}

ALWAYS_INLINE void copy_over(char *out, const char *out_end, const char *in, const char *in_end, int64_t bytes,
                             int64_t usual) {
    const int64_t span = max_i64(bytes, usual), reach = span + VECTOR_BYTES;
    if (__builtin_expect(reach > out_end - out || reach > in_end - in || reach > MIN_LIBC_RUN, 0)) {
        move_run(out, in, (size_t)bytes, false);
        return;
    }
    int64_t done = 0;
    do store_vector(out + done, load_vector(in + done));
    while ((done += VECTOR_BYTES) < span);
}

ALWAYS_INLINE void fill_over(char *out, const char *out_end, vu8 pattern, int64_t bytes) {
    for (; bytes > 0 && out_end - out >= VECTOR_BYTES; out += VECTOR_BYTES, bytes -= VECTOR_BYTES)
        store_vector(out, pattern);
    if (bytes > 0) store_bytes(out, (vi8)pattern, (size_t)bytes, 1);
}

#define MIRRORED_INDEX(i, item_words) ((i) ^ (WORDS - (item_words)))

// With an `item_bytes` of 4 or 8 that is a constant, rows are reversed by whole vectors.
ALWAYS_INLINE void copy_stepping(const RangeCopy job, int64_t begin, int64_t end, int64_t item_bytes, bool reverses) {
    const RangeSource source = job.sources[0];
    char *out = job.out + job.splits[begin] * item_bytes;
    const char *out_end = job.out + job.splits[end] * item_bytes;
    const int64_t usual = usual_bytes(out_end - out, end - begin);
    for (int64_t row = begin; row < end; row++) {
        const int64_t start = source.starts[row], length = source.splits[row + 1] - source.splits[row];
        const int64_t span = max_i64(length * item_bytes, usual), in_end = (start + 1) * item_bytes;
        if (reverses && span + VECTOR_BYTES <= min_i64(out_end - out, in_end)) {
            for (int64_t done = 0; done < span; done += VECTOR_BYTES) {
                const vu8 x = load_vector(source.data + in_end - done - VECTOR_BYTES);
                store_vector(out + done, (vu8)(item_bytes == 4 ? SHUFFLE_WORDS(x, x, MIRRORED_INDEX, 1)
                                                               : SHUFFLE_WORDS(x, x, MIRRORED_INDEX, 2)));
            }
            out += length * item_bytes;
            continue;
        }
        for (int64_t i = 0; i < length; i++, out += item_bytes) {
            move_run(out, source.data + (start + i * job.step) * item_bytes, (size_t)item_bytes, false);
        }
    }
}

ALWAYS_INLINE void copy_sources(const RangeCopy job, int64_t begin, int64_t end, const RangeSource *restrict sources,
                                int n_sources, int64_t times) {
    char *out = job.out + job.splits[begin] * job.item_bytes;
    const char *out_end = job.out + job.splits[end] * job.item_bytes;
    const int64_t usual = usual_bytes(out_end - out, (end - begin) * n_sources * times);
    for (int64_t row = begin; row < end; row++) {
        if (times > 2 && job.splits[row] == job.splits[row + 1]) continue;
        if (n_sources == 1 && times == 1 && row + PREFETCHED_ROWS < end)
            __builtin_prefetch(sources->data + sources->starts[row + PREFETCHED_ROWS] * job.item_bytes + 16);
        for (int64_t time = 0; time < times; time++) {
            for (const RangeSource *source = sources; source < sources + n_sources; source++) {
                const int64_t bytes = (source->splits[row + 1] - source->splits[row]) * job.item_bytes;
                copy_over(out, out_end, source->data + source->starts[row] * job.item_bytes, source->end, bytes, usual);
                out += bytes;
            }
        }
    }
}

static void copy_task(void *context, int64_t begin, int64_t end) {
    const RangeCopy *job = context;
    if (job->step != 1 && job->item_bytes == 4) {
        copy_stepping(*job, begin, end, 4, job->step == -1);
    } else if (job->step != 1 && job->item_bytes == 8) {
        copy_stepping(*job, begin, end, 8, job->step == -1);
    } else if (job->step != 1) {
        copy_stepping(*job, begin, end, job->item_bytes, false);
    } else if (job->n_sources == 1 && job->times == 1) {
        copy_sources(*job, begin, end, job->sources, 1, 1);
    } else if (job->times == 1) {
        copy_sources(*job, begin, end, job->sources, job->n_sources, 1);
    } else {
        copy_sources(*job, begin, end, job->sources, job->n_sources, job->times);
    }
}

static void pad_task(void *context, int64_t begin, int64_t end) {
    const RowPadding job = *(const RowPadding *)context;
    vu8 pattern;
    for (int i = 0; i < VECTOR_BYTES; i++) pattern[i] = (uint8_t)job.element[i & (job.element_bytes - 1)];
    const int64_t row_bytes = job.width * job.item_bytes, usual = row_bytes > MAX_USUAL_BYTES ? 0 : row_bytes;
    const char *out_end = job.out + end * row_bytes;
    for (int64_t row = begin; row < end; row++) {
        const int64_t bytes = min_i64(job.splits[row + 1] - job.splits[row], job.width) * job.item_bytes;
        const char *in = job.in + job.splits[row] * job.item_bytes;
        char *out = job.out + row * row_bytes;
        if (usual && usual + VECTOR_BYTES <= min_i64(out_end - out, job.in_end - in)) {
            for (int64_t done = 0; done < usual; done += VECTOR_BYTES) {
                const vi8 is_given = leading_bytes_mask((size_t)min_i64(max_i64(bytes - done, 0), VECTOR_BYTES));
                store_vector(out + done, vu8_select(is_given, load_vector(in + done), pattern));
            }
            continue;
        }
        move_run(out, in, (size_t)bytes, false);
        fill_over(out + bytes, out_end, pattern, row_bytes - bytes);
    }
}

// Integers count on by adding, which is exact, and far quicker than multiplying.
#define DEFINE_TYPED_TASKS(V, T)                                                                                       \
    static void count_##V(const RowCounting job, int64_t begin, int64_t end) {                                         \
        const bool is_exact = (T)0.5 == 0;                                                                             \
        const int64_t last = job.splits[end];                                                                          \
        const int64_t usual =                                                                                          \
            usual_bytes((last - job.splits[begin]) * (int64_t)sizeof(T), end - begin) / (int64_t)sizeof(T);            \
        V lanes;                                                                                                       \
        for (int i = 0; i < LANES(T); i++) lanes[i] = (T)i;                                                            \
        T delta = *(const T *)job.deltas;                                                                              \
        V offsets = lanes * delta;                                                                                     \
        for (int64_t row = begin; row < end; row++) {                                                                  \
            const T start = ((const T *)job.starts)[row * job.start_stride];                                           \
            if (job.delta_stride) offsets = lanes * (delta = ((const T *)job.deltas)[row]);                            \
            const int64_t first = job.splits[row], length = job.splits[row + 1] - first,                               \
                          span = max_i64(length, usual);                                                               \
            const int64_t whole = min_i64(span, last - first - LANES(T) + 1);                                          \
            T *out = (T *)job.out + first;                                                                             \
            int64_t i = 0;                                                                                             \
            for (V next = start + offsets; i < whole; i += LANES(T), next += (T)(LANES(T) * delta)) {                  \
                V##_store(out + i, is_exact ? next : start + (lanes + (T)i) * delta);                                  \
            }                                                                                                          \
            for (; i < length; i++) out[i] = start + (T)i * delta;                                                     \
        }                                                                                                              \
    }                                                                                                                  \
    static void scan_##V(const RowScan job, int64_t begin, int64_t end) {                                              \
        const int64_t step = job.is_reversed ? -job.width : job.width;                                                 \
        for (int64_t row = begin; row < end; row++) {                                                                  \
            const int64_t length = job.splits[row + 1] - job.splits[row];                                              \
            if (length == 0) continue;                                                                                 \
            const int64_t first = (job.is_reversed ? job.splits[row + 1] - 1 : job.splits[row]) * job.width;           \
            const T *in = (const T *)job.in + first;                                                                   \
            T *out = (T *)job.out + first;                                                                             \
            if (length > 256) { /* The dense loop rounds less. */                                                      \
                const T *start = job.is_exclusive ? NULL : in;                                                         \
                const ScanBlock block = {out, start, start ? in + step : in, NULL, 1, 1, length - 1, step, job.width}; \
                PER_ISA(scan_table)[job.dtype].sum(&block);                                                            \
                continue;                                                                                              \
            }                                                                                                          \
            for (int64_t j = 0; j < job.width; j++) out[j] = job.is_exclusive ? 0 : in[j];                             \
            if (!job.is_exclusive) in += step;                                                                         \
            T total = out[0];                                                                                          \
            for (int64_t i = 1; job.width == 1 && i < length; i++) out[i * step] = total += in[(i - 1) * step];        \
            for (int64_t i = 1; job.width > 1 && i < length; i++, in += step, out += step) {                           \
                for (int64_t j = 0; j < job.width; j++) out[step + j] = out[j] + in[j];                                \
            }                                                                                                          \
        }                                                                                                              \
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
    if (begin < end) BY_DTYPE(job->dtype, count)(*job, begin, end);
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

static int64_t length_bound(const int64_t *splits, int64_t count) {
    int64_t signs = splits[0], bits = 0;
    for (int64_t i = 0; i < count; i++) {
        signs |= splits[i + 1];
        bits |= splits[i + 1] - splits[i];
    }
    return (signs | bits) < 0 ? -1 : bits;
}

static int64_t total(const int64_t *lengths, int64_t count, int64_t *bits) {
    int64_t sum = 0, any = 0;
    for (int64_t i = 0; i < count; i++) sum += lengths[i], any |= lengths[i];
    *bits = any;
    return sum;
}

// As in Python. `lowest` is -1 for a negative step, and else 0.
ALWAYS_INLINE int64_t clamped_bound(int64_t bound, int64_t length, int64_t lowest) {
    const int64_t place = bound + (length & bound >> 63);
    return max_i64(min_i64(place, length + lowest), lowest);
}

static void measure_slices(const void *context, int64_t *restrict lengths, int64_t begin, int64_t end) {
    const RowSlicing job = *(const RowSlicing *)context;
    const int64_t lowest = job.step >> 63, stride = job.step < 0 ? -job.step : job.step;
    for (int64_t row = begin; row < end; row++) {
        const int64_t start = job.splits[row], length = job.splits[row + 1] - start;
        const int64_t first = clamped_bound(job.begin, length, lowest), last = clamped_bound(job.end, length, lowest);
        job.starts[row] = start + first;
        lengths[row] = max_i64(((last - first) ^ lowest) - lowest, 0);
    }
    for (int64_t row = begin; stride > 1 && row < end; row++) {
        lengths[row] = (int64_t)(((uint64_t)lengths[row] + (uint64_t)stride - 1) / (uint64_t)stride);
    }
}

static void measure_mask(const void *context, int64_t *lengths, int64_t begin, int64_t end) {
    const RowMask job = *(const RowMask *)context;
    for (int64_t row = begin; row < end; row++) {
        const uint8_t *next = job.mask + job.splits[row];
        int64_t left = job.splits[row + 1] - job.splits[row], count = 0;
        for (; left >= VECTOR_BYTES; left -= VECTOR_BYTES, next += VECTOR_BYTES)
            count += __builtin_popcountll(lane_bits(vi8_load((const int8_t *)next) != 0, 1));
        const uint64_t bits = lane_bits(load_before(next, job.end, (size_t)left, 1) != 0, 1);
        lengths[row] = count + __builtin_popcountll(bits & ((1ULL << left) - 1));
    }
}

static void compare_ids(uint8_t *restrict differs, const void *ids, int id_bytes, int64_t count) {
    const int32_t *narrow = ids;
    const int64_t *wide = ids;
    for (int64_t i = 0; id_bytes == 4 && i < count; i++) differs[i] = narrow[i] != narrow[i + 1];
    for (int64_t i = 0; id_bytes == 8 && i < count; i++) differs[i] = wide[i] != wide[i + 1];
}

const RaggedLoops PER_ISA(ragged_loops) = {copy_task,    pad_task, count_task,   scan_task, measure_slices,
                                           measure_mask, longest,  length_bound, total,     compare_ids};
