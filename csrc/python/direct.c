// Objects that pass for Python functions. `_core.direct` spares a shim its frame, which would take a third of a small
// op's time, and `_core.deferred` loads a function on first use.
#include "python/bindings.h"

#include <structmember.h>

enum { MAX_PARAMETERS = MAX_ARGUMENTS + MAX_ATTRS + 1 };

typedef struct PyDirect {
    PyObject ob_base;
    vectorcallfunc vectorcall;
    const OpDef *op;
    PyObject *function, *names, *defaults;
    Py_ssize_t count, n_required;
    // Unless the parameters are the op's arguments: where each argument is among them, and what must be true of the
    // rest.
    int n_arguments;
    int8_t sources[MAX_PARAMETERS];  // NONE for the attribute's default.
    unsigned unused;
    PyObject *first_types;
    PyObject *path;  // Of a deferred one: its module's name and its own. `function` is NULL until it is loaded.
    PyObject *weak_references;
} PyDirect;

// False if the arguments do not plainly match the parameters.
static inline bool bind(const PyDirect *self, PyObject *const *args, Py_ssize_t n_args, PyObject *keywords,
                        PyObject **values) {
    if (n_args > self->count) return false;
    SHORT_LOOP(i, self->count) {
        values[i] = i < n_args             ? args[i]
                    : i < self->n_required ? NULL
                                           : PyTuple_GET_ITEM(self->defaults, i - self->n_required);
    }
    for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++) {
        Py_ssize_t position = n_args;
        while (position < self->count && PyTuple_GET_ITEM(self->names, position) != PyTuple_GET_ITEM(keywords, i))
            position++;
        if (position == self->count) return false;
        values[position] = args[n_args + i];
    }
    for (Py_ssize_t i = n_args; i < self->n_required; i++) {
        if (!values[i]) return false;
    }
    return true;
}

// False if the call needs the shim's own logic.
static inline bool select_arguments(const PyDirect *self, PyObject *const *values, PyObject **arguments) {
    for (unsigned unused = self->unused; unused; unused &= unused - 1) {
        const int i = __builtin_ctz(unused);
        if (values[i] != PyTuple_GET_ITEM(self->defaults, i - self->n_required)) return false;
    }
    const Schema *schema = self->op->schema;
    for (int i = 0; i < self->n_arguments; i++) {
        arguments[i] = self->sources[i] == NONE ? Py_None : values[self->sources[i]];
        if (arguments[i] == Py_None && i < schema->n_inputs - schema->last_input_is_optional) return false;
    }
    Py_ssize_t untried = self->first_types ? PyTuple_GET_SIZE(self->first_types) : -1;
    while (untried > 0 && PyTuple_GET_ITEM(self->first_types, untried - 1) != (PyObject *)Py_TYPE(arguments[0]))
        untried--;
    return untried != 0;
}

// A failed op has changed nothing, so the shim runs it again, and the exception names the shim.
static PyObject *direct_call(PyObject *object, PyObject *const *args, size_t n_and_flag, PyObject *keywords) {
    const PyDirect *self = (PyDirect *)object;
    PyObject *values[MAX_PARAMETERS], *selected[MAX_PARAMETERS];
    if (!has_op_observers && bind(self, args, PyVectorcall_NARGS(n_and_flag), keywords, values) &&
        (!self->n_arguments || select_arguments(self, values, selected))) {
        PyObject *result = call_op(self->op, self->n_arguments ? selected : values,
                                   self->n_arguments ? self->n_arguments : self->count);
        if (result || !PyErr_ExceptionMatches(PyExc_Exception)) return result;
        PyErr_Clear();
    }
    return PyObject_Vectorcall(self->function, args, n_and_flag, keywords);
}

