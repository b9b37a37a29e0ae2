// NumPy arrays, in and out.
#pragma once

#include "python/bindings.h"

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#define NPY_TARGET_VERSION NPY_1_23_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL tfcompat_numpy_api
#ifndef DEFINES_NUMPY_API
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

// DT_INVALID if tensors have no such dtype. Text, bytes and objects give DT_STRING.
DType dtype_of_descr(PyArray_Descr *descr);

// A new reference.
PyArray_Descr *descr_of_dtype(DType dtype);

// Casts to `dtype`, however lossily, unless that is DT_INVALID.
Tensor *tensor_from_array(PyArrayObject *array, DType dtype, bool may_borrow);

// A writable array of its own.
PyObject *copy_to_array(const Tensor *tensor);

// The `numpy`, `__array__` and buffer methods of tensors.
PyObject *tensor_numpy(PyObject *self, PyObject *unused);
PyObject *tensor_array(PyObject *self, PyObject *args, PyObject *keywords);
int tensor_get_buffer(PyObject *self, Py_buffer *view, int flags);
void tensor_release_buffer(PyObject *self, Py_buffer *view);

// An array that owns its elements, which are not set. It takes the reference to `descr`.
PyObject *new_array_in_cached_memory(PyArray_Descr *descr, int rank, const int64_t *dims);
