// Copies between two strided views, of which those of `kernels/layout.h` are the ones with a contiguous side.
#pragma once

#include "base/dtype.h"
#include "base/shape.h"
#include "kernels/simd/copy_block.h"

// An output of this size would not stay in the cache, so it is written without being fetched first.
enum { MIN_STREAMED_BYTES = 24 << 20 };

// What is read or written in several passes is cut into blocks of about this much output, to stay in the L1 cache.
enum { COPY_BLOCK_BYTES = 12 << 10 };

// Zero of any dtype.
extern const char zero_element[MAX_ELEMENT_BYTES];

// Set it up with `copy_start`, and append the axes, outermost first.
typedef struct Copy {
    char *out;
    const char *in;
    int64_t element_bytes, count;
    int rank;
    CopyAxis axes[MAX_COPY_RANK];
} Copy;

static inline void copy_start(Copy *copy, void *out, const void *in, size_t element_bytes) {
    copy->out = out;
    copy->in = in;
    copy->element_bytes = (int64_t)element_bytes;
    copy->count = 1;
    copy->rank = 0;
}

// Adds an innermost axis, whose strides count elements, merging it with its neighbour where the two step like one.
static inline void copy_append(Copy *copy, int64_t size, int64_t out_stride, int64_t in_stride) {
    copy->count *= size;
    if (size == 1 || copy->count == 0) return;
    CopyAxis axis = {size, out_stride * copy->element_bytes, in_stride * copy->element_bytes};
    if (out_stride < 0) {
        // The vector loops write forwards.
        copy->out += (size - 1) * axis.out_stride;
        copy->in += (size - 1) * axis.in_stride;
        axis = (CopyAxis){size, -axis.out_stride, -axis.in_stride};
    }
    if (copy->rank > 0) {
        const CopyAxis *last = &copy->axes[copy->rank - 1];
        if (last->out_stride == size * axis.out_stride && last->in_stride == size * axis.in_stride) {
            axis.size *= last->size;
            copy->rank--;
        }
    }
    copy->axes[copy->rank++] = axis;
}

// Runs the copy over the pool. No two elements may go to one place.
void copy_run(const Copy *copy);

// Copies `rows` runs of `bytes` bytes, of which there may be none, on this thread. Strides count bytes.
static inline void copy_rows(char *out, int64_t out_stride, const char *in, int64_t in_stride, int64_t rows,
                             int64_t bytes, bool stream) {
    if (rows <= 0 || bytes <= 0) return;
    FOR_CPU(block_copier)->copy(out, in, &(CopyAxis){rows, out_stride, in_stride}, 1, (size_t)bytes, stream);
}
