#include "kernels/reduce/scan.h"

#include <math.h>
#include <string.h>

#include "kernels/elementwise/step.h"
#include "kernels/reduce/columns.h"
#include "kernels/reduce/workspace.h"
#include "kernels/simd/reduce/scans.h"

// `next` gives a row's successor from its element `y` and the position `at`.
#define DEFINE_SCALAR_SCAN(name, T, identity, next)                                                          \
    static void name(const ScanBlock *block) {                                                               \
        const ScanBlock b = *block;                                                                          \
        T *out = b.out;                                                                                      \
        const T *first = b.first, *terms = b.terms;                                                          \
        for (int64_t start = 0; start < b.outer * b.slab; start += b.slab) {                                 \
            for (int64_t at = start; at < start + b.width; at++) out[at] = first ? first[at] : identity;     \
            if (b.width == 1) {                                                                              \
                T y = out[start];                                                                            \
                for (int64_t i = 0, at = start; i < b.steps; i++, at += b.step) out[at + b.step] = y = next; \
                continue;                                                                                    \
            }                                                                                                \
            for (int64_t i = 0, row = start; i < b.steps; i++, row += b.step) {                              \
                for (int64_t at = row; at < row + b.width; at++) {                                           \
                    T y = out[at];                                                                           \
                    out[at + b.step] = next;                                                                 \
                }                                                                                            \
            }                                                                                                \
        }                                                                                                    \
    }

#define DEFINE_RECURRENCE(name, T) DEFINE_SCALAR_SCAN(name, T, 0, y *terms[at] + ((const T *)b.addends)[at])

DEFINE_SCALAR_SCAN(product_complex64, float _Complex, 1, (y * terms[at]))
DEFINE_SCALAR_SCAN(product_complex128, double _Complex, 1, (y * terms[at]))
DEFINE_SCALAR_SCAN(sum_uint8, uint8_t, 0, (y + terms[at]))
DEFINE_SCALAR_SCAN(sum_uint16, uint16_t, 0, (y + terms[at]))
DEFINE_SCALAR_SCAN(product_uint8, uint8_t, 1, (y * terms[at]))
DEFINE_SCALAR_SCAN(product_uint16, uint16_t, 1, (1u * y * terms[at]))
DEFINE_RECURRENCE(recurrence_float32, float)
DEFINE_RECURRENCE(recurrence_float64, double)
DEFINE_RECURRENCE(recurrence_complex64, float _Complex)
DEFINE_RECURRENCE(recurrence_complex128, double _Complex)

DECLARE_PER_ISA(const LoopTable, exp_loops);
DECLARE_PER_ISA(const LoopTable, log1p_loops);

