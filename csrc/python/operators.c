// The operators and number conversions that tensors and variables share.
#include "python/bindings.h"

static PyObject *call_binary(const OpDef *op, PyObject *x, PyObject *y) { return call_op(op, (PyObject *[]){x, y}, 2); }

#define BINARY_OPERATOR(function, Name) \
    static PyObject *function(PyObject *x, PyObject *y) { return call_binary(OP(Name), x, y); }

BINARY_OPERATOR(plus, AddV2)
BINARY_OPERATOR(subtract, Sub)
BINARY_OPERATOR(multiply, Mul)
BINARY_OPERATOR(true_divide, TrueDiv)
BINARY_OPERATOR(floor_divide, FloorDiv)
BINARY_OPERATOR(modulo, FloorMod)
BINARY_OPERATOR(matrix_multiply, BatchMatMulV2)

static bool is_logical(PyObject *x, PyObject *y) { return operand_dtype(x) == DT_BOOL || operand_dtype(y) == DT_BOOL; }

#define BIT_OPERATOR(function, OnBools, OnIntegers)                                \
    static PyObject *function(PyObject *x, PyObject *y) {                          \
        return call_binary(is_logical(x, y) ? OP(OnBools) : OP(OnIntegers), x, y); \
    }

BIT_OPERATOR(bit_and, LogicalAnd, BitwiseAnd)
BIT_OPERATOR(bit_or, LogicalOr, BitwiseOr)
BIT_OPERATOR(bit_xor, NotEqual, BitwiseXor)

static PyObject *power(PyObject *x, PyObject *y, PyObject *modulus) {
    return modulus == Py_None ? call_binary(OP(Pow), x, y) : Py_NewRef(Py_NotImplemented);
}

static PyObject *negative(PyObject *x) { return call_op(OP(Neg), &x, 1); }
static PyObject *absolute(PyObject *x) { return call_op(OP(Abs), &x, 1); }
static PyObject *invert(PyObject *x) { return call_op(is_logical(x, x) ? OP(LogicalNot) : OP(Invert), &x, 1); }

static PyObject *compare(PyObject *x, PyObject *y, int relation) {
    switch (relation) {
    case Py_LT:
        return call_binary(OP(Less), x, y);
    case Py_LE:
        return call_binary(OP(LessEqual), x, y);
    case Py_GT:
        return call_binary(OP(Greater), x, y);
    case Py_GE:
        return call_binary(OP(GreaterEqual), x, y);
    default:
        if (y == Py_None) return PyBool_FromLong(relation == Py_NE);
        // Shapes that do not broadcast are unequal, which is no error.
        return call_op(relation == Py_EQ ? OP(Equal) : OP(NotEqual), (PyObject *[]){x, y, Py_False}, 3);
    }
}

static Tensor *concrete_value(PyObject *self) {
    Tensor *tensor = to_tensor(self, (Conversion){0});
    if (!tensor || !tensor_is_symbolic(tensor)) return tensor;
    tensor_release(tensor);
    return raise_error(ERROR_NOT_ALLOWED_IN_GRAPH, "a symbolic tensor has no value in Python while it is being traced");
}

static int truth(PyObject *self) {
    Tensor *tensor = concrete_value(self);
    if (!tensor) return -1;
    PyObject *element = tensor->count == 0   ? Py_NewRef(Py_False)
                        : tensor->count == 1 ? first_element(tensor)
                                             : raise_error(ERROR_VALUE,
                                                           "a tensor of shape %s has no single truth value; "
                                                           "use reduce_any or reduce_all",
                                                           SHAPE_TEXT(tensor));
    const int is_true = element ? PyObject_IsTrue(element) : -1;
    Py_XDECREF(element);
    tensor_release(tensor);
    return is_true;
}

static PyObject *as_number(PyObject *self, DTypeSet allowed, PyObject *(*convert)(PyObject *), const char *kind) {
    Tensor *tensor = concrete_value(self);
    if (!tensor) return NULL;
    PyObject *element = tensor->rank == 0 && dtype_in(tensor->dtype, allowed)
                            ? first_element(tensor)
                            : raise_error(ERROR_TYPE, "a tensor of shape %s and dtype %s cannot be %s",
                                          SHAPE_TEXT(tensor), dtype_name(tensor->dtype), kind);
    PyObject *number = element ? convert(element) : NULL;
    Py_XDECREF(element);
    tensor_release(tensor);
    return number;
}

static PyObject *as_int(PyObject *self) { return as_number(self, ALL_TYPES, PyNumber_Long, "an int"); }
static PyObject *as_float(PyObject *self) { return as_number(self, ALL_TYPES, PyNumber_Float, "a float"); }
static PyObject *as_index(PyObject *self) { return as_number(self, INTEGER_TYPES, PyNumber_Long, "an index"); }

static Py_hash_t refuse_hash(PyObject *self) {
    PyErr_SetString(PyExc_TypeError,
                    "tensors and variables are unhashable, since == is elementwise; use .ref() as a key");
    return -1;
}

PyTypeObject *new_operand_type(PyObject *module, PyType_Spec *spec) {
    PyType_Slot slots[64] = {
        {Py_nb_add, (void *)plus},
        {Py_nb_subtract, (void *)subtract},
        {Py_nb_multiply, (void *)multiply},
        {Py_nb_true_divide, (void *)true_divide},
        {Py_nb_floor_divide, (void *)floor_divide},
        {Py_nb_remainder, (void *)modulo},
        {Py_nb_power, (void *)power},
        {Py_nb_matrix_multiply, (void *)matrix_multiply},
        {Py_nb_and, (void *)bit_and},
        {Py_nb_or, (void *)bit_or},
        {Py_nb_xor, (void *)bit_xor},
        {Py_nb_negative, (void *)negative},
        {Py_nb_absolute, (void *)absolute},
        {Py_nb_invert, (void *)invert},
        {Py_nb_bool, (void *)truth},
        {Py_nb_int, (void *)as_int},
        {Py_nb_float, (void *)as_float},
        {Py_nb_index, (void *)as_index},
        {Py_tp_richcompare, (void *)compare},
        {Py_tp_hash, (void *)refuse_hash},
        {Py_mp_subscript, (void *)get_item},
    };
    PyType_Slot *next = slots;
    while (next->slot) next++;
    for (const PyType_Slot *own = spec->slots; own->slot; own++) *next++ = *own;
    spec->slots = slots;
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
    spec->slots = NULL;
    return type && PyModule_AddType(module, type) == 0 ? type : NULL;
}
