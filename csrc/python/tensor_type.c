// `tf.Tensor`. Its rarely hot methods are in `_tensor.py`.
#include "kernels/cast.h"
#include "python/arrays.h"

#include <structmember.h>

PyTypeObject *tensor_type, *shape_type;
static PyObject *shape_dims_slot;

// Guarded by the GIL.
static PyTensor *spare_objects[64];
static size_t n_spare_objects;

PyObject *wrap_tensor(Tensor *tensor) {
    if (!tensor) return NULL;
    PyTensor *self = n_spare_objects
                         ? (PyTensor *)PyObject_Init((PyObject *)spare_objects[--n_spare_objects], tensor_type)
                         : PyObject_GC_New(PyTensor, tensor_type);
    if (!self) {
        tensor_release(tensor);
        return NULL;
    }
    if (!tensor->graph_id && !thread_mode.graph) tensor->graph_id = SEEN_OUTSIDE_TRACES;
    self->tensor = tensor;
    self->pending = NULL;
    self->attributes = self->weak_references = NULL;
    return (PyObject *)self;
}

static int tensor_traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(((PyTensor *)self)->attributes);
    return 0;
}

static void tensor_dealloc(PyObject *object) {
    PyTensor *self = (PyTensor *)object;
    if (self->attributes) PyObject_GC_UnTrack(self);
    if (self->weak_references) PyObject_ClearWeakRefs(object);
    Py_XDECREF(self->attributes);
    if (self->pending) drop_pending(self);
    tensor_release(self->tensor);
    if (n_spare_objects < sizeof spare_objects / sizeof(PyTensor *)) {
        spare_objects[n_spare_objects++] = self;
    } else {
        PyObject_GC_Del(self);
    }
    Py_DECREF(tensor_type);
}

// Only a tensor with attributes of its own can be part of a cycle, so only then does the collector hear of it.
static PyObject *get_attributes(PyObject *self, void *unused) {
    PyObject *attributes = PyObject_GenericGetDict(self, NULL);
    if (attributes && !PyObject_GC_IsTracked(self)) PyObject_GC_Track(self);
    return attributes;
}

static int set_attribute(PyObject *self, PyObject *name, PyObject *value) {
    PyObject *attributes = get_attributes(self, NULL);
    Py_XDECREF(attributes);
    return attributes ? PyObject_GenericSetAttr(self, name, value) : -1;
}

PyObject *dims_tuple(int rank, const int64_t *dims) {
    if (rank == UNKNOWN) Py_RETURN_NONE;
    PyObject *tuple = PyTuple_New(rank);
    for (int i = 0; tuple && i < rank; i++) {
        fill_item(&tuple, i, dims[i] == UNKNOWN ? Py_NewRef(Py_None) : PyLong_FromLongLong(dims[i]));
    }
    return tuple;
}

bool parse_dims(PyObject *dims, Shape *shape) {
    shape->rank = UNKNOWN;
    if (dims == Py_None) return true;
    if (!PyTuple_Check(dims) || PyTuple_GET_SIZE(dims) > MAX_RANK) {
        return raise_error(ERROR_INVALID_SHAPE, "%.200R is not a shape of at most %d axes", dims, MAX_RANK);
    }
    for (shape->rank = 0; shape->rank < PyTuple_GET_SIZE(dims); shape->rank++) {
        PyObject *size = PyTuple_GET_ITEM(dims, shape->rank);
        shape->dims[shape->rank] = size == Py_None ? UNKNOWN : PyLong_AsLongLong(size);
        if (PyErr_Occurred()) return false;
    }
    return true;
}

PyObject *first_element(const Tensor *tensor) {
    if (tensor->dtype == DT_STRING) {
        const String *string = *(String **)tensor->data;
        return PyBytes_FromStringAndSize(string_bytes(string), (Py_ssize_t)string_length(string));
    }
    if (dtype_in(tensor->dtype, OBJECT_TYPES)) {
        return raise_error(ERROR_TYPE, "a %s tensor has no value in Python", dtype_name(tensor->dtype));
    }
    if (tensor->dtype == DT_BOOL) return PyBool_FromLong(*(bool *)tensor->data);
    if (tensor->dtype == DT_UINT64) return PyLong_FromUnsignedLongLong(*(uint64_t *)tensor->data);
    if (dtype_in(tensor->dtype, INTEGER_TYPES)) {
        int64_t value;
        cast_elements(DT_INT64, &value, tensor->dtype, tensor->data, 1);
        return PyLong_FromLongLong(value);
    }
    const bool is_complex = dtype_in(tensor->dtype, COMPLEX_TYPES);
    Py_complex value;
    cast_elements(is_complex ? DT_COMPLEX128 : DT_FLOAT64, &value, tensor->dtype, tensor->data, 1);
    return is_complex ? PyComplex_FromCComplex(value) : PyFloat_FromDouble(value.real);
}