// Borrowed.
static PyObject *function_of(PyDirect *self) {
    if (self->function) return self->function;
    PyObject *module = PyImport_Import(PyTuple_GET_ITEM(self->path, 0));
    PyObject *function = module ? PyObject_GetAttr(module, PyTuple_GET_ITEM(self->path, 1)) : NULL;
    Py_XDECREF(module);
    if (!function || self->function) {  // Another thread may have been quicker.
        Py_XDECREF(function);
        return self->function && !PyErr_Occurred() ? self->function : NULL;
    }
    if (Py_TYPE(function) != Py_TYPE(self) || ((PyDirect *)function)->path) return self->function = function;
    // It becomes a copy of a direct one.
    PyDirect loaded = *(PyDirect *)function;
    loaded.ob_base = self->ob_base;
    loaded.path = self->path;
    loaded.weak_references = self->weak_references;
    *self = loaded;
    Py_INCREF(self->names);
    Py_XINCREF(self->defaults);
    Py_XINCREF(self->first_types);
    Py_INCREF(self->function);
    Py_DECREF(function);
    return self->function;
}

static PyObject *deferred_call(PyObject *self, PyObject *const *args, size_t n_and_flag, PyObject *keywords) {
    PyObject *function = function_of((PyDirect *)self);
    return function ? PyObject_Vectorcall(function, args, n_and_flag, keywords) : NULL;
}

static PyTypeObject *direct_type;

static PyObject *deferred_new(PyObject *module, PyObject *path) {
    PyObject *module_name, *name;
    PyDirect *self =
        PyArg_ParseTuple(path, "UU", &module_name, &name) ? (PyDirect *)direct_type->tp_alloc(direct_type, 0) : NULL;
    if (self) *self = (PyDirect){self->ob_base, deferred_call, .path = Py_NewRef(path)};
    return (PyObject *)self;
}

static bool read_sources(PyDirect *self, PyObject *names) {
    self->n_arguments = (int)PyTuple_GET_SIZE(names);
    self->unused = (1u << self->count) - 1;
    for (int i = 0; i < self->n_arguments && self->n_arguments <= MAX_PARAMETERS; i++) {
        const Py_ssize_t source =
            PyTuple_GET_ITEM(names, i) == Py_None ? NONE : PySequence_Index(self->names, PyTuple_GET_ITEM(names, i));
        if (PyErr_Occurred()) return false;
        self->sources[i] = (int8_t)source;
        if (source != NONE) self->unused &= ~(1u << source);
    }
    return (self->n_arguments <= MAX_PARAMETERS && !(self->unused & ((1u << self->n_required) - 1))) ||
           raise_error(ERROR_TYPE, "%R does not list the required parameters", names);
}

static PyObject *direct_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    PyObject *function, *sources = NULL, *first_types = NULL;
    const char *name = NULL;
    if (!PyArg_ParseTuple(args, "O!|sO!O!", &PyFunction_Type, &function, &name, &PyTuple_Type, &sources, &PyTuple_Type,
                          &first_types))
        return NULL;
    PyCodeObject *code = (PyCodeObject *)PyFunction_GET_CODE(function);
    if (!name && PyTuple_GET_SIZE(code->co_names) == 2) name = PyUnicode_AsUTF8(PyTuple_GET_ITEM(code->co_names, 1));
    const OpDef *op = name && code->co_argcount <= MAX_PARAMETERS ? find_op(name) : NULL;
    if (!op || op->flags & OP_STATEFUL) return raise_error(ERROR_TYPE, "%R is not just a call of a pure op", function);
    PyDirect *self = (PyDirect *)type->tp_alloc(type, 0);
    if (!self) return NULL;
    PyObject *defaults = PyFunction_GET_DEFAULTS(function);
    *self = (PyDirect){self->ob_base,
                       direct_call,
                       op,
                       Py_NewRef(function),
                       PyObject_GetAttrString((PyObject *)code, "co_varnames"),
                       Py_XNewRef(defaults),
                       code->co_argcount,
                       code->co_argcount - (defaults ? PyTuple_GET_SIZE(defaults) : 0)};
    if (first_types && PyTuple_GET_SIZE(first_types)) self->first_types = Py_NewRef(first_types);
    if (!self->names || (sources && !read_sources(self, sources))) Py_CLEAR(self);
    return (PyObject *)self;
}

