// Contexts that set aside what `apply` is doing on this thread.
#include "core/graph.h"
#include "python/bindings.h"

typedef struct PyModeSwitch {
    PyObject ob_base;
    Mode before, during;
    Recorder **borrowed;  // Where the recorders that it goes on using belong, or NULL.
    const Mode *thread;   // The one that entered it, until it leaves.
} PyModeSwitch;

static PyObject *switch_mode(PyModeSwitch *self, bool leaves_graphs) {
    if (self->thread) return raise_error(ERROR_RUNTIME, "the context is already active");
    Mode *outermost = &self->before;
    self->before = thread_mode;
    self->thread = &thread_mode;
    while (outermost->graph) outermost = &outermost->graph->outside;
    self->borrowed = leaves_graphs ? &outermost->recorder : NULL;
    thread_mode = self->during = leaves_graphs ? *outermost : (Mode){.graph = thread_mode.graph};
    return Py_NewRef(self);
}

static PyObject *leave_recorders(PyModeSwitch *self, PyObject *unused) { return switch_mode(self, false); }
static PyObject *leave_graphs(PyModeSwitch *self, PyObject *unused) { return switch_mode(self, true); }

static PyObject *switch_back(PyModeSwitch *self, PyObject *const *exception, Py_ssize_t count) {
    if (self->thread != &thread_mode || thread_mode.graph != self->during.graph) {
        return raise_error(ERROR_RUNTIME, "the context was entered in another thread or trace");
    }
    if (self->borrowed) *self->borrowed = thread_mode.recorder;  // A tape may have stopped meanwhile.
    thread_mode = self->before;
    self->thread = NULL;
    Py_RETURN_NONE;
}

static bool add_switch(PyObject *module, const char *name, PyMethodDef *methods) {
    PyType_Slot slots[] = {{Py_tp_methods, methods}, {0, NULL}};
    PyObject *type = PyType_FromSpec(&(PyType_Spec){name, sizeof(PyModeSwitch), 0, 0, slots});
    const bool ok = type && PyModule_AddType(module, (PyTypeObject *)type) == 0;
    Py_XDECREF(type);
    return ok;
}

bool add_mode_switches(PyObject *module) {
    static PyMethodDef unrecorded[] = {METHOD("__enter__", leave_recorders, METH_NOARGS, NULL),
                                       METHOD("__exit__", switch_back, METH_FASTCALL, NULL),
                                       {NULL}};
    static PyMethodDef untraced[] = {METHOD("__enter__", leave_graphs, METH_NOARGS, NULL),
                                     METHOD("__exit__", switch_back, METH_FASTCALL, NULL),
                                     {NULL}};
    return add_switch(module, "tfcompat._core.Unrecorded", unrecorded) &&
           add_switch(module, "tfcompat._core.Untraced", untraced);
}