// Each column carries its largest term so far, and the sum of the other terms' exponentials relative to that. The
// exponentials and logarithms of a band of rows are each taken at once.
#define DEFINE_LOGSUMEXP_SCAN(name, T, dtype)                                                                      \
    static void name##_strip(const ScanBlock *b, int64_t start, int64_t width) {                                   \
        T *out = (T *)b->out + start, latest[STRIP], tops[BAND], values[BAND];                                     \
        const T *terms = (const T *)b->terms + start;                                                              \
        double sums[STRIP];                                                                                        \
        bool rises[BAND];                                                                                          \
        for (int64_t j = 0; j < width; j++) {                                                                      \
            out[j] = latest[j] = b->first ? ((const T *)b->first)[start + j] : -(T)INFINITY;                       \
            sums[j] = 0;                                                                                           \
        }                                                                                                          \
        const int64_t step = b->step, band = BAND / width;                                                         \
        for (int64_t left = b->steps; left > 0; left -= band, terms += band * step, out += band * step) {          \
            const int64_t rows = min_i64(left, band);                                                              \
            for (int64_t j = 0; j < width; j++) {                                                                  \
                T top = latest[j];                                                                                 \
                for (int64_t i = 0, at = j * rows; i < rows; i++, at++) {                                          \
                    const T x = terms[i * step + j];                                                               \
                    rises[at] = x > top;                                                                           \
                    values[at] = x == top ? 0 : -(T)fabs((double)(x - top));                                       \
                    tops[at] = top = x > top ? x : top;                                                            \
                }                                                                                                  \
                latest[j] = top;                                                                                   \
            }                                                                                                      \
            FOR_CPU(exp_loops)->of[dtype](values, (const void *[]){values}, 0, rows * width);                      \
            for (int64_t j = 0; j < width; j++) {                                                                  \
                double sum = sums[j];                                                                              \
                for (int64_t at = j * rows; at < (j + 1) * rows; at++) {                                           \
                    values[at] = (T)(sum = rises[at] ? (sum + 1) * values[at] : sum + values[at]);                 \
                }                                                                                                  \
                sums[j] = sum;                                                                                     \
            }                                                                                                      \
            FOR_CPU(log1p_loops)->of[dtype](values, (const void *[]){values}, 0, rows * width);                    \
            for (int64_t j = 0; j < width; j++) {                                                                  \
                for (int64_t i = 0; i < rows; i++)                                                                 \
                    out[(i + 1) * step + j] = tops[j * rows + i] + values[j * rows + i];                           \
            }                                                                                                      \
        }                                                                                                          \
    }                                                                                                              \
    static void name(const ScanBlock *b) {                                                                         \
        for (int64_t slab = 0; slab < b->outer * b->slab; slab += b->slab) {                                       \
            for (int64_t j = 0; j < b->width; j += STRIP) name##_strip(b, slab + j, min_i64(STRIP, b->width - j)); \
        }                                                                                                          \
    }

enum { STRIP = 32, BAND = 512 };
DEFINE_LOGSUMEXP_SCAN(logsumexp_float32, float, DT_FLOAT32)
DEFINE_LOGSUMEXP_SCAN(logsumexp_float64, double, DT_FLOAT64)

// These are scanned as they are, since widening them would take up to eight times the result's memory.
static bool is_narrow_integer(DType dtype) { return dtype_in(dtype, INTEGER_TYPES) && dtype_size(dtype) < 4; }

static ScanLoop choose_loop(ScanKind kind, DType dtype) {
    static const ScanLoop recurrences[DT_COUNT] = {[DT_FLOAT32] = recurrence_float32,
                                                   [DT_FLOAT64] = recurrence_float64,
                                                   [DT_COMPLEX64] = recurrence_complex64,
                                                   [DT_COMPLEX128] = recurrence_complex128};
    if (kind == SCAN_LOGSUMEXP) return dtype == DT_FLOAT32 ? logsumexp_float32 : logsumexp_float64;
    if (kind == SCAN_RECURRENCE) return recurrences[dtype];
    if (dtype_in(dtype, COMPLEX_TYPES)) return dtype == DT_COMPLEX64 ? product_complex64 : product_complex128;
    if (dtype_size(dtype) == 1) return kind == SCAN_SUM ? sum_uint8 : product_uint8;
    if (dtype_size(dtype) == 2) return kind == SCAN_SUM ? sum_uint16 : product_uint16;
    const ScanLoops *loops = &(*FOR_CPU(scan_table))[dtype];
    return kind == SCAN_SUM ? loops->sum : loops->product;
}

typedef struct ScanJob {
    ScanBlock whole;
    ScanLoop loop;
    DType dtype;
    size_t bytes;
    void *offsets;  // For each part of a long row.
} ScanJob;

static ScanBlock block_at(const ScanJob *job, int64_t index) {
    ScanBlock block = job->whole;
    block.out = element_at(block.out, index, job->bytes);
    block.terms = element_at(block.terms, index, job->bytes);
    if (block.first) block.first = element_at(block.first, index, job->bytes);
    if (block.addends) block.addends = element_at(block.addends, index, job->bytes);
    return block;
}

static void scan_slabs(void *context, int64_t begin, int64_t end) {
    const ScanJob *job = context;
    ScanBlock block = block_at(job, begin * job->whole.slab);
    block.outer = end - begin;
    job->loop(&block);
}

