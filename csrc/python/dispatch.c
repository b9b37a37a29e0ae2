#include "python/dispatch.h"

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
    PyObject *handler = PyMapping_GetItemString(handlers, op->name);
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
