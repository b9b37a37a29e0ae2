// Large arrays for NumPy in memory from our own cache. Fresh pages would take longer to fault in than to fill.
#include <string.h>

#include "base/memory.h"
#include "python/arrays.h"

enum { HEADER_BYTES = 64 };  // It holds the size of the block, which NumPy does not always pass back.

static void *allocate(void *context, size_t bytes) {
    char *block = bytes < SIZE_MAX - HEADER_BYTES ? memory_alloc(bytes + HEADER_BYTES) : NULL;
    if (!block) return NULL;
    memcpy(block, &bytes, sizeof bytes);
    return block + HEADER_BYTES;
}

static size_t size_of(const char *data) { return *(const size_t *)(data - HEADER_BYTES); }

static void release(void *context, void *data, size_t bytes) {
    if (data) memory_free((char *)data - HEADER_BYTES, size_of(data) + HEADER_BYTES);
}

static void *allocate_zeros(void *context, size_t count, size_t element_bytes) {
    size_t bytes;
    void *data = __builtin_mul_overflow(count, element_bytes, &bytes) ? NULL : allocate(context, bytes);
    return data ? memset(data, 0, bytes) : NULL;
}

static void *reallocate(void *context, void *old, size_t bytes) {
    void *data = allocate(context, bytes);
    if (!data || !old) return data;
    memcpy(data, old, bytes < size_of(old) ? bytes : size_of(old));
    release(context, old, 0);
    return data;
}

PyObject *new_array_in_cached_memory(PyArray_Descr *descr, int rank, const int64_t *dims) {
    static PyDataMem_Handler handler = {"tfcompat", 1, {NULL, allocate, allocate_zeros, reallocate, release}};
    PyObject *capsule = PyCapsule_New(&handler, "mem_handler", NULL);
    PyObject *usual = capsule ? PyDataMem_SetHandler(capsule) : NULL;
    Py_XDECREF(capsule);
    if (!usual) {
        Py_DECREF(descr);
        return NULL;
    }
    PyObject *array = PyArray_NewFromDescr(&PyArray_Type, descr, rank, dims, NULL, NULL, 0, NULL);
    PyObject *ours = PyDataMem_SetHandler(usual);
    if (!ours) Py_CLEAR(array);
    Py_XDECREF(ours);
    Py_DECREF(usual);
    return array;
}
