#include "core/tensor.h"

#include <string.h>

#include "base/memory.h"
#include "base/object.h"
#include "base/stack.h"
#include "base/status.h"
#include "kernels/layout.h"

// A view this small is copied, so that one element does not keep a large buffer alive.
enum { MAX_COPIED_VIEW_BYTES = 16 };

static size_t header_bytes(int rank) { return (sizeof(Tensor) + (size_t)(rank > 0 ? rank : 0) * 8 + 63) & ~(size_t)63; }

// Sizes must multiply, with the element's, to less than 2^63 even leaving out zeros, so that no stride overflows.
static inline bool count_elements(bool may_be_unknown, int rank, const int64_t *dims, int64_t *count) {
    if (rank > MAX_RANK) return fail(ERROR_INVALID_SHAPE, "rank %d is above the limit of %d", rank, MAX_RANK);
    int64_t product = 1;
    bool is_empty = false, is_unknown = rank == UNKNOWN;
    for (int i = 0; i < rank; i++) {
        if (dims[i] > 0) {
            if (__builtin_mul_overflow(product, dims[i], &product) || product > INT64_MAX / 2 / MAX_ELEMENT_BYTES) {
                return fail(ERROR_INVALID_SHAPE, "shape %s has too many elements", INTS_TEXT(rank, dims));
            }
        } else if (dims[i] == 0) {
            is_empty = true;
        } else if (dims[i] == UNKNOWN && may_be_unknown) {
            is_unknown = true;
        } else {
            return fail(ERROR_INVALID_SHAPE, "shape %s has a negative size", INTS_TEXT(rank, dims));
        }
    }
    *count = is_unknown ? UNKNOWN : is_empty ? 0 : product;
    return true;
}

// The count, UNKNOWN, or less than that on failure.
__attribute__((noinline)) static int64_t checked_count(bool may_be_unknown, int rank, const int64_t *dims) {
    int64_t count;
    return count_elements(may_be_unknown, rank, dims, &count) ? count : UNKNOWN - 1;
}

__attribute__((cold, noinline)) static Tensor *refuse_allocation(DType dtype, int rank, const int64_t *dims) {
    record_error(ERROR_RESOURCE_EXHAUSTED, "out of memory for shape %s of %s", DIMS_TEXT(rank, dims),
                 dtype_name(dtype));
    return NULL;
}

// The count if all sizes are positive and it is far from any limit, else 0.
static inline int64_t plain_count(int rank, const int64_t *dims) {
    uint64_t count = rank <= MAX_RANK && rank != UNKNOWN;
    for (int i = 0; i < rank; i++) {
        if (((uint64_t)dims[i] | count) >> 24) return 0;
        count *= (uint64_t)dims[i];
    }
    return (int64_t)count;
}

__attribute__((always_inline)) static inline Tensor *allocate(Storage storage, DType dtype, int rank,
                                                              const int64_t *dims) {
    int64_t count = plain_count(rank, dims);
    if (!count && (count = checked_count(storage == STORAGE_SYMBOLIC, rank, dims)) < UNKNOWN) return NULL;
    const size_t data_bytes = storage == STORAGE_INLINE ? (size_t)count * dtype_size(dtype) : 0;
    Tensor *tensor = memory_alloc(header_bytes(rank) + data_bytes);
    if (!tensor) return refuse_allocation(dtype, rank, dims);
    atomic_init(&tensor->references, 1);
    atomic_init(&tensor->id, 0);
    tensor->dtype = (uint8_t)dtype;
    tensor->storage = (uint8_t)storage;
    tensor->rank = (int8_t)rank;
    tensor->has_gaps = false;
    tensor->count = count;
    tensor->data = storage == STORAGE_INLINE ? (char *)tensor + header_bytes(rank) : NULL;
    tensor->base = NULL;
    tensor->graph_id = 0;
    SHORT_LOOP(i, rank) tensor->dims[i] = dims[i];
    return tensor;
}

Tensor *tensor_new(DType dtype, int rank, const int64_t *dims) {
    Tensor *tensor = allocate(STORAGE_INLINE, dtype, rank, dims);
    if (tensor && dtype_in(dtype, OBJECT_TYPES)) memset(tensor->data, 0, tensor_bytes(tensor));
    return tensor;
}

