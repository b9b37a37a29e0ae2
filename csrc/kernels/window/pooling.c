#include "kernels/window/pooling.h"

#include <string.h>

#include "base/pool.h"
#include "kernels/copy.h"
#include "kernels/layout.h"
#include "kernels/reduce/workspace.h"

// Windows may overlap, so only whole images can be added to on different threads. A slab has enough to share.
enum { MIN_SHARED_IMAGES = 16 };

typedef struct PoolingJob {
    Pooling kind;
    DType dtype;
    const Window *window;
    void *in, *other, *pooled;
} PoolingJob;

// The first input of a window that is no padding. `*taps` is how many there are.
static int64_t clip_window(const WindowAxis *a, int64_t output, int64_t *taps) {
    const int64_t start = output * a->stride - a->before, first = max_i64(start, 0);
    *taps = min_i64(start + a->taps, a->in) - first;
    return first;
}

// Handles output pixels [begin, end) of the slab.
static void pool_pixels(void *context, int64_t begin, int64_t end) {
    const PoolingJob *job = context;
    const WindowAxis *z = job->window->axes, *y = z + 1, *x = z + 2;
    const PoolingKernels *all = FOR_CPU(pooling_kernels);
    PoolingKernel *kernel = (job->dtype == DT_FLOAT32   ? all->f32
                             : job->dtype == DT_FLOAT64 ? all->f64
                                                        : all->i64)[job->kind];
    const size_t size = dtype_size(job->dtype);
    const int64_t channels = job->window->in_channels, line = x->in * channels;
    PoolingRun run = {.channels = channels,
                      x->stride * channels,
                      .tap_strides = {z->dilation * y->in * line, y->dilation * line, x->dilation * channels}};
    const int64_t whole_end = min_i64(x->out, (x->in + x->before - x->taps + x->stride) / x->stride);
    int64_t column = begin % x->out, row = begin / x->out % y->out, plane = begin / x->out / y->out;
    for (int64_t pixel = begin; pixel < end; plane++, row = 0) {
        const int64_t first_plane = plane / z->out * z->in + clip_window(z, plane % z->out, &run.taps[0]);
        for (; row < y->out && pixel < end; row++, column = 0) {
            const int64_t first_line = first_plane * y->in + clip_window(y, row, &run.taps[1]);
            for (; column < x->out && pixel < end; column += run.count, pixel += run.count) {
                const int64_t start = first_line * line + clip_window(x, column, &run.taps[2]) * channels;
                run.count = run.taps[2] == x->taps ? min_i64(whole_end - column, end - pixel) : 1;
                run.in = element_at(job->in, start, size);
                run.other = element_at(job->other, start, size);
                run.pooled = element_at(job->pooled, pixel * channels, size);
                kernel(&run);
            }
        }
    }
}

static void add_to_images(void *context, int64_t begin, int64_t end) {
    const PoolingJob *job = context;
    const Window *w = job->window;
    const size_t image_bytes = (size_t)(in_pixels(w) * w->in_channels) * dtype_size(job->dtype);
    memset(element_at(job->other, begin, image_bytes), 0, (size_t)(end - begin) * image_bytes);
    pool_pixels(context, begin * out_pixels(w), end * out_pixels(w));
}

// The images come in the order of `pool_windows`' list.
static bool pool_slab(void *context, const Window *slab, void *const *images) {
    PoolingJob *job = context;
    const Pooling kind = job->kind;
    job->window = slab;
    job->in = images[kind == ADD_SHARES];
    job->pooled = images[kind == ADD_SHARES ? 0 : kind == TAKE_AT_MAXIMUM ? 2 : 1];
    job->other = kind == ADD_AT_MAXIMUM ? images[2] : kind == TAKE_AT_MAXIMUM ? images[1] : job->in;
    // A few channels cost as much as a vector of them.
    int64_t pixel_bytes = max_i64(slab->in_channels * (int64_t)dtype_size(job->dtype), 32);
    for (int i = 0; i < SPATIAL_AXES; i++) pixel_bytes *= min_i64(slab->axes[i].taps, slab->axes[i].in);
    const int64_t grain = grain_for_bytes(pixel_bytes);
    if (pooling_adds(kind)) {
        parallel_for(slab->batch, ceil_div(grain, 2 * out_pixels(slab)), add_to_images, job);
    } else {
        parallel_for(slab->batch * out_pixels(slab), grain, pool_pixels, job);
    }
    return true;
}

// float32 holds every narrow integer, though not every sum of them.
static DType working_dtype(DType dtype, Pooling kind) {
    if (dtype_in(dtype, FLOAT_TYPES)) return dtype_widened(dtype);
    return dtype_size(dtype) <= 2 && !pooling_adds(kind) ? DT_FLOAT32 : DT_INT64;
}

bool pool_windows(const Window *w, Pooling kind, DType dtype, const void *in, void *other, void *pooled) {
    if (out_pixels(w) == 0) {
        fill_elements(other, zero_element, dtype_size(dtype), w->batch * in_pixels(w) * w->in_channels);
        return true;
    }
    Images images = {0, true, dtype, working_dtype(dtype, kind)};
    if (kind != ADD_SHARES) images.list[images.count++] = (ImageBatch){(void *)in, INPUT_SIDE};
    if (kind == TAKE_AT_MAXIMUM) images.list[images.count++] = (ImageBatch){other, INPUT_SIDE};
    images.list[images.count++] = (ImageBatch){pooled, OUTPUT_SIDE};
    if (pooling_adds(kind)) images.list[images.count++] = (ImageBatch){other, INPUT_SIDE};
    return for_each_slab(w, &images, pooling_adds(kind) ? MIN_SHARED_IMAGES : 1, pool_slab,
                         &(PoolingJob){kind, images.working});
}