static void scan_strips(void *context, int64_t begin, int64_t end) {
    const ScanJob *job = context;
    ScanBlock block = block_at(job, begin);
    block.width = end - begin;
    job->loop(&block);
}

static void sum_part(const ScanJob *job, int64_t begin, int64_t end, bool writes, void *offset) {
    ScanBlock part = block_at(job, begin * job->whole.step);
    void *out = writes ? element_at(part.out, part.step, job->bytes) : NULL;
    (*FOR_CPU(scan_table))[job->dtype].sum_row(out, part.terms, end - begin, part.step, offset);
}

static void total_part(void *context, int64_t begin, int64_t end) {
    const ScanJob *job = context;
    int64_t total = 0;
    sum_part(job, begin, end, false, &total);
    memcpy(element_at(job->offsets, begin / TILE_ELEMENTS, job->bytes), &total, job->bytes);
}

static void write_part(void *context, int64_t begin, int64_t end) {
    const ScanJob *job = context;
    int64_t offset;
    memcpy(&offset, element_at(job->offsets, begin / TILE_ELEMENTS, job->bytes), job->bytes);
    sum_part(job, begin, end, true, &offset);
}

// Shares one row out: the parts are totalled, and then each is written from the total before it. This goes in waves
// that stay in the cache.
static void sum_long_row(const ScanJob *job) {
    enum { WAVE_PARTS = 64, WAVE = WAVE_PARTS * TILE_ELEMENTS };
    int64_t offsets[WAVE_PARTS], sum = 0;
    ScanJob wave = *job;
    wave.offsets = offsets;
    if (job->whole.first) memcpy(&sum, job->whole.first, job->bytes);
    memcpy(job->whole.out, &sum, job->bytes);
    for (int64_t done = 0; done < job->whole.steps; done += WAVE) {
        int64_t count = min_i64(job->whole.steps - done, WAVE);
        wave.whole = block_at(job, done * job->whole.step);
        parallel_for(count, TILE_ELEMENTS, total_part, &wave);
        for (int64_t part = 0; part * TILE_ELEMENTS < count; part++) {
            int64_t before = sum;
            void *total = element_at(offsets, part, job->bytes);
            (*FOR_CPU(scan_table))[job->dtype].sum_row(NULL, total, 1, 1, &sum);
            memcpy(total, &before, job->bytes);
        }
        parallel_for(count, TILE_ELEMENTS, write_part, &wave);
    }
}

static ScanJob plan_scan(const Scan *scan, void *out, const void *terms, const void *addends) {
    const Lanes lanes = scan->lanes;
    const size_t bytes = dtype_size(scan->dtype);
    const int64_t slab = lanes.length * lanes.inner, step = scan->is_reversed ? -lanes.inner : lanes.inner;
    ScanJob job = {{out, terms, terms, addends, lanes.outer, slab, lanes.length - 1, step, lanes.inner},
                   choose_loop(scan->kind, scan->dtype),
                   scan->dtype,
                   bytes};
    if (scan->is_reversed) job.whole = block_at(&job, slab - lanes.inner);
    if (scan->is_exclusive) {
        job.whole.first = NULL;
    } else if (lanes.length > 1) {
        job.whole.terms = element_at(job.whole.terms, step, bytes);
    }
    return job;
}

// Threads that share a row contend for the cache lines at the borders, which takes as long as streaming this much.
enum { MIN_SHARED_ROW = 16 << 10 };

enum { ARRANGED_BYTES = 32 << 10, ARRANGED_ROWS = 16 };

typedef struct Arranged {
    Scan scan;
    char *out;
    const char *terms;
} Arranged;

