// `convert_to_tensor`: which way each kind of value becomes a tensor.
#include "python/arrays.h"
#include "python/arrow.h"
#include "python/dispatch.h"

// The dtype of the first tensor in nested sequences, or DT_INVALID. Any other ends the search in lists that are too
// deep. Recursive: at most MAX_RANK deep.
static DType first_tensor_dtype(PyObject *value, int depth) {
    DType dtype = operand_dtype(value);
    if (!PyList_Check(value) && !PyTuple_Check(value)) return dtype;
    if (depth == MAX_RANK) return DT_FLOAT32;
    for (Py_ssize_t i = 0; dtype == DT_INVALID && i < PySequence_Fast_GET_SIZE(value); i++) {
        dtype = first_tensor_dtype(PySequence_Fast_GET_ITEM(value, i), depth + 1);
    }
    return dtype;
}

// Stacks a sequence with tensors in it, so that gradients reach them. Given a dtype, the tensors are cast to it.
// Recursive: at most MAX_RANK deep.
static Tensor *stack_items(PyObject *value, DType required, int depth) {
    if (depth == MAX_RANK) return refuse_depth();
    DType dtype = required == DT_INVALID ? first_tensor_dtype(value, 0) : required;
    PyObject *items = PySequence_Tuple(value);
    TensorList list = {0};
    bool ok = items && tensor_list_new(&list, PyTuple_GET_SIZE(items));
    for (Py_ssize_t i = 0; ok && i < list.count; i++) {
        PyObject *item = PyTuple_GET_ITEM(items, i);
        const bool is_operand = operand_dtype(item) != DT_INVALID;
        const Conversion how = {is_operand ? DT_INVALID : dtype, .may_borrow = true, .depth = (uint8_t)(depth + 1)};
        Tensor *tensor = to_tensor(item, how);
        list.items[i] = tensor;
        if (tensor && required != DT_INVALID && tensor->dtype != required) {
            list.items[i] = apply_single(OP(Cast), (Attr[MAX_ATTRS]){{.i = required}}, &tensor, 1);
            tensor_release(tensor);
        }
        ok = list.items[i] != NULL;
        if (ok && dtype == DT_INVALID) dtype = list.items[i]->dtype;
    }
    Tensor *stacked = ok ? apply_single(OP(Pack), NULL, list.items, (int)list.count) : NULL;
    tensor_list_free(&list);
    Py_XDECREF(items);
    return stacked;
}

// Recursive: see `stack_items`.
static Tensor *from_python(PyObject *value, Conversion how) {
    bool holds_tensors = false;
    Tensor *tensor = tensor_from_python(value, how.dtype == DT_INVALID ? how.hint : how.dtype, &holds_tensors);
    if (!tensor && !holds_tensors && how.dtype == DT_INVALID && how.hint != DT_INVALID &&
        PyErr_ExceptionMatches(PyExc_TypeError)) {
        PyErr_Clear();
        tensor = tensor_from_python(value, DT_INVALID, &holds_tensors);
    }
    if (!holds_tensors) return tensor;
    if (how.is_constant) return raise_error(ERROR_VALUE, "the list holds tensors: use convert_to_tensor or stack");
    return stack_items(value, how.dtype, how.depth);
}

static Tensor *from_array(PyArrayObject *array, Conversion how) {
    const bool takes_hint = how.dtype == DT_INVALID && how.hint != DT_INVALID &&
                            dtype_in(how.hint, OBJECT_TYPES) == (dtype_of_descr(PyArray_DESCR(array)) == DT_STRING);
    return tensor_from_array(array, takes_hint ? how.hint : how.dtype, how.may_borrow);
}

static Tensor *with_dtype(Tensor *tensor, DType dtype) {
    if (!tensor || dtype == DT_INVALID || tensor->dtype == dtype) return tensor;
    raise_error(ERROR_INVALID_DTYPE, "a tensor of dtype %s was given where %s is required; use cast",
                dtype_name(tensor->dtype), dtype_name(dtype));
    tensor_release(tensor);
    return NULL;
}

