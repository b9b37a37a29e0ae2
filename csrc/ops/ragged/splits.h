// What the ragged ops share. Their kernels work on int64 splits, which they check before use, and keep temporaries in
// a scope. Functions that return NULL or false have recorded an error.
#pragma once

#include "core/gradient.h"
#include "core/shape_rule.h"
#include "kernels/ragged.h"

#define MALFORMED(...) fail(ERROR_INVALID_SHAPE, __VA_ARGS__)

// Defines the kernel `name`, whose body has the call `c` and an open scope `s`.
#define SCOPED_KERNEL(name)                      \
    static bool name##_body(Call *c, Scope *s);  \
    static bool name(Call *c) {                  \
        Scope s;                                 \
        scope_open(&s);                          \
        const bool is_done = name##_body(c, &s); \
        return scope_close(&s) && is_done;       \
    }                                            \
    static bool name##_body(Call *c, Scope *s)

// Uninitialised.
void *scratch(Scope *s, DType dtype, int64_t count);

const void *elements_in(Scope *s, const Tensor *x, DType dtype);

// Where to compute the elements of `out` as `dtype`, and how they then get there. `deliver` is always true.
void *staging_for(Scope *s, Tensor *out, DType dtype);
bool deliver(Tensor *out, const void *staged, DType dtype);

// The same for splits, which may not fit in int32.
bool deliver_splits(Tensor *out, const int64_t *staged);

// For shape rules.
bool require_splits(const Tensor *splits);
bool require_ragged(const Tensor *values, const Tensor *splits);

static inline int64_t row_count(const Tensor *splits) { return splits->count == UNKNOWN ? UNKNOWN : splits->count - 1; }

static inline bool check_row(int64_t row, const Tensor *splits) {
    return (row >= 0 && row < splits->count - 1) ||
           fail(ERROR_INVALID_ARGUMENT, "row %lld is not in [0, %lld)", (long long)row, (long long)row_count(splits));
}

// The splits of `items` items, or of any number if that is UNKNOWN. `longest` may be NULL.
const int64_t *checked_splits(Scope *s, const Tensor *splits, int64_t items, int64_t *longest);

void shift_splits(int64_t *out, const int64_t *in, int64_t count, int64_t shift);

// Sets output `index` to the splits of `rows` rows.
static inline bool set_splits(Call *c, int index, DType dtype, int64_t rows) {
    return set_output(c, index, dtype, 1, &(int64_t){rows == UNKNOWN ? UNKNOWN : rows + 1});
}

// Sets output 0 to `like`, with other sizes in place of its first `replaced` axes.
bool set_items(Call *c, const Tensor *like, int replaced, int n_sizes, const int64_t *sizes);

static inline int64_t item_bytes_of(const Tensor *x, int leading_axes) {
    return dims_product(x->dims, leading_axes, x->rank) * (int64_t)dtype_size(x->dtype);
}

// For gradients: the numbers from `start` up to `end`.
static inline Tensor *numbers(Scope *s, Tensor *start, Tensor *end) {
    return CALL(s, Range, start, end, int_scalar(s, 1));
}