static void scan_as_columns(void *context, int64_t begin, int64_t end) {
    const Arranged *whole = context;
    _Alignas(64) char terms[ARRANGED_BYTES], results[ARRANGED_BYTES];
    Scan scan = whole->scan;
    const size_t bytes = dtype_size(scan.dtype);
    const int64_t slab_bytes = scan.lanes.length * scan.lanes.inner * (int64_t)bytes;
    const int64_t most = max_i64(ARRANGED_BYTES / 4 / slab_bytes & -ARRANGED_ROWS, ARRANGED_ROWS);
    for (; begin < end; begin += most) {
        const Lanes lanes = {min_i64(most, end - begin), whole->scan.lanes.length, whole->scan.lanes.inner};
        scan.lanes = as_columns(&lanes);
        to_columns(terms, whole->terms + begin * slab_bytes, &lanes, bytes);
        const ScanJob job = plan_scan(&scan, results, terms, NULL);
        job.loop(&job.whole);
        from_columns(whole->out + begin * slab_bytes, results, &lanes, bytes);
    }
}

// A row's products are a chain, however long it is.
static bool suits_columns(const Scan *scan) {
    const Lanes *lanes = &scan->lanes;
    const size_t bytes = dtype_size(scan->dtype);
    if (scan->kind == SCAN_RECURRENCE || dtype_in(scan->dtype, COMPLEX_TYPES) || is_narrow_integer(scan->dtype))
        return false;
    return gains_as_columns(lanes, bytes) ||
           (scan->kind == SCAN_PRODUCT && lanes->inner == 1 && lanes->outer >= ARRANGED_ROWS &&
            ARRANGED_ROWS * lanes->length * (int64_t)bytes <= ARRANGED_BYTES);
}

static void scan_in_dtype(const Scan *given, DType dtype, void *out, const void *terms, const void *addends) {
    const bool has_parts = given->kind == SCAN_SUM && dtype_in(dtype, COMPLEX_TYPES);
    Scan scan = *given;
    scan.dtype = has_parts ? dtype_real_part(dtype) : dtype;
    scan.lanes.inner *= 1 + has_parts;
    const Lanes lanes = scan.lanes;
    const int64_t cost = (int64_t)dtype_size(scan.dtype) * (scan.kind == SCAN_LOGSUMEXP ? 32 : 2);
    const int64_t slab_cost = lanes.length * lanes.inner * cost;
    if (suits_columns(&scan)) {
        parallel_for(lanes.outer, even_grain(lanes.outer, grain_for_bytes(slab_cost), ARRANGED_ROWS), scan_as_columns,
                     &(Arranged){scan, out, terms});
        return;
    }
    ScanJob job = plan_scan(&scan, out, terms, addends);
    if (element_count(&lanes) <= TILE_ELEMENTS) {
        job.loop(&job.whole);
    } else if (scan.kind == SCAN_SUM && lanes.inner == 1 && lanes.outer == 1 && lanes.length > 4 * TILE_ELEMENTS &&
               !is_narrow_integer(dtype)) {
        sum_long_row(&job);
    } else if (lanes.outer >= 4 * pool_size() || lanes.inner * cost < MIN_SHARED_ROW) {
        parallel_for_items(lanes.outer, slab_cost, scan_slabs, &job);
    } else {
        // Columns are independent, so their division may follow the pool. Wide strips stream best.
        int64_t strip = min_i64(ceil_div(lanes.inner, pool_size() * NARROW) * NARROW, TILE_LANES);
        parallel_for(lanes.inner, strip, scan_strips, &job);
    }
}

bool run_scan(const Scan *scan, void *out, const void *terms, const void *addends) {
    const DType working = is_narrow_integer(scan->dtype) ? scan->dtype : dtype_for_arithmetic(scan->dtype);
    if (dtype_size(working) == dtype_size(scan->dtype)) {
        scan_in_dtype(scan, working, out, terms, addends);
        return true;
    }
    const int64_t count = element_count(&scan->lanes);
    const size_t bytes = (size_t)count * dtype_size(working);
    Workspace space;
    char *wide = workspace_take(&space, (addends ? 3 : 2) * bytes);
    if (!wide) return false;
    convert_elements(working, wide + bytes, scan->dtype, terms, count);
    if (addends) convert_elements(working, wide + 2 * bytes, scan->dtype, addends, count);
    scan_in_dtype(scan, working, wide, wide + bytes, addends ? wide + 2 * bytes : NULL);
    convert_elements(scan->dtype, out, working, wide, count);
    workspace_release(&space);
    return true;
}
