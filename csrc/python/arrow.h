// Nested lists through Arrow's C data interface. On the Python side they are *levels*: for each axis after the first,
// its row splits or its fixed size, and then a vector of all values.
#pragma once

#include "python/bindings.h"

// The three structures are fixed by the interface.
typedef struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
} ArrowSchema;

typedef struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
} ArrowArray;

typedef struct ArrowStream {
    int (*get_schema)(struct ArrowStream *, ArrowSchema *);
    int (*get_next)(struct ArrowStream *, ArrowArray *);
    const char *(*get_last_error)(struct ArrowStream *);
    void (*release)(struct ArrowStream *);
    void *private_data;
} ArrowStream;

// The format of each dtype whose elements are laid out as in a tensor, and else 0.
static const char arrow_formats[DT_COUNT] = {
    [DT_INT8] = 'c',  [DT_UINT8] = 'C',  [DT_INT16] = 's',   [DT_UINT16] = 'S',  [DT_INT32] = 'i',  [DT_UINT32] = 'I',
    [DT_INT64] = 'l', [DT_UINT64] = 'L', [DT_FLOAT16] = 'e', [DT_FLOAT32] = 'f', [DT_FLOAT64] = 'g'};

// Takes a list of (length, level) pairs, and returns a schema capsule and an array capsule.
PyObject *to_arrow(PyObject *module, PyObject *levels);

// Takes those two capsules, or one of a stream. Returns such a list for each chunk, of which there is at least one.
PyObject *from_arrow(PyObject *module, PyObject *const *args, Py_ssize_t count);
