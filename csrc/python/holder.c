// What tapes, accumulators and graphs have in common: they hold Python objects on behalf of their records.
#include "core/graph.h"
#include "python/bindings.h"

static bool add_by_address(PyObject **objects, PyObject *object) {
    if (!*objects) *objects = PyDict_New();
    PyObject *address = *objects ? PyLong_FromVoidPtr(object) : NULL;
    const bool ok = address && PyDict_SetItem(*objects, address, object) == 0;
    Py_XDECREF(address);
    return ok;
}

bool holder_add_variable(PyHolder *holder, PyObject *variable) { return add_by_address(&holder->variables, variable); }

// Those outside the graphs being traced are included, since they will see the op that the graphs become.
static inline bool for_each_holder(bool (*visit)(PyHolder *, PyObject *), PyObject *object) {
    for (Mode mode = thread_mode;; mode = mode.graph->outside) {
        for (const Recorder *recorder = mode.recorder; recorder; recorder = recorder->outer) {
            if (recorder->owner && !visit(recorder->owner, object)) return false;
        }
        if (!mode.graph) return true;
        if (mode.graph->owner && !visit(mode.graph->owner, object)) return false;
    }
}

static bool hold(PyHolder *holder, PyObject *object) { return add_by_address(&holder->held, object); }
static bool meet(PyHolder *holder, PyObject *variable) {
    return !holder->meet_variable || holder->meet_variable(holder, variable);
}

bool share_with_holders(PyObject *object) { return for_each_holder(hold, object); }
bool announce_variable(PyObject *variable) { return for_each_holder(meet, variable); }

static int holder_traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(((PyHolder *)self)->held);
    Py_VISIT(((PyHolder *)self)->variables);
    return 0;
}

void holder_free(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    Py_XDECREF(((PyHolder *)self)->held);
    Py_XDECREF(((PyHolder *)self)->variables);
    type->tp_free(self);
    Py_DECREF(type);
}

static PyObject *get_variables(PyObject *self, void *unused) {
    PyObject *variables = ((PyHolder *)self)->variables;
    return variables ? PyDict_Values(variables) : PyList_New(0);
}

PyTypeObject *new_holder_type(PyObject *module, PyType_Spec *spec) {
    static PyGetSetDef properties[] = {{"_variables", get_variables}, {NULL}};
    static PyType_Slot slots[] = {{Py_tp_traverse, (void *)holder_traverse}, {Py_tp_getset, properties}, {0, NULL}};
    static PyType_Spec base_spec = {"tfcompat._core.Holder", sizeof(PyHolder), 0,
                                    Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                                    slots};
    static PyObject *base;
    if (!base) base = PyType_FromSpec(&base_spec);
    PyTypeObject *type = base ? (PyTypeObject *)PyType_FromSpecWithBases(spec, base) : NULL;
    return type && PyModule_AddType(module, type) == 0 ? type : NULL;
}
