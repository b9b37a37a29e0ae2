// What shape rules are written with. Each helper that returns false has recorded an error.
#pragma once

#include "core/op.h"

// Sets output `index`. The rank or any size may be UNKNOWN: while tracing, or because it depends on the data, in
// which case the kernel calls this again once it knows. Too high a rank and impossible sizes are refused here.
bool set_output(Call *call, int index, DType dtype, int rank, const int64_t *dims);

static inline bool set_output_like(Call *call, int index, DType dtype, const Tensor *like) {
    return set_output(call, index, dtype, like->rank, like->dims);
}

static inline bool set_vector(Call *call, int index, DType dtype, int64_t length) {
    return set_output(call, index, dtype, 1, &length);
}

// Sets the only output to the elements of input 0 from `offset` on. No kernel runs.
bool set_output_view(Call *call, int rank, const int64_t *dims, int64_t offset);

// The shape rules of ops whose one output is like their first input, is a view of it, or is lacking.
bool shape_like_input(Call *call);
bool view_of_input(Call *call);
bool no_outputs(Call *call);

// Stands for an element of an integer tensor that tracing does not know. No known element reads as this.
#define UNKNOWN_VALUE INT64_MIN

enum { MAX_INTS = 2 * MAX_RANK + 2 };

// The elements of a small integer tensor: axes, sizes, paddings. Like a Shape, it needs no initialiser.
typedef struct Ints {
    int count;         // UNKNOWN if even that is.
    bool is_complete;  // The count and every value are known, as they always are eagerly.
    int64_t values[MAX_INTS];
} Ints;

// Reads an integer tensor of any rank as far as it is known. False, with no error, if it has over MAX_INTS elements.
bool known_ints(const Tensor *tensor, Ints *ints);

// Reads input `index`, whose rank must be from `min_rank` to `max_rank`. `what` names it in messages.
bool read_ints(Call *call, int index, const char *what, int min_rank, int max_rank, Ints *ints);

// Reads an input that holds one integer, as a scalar or a vector. `*value` may be UNKNOWN_VALUE.
bool read_int(Call *call, int index, const char *what, int64_t *value);

// The same for a size, which must not be negative. `*size` may be UNKNOWN.
bool read_size(Call *call, int index, const char *what, int64_t *size);

// Reads an input that lists sizes, none negative, as a shape. A scalar counts as one size.
bool read_shape(Call *call, int index, Shape *shape);

// The elements of input `index` if they are known, as they always are eagerly; else NULL.
const void *read_value(Call *call, int index);

// Element `position` of an int32 or int64 tensor that has data.
static inline int64_t index_at(const Tensor *indices, int64_t position) {
    return indices->dtype == DT_INT32 ? ((int32_t *)indices->data)[position] : ((int64_t *)indices->data)[position];
}

// Checks that -rank <= axis < rank and makes it non-negative. The message shows the shape of `tensor`.
bool normalize_axis(int64_t axis, int rank, const Tensor *tensor, int *normalized);

// Whether the tensor's shape could be the given one, in which the rank or sizes may be UNKNOWN.
bool may_have_shape(const Tensor *tensor, int rank, const int64_t *dims);

// Whether all that is known of the shape of `like` is known to hold for `tensor`.
bool is_known_to_fit(const Tensor *tensor, const Tensor *like);

// Checks that the rank, where it is known, is from `min_rank` to `max_rank`.
bool require_rank(const Tensor *tensor, const char *what, int min_rank, int max_rank);
