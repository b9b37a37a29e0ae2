// The output is cut into slabs that fit the L1 cache. Each gets its interior, and then its borders from the inside out.
#include "kernels/pad.h"

#include "base/pool.h"
#include "kernels/accumulate.h"
#include "kernels/layout.h"

// With shorter rows it is faster to fill a whole slab first than to fill its borders.
enum { MIN_ROW_BYTES_FOR_BORDERS = 256 };

typedef enum Side { BEFORE, INSIDE, AFTER } Side;

// A stretch of a padded axis: position `start + i` shows the input's position `source + i * direction`.
typedef struct Stretch {
    int64_t start, length, source, direction;
} Stretch;

static inline int64_t padded_size(const PaddedAxis *axis) { return axis->before + axis->size + axis->after; }

static inline Stretch stretch_on(const PaddedAxis *axis, Side side, PadMode mode) {
    const int skipped = mode == PAD_REFLECT;
    if (side == BEFORE) return (Stretch){0, axis->before, axis->before - 1 + skipped, -1};
    if (side == INSIDE) return (Stretch){axis->before, axis->size, 0, 1};
    return (Stretch){axis->before + axis->size, axis->after, axis->size - 1 - skipped, -1};
}

typedef struct PadJob {
    char *out;
    const char *in;
    const Padding *padding;
    const char *constant;
    size_t element_bytes;
    bool stream;
    int cut_axis;  // Slabs are ranges along this axis.
    int64_t slices_per_slab;
    CopyAxis interior[MAX_RANK];
} PadJob;

static void fill_run(const PadJob *job, char *out, int64_t bytes) {
    const CopyAxis run = {bytes >> __builtin_ctzll(job->element_bytes), (int64_t)job->element_bytes, 0};
    FOR_CPU(block_copier)->copy(out, job->constant, &run, 1, job->element_bytes, job->stream);
}

// Writes `count` slices along the cut axis, whose inputs lie `direction` slices apart.
static void pad_slab(const PadJob *job, char *out, const char *in, int64_t count, int64_t direction) {
    const PadMode mode = job->padding->mode;
    const PaddedAxis *padded = job->padding->axes + job->cut_axis;
    const int rank = job->padding->rank - job->cut_axis;
    CopyAxis axes[MAX_RANK];
    axes[0] = job->interior[job->cut_axis];
    axes[0].size = count;
    axes[0].in_stride *= direction;
    char *corner = out;
    for (int i = 1; i < rank; i++) {
        axes[i] = job->interior[job->cut_axis + i];
        corner += padded[i].before * axes[i].out_stride;
    }
    const bool fills_first = mode == PAD_CONSTANT && rank > 1 && axes[rank - 2].out_stride < MIN_ROW_BYTES_FOR_BORDERS;
    if (fills_first) fill_run(job, out, count * axes[0].out_stride);
    FOR_CPU(block_copier)->copy(corner, in, axes, rank, job->element_bytes, job->stream);
    if (fills_first) return;
    for (int i = 0; i < rank; i++) axes[i].in_stride = mode == PAD_CONSTANT ? 0 : axes[i].out_stride;
    // The axes inside the present one are complete, so they count as one run.
    for (int i = rank - 1; i > 0; i--) {
        const int64_t stride = axes[i].out_stride;
        char *interior = corner;
        corner -= padded[i].before * stride;
        for (Side side = BEFORE; side <= AFTER; side += AFTER - BEFORE) {
            const Stretch border = stretch_on(&padded[i], side, mode);
            if (border.length == 0) continue;
            char *to = corner + border.start * stride;
            if (mode == PAD_CONSTANT) {
                const int64_t elements = border.length * stride >> __builtin_ctzll(job->element_bytes);
                axes[i] = (CopyAxis){elements, (int64_t)job->element_bytes, 0};
                FOR_CPU(block_copier)->copy(to, job->constant, axes, i + 1, job->element_bytes, job->stream);
            } else {
                axes[i] = (CopyAxis){border.length, stride, -stride};
                FOR_CPU(block_copier)->copy(to, interior + border.source * stride, axes, i + 1, stride, false);
            }
        }
    }
}

