// A window that slides over a batch of images, for convolutions and pooling.
#pragma once

#include "base/dtype.h"
#include "base/shape.h"

// Images with fewer spatial axes get leading ones of size 1.
enum { SPATIAL_AXES = 3 };

// Tap t of output o reads input o * stride + t * dilation - before, which may lie in the padding.
typedef struct WindowAxis {
    int64_t in, out, taps, stride, dilation, before;
} WindowAxis;

typedef struct Window {
    int64_t batch, in_channels, out_channels, groups;
    bool channels_first;
    WindowAxis axes[SPATIAL_AXES];
} Window;

static inline int64_t in_pixels(const Window *w) { return w->axes[0].in * w->axes[1].in * w->axes[2].in; }
static inline int64_t out_pixels(const Window *w) { return w->axes[0].out * w->axes[1].out * w->axes[2].out; }
static inline int64_t tap_count(const Window *w) { return w->axes[0].taps * w->axes[1].taps * w->axes[2].taps; }

typedef enum Side { INPUT_SIDE, OUTPUT_SIDE } Side;

// Images shaped like the window's input or its output.
typedef struct ImageBatch {
    void *data;
    Side side;
} ImageBatch;

// The batches that a kernel works on, none of them empty.
typedef struct Images {
    int count;
    bool last_is_written;  // The others are read.
    DType stored, working;
    ImageBatch list[3];
} Images;

// Handles `slab->batch` images, which have their channels last and the working dtype.
typedef bool SlabTask(void *context, const Window *slab, void *const *images);

// Runs `task` in turn on slabs of the batch, of a few megabytes or about `min_images` images if those are larger, and
// converts the images on the way in and out. So no scratch memory grows with the batch.
bool for_each_slab(const Window *w, const Images *images, int64_t min_images, SlabTask *task, void *context);
