// Tensors: immutable, contiguous, row-major and reference-counted.
#pragma once

#include <stdatomic.h>

#include "base/dtype.h"
#include "base/shape.h"

typedef enum Storage {
    STORAGE_INLINE,    // The data follows the header.
    STORAGE_VIEW,      // The data is part of `base`.
    STORAGE_BORROWED,  // The data is the caller's and lasts for one call. Keeping the tensor copies it.
    STORAGE_NONE,      // Only the dtype and shape are left: a tape did not need the value.
    STORAGE_SYMBOLIC,  // A value in a graph. Its rank, sizes and count may be UNKNOWN.
} Storage;

typedef struct Tensor {
    atomic_int references;
    uint8_t dtype;
    uint8_t storage;
    int8_t rank;
    bool has_gaps;  // Of a known value: some elements are not known, and hold the lowest number of its dtype.
    int64_t count;
    void *data;  // Aligned for its dtype only, and never padded: read nothing past the last element.
    union {
        struct Tensor *base;   // Of a view.
        struct Tensor *known;  // Of a symbolic tensor: its value as far as tracing knows it, or NULL.
    };
    _Atomic uint64_t id;  // See `tensor_id`.
    uint64_t graph_id;    // Of a symbolic tensor. The bindings mark eager ones with UINT64_MAX, which no graph has.
    int64_t dims[];
} Tensor;

// A tensor with uninitialised elements (empty ones, for object dtypes). Negative or impossible sizes are errors.
Tensor *tensor_new(DType dtype, int rank, const int64_t *dims);

// A tensor with a copy of `data`.
Tensor *tensor_from_data(DType dtype, int rank, const int64_t *dims, const void *data);

// The same from a view of `data`. Its strides count elements, and may be zero or negative.
Tensor *tensor_from_strided(DType dtype, int rank, const int64_t *dims, const int64_t *strides, const void *data);

// A tensor without data of its own: borrowed (the caller sets `data`), a stand-in or symbolic.
Tensor *tensor_new_header(Storage storage, DType dtype, int rank, const int64_t *dims);

enum { MAX_LOCAL_RANK = 4 };

// A borrowed tensor that lives on the caller's stack, and is never released.
typedef struct LocalTensor {
    _Alignas(Tensor) char room[sizeof(Tensor) + MAX_LOCAL_RANK * sizeof(int64_t)];
} LocalTensor;

// Above rank 1, the caller sets the sizes.
static inline Tensor *local_tensor(LocalTensor *local, DType dtype, int rank, int64_t count, void *data) {
    Tensor *tensor = (Tensor *)local->room;
    *tensor = (Tensor){2, (uint8_t)dtype, STORAGE_BORROWED, (int8_t)rank, .count = count, .data = data};
    tensor->dims[0] = count;
    return tensor;
}

// The elements of `source` from `offset` on, under another shape. Small and borrowed sources are copied.
Tensor *tensor_view(Tensor *source, int rank, const int64_t *dims, int64_t offset);

// A stand-in with the dtype, shape and id of `tensor`.
Tensor *tensor_without_value(Tensor *tensor);

// Takes a reference to each element, if they are objects, after they were copied in as plain bytes.
void tensor_retain_elements(Tensor *tensor);

void assign_tensor_id(Tensor *tensor);

// What tapes and graphs know a tensor by: never zero and never reused. Its stand-ins and kept copies share it. It is
// handed out on first use, so `id` is zero in a tensor that none of them has met.
static inline uint64_t tensor_id(Tensor *tensor) {
    if (!tensor->id) assign_tensor_id(tensor);
    return tensor->id;
}

void tensor_destroy(Tensor *tensor);

// A new reference for use within the current call.
static inline Tensor *tensor_retain(Tensor *tensor) {
    atomic_fetch_add_explicit(&tensor->references, 1, memory_order_relaxed);
    return tensor;
}

// A new reference that may outlive the current call. It can fail, since borrowed data is copied.
Tensor *tensor_keep(Tensor *tensor);

// NULL is ignored.
static inline void tensor_release(Tensor *tensor) {
    if (!tensor) return;
    // The only holder cannot race with anyone, which spares most tensors the locked instruction.
    if (atomic_load_explicit(&tensor->references, memory_order_acquire) == 1 ||
        atomic_fetch_sub_explicit(&tensor->references, 1, memory_order_acq_rel) == 1) {
        tensor_destroy(tensor);
    }
}

// Whether the caller's reference is the only way to reach the data, so that it may be overwritten.
bool tensor_is_exclusive(const Tensor *tensor);

static inline size_t tensor_bytes(const Tensor *tensor) { return (size_t)tensor->count * dtype_size(tensor->dtype); }
static inline bool tensor_is_symbolic(const Tensor *tensor) { return tensor->storage == STORAGE_SYMBOLIC; }
static inline bool has_known_shape(const Tensor *tensor) { return tensor->count != UNKNOWN; }

// The tensor if it has data, else its whole value if tracing knows it, else NULL.
static inline Tensor *known_value(const Tensor *tensor) {
    if (!tensor_is_symbolic(tensor)) return tensor->data ? (Tensor *)tensor : NULL;
    return tensor->known && !tensor->known->has_gaps ? tensor->known : NULL;
}

// The size of an axis (from the end if negative), or UNKNOWN if the rank is.
static inline int64_t dim_of(const Tensor *tensor, int axis) {
    if (tensor->rank == UNKNOWN) return UNKNOWN;
    return tensor->dims[axis < 0 ? axis + tensor->rank : axis];
}

static inline void shape_copy(Shape *shape, const Tensor *tensor) {
    shape->rank = (int)tensor->rank;
    SHORT_LOOP(i, tensor->rank) shape->dims[i] = tensor->dims[i];
}

// Whether both shapes are fully known and equal.
static inline bool same_shape(const Tensor *a, const Tensor *b) {
    if (a->count != b->count || a->rank != b->rank || !has_known_shape(a)) return false;
    for (int i = 0; i < a->rank; i++) {
        if (a->dims[i] != b->dims[i]) return false;
    }
    return true;
}