static PyObject *get_dtype(PyObject *self, void *unused) { return Py_NewRef(dtype_objects[header_of(self)->dtype]); }
static PyObject *get_dims(PyObject *self, void *unused) {
    return dims_tuple(header_of(self)->rank, header_of(self)->dims);
}

static PyObject *get_ndim(PyObject *self, void *unused) {
    return header_of(self)->rank == UNKNOWN ? Py_NewRef(Py_None) : PyLong_FromLong(header_of(self)->rank);
}

static PyObject *get_shape(PyObject *self, void *unused) {
    PyObject *dims = get_dims(self, NULL);
    PyObject *shape = dims ? shape_type->tp_alloc(shape_type, 0) : NULL;
    if (shape && Py_TYPE(shape_dims_slot)->tp_descr_set(shape_dims_slot, shape, dims) < 0) Py_CLEAR(shape);
    Py_XDECREF(dims);
    return shape;
}

static PyObject *get_is_symbolic(PyObject *self, void *unused) {
    return PyBool_FromLong(tensor_is_symbolic(header_of(self)));
}
static PyObject *get_id(PyObject *self, void *unused) {
    return PyLong_FromUnsignedLongLong(tensor_id(tensor_of(self)));
}

static PyObject *get_graph_id(PyObject *self, void *unused) {
    return PyLong_FromUnsignedLongLong(tensor_of(self)->graph_id);
}

static Py_ssize_t tensor_length(PyObject *self) {
    const Tensor *tensor = tensor_of(self);
    if (tensor->rank > 0 && tensor->dims[0] != UNKNOWN) return tensor->dims[0];
    PyErr_Format(PyExc_TypeError, "a tensor of shape %s has no length", SHAPE_TEXT(tensor));
    return -1;
}

// An IndexError ends an iteration.
static PyObject *tensor_item(PyObject *self, Py_ssize_t index) {
    const Py_ssize_t length = tensor_length(self);
    if (index < length) return get_row(self, index);
    if (length >= 0) PyErr_SetString(PyExc_IndexError, "the tensor has no more rows");
    return NULL;
}

static PyObject *tensor_iterate(PyObject *self) {
    const Py_ssize_t rows = tensor_length(self);
    // An empty tensor may have more rows than any list of them could hold.
    if (rows > MAX_LIST_LENGTH && tensor_of(self)->count == 0)
        return raise_error(ERROR_TYPE, "an empty tensor has %zd rows, too many to iterate over", rows);
    return rows < 0 ? NULL : PySeqIter_New(self);
}

static PyGetSetDef properties[] = {{"dtype", get_dtype, NULL, "The type of the elements."},
                                   {"shape", get_shape, NULL, "The sizes of the axes, as a TensorShape."},
                                   {"ndim", get_ndim, NULL, "The number of axes."},
                                   {"_dims", get_dims},
                                   {"_is_symbolic", get_is_symbolic},
                                   {"_id", get_id},
                                   {"_graph_id", get_graph_id},
                                   {"__dict__", get_attributes},
                                   {NULL}};

static PyMethodDef methods[] = {METHOD("numpy", tensor_numpy, METH_NOARGS,
                                       "numpy($self)\n--\n\nReturns a copy as an array, or as a scalar at rank 0."),
                                METHOD("__array__", tensor_array, METH_VARARGS | METH_KEYWORDS, NULL),
                                {NULL}};

static PyMemberDef members[] = {{"__dictoffset__", T_PYSSIZET, offsetof(PyTensor, attributes), READONLY},
                                {"__weaklistoffset__", T_PYSSIZET, offsetof(PyTensor, weak_references), READONLY},
                                {NULL}};

static PyType_Slot slots[] = {{Py_tp_doc, "An immutable array with a dtype and a shape."},
                              {Py_tp_dealloc, (void *)tensor_dealloc},
                              {Py_tp_traverse, (void *)tensor_traverse},
                              {Py_tp_setattro, (void *)set_attribute},
                              {Py_tp_getset, properties},
                              {Py_tp_methods, methods},
                              {Py_tp_members, members},
                              {Py_tp_iter, (void *)tensor_iterate},
                              {Py_sq_length, (void *)tensor_length},
                              {Py_sq_item, (void *)tensor_item},
                              {Py_bf_getbuffer, (void *)tensor_get_buffer},
                              {Py_bf_releasebuffer, (void *)tensor_release_buffer},
                              {0, NULL}};

bool add_tensor_type(PyObject *module) {
    shape_type = (PyTypeObject *)import_name("tfcompat._tensor_shape", "TensorShape");
    shape_dims_slot = shape_type ? PyObject_GetAttrString((PyObject *)shape_type, "_dims") : NULL;
    if (!shape_dims_slot) return false;
    const unsigned flags = Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION;
    tensor_type = new_operand_type(module, &(PyType_Spec){"tfcompat.Tensor", sizeof(PyTensor), 0, flags, slots});
    return tensor_type != NULL;
}
