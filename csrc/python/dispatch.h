// Handing an op over to Python when an input is a composite, as `_dispatch.py` describes.
#pragma once

#include "python/bindings.h"

// Returns the handler that the class of `value` has for the op. NULL, with no exception, means that it has none.
PyObject *find_handler(const OpDef *op, PyObject *value);

// Numbers, lists and arrays are of static types, so one bit rules them out.
static inline bool may_have_handler(PyObject *value) { return PyType_HasFeature(Py_TYPE(value), Py_TPFLAGS_HEAPTYPE); }

// Calls the handler with the op's arguments, and releases it.
PyObject *call_handler(PyObject *handler, const OpDef *op, PyObject *const *args, Py_ssize_t count);

// The number of inputs of each elementwise op that has no list among them, by name.
PyObject *elementwise_ops(PyObject *module, PyObject *unused);