// Writes slices [begin, end), counted over all axes up to the cut.
static void pad_slices(void *context, int64_t begin, int64_t end) {
    const PadJob *job = context;
    const Padding *padding = job->padding;
    const int64_t slice_bytes = job->interior[job->cut_axis].out_stride;
    while (begin < end) {
        int64_t rest = begin, count = min_i64(end - begin, job->slices_per_slab), direction = 1, offset = 0;
        bool is_border = false;
        for (int i = job->cut_axis; i >= 0; i--) {
            const PaddedAxis *axis = &padding->axes[i];
            const int64_t position = i == 0 ? rest : rest % padded_size(axis);
            if (i > 0) rest /= padded_size(axis);
            const Side side = position < axis->before ? BEFORE : position < axis->before + axis->size ? INSIDE : AFTER;
            const Stretch stretch = stretch_on(axis, side, padding->mode);
            offset += (stretch.source + (position - stretch.start) * stretch.direction) * job->interior[i].in_stride;
            is_border |= side != INSIDE;
            if (i == job->cut_axis) {
                count = min_i64(count, stretch.start + stretch.length - position);
                direction = stretch.direction;
            }
        }
        if (is_border && padding->mode == PAD_CONSTANT) {
            fill_run(job, job->out + begin * slice_bytes, count * slice_bytes);
        } else {
            pad_slab(job, job->out + begin * slice_bytes, job->in + offset, count, direction);
        }
        begin += count;
    }
    finish_streaming(job->stream);
}

void pad_elements(void *padded, const void *in, const Padding *padding, const void *constant, size_t element_bytes) {
    PadJob job;
    job.out = padded;
    job.in = in;
    job.padding = padding;
    job.constant = constant;
    job.element_bytes = element_bytes;
    job.stream = false;
    int64_t out_bytes = (int64_t)element_bytes, in_bytes = out_bytes;
    for (int i = padding->rank - 1; i >= 0; i--) {
        if (out_bytes <= COPY_BLOCK_BYTES) job.cut_axis = i;
        job.interior[i] = (CopyAxis){padding->axes[i].size, out_bytes, in_bytes};
        out_bytes *= padded_size(&padding->axes[i]);
        in_bytes *= padding->axes[i].size;
    }
    if (in_bytes == 0) {
        fill_elements(padded, constant, element_bytes, out_bytes / (int64_t)element_bytes);
    } else if (out_bytes <= COPY_BLOCK_BYTES) {
        job.slices_per_slab = padded_size(&padding->axes[0]);
        pad_slices(&job, 0, job.slices_per_slab);
    } else {
        // What is written twice, or read back to be mirrored, must stay in the cache.
        const int inner_axes = padding->rank - 1 - job.cut_axis;
        const PaddedAxis *last = &padding->axes[padding->rank - 1];
        const bool is_written_once = padding->mode == PAD_CONSTANT
                                         ? padded_size(last) * (int64_t)element_bytes >= MIN_ROW_BYTES_FOR_BORDERS
                                         : inner_axes == 1 && last->before + last->after == 0;
        job.stream = out_bytes >= MIN_STREAMED_BYTES && (inner_axes == 0 || is_written_once);
        const int64_t slice_bytes = job.interior[job.cut_axis].out_stride;
        job.slices_per_slab = COPY_BLOCK_BYTES / slice_bytes;
        parallel_for_items(out_bytes / slice_bytes, 2 * slice_bytes, pad_slices, &job);
    }
}

typedef struct Folding {
    char *out;
    const char *padded;
    const Padding *padding;
    DType dtype;
    Stretch stretches[MAX_RANK];
} Folding;

static void fold_region(const Folding *job, bool is_interior) {
    const Padding *padding = job->padding;
    const int64_t element_bytes = (int64_t)dtype_size(job->dtype);
    int64_t out_strides[MAX_RANK], in_strides[MAX_RANK], out_stride = 1, in_stride = 1, out_start = 0, in_start = 0;
    for (int i = padding->rank - 1; i >= 0; i--) {
        out_strides[i] = out_stride * job->stretches[i].direction;
        in_strides[i] = in_stride;
        out_start += job->stretches[i].source * out_stride;
        in_start += job->stretches[i].start * in_stride;
        out_stride *= padding->axes[i].size;
        in_stride *= padded_size(&padding->axes[i]);
    }
    Copy copy;
    copy_start(&copy, job->out + out_start * element_bytes, job->padded + in_start * element_bytes, element_bytes);
    for (int i = 0; i < padding->rank; i++) copy_append(&copy, job->stretches[i].length, out_strides[i], in_strides[i]);
    if (is_interior) {
        copy_run(&copy);
    } else {
        accumulate(&copy, job->dtype);
    }
}

// Visits every combination of stretches on the axes from `axis` on, the interior first.
static void fold_regions(Folding *job, int axis, bool is_interior) {
    if (axis == job->padding->rank) {
        fold_region(job, is_interior);
        return;
    }
    const Side sides[] = {INSIDE, BEFORE, AFTER};
    for (int i = 0; i < 3; i++) {
        job->stretches[axis] = stretch_on(&job->padding->axes[axis], sides[i], job->padding->mode);
        if (job->stretches[axis].length > 0) fold_regions(job, axis + 1, is_interior && sides[i] == INSIDE);
    }
}

void fold_mirror_images(void *out, const void *padded, const Padding *padding, DType dtype) {
    fold_regions(&(Folding){out, padded, padding, dtype}, 0, true);
}
