// Strided views of a buffer. Broadcasts, tiles, slices, reversals and transposes are all copies through one.
#pragma once

#include <stddef.h>

#include "base/shape.h"

// Tiling splits each axis in two. Axes of size 1 are dropped, so even that needs fewer than this for any real size.
enum { MAX_LAYOUT_RANK = 2 * MAX_RANK };

// Element (i, j, ...) of the view is element i * axes[0].stride + j * axes[1].stride + ... of the buffer. A stride
// may be zero or negative. Start with `rank = 0` and append the axes, outermost first.
typedef struct Layout {
    int rank;
    struct {
        int64_t size, stride;
    } axes[MAX_LAYOUT_RANK];
} Layout;

// Adds an innermost axis, merging it with its neighbour where the two step like one.
static inline void layout_append(Layout *layout, int64_t size, int64_t stride) {
    if (size == 1) return;
    int last = layout->rank - 1;
    if (last >= 0 && layout->axes[last].stride == size * stride) {
        size *= layout->axes[last].size;
    } else {
        last = layout->rank++;
    }
    layout->axes[last].size = size;
    layout->axes[last].stride = stride;
}

static inline bool layout_is_contiguous(const Layout *layout) {
    return layout->rank == 0 || (layout->rank == 1 && layout->axes[0].stride == 1);
}

// The view that broadcasts a contiguous buffer of shape `dims` to `out_dims`.
void layout_broadcast(Layout *layout, int rank, const int64_t *dims, int out_rank, const int64_t *out_dims);

// Copies elements [begin, end) of the view, counted in row-major order, to the start of `out`, on this thread.
void layout_read_range(void *out, const void *buffer, const Layout *layout, size_t element_bytes, int64_t begin,
                       int64_t end);

// The reverse: copies the start of `in` to elements [begin, end) of the view.
void layout_write_range(void *buffer, const Layout *layout, const void *in, size_t element_bytes, int64_t begin,
                        int64_t end);

// Copies the whole view to contiguous `out`, over the pool.
void layout_read(void *out, const void *buffer, const Layout *layout, size_t element_bytes);

// Copies contiguous `in` into the whole view, whose elements are distinct, over the pool.
void layout_write(void *buffer, const Layout *layout, const void *in, size_t element_bytes);

// out[column * out_stride + row] = in[row * in_stride + column], on this thread. Strides count elements.
void transpose_block(void *out, int64_t out_stride, const void *in, int64_t in_stride, int64_t rows, int64_t columns,
                     size_t element_bytes);

// `memcpy`, and filling with one element, over the pool.
void copy_bytes(void *out, const void *in, size_t bytes);
void fill_elements(void *out, const void *element, size_t element_bytes, int64_t count);
