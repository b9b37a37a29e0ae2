// What the ops that move data have in common.
#pragma once

#include "core/batch.h"
#include "core/gradient.h"
#include "core/shape_rule.h"
#include "kernels/layout.h"

// The plan of an op whose output is a strided view of input 0, which starts `offset` elements in.
typedef struct View {
    int64_t offset;
    Layout layout;
} View;

static inline View *start_view(Call *c, int64_t offset) {
    View *view = PLAN(c, View);
    view->offset = offset;
    view->layout.rank = 0;
    return view;
}

// Sets the output of such an op. It shares the input's buffer if the view is known and contiguous.
static inline bool set_output_from_view(Call *c, int rank, const int64_t *dims, bool is_known) {
    const View *view = PLAN(c, View);
    if (is_known && layout_is_contiguous(&view->layout) && c->in[0]->count > 0 && dims_product(dims, 0, rank) > 0) {
        return set_output_view(c, rank, dims, view->offset);
    }
    return set_output(c, 0, c->in[0]->dtype, rank, dims);
}

// The kernel of such an op.
bool read_view(Call *c);

// Sets output 0 to the dtype of `x` and a shape of which at most the rank is known.
bool set_output_of_rank(Call *c, const Tensor *x, int rank);

// Reads input `index`, a vector with an entry for each axis of `x`, and learns `x`'s rank from it where that is
// unknown. If only the rank is known, it stands in for the vector's length.
bool read_axis_values(Call *c, int index, const char *what, Shape *x, Ints *values);

// Reads input `index`, a matrix with a pair of amounts, neither negative, for each of `count` axes, if that is known.
bool read_margins(Call *c, int index, const char *what, int count, Ints *margins);

// Gives a shape of unknown rank that many unknown sizes. The rank is at most MAX_RANK.
static inline void assume_rank(Shape *shape, int rank) {
    if (shape->rank != UNKNOWN) return;
    shape->rank = rank;
    for (int i = 0; i < rank; i++) shape->dims[i] = UNKNOWN;
}

// Likewise for a list of unknown length.
static inline void assume_count(Ints *ints, int count) {
    if (ints->count != UNKNOWN) return;
    ints->count = count;
    for (int i = 0; i < count; i++) ints->values[i] = UNKNOWN_VALUE;
}

static inline void contiguous_strides(int rank, const int64_t *dims, int64_t *strides) {
    int64_t stride = 1;
    for (int i = rank - 1; i >= 0; stride *= dims[i--]) strides[i] = stride;
}

// Whether no input but `index` has the batch axis.
bool only_input_is_batched(const Batch *b, int index);

// The batching rule of ops on the last axes of input 0, if no other input has the batch axis.
bool batch_first_input(Scope *s, const Batch *b);

// The vector `[first] + rest`, as int64.
static inline Tensor *prepend_int(Scope *s, int64_t first, Tensor *rest) {
    return prepend(s, int_scalar(s, first), rest);
}

// The attributes of StridedSlice and the ops that write to such a slice.
enum { BEGIN_MASK, END_MASK, ELLIPSIS_MASK, NEW_AXIS_MASK, SHRINK_AXIS_MASK, MASK_COUNT };
