#include "kernels/layout.h"

#include "kernels/copy.h"

_Static_assert((int)MAX_LAYOUT_RANK <= (int)MAX_COPY_RANK, "a copy must hold any layout");

void layout_broadcast(Layout *layout, int rank, const int64_t *dims, int out_rank, const int64_t *out_dims) {
    int64_t strides[MAX_RANK], stride = 1;
    for (int i = rank - 1; i >= 0; stride *= dims[i--]) strides[i] = dims[i] == 1 ? 0 : stride;
    layout->rank = 0;
    for (int i = 0, axis = rank - out_rank; i < out_rank; i++, axis++) {
        layout_append(layout, out_dims[i], axis < 0 ? 0 : strides[axis]);
    }
}

typedef enum Direction { FROM_VIEW, TO_VIEW } Direction;

// The copy between a view and contiguous memory.
static inline void describe_copy(Copy *copy, void *out, const void *in, const Layout *layout, size_t element_bytes,
                                 Direction direction) {
    copy_start(copy, out, in, element_bytes);
    copy->rank = layout->rank;
    for (int i = layout->rank - 1; i >= 0; i--) {
        const int64_t size = layout->axes[i].size;
        const int64_t packed = copy->count * copy->element_bytes,
                      strided = layout->axes[i].stride * copy->element_bytes;
        copy->axes[i] = direction == FROM_VIEW ? (CopyAxis){size, packed, strided} : (CopyAxis){size, strided, packed};
        copy->count *= size;
    }
}

// Copies bytes [begin, end) of the contiguous side of the axes from `axis` on, which is at most two partial slices and
// a box between them. `out` and `in` are where those bytes start on the contiguous side, and byte 0 on the other.
static void copy_range(Copy *copy, int axis, char *out, const char *in, int64_t begin, int64_t end,
                       Direction direction) {
    CopyAxis *axes = &copy->axes[axis];
    const int64_t slice_bytes = direction == FROM_VIEW ? axes->out_stride : axes->in_stride;
    int64_t index = begin == 0 ? 0 : begin / slice_bytes;
    while (begin < end) {
        char *to = direction == TO_VIEW ? out + index * axes->out_stride : out;
        const char *from = direction == FROM_VIEW ? in + index * axes->in_stride : in;
        const int64_t start = index * slice_bytes;
        int64_t stop = min_i64(start + slice_bytes, end);
        if (stop - begin < slice_bytes) {
            copy_range(copy, axis + 1, to, from, begin - start, stop - start, direction);
            index++;
        } else {
            const int64_t size = axes->size;
            axes->size = (end - begin) / slice_bytes;
            FOR_CPU(block_copier)->copy(to, from, axes, copy->rank - axis, (size_t)copy->element_bytes, false);
            index += axes->size;
            stop = index * slice_bytes;
            axes->size = size;
        }
        if (direction == FROM_VIEW) {
            out += stop - begin;
        } else {
            in += stop - begin;
        }
        begin = stop;
    }
}

static inline void move_range(void *out, const void *in, const Layout *layout, size_t element_bytes, int64_t begin,
                              int64_t end, Direction direction) {
    if (begin >= end) return;
    Copy copy;
    describe_copy(&copy, out, in, layout, element_bytes, direction);
    if (end - begin == copy.count) {
        FOR_CPU(block_copier)->copy(out, in, copy.axes, copy.rank, element_bytes, false);
    } else {
        copy_range(&copy, 0, out, in, begin * copy.element_bytes, end * copy.element_bytes, direction);
    }
}

void layout_read_range(void *out, const void *buffer, const Layout *layout, size_t element_bytes, int64_t begin,
                       int64_t end) {
    move_range(out, buffer, layout, element_bytes, begin, end, FROM_VIEW);
}

void layout_write_range(void *buffer, const Layout *layout, const void *in, size_t element_bytes, int64_t begin,
                        int64_t end) {
    move_range(buffer, in, layout, element_bytes, begin, end, TO_VIEW);
}

void layout_read(void *out, const void *buffer, const Layout *layout, size_t element_bytes) {
    Copy copy;
    describe_copy(&copy, out, buffer, layout, element_bytes, FROM_VIEW);
    copy_run(&copy);
}

void layout_write(void *buffer, const Layout *layout, const void *in, size_t element_bytes) {
    Copy copy;
    describe_copy(&copy, buffer, in, layout, element_bytes, TO_VIEW);
    copy_run(&copy);
}

void transpose_block(void *out, int64_t out_stride, const void *in, int64_t in_stride, int64_t rows, int64_t columns,
                     size_t element_bytes) {
    if (rows <= 0 || columns <= 0) return;
    const int64_t unit = (int64_t)element_bytes;
    const CopyAxis axes[] = {{columns, out_stride * unit, unit}, {rows, unit, in_stride * unit}};
    FOR_CPU(block_copier)->copy(out, in, axes, 2, element_bytes, false);
}

void copy_bytes(void *out, const void *in, size_t bytes) {
    Copy copy;
    copy_start(&copy, out, in, 1);
    copy_append(&copy, (int64_t)bytes, 1, 1);
    copy_run(&copy);
}

void fill_elements(void *out, const void *element, size_t element_bytes, int64_t count) {
    Copy copy;
    copy_start(&copy, out, element, element_bytes);
    copy_append(&copy, count, 1, 0);
    copy_run(&copy);
}
