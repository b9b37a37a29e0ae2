// Turning statuses into exceptions.
#include "python/bindings.h"

PyObject *import_name(const char *module, const char *name) {
    PyObject *imported = PyImport_ImportModule(module);
    PyObject *value = imported ? PyObject_GetAttrString(imported, name) : NULL;
    Py_XDECREF(imported);
    return value;
}

// ResourceExhaustedError, once the core has raised it.
static PyObject *exhausted_class;

static void *raise_with_message(ErrorKind kind, const char *op_name, PyObject *message) {
#define X(kind, class_name) class_name,
    static const char *const class_names[] = {ERROR_KINDS(X)};
#undef X
    PyObject *build = message ? import_name("tfcompat.errors", "_from_status") : NULL;
    PyObject *error = build ? PyObject_CallFunction(build, "szO", class_names[kind], op_name, message) : NULL;
    if (error) PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    if (error && kind == ERROR_RESOURCE_EXHAUSTED && !exhausted_class) exhausted_class = Py_NewRef(Py_TYPE(error));
    Py_XDECREF(error);
    Py_XDECREF(build);
    Py_XDECREF(message);
    return NULL;
}

void *raise_status(void) {
    const Status *status = thread_status();
    // What a callback raised stands, even if tidying up after it has failed too.
    if (status->kind == ERROR_IN_CALLBACK || PyErr_Occurred()) return NULL;
    return raise_with_message(status->kind, status->op_name, PyUnicode_FromFormat("%s", status->message));
}

bool clear_input_error(void) {
    if (!PyErr_Occurred()) return true;
    if (!PyErr_ExceptionMatches(PyExc_Exception) || PyErr_ExceptionMatches(PyExc_MemoryError) ||
        (exhausted_class && PyErr_ExceptionMatches(exhausted_class)))
        return false;
    PyErr_Clear();
    return true;
}

void *raise_error(ErrorKind kind, const char *format, ...) {
    if (!clear_input_error()) return NULL;
    va_list arguments;
    va_start(arguments, format);
    PyObject *message = PyUnicode_FromFormatV(format, arguments);
    va_end(arguments);
    return raise_with_message(kind, NULL, message);
}

bool check_count(const char *function, Py_ssize_t count, Py_ssize_t least, Py_ssize_t most) {
    if (count >= least && count <= most) return true;
    PyErr_Format(PyExc_TypeError, "%s takes from %zd to %zd arguments, but got %zd", function, least, most, count);
    return false;
}
