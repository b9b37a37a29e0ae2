// Temporary buffers that cost nothing when small, and other things for computing in a wider dtype.
#pragma once

#include "base/dtype.h"
#include "base/memory.h"

// Needs no initialiser.
typedef struct Workspace {
    void *allocated;
    size_t bytes;
    _Alignas(16) char local[4096];
} Workspace;

// NULL if memory ran out.
static inline void *workspace_take(Workspace *space, size_t bytes) {
    space->bytes = bytes;
    space->allocated = NULL;
    return bytes <= sizeof space->local ? space->local : (space->allocated = memory_alloc(bytes));
}

static inline void workspace_release(Workspace *space) {
    if (space->allocated) memory_free(space->allocated, space->bytes);
}

// The dtype whose loops add and multiply `dtype`. Integers wrap alike whatever their sign.
static inline DType dtype_for_arithmetic(DType dtype) {
    if (!dtype_in(dtype, INTEGER_TYPES)) return dtype_widened(dtype);
    return dtype_size(dtype) == 8 ? DT_INT64 : DT_INT32;
}

// `cast_elements`, over the pool.
void convert_elements(DType to, void *out, DType from, const void *in, int64_t count);

static inline void *element_at(const void *buffer, int64_t index, size_t element_bytes) {
    return (char *)buffer + index * (int64_t)element_bytes;
}