static void direct_dealloc(PyDirect *self) {
    PyTypeObject *type = Py_TYPE(self);
    PyObject_ClearWeakRefs((PyObject *)self);
    Py_XDECREF(self->function);
    Py_XDECREF(self->names);
    Py_XDECREF(self->defaults);
    Py_XDECREF(self->first_types);
    Py_XDECREF(self->path);
    type->tp_free(self);
    Py_DECREF(type);
}

// In all else it passes for its function, `__class__` included.
static PyObject *direct_getattr(PyDirect *self, PyObject *name) {
    if (PyUnicode_CompareWithASCIIString(name, "__reduce_ex__") == 0 ||
        PyUnicode_CompareWithASCIIString(name, "__deepcopy__") == 0)
        return PyObject_GenericGetAttr((PyObject *)self, name);
    // `isinstance` asks for this, which is no reason to load anything.
    if (PyUnicode_CompareWithASCIIString(name, "__class__") == 0) return Py_NewRef(&PyFunction_Type);
    PyObject *function = function_of(self);
    if (!function) return NULL;
    return PyUnicode_CompareWithASCIIString(name, "__wrapped__") == 0 ? Py_NewRef(function)
                                                                      : PyObject_GetAttr(function, name);
}

static int direct_setattr(PyDirect *self, PyObject *name, PyObject *value) {
    return function_of(self) ? PyObject_SetAttr(self->function, name, value) : -1;
}
static PyObject *direct_repr(PyDirect *self) { return function_of(self) ? PyObject_Repr(self->function) : NULL; }

// A deferred one is not what its module holds under that name.
static PyObject *pickle_by_name(PyDirect *self, PyObject *protocol) {
    if (!self->path) return PyObject_GetAttrString(self->function, "__qualname__");
    return Py_BuildValue(
        "N(N)", import_name("pkgutil", "resolve_name"),
        PyUnicode_FromFormat("%U:%U", PyTuple_GET_ITEM(self->path, 0), PyTuple_GET_ITEM(self->path, 1)));
}

static PyObject *same_object(PyObject *self, PyObject *memo) { return Py_NewRef(self); }

static PyObject *bind_method(PyObject *self, PyObject *instance, PyObject *type) {
    return instance && instance != Py_None ? PyMethod_New(self, instance) : Py_NewRef(self);
}

bool add_direct_type(PyObject *module) {
    static PyMemberDef members[] = {{"__vectorcalloffset__", T_PYSSIZET, offsetof(PyDirect, vectorcall), READONLY},
                                    {"__weaklistoffset__", T_PYSSIZET, offsetof(PyDirect, weak_references), READONLY},
                                    {NULL}};
    static PyMethodDef methods[] = {METHOD("__reduce_ex__", pickle_by_name, METH_O, NULL),
                                    METHOD("__deepcopy__", same_object, METH_O, NULL),
                                    {NULL}};
    PyType_Slot slots[] = {{Py_tp_new, (void *)direct_new},
                           {Py_tp_dealloc, (void *)direct_dealloc},
                           {Py_tp_call, (void *)PyVectorcall_Call},
                           {Py_tp_getattro, (void *)direct_getattr},
                           {Py_tp_setattro, (void *)direct_setattr},
                           {Py_tp_repr, (void *)direct_repr},
                           {Py_tp_descr_get, (void *)bind_method},
                           {Py_tp_members, members},
                           {Py_tp_methods, methods},
                           {0, NULL}};
    static PyMethodDef functions[] = {METHOD("deferred", deferred_new, METH_VARARGS, NULL), {NULL}};
    const unsigned flags = Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_IMMUTABLETYPE;
    direct_type =
        (PyTypeObject *)PyType_FromSpec(&(PyType_Spec){"tfcompat._core.direct", sizeof(PyDirect), 0, flags, slots});
    return direct_type && PyModule_AddType(module, direct_type) == 0 && PyModule_AddFunctions(module, functions) == 0;
}
