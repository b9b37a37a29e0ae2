// What the two files of `_core.Graph` share.
#pragma once

#include "graph/function.h"
#include "python/bindings.h"

typedef struct PyGraph {
    PyHolder holder;
    Graph *graph;
    Function function;
    bool is_tracing;
    bool is_final;  // A node, a plan or a replay relies on it, so it can no longer change.
} PyGraph;

extern PyTypeObject *graph_type;

// A list of `describe(items, i)` for i in [begin, end).
PyObject *list_each(const void *items, size_t begin, size_t end, PyObject *(*describe)(const void *, size_t));

// graph_calls.c
PyObject *run_method(PyObject *self, PyObject *value);
PyObject *profile_method(PyGraph *self, PyObject *value);
PyObject *inline_method(PyGraph *self, PyObject *args);
PyObject *evaluate_method(PyGraph *self, PyObject *args);
PyObject *vectorize_method(PyGraph *self, PyObject *args);
PyObject *gradients_method(PyGraph *self, PyObject *const *args, Py_ssize_t count);
PyObject *branch_function(PyObject *module, PyObject *args);
PyObject *loop_function(PyObject *module, PyObject *args);
