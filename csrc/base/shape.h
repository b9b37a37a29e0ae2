// Shapes. While tracing, a rank or a size may be UNKNOWN; in a kernel none is.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MAX_RANK = 32, UNKNOWN = -1 };

// A shape being built. Leave it uninitialised and set what is used: zeroing it costs as much as a small op.
typedef struct Shape {
    int rank;
    int64_t dims[MAX_RANK];
} Shape;

// A loop over a few axes or inputs, which would only get slower if it were vectorised or made a call of `memcpy`.
#define SHORT_LOOP(i, count) for (int i = 0; i < (count); i++, ({ __asm__(""); }))

static inline int64_t min_i64(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max_i64(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

// The product of dims[begin..end), or UNKNOWN if one of them is. It cannot overflow for the dims of a tensor.
static inline int64_t dims_product(const int64_t *dims, int begin, int end) {
    int64_t product = 1;
    for (int i = begin; i < end; i++) {
        if (dims[i] == UNKNOWN) return UNKNOWN;
        product *= dims[i];
    }
    return product;
}

// Combines two sizes that must be equal, either of which may be UNKNOWN. False if they differ.
static inline bool merge_dim(int64_t *into, int64_t other) {
    if (*into == UNKNOWN) *into = other;
    return other == UNKNOWN || *into == other;
}

// Combines two shapes that must be equal. False if they differ.
bool merge_shape(Shape *into, int rank, const int64_t *dims);

// Broadcasts `into` with another shape by NumPy's rules. False if they do not fit.
bool broadcast_shape(Shape *into, int rank, const int64_t *dims);

typedef struct Text {
    char text[256];
} Text;

// For messages: "(2, None)" and "[1, -1]". The text lives until the end of the statement.
Text format_shape(int rank, const int64_t *dims);
Text format_ints(int count, const int64_t *values);
#define DIMS_TEXT(rank, dims) (format_shape(rank, dims).text)
#define SHAPE_TEXT(tensor_or_shape) DIMS_TEXT((tensor_or_shape)->rank, (tensor_or_shape)->dims)
#define INTS_TEXT(count, values) (format_ints(count, values).text)