static Tensor *from_own_method(PyObject *value, DType dtype) {
    if (!check_stack()) return raise_status();
    PyObject *result =
        PyObject_CallMethod(value, "__tf_tensor__", "OO", dtype ? dtype_objects[dtype] : Py_None, Py_None);
    if (!result) return NULL;
    Tensor *tensor = is_tensor(result) ? tensor_retain(tensor_of(result))
                                       : raise_error(ERROR_TYPE, "__tf_tensor__ returned %.80R, not a tensor", result);
    Py_DECREF(result);
    return with_dtype(tensor, dtype);
}

// Recursive: see `stack_items`.
Tensor *to_tensor(PyObject *value, Conversion how) {
    if (is_tensor(value)) return with_dtype(tensor_retain(tensor_of(value)), how.dtype);
    if (PyLong_Check(value) || PyFloat_CheckExact(value) || PyList_Check(value) || PyTuple_Check(value)) {
        return from_python(value, how);
    }
    if (PyArray_Check(value)) return from_array((PyArrayObject *)value, how);
    if (is_variable(value)) return with_dtype(read_variable(value), how.dtype);
    if (Py_IS_TYPE(value, shape_type)) {
        how.hint = how.hint == DT_INT64 ? DT_INT64 : DT_INT32;
        return from_python(value, how);
    }
    if (!PyArray_IsScalar(value, Generic)) {
        if (PyObject_HasAttrString(value, "__tf_tensor__")) return from_own_method(value, how.dtype);
        if (!PyObject_HasAttrString(value, "__array__")) return from_python(value, how);
    }
    PyObject *array = PyArray_FROM_O(value);
    how.may_borrow = false;
    Tensor *tensor = array ? from_array((PyArrayObject *)array, how) : NULL;
    Py_XDECREF(array);
    return tensor;
}

static PyObject *convert_arguments(PyObject *const *args, Py_ssize_t count, bool is_constant) {
    Conversion how = {.is_constant = is_constant};
    if (!check_count("convert", count, 1, 3)) return NULL;
    if ((count > 1 && !parse_dtype(args[1], &how.dtype)) || (count > 2 && !parse_dtype(args[2], &how.hint)))
        return NULL;
    if (is_tensor(args[0]) && (how.dtype == DT_INVALID || how.dtype == header_of(args[0])->dtype)) {
        return Py_NewRef(args[0]);
    }
    return wrap_tensor(to_tensor(args[0], how));
}

static PyObject *convert(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    return convert_arguments(args, count, false);
}

static PyObject *constant(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    return convert_arguments(args, count, true);
}

static PyObject *static_value(PyObject *module, PyObject *value) {
    if (!is_tensor(value)) return raise_error(ERROR_TYPE, "%.80R is not a tensor", value);
    const Tensor *tensor = known_value(tensor_of(value));
    return tensor ? copy_to_array(tensor) : Py_NewRef(Py_None);
}

static PyObject *is_operand_list(PyObject *module, PyObject *value) {
    bool holds = PyList_CheckExact(value) || PyTuple_CheckExact(value);
    for (Py_ssize_t i = 0; holds && i < PySequence_Fast_GET_SIZE(value); i++) {
        holds = operand_dtype(PySequence_Fast_GET_ITEM(value, i)) != DT_INVALID;
    }
    return PyBool_FromLong(holds);
}

PyMethodDef convert_functions[] = {METHOD("is_operand_list", is_operand_list, METH_O, NULL),
                                   METHOD("convert", convert, METH_FASTCALL, NULL),
                                   METHOD("constant", constant, METH_FASTCALL, NULL),
                                   METHOD("splits_of_rows", splits_of_rows, METH_O, NULL),
                                   METHOD("join_rows", join_rows, METH_VARARGS, NULL),
                                   METHOD("static_value", static_value, METH_O, NULL),
                                   METHOD("elementwise_ops", elementwise_ops, METH_NOARGS, NULL),
                                   METHOD("to_arrow", to_arrow, METH_O, NULL),
                                   METHOD("from_arrow", from_arrow, METH_FASTCALL, NULL),
                                   {NULL}};
