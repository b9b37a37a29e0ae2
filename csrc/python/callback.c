// `_core.Callback`: the one owner of a Python function that records refer to.
#include "core/callback.h"

#include "base/memory.h"
#include "python/bindings.h"

typedef struct Link {
    Callback callback;
    struct PyCallback *owner;  // Borrowed, and NULL once it has gone.
} Link;

typedef struct PyCallback {
    PyObject ob_base;
    PyObject *function;
    Link *link;
} PyCallback;

static PyTypeObject *callback_type;

static bool call_with_gil(PyCallback *self, Tensor *const *in, int n_in, Tensor **out, int n_out) {
    if (!self) return raise_error(ERROR_FAILED_PRECONDITION, "the Python function has been freed");
    Py_INCREF(self);
    PyObject *result = PyObject_CallFunction(self->function, "(N)", share_tensors(in, n_in));
    Py_DECREF(self);
    TensorList results = {0};
    bool ok = result && tensor_list_parse(&results, result, true);
    if (ok && results.count != n_out)
        ok = raise_error(ERROR_VALUE, "expected %d results, but got %zd", n_out, results.count);
    for (int i = 0; ok && i < n_out; i++) out[i] = results.items[i] ? tensor_retain(results.items[i]) : NULL;
    tensor_list_free(&results);
    Py_XDECREF(result);
    return ok;
}

static bool call_function(Callback *callback, Tensor *const *in, int n_in, Tensor **out, int n_out) {
    if (!check_stack()) return false;
    void *state = enter_python();
    const bool ok = call_with_gil(((Link *)callback)->owner, in, n_in, out, n_out);
    leave_python(state);
    return ok || fail(ERROR_IN_CALLBACK, "a Python function raised");
}

static bool share_owner(Callback *callback) {
    PyObject *owner = (PyObject *)((Link *)callback)->owner;
    return !owner || share_with_holders(owner) || fail(ERROR_IN_CALLBACK, "out of memory");
}

static void destroy_link(Object *link) { memory_free(link, sizeof(Link)); }

static PyObject *callback_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    PyObject *function;
    if (!PyArg_ParseTuple(args, "O", &function)) return NULL;
    PyCallback *self = (PyCallback *)type->tp_alloc(type, 0);
    if (!self) return NULL;
    self->function = Py_NewRef(function);
    self->link = memory_alloc(sizeof(Link));
    if (!self->link) {
        Py_DECREF(self);
        return raise_status();
    }
    *self->link = (Link){{{1, destroy_link}, call_function, share_owner}, self};
    return (PyObject *)self;
}

static int callback_traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(((PyCallback *)self)->function);
    return 0;
}

static void callback_dealloc(PyCallback *self) {
    PyObject_GC_UnTrack(self);
    if (self->link) self->link->owner = NULL;
    object_release((Object *)self->link);
    Py_XDECREF(self->function);
    PyObject_GC_Del(self);
    Py_DECREF(callback_type);
}

Object *callback_of(PyObject *owner) {
    return Py_IS_TYPE(owner, callback_type) ? (Object *)((PyCallback *)owner)->link : NULL;
}

bool add_callback_type(PyObject *module) {
    static PyType_Slot slots[] = {{Py_tp_new, (void *)callback_new},
                                  {Py_tp_dealloc, (void *)callback_dealloc},
                                  {Py_tp_traverse, (void *)callback_traverse},
                                  {0, NULL}};
    static PyType_Spec spec = {"tfcompat._core.Callback", sizeof(PyCallback), 0, Py_TPFLAGS_HAVE_GC, slots};
    callback_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return callback_type && PyModule_AddType(module, callback_type) == 0;
}
