#include "python/dispatch.h"

#include "base/id_map.h"

// Borrowed, and made once: that would take longer than the rest of a dispatch.
static PyObject *name_of(const OpDef *op) {
    static IdMap names;
    const int64_t known = id_map_get(&names, (uintptr_t)op);
    if (known != ABSENT) return (PyObject *)(intptr_t)known;  // NOLINT(performance-no-int-to-ptr)
    PyObject *name = PyUnicode_InternFromString(op->name);
    if (!name || id_map_set(&names, (uintptr_t)op, (intptr_t)name)) return name;
    Py_DECREF(name);
    return PyErr_NoMemory();
}

PyObject *find_handler(const OpDef *op, PyObject *value) {
    static PyObject *composite_type, *attribute;
    if (!composite_type && !(composite_type = import_name("tfcompat._composite", "CompositeTensor"))) return NULL;
    if (!PyType_IsSubtype(Py_TYPE(value), (PyTypeObject *)composite_type)) return NULL;
    if (!attribute && !(attribute = PyUnicode_InternFromString("_handlers"))) return NULL;
    PyObject *handlers = PyObject_GetAttr((PyObject *)Py_TYPE(value), attribute);
    if (!handlers) {
        PyErr_Clear();
        return NULL;
    }
    PyObject *name = name_of(op), *handler = name ? PyObject_GetItem(handlers, name) : NULL;
    Py_DECREF(handlers);
    if (handler == Py_None) Py_CLEAR(handler);
    return handler;
}

PyObject *call_handler(PyObject *handler, const OpDef *op, PyObject *const *args, Py_ssize_t count) {
    PyObject *all[MAX_ARGUMENTS + MAX_ATTRS + 1];
    const int total = op->schema->n_inputs + op->schema->n_attrs + 1;
    for (int i = 0; i < total; i++) all[i] = i < count ? args[i] : Py_None;
    PyObject *result = PyObject_Vectorcall(handler, all, (size_t)total, NULL);
    Py_DECREF(handler);
    return result;
}

PyObject *elementwise_ops(PyObject *module, PyObject *unused) {
    PyObject *counts = PyDict_New();
    for (const OpDef *op = registered_ops(); counts && op; op = op->next) {
        if (!(op->flags & OP_ELEMENTWISE) || op->schema->list_input != NONE) continue;
        PyObject *count = PyLong_FromLong(op->schema->n_inputs);
        if (!count || PyDict_SetItemString(counts, op->name, count) < 0) Py_CLEAR(counts);
        Py_XDECREF(count);
    }
    return counts;
}
