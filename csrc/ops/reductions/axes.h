// What the ops that work along axes share.
#pragma once

#include "core/batch.h"
#include "core/gradient.h"
#include "core/shape_rule.h"

// A set of axes, one bit for each.
typedef struct Axes {
    uint64_t bits;
    int count;         // UNKNOWN if even that is.
    bool is_complete;  // Otherwise `bits` has only those that are known.
} Axes;

// Reads input `index` as distinct axes of a tensor of rank `rank`, or takes them all if it was left out.
bool read_axes(Call *c, int index, int rank, Axes *axes);

// Reads input `index` as one axis of input 0, or takes `fallback` if it was left out. `*axis` may be UNKNOWN.
bool read_axis(Call *c, int index, int fallback, int *axis);

// Sets output 0 to the shape of input 0 without `axes`, or with size 1 for them. If `may_be_view` and no size changes,
// the output is a view.
bool set_reduced_output(Call *c, DType dtype, const Axes *axes, bool keep_dims, bool may_be_view);

// The batching rule of ops that work along the axes in their last input, which must be given.
bool batch_along_axes(Scope *s, const Batch *b);

// The same where leaving that input out means every axis.
bool batch_reduction(Scope *s, const Batch *b);