Tensor *tensor_new_header(Storage storage, DType dtype, int rank, const int64_t *dims) {
    return allocate(storage, dtype, rank, dims);
}

void tensor_retain_elements(Tensor *tensor) {
    if (!dtype_in(tensor->dtype, OBJECT_TYPES)) return;
    for (int64_t i = 0; i < tensor->count; i++) object_retain(((Object **)tensor->data)[i]);
}

Tensor *tensor_from_data(DType dtype, int rank, const int64_t *dims, const void *data) {
    Tensor *tensor = allocate(STORAGE_INLINE, dtype, rank, dims);
    if (!tensor || tensor->count == 0) return tensor;
    copy_bytes(tensor->data, data, tensor_bytes(tensor));
    tensor_retain_elements(tensor);
    return tensor;
}

typedef struct StridedRead {
    Tensor *out;
    const int64_t *strides;
    const void *data;
} StridedRead;

static bool read_strided(void *context) {
    const StridedRead *read = context;
    Layout layout;
    layout.rank = 0;
    for (int i = 0; i < read->out->rank; i++) layout_append(&layout, read->out->dims[i], read->strides[i]);
    layout_read(read->out->data, read->data, &layout, dtype_size(read->out->dtype));
    return true;
}

Tensor *tensor_from_strided(DType dtype, int rank, const int64_t *dims, const int64_t *strides, const void *data) {
    Tensor *tensor = tensor_new(dtype, rank, dims);
    if (!tensor || !tensor->count || call_with_kernel_stack(read_strided, &(StridedRead){tensor, strides, data}))
        return tensor;
    tensor_release(tensor);
    return NULL;
}

Tensor *tensor_view(Tensor *source, int rank, const int64_t *dims, int64_t offset) {
    char *data = (char *)source->data + (size_t)offset * dtype_size(source->dtype);
    if (source->storage == STORAGE_BORROWED) return tensor_from_data(source->dtype, rank, dims, data);
    Tensor *view = allocate(STORAGE_VIEW, source->dtype, rank, dims);
    if (!view) return NULL;
    view->data = data;
    view->base = tensor_retain(source->storage == STORAGE_VIEW ? source->base : source);
    if (tensor_bytes(view) > MAX_COPIED_VIEW_BYTES || view->count == view->base->count) return view;
    tensor_release(view);
    return tensor_from_data(source->dtype, rank, dims, data);
}

void assign_tensor_id(Tensor *tensor) {
    static _Atomic uint64_t last_id;
    uint64_t none = 0;
    atomic_compare_exchange_strong(&tensor->id, &none, atomic_fetch_add(&last_id, 1) + 1);
}

static Tensor *with_id_of(Tensor *original, Tensor *tensor) {
    if (tensor) atomic_init(&tensor->id, tensor_id(original));
    return tensor;
}

Tensor *tensor_without_value(Tensor *tensor) {
    if (!tensor->data) return tensor_retain(tensor);
    return with_id_of(tensor, allocate(STORAGE_NONE, tensor->dtype, tensor->rank, tensor->dims));
}

Tensor *tensor_keep(Tensor *tensor) {
    if (tensor->storage != STORAGE_BORROWED) return tensor_retain(tensor);
    Tensor *copy = tensor_from_data(tensor->dtype, tensor->rank, tensor->dims, tensor->data);
    // The executor lends one header for many values, which must not come to share an id.
    return tensor->id ? with_id_of(tensor, copy) : copy;
}

bool tensor_is_exclusive(const Tensor *tensor) {
    if (tensor->references != 1) return false;
    return tensor->storage == STORAGE_INLINE || (tensor->storage == STORAGE_VIEW && tensor->base->references == 1);
}

// Recursive: a base or a known value is at most two steps from its data.
void tensor_destroy(Tensor *tensor) {
    size_t bytes = header_bytes(tensor->rank);
    if (tensor->storage == STORAGE_INLINE) {
        bytes += tensor_bytes(tensor);
        if (dtype_in(tensor->dtype, OBJECT_TYPES)) {
            for (int64_t i = 0; i < tensor->count; i++) object_release(((Object **)tensor->data)[i]);
        }
    } else {
        tensor_release(tensor->base);
    }
    memory_free(tensor, bytes);
}
