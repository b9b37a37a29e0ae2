// `_core.Variable`, the base of `tf.Variable`: a handle that ops read through.
#include "ops/variables.h"
#include "python/bindings.h"

PyTypeObject *variable_type;

Tensor *variable_handle(PyObject *variable) {
    Tensor *handle = ((PyVariable *)variable)->handle;
    return handle ? handle : raise_error(ERROR_FAILED_PRECONDITION, "the variable has not been initialised");
}

// The handle, for an op that is about to be applied.
static Tensor *use_handle(PyObject *self) { return announce_variable(self) ? variable_handle(self) : NULL; }

Tensor *read_variable(PyObject *self) {
    Tensor *handle = use_handle(self);
    if (!handle) return NULL;
    const Shape *shape = &((PyVariable *)self)->shape;
    Attr attrs[MAX_ATTRS];
    attrs[0].i = ((PyVariable *)self)->dtype;
    attrs[1] = (Attr){.ints = {NULL, UNKNOWN}};
    if (thread_mode.graph) attrs[1] = (Attr){.ints = {shape->dims, shape->rank}};
    return apply_single(OP(ReadVariableOp), attrs, &handle, 1);
}

static PyObject *initialize(PyVariable *self, PyObject *args) {
    PyObject *value, *dims;
    int is_trainable;
    Shape shape;
    if (!PyArg_ParseTuple(args, "O!Op", tensor_type, &value, &dims, &is_trainable) || !parse_dims(dims, &shape))
        return NULL;
    if (self->handle || !tensor_of(value)->data)
        return raise_error(ERROR_VALUE, "a variable takes one eager initial value");
    self->handle = variable_new(tensor_of(value), &shape);
    self->dtype = tensor_of(value)->dtype;
    self->shape = shape;
    self->is_trainable = is_trainable;
    return self->handle ? Py_NewRef(Py_None) : raise_status();
}

static PyObject *get_handle(PyObject *self, void *unused) {
    Tensor *handle = use_handle(self);
    return handle ? wrap_tensor(tensor_retain(handle)) : NULL;
}

static PyObject *get_dtype(PyObject *self, void *unused) {
    return variable_handle(self) ? Py_NewRef(dtype_objects[((PyVariable *)self)->dtype]) : NULL;
}

static PyObject *get_trainable(PyObject *self, void *unused) {
    return PyBool_FromLong(((PyVariable *)self)->is_trainable);
}

// Applies an op to the handle and a value.
static PyObject *update(const OpDef *op, PyObject *self, PyObject *value) {
    Tensor *in[] = {use_handle(self), NULL};
    if (in[0]) in[1] = to_tensor(value, (Conversion){((PyVariable *)self)->dtype, .may_borrow = true});
    const bool ok = in[1] && apply_for_python(&(Node){op, NULL, in, NULL, 2, 0}, NULL);
    tensor_release(in[1]);
    return ok ? Py_NewRef(Py_None) : NULL;
}

static PyObject *assign(PyObject *self, PyObject *value) { return update(OP(AssignVariableOp), self, value); }
static PyObject *assign_add(PyObject *self, PyObject *value) { return update(OP(AssignAddVariableOp), self, value); }
static PyObject *assign_sub(PyObject *self, PyObject *value) { return update(OP(AssignSubVariableOp), self, value); }

static void variable_dealloc(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    tensor_release(((PyVariable *)self)->handle);
    type->tp_free(self);
    Py_DECREF(type);
}

bool add_variable_type(PyObject *module) {
    static PyGetSetDef properties[] = {{"handle", get_handle, NULL, "The tensor through which ops reach the variable."},
                                       {"dtype", get_dtype, NULL, "The type of the elements."},
                                       {"trainable", get_trainable, NULL, "Whether tapes watch it unasked."},
                                       {NULL}};
    static PyMethodDef methods[] = {METHOD("_initialize", initialize, METH_VARARGS, NULL),
                                    METHOD("_assign", assign, METH_O, NULL),
                                    METHOD("_assign_add", assign_add, METH_O, NULL),
                                    METHOD("_assign_sub", assign_sub, METH_O, NULL),
                                    {NULL}};
    PyType_Slot slots[] = {{Py_tp_new, (void *)PyType_GenericNew},
                           {Py_tp_dealloc, (void *)variable_dealloc},
                           {Py_tp_getset, properties},
                           {Py_tp_methods, methods},
                           {0, NULL}};
    variable_type = new_operand_type(
        module, &(PyType_Spec){"tfcompat._core.Variable", sizeof(PyVariable), 0, Py_TPFLAGS_BASETYPE, slots});
    return variable_type != NULL;
}
