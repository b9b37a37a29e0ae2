// Tensors from Python scalars and nested sequences. The first leaf suggests a dtype and the leaves are written in one
// pass, which starts again (at most twice) if a later leaf needs a wider one.
#include <math.h>

#include "kernels/cast.h"
#include "python/arrays.h"

typedef struct Writer {
    Shape shape;
    DType dtype;
    bool is_inferred;
    DType wider;         // Set to ask for another pass.
    bool holds_tensors;  // Set to give up without an exception.
    char *next;
} Writer;

bool is_plain_sequence(PyObject *value) {
    if (PyList_Check(value) || PyTuple_Check(value)) return true;
    return PySequence_Check(value) && !PyUnicode_Check(value) && !PyBytes_Check(value) && !PyArray_Check(value) &&
           !PyType_HasFeature(Py_TYPE(value), Py_TPFLAGS_MAPPING) && !PyObject_HasAttrString(value, "__array__") &&
           !PyObject_HasAttrString(value, "__tf_tensor__");
}

static bool refuse(const Writer *w, PyObject *leaf, const char *reason) {
    if (w->dtype == DT_INVALID) return raise_error(ERROR_INVALID_DTYPE, "%.80R %s a tensor", leaf, reason);
    return raise_error(ERROR_INVALID_DTYPE, "%.80R %s dtype %s", leaf, reason, dtype_name(w->dtype));
}

static bool refuse_uneven(const Writer *w, int depth) {
    return raise_error(
        ERROR_INVALID_SHAPE,
        "the nested lists are not rectangular: the first items give shape %s, but one at depth %d differs",
        SHAPE_TEXT(&w->shape), depth);
}

// The dtype that a leaf of dtype `own` suggests when it comes first in a list.
static DType suggested_dtype(DType own) {
    if (dtype_in(own, INTEGER_TYPES)) return DT_INT32;
    return dtype_in(own, COMPLEX_TYPES) ? DT_COMPLEX128 : own;
}

// Whether leaves of dtype `own` may be written. If not, it has asked for another pass or raised.
static bool admits(Writer *w, DType own, PyObject *leaf) {
    DTypeSet targets = NUMBER_TYPES | DTYPE_BIT(own);
    if (dtype_in(own, FLOAT_TYPES)) targets = INEXACT_TYPES;
    if (dtype_in(own, COMPLEX_TYPES)) targets = COMPLEX_TYPES;
    if (own == DT_STRING) targets = DTYPE_BIT(DT_STRING);
    if (own != DT_INVALID && dtype_in(w->dtype, targets)) return true;
    if (!w->is_inferred || !dtype_in(w->dtype, INTEGER_TYPES) || !dtype_in(own, FLOAT_TYPES)) {
        return refuse(w, leaf, "cannot become");
    }
    w->wider = DT_FLOAT32;
    return false;
}

// Whether an integer, given as 64 bits and a sign, fits. If not, it has asked for another pass or raised.
static bool fits(Writer *w, uint64_t bits, bool is_negative, PyObject *leaf) {
    if (!dtype_in(w->dtype, INTEGER_TYPES)) return true;
    const bool is_signed = dtype_in(w->dtype, SIGNED_TYPES);
    const uint64_t highest = UINT64_MAX >> (64 - 8 * dtype_size(w->dtype) + is_signed);
    if (is_negative ? is_signed && ~bits <= highest : bits <= highest) return true;
    if (!w->is_inferred || w->dtype != DT_INT32) return refuse(w, leaf, "is out of range for");
    w->wider = DT_INT64;
    return false;
}

static bool write_cast(Writer *w, DType from, const void *values, int64_t count) {
    cast_elements(w->dtype, w->next, from, values, count);
    w->next += (size_t)count * dtype_size(w->dtype);
    return true;
}

static bool write_float(Writer *w, PyObject *leaf) {
    const double value = PyFloat_AS_DOUBLE(leaf);
    if (w->is_inferred && w->dtype == DT_FLOAT32 && isinf((float)value) && !isinf(value)) {
        return refuse(w, leaf, "is out of range for");
    }
    return admits(w, DT_FLOAT64, leaf) && write_cast(w, DT_FLOAT64, &value, 1);
}

static bool write_int(Writer *w, PyObject *leaf) {
    if (!admits(w, PyBool_Check(leaf) ? DT_BOOL : DT_INT64, leaf)) return false;
    int overflow;
    const int64_t value = PyLong_AsLongLongAndOverflow(leaf, &overflow);
    if (!overflow) return fits(w, (uint64_t)value, value < 0, leaf) && write_cast(w, DT_INT64, &value, 1);
    if (w->dtype == DT_UINT64) {
        const uint64_t large = PyLong_AsUnsignedLongLong(leaf);
        if (!PyErr_Occurred()) return write_cast(w, DT_UINT64, &large, 1);
    } else if (dtype_in(w->dtype, INEXACT_TYPES)) {
        const double large = PyLong_AsDouble(leaf);
        if (!PyErr_Occurred()) return write_cast(w, DT_FLOAT64, &large, 1);
    }
    return refuse(w, leaf, "is out of range for");
}

static bool write_string(Writer *w, PyObject *leaf) {
    if (!admits(w, DT_STRING, leaf)) return false;
    Py_ssize_t length = PyBytes_Check(leaf) ? PyBytes_GET_SIZE(leaf) : 0;
    const char *bytes = PyBytes_Check(leaf) ? PyBytes_AS_STRING(leaf) : PyUnicode_AsUTF8AndSize(leaf, &length);
    if (!bytes) return false;
    w->next += sizeof(String *);
    return string_new((String **)w->next - 1, bytes, (size_t)length) || raise_status();
}

// Anything else that NumPy can read: its scalars and arrays, pandas columns. NULL without an exception for a tensor.
static Tensor *read_block(Writer *w, PyObject *leaf) {
    if (is_tensor(leaf) || is_variable(leaf)) {
        w->holds_tensors = true;
        return NULL;
    }
    if (PyArray_Check(leaf)) return tensor_from_array((PyArrayObject *)leaf, DT_INVALID, true);
    if (!PyArray_IsScalar(leaf, Generic) && !PyObject_HasAttrString(leaf, "__array__")) {
        w->holds_tensors = PyObject_HasAttrString(leaf, "__tf_tensor__");
        if (!w->holds_tensors) refuse(w, leaf, "cannot become");
        return NULL;
    }
    PyObject *array = PyArray_FROM_O(leaf);
    Tensor *block = array ? tensor_from_array((PyArrayObject *)array, DT_INVALID, false) : NULL;
    Py_XDECREF(array);
    return block;
}

static bool block_fits(Writer *w, const Tensor *block, PyObject *leaf) {
    if (!dtype_in(block->dtype, INTEGER_TYPES) || !dtype_in(w->dtype, INTEGER_TYPES)) return true;
    enum { PIECE = 256 };
    int64_t values[PIECE];
    for (int64_t start = 0; start < block->count; start += PIECE) {
        const int64_t count = min_i64(PIECE, block->count - start);
        cast_elements(DT_INT64, values, block->dtype, (char *)block->data + (size_t)start * dtype_size(block->dtype),
                      count);
        for (int64_t i = 0; i < count; i++) {
            if (!fits(w, (uint64_t)values[i], values[i] < 0 && block->dtype != DT_UINT64, leaf)) return false;
        }
    }
    return true;
}

static bool write_block(Writer *w, PyObject *leaf, int depth) {
    Tensor *block = read_block(w, leaf);
    if (!block) return false;
    Shape shape;
    shape_copy(&shape, block);
    bool ok = merge_shape(&shape, w->shape.rank - depth, w->shape.dims + depth) || refuse_uneven(w, depth);
    ok = ok && (block->count == 0 || (admits(w, block->dtype, leaf) && block_fits(w, block, leaf)));
    if (ok && block->dtype == DT_STRING) {
        for (int64_t i = 0; i < block->count; i++, w->next += sizeof(Object *)) {
            *(Object **)w->next = object_retain(((Object **)block->data)[i]);
        }
    } else if (ok && block->count) {
        write_cast(w, block->dtype, block->data, block->count);
    }
    tensor_release(block);
    return ok;
}

static inline bool is_python_scalar(PyObject *value) {
    return PyLong_Check(value) || PyFloat_Check(value) || PyUnicode_Check(value) || PyBytes_Check(value) ||
           PyComplex_Check(value);
}

static bool write_scalar(Writer *w, PyObject *leaf) {
    if (PyLong_Check(leaf)) return write_int(w, leaf);
    if (PyFloat_Check(leaf)) return write_float(w, leaf);
    if (!PyComplex_Check(leaf)) return write_string(w, leaf);
    const Py_complex value = PyComplex_AsCComplex(leaf);
    return admits(w, DT_COMPLEX128, leaf) && write_cast(w, DT_COMPLEX128, &value, 1);
}

// The commonest leaves, without a call. False leaves the matter to `write_scalar`.
static inline bool write_quickly(Writer *w, PyObject *leaf) {
    if (PyFloat_CheckExact(leaf)) {
        const double value = PyFloat_AS_DOUBLE(leaf);
        if (w->dtype == DT_FLOAT64) {
            *(double *)w->next = value;
        } else if (w->dtype == DT_FLOAT32 && !isinf((float)value)) {
            *(float *)w->next = (float)value;
        } else {
            return false;
        }
    } else if (PyLong_CheckExact(leaf) && dtype_in(w->dtype, INDEX_TYPES)) {
        int overflow;
        const int64_t value = PyLong_AsLongLongAndOverflow(leaf, &overflow);
        if (overflow || (w->dtype == DT_INT32 && value != (int32_t)value)) return false;
        if (w->dtype == DT_INT32) {
            *(int32_t *)w->next = (int32_t)value;
        } else {
            *(int64_t *)w->next = value;
        }
    } else {
        return false;
    }
    w->next += dtype_size(w->dtype);
    return true;
}

// Recursive: at most MAX_RANK deep.
static bool write_nested(Writer *w, PyObject *value, int depth) {
    const bool is_leaf_depth = depth == w->shape.rank;
    if (!PyList_CheckExact(value)) {
        if (is_python_scalar(value)) return is_leaf_depth ? write_scalar(w, value) : refuse_uneven(w, depth);
        if (!is_plain_sequence(value)) return write_block(w, value, depth);
    }
    if (is_leaf_depth) return refuse_uneven(w, depth);
    PyObject *items = PySequence_Fast(value, "expected a sequence");
    const int64_t size = w->shape.dims[depth];
    const bool holds_leaves = depth + 1 == w->shape.rank;
    bool ok = items != NULL;
    // The length is checked for each item, since converting one may run code that changes the list.
    for (int64_t i = 0; ok && i <= size; i++) {
        if (PySequence_Fast_GET_SIZE(items) != size) ok = refuse_uneven(w, depth);
        if (!ok || i == size) break;
        PyObject *item = PySequence_Fast_GET_ITEM(items, i);
        if (holds_leaves && write_quickly(w, item)) continue;
        Py_INCREF(item);
        ok = write_nested(w, item, depth + 1);
        Py_DECREF(item);
    }
    Py_XDECREF(items);
    return ok;
}

void *refuse_depth(void) {
    return raise_error(ERROR_INVALID_SHAPE, "the lists are nested more than %d deep, or contain themselves", MAX_RANK);
}

// Finds the shape, and a dtype if there is none, from the first item at each depth.
// Recursive: at most MAX_RANK deep.
static bool survey(Writer *w, PyObject *value) {
    DType own;
    if (PyLong_Check(value)) {
        own = PyBool_Check(value) ? DT_BOOL : DT_INT32;
    } else if (PyFloat_CheckExact(value)) {
        own = DT_FLOAT32;
    } else if (is_plain_sequence(value)) {
        if (w->shape.rank == MAX_RANK) return refuse_depth();
        const Py_ssize_t size = PySequence_Size(value);
        w->shape.dims[w->shape.rank++] = size;
        if (size <= 0) return size == 0;
        PyObject *first = PySequence_GetItem(value, 0);
        const bool ok = first && survey(w, first);
        Py_XDECREF(first);
        return ok;
    } else if (is_python_scalar(value) && !PyArray_IsScalar(value, Number)) {
        own = PyFloat_Check(value) ? DT_FLOAT32 : PyComplex_Check(value) ? DT_COMPLEX128 : DT_STRING;
    } else {
        Tensor *block = read_block(w, value);
        const bool ok = block && (w->shape.rank + block->rank <= MAX_RANK || refuse_depth());
        for (int i = 0; ok && i < block->rank; i++) w->shape.dims[w->shape.rank++] = block->dims[i];
        own = ok ? suggested_dtype(block->dtype) : DT_INVALID;
        tensor_release(block);
        if (!ok) return false;
    }
    if (w->is_inferred) w->dtype = own;
    return true;
}

// The length of a list, a tuple or an array with an axis, else -1.
static Py_ssize_t row_length(PyObject *row) {
    if (PyList_Check(row) || PyTuple_Check(row)) return PySequence_Fast_GET_SIZE(row);
    return PyArray_Check(row) && PyArray_NDIM((PyArrayObject *)row) ? PyArray_DIM((PyArrayObject *)row, 0) : -1;
}

// Writes the items of each row in turn. Only `room` of them fit, whatever has happened to the rows since.
static bool write_rows(Writer *w, PyObject *rows, int64_t room) {
    const int64_t all = room;
    bool ok = true;
    for (Py_ssize_t i = 0; ok && i < PyTuple_GET_SIZE(rows); i++) {
        PyObject *row = PyTuple_GET_ITEM(rows, i);
        room -= w->shape.dims[0] = row_length(row);
        ok = ((w->shape.dims[0] >= 0 && room >= 0) || refuse_uneven(w, 0)) &&
             (w->shape.dims[0] == 0 || write_nested(w, row, 0));
    }
    w->shape.dims[0] = all;
    return ok && (room == 0 || refuse_uneven(w, 0));
}

// With `rows`, the tensor is made of their `count` items, and `value` is the first of them that has any.
static inline Tensor *write_tensor(PyObject *value, PyObject *rows, int64_t count, DType dtype, bool *holds_tensors) {
    Writer w;
    w.shape.rank = 0;
    w.dtype = dtype;
    w.is_inferred = dtype == DT_INVALID;
    w.holds_tensors = false;
    w.wider = survey(&w, value) ? (w.dtype == DT_INVALID ? DT_FLOAT32 : w.dtype) : DT_INVALID;
    if (rows && w.wider != DT_INVALID && w.shape.rank == 0) return raise_error(ERROR_TYPE, "%.80R is no row", value);
    if (rows) w.shape.dims[0] = count;
    while (w.wider != DT_INVALID) {
        w.dtype = w.wider;
        w.wider = DT_INVALID;
        Tensor *tensor = tensor_new(w.dtype, w.shape.rank, w.shape.dims);
        if (!tensor) return raise_status();
        w.next = tensor->data;
        if (rows ? write_rows(&w, rows, count)
                 : (w.shape.rank == 0 && write_quickly(&w, value)) || write_nested(&w, value, 0))
            return tensor;
        tensor_release(tensor);
    }
    *holds_tensors = w.holds_tensors;
    return NULL;
}

Tensor *tensor_from_python(PyObject *value, DType dtype, bool *holds_tensors) {
    return write_tensor(value, NULL, 0, dtype, holds_tensors);
}

PyObject *splits_of_rows(PyObject *module, PyObject *rows) {
    if (!PyTuple_Check(rows)) return raise_error(ERROR_TYPE, "%.80R is not a tuple", rows);
    Tensor *tensor = tensor_new(DT_INT64, 1, &(int64_t){PyTuple_GET_SIZE(rows) + 1});
    if (!tensor) return raise_status();
    int64_t *splits = tensor->data;
    splits[0] = 0;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(rows); i++) {
        const Py_ssize_t length = row_length(PyTuple_GET_ITEM(rows, i));
        splits[i + 1] = splits[i] + length;
        if (length >= 0) continue;
        tensor_release(tensor);
        Py_RETURN_NONE;
    }
    return wrap_tensor(tensor);
}

PyObject *join_rows(PyObject *module, PyObject *args) {
    PyObject *rows, *first = NULL, *dtype_object;
    DType dtype;
    if (!PyArg_ParseTuple(args, "O!O", &PyTuple_Type, &rows, &dtype_object) || !parse_dtype(dtype_object, &dtype))
        return NULL;
    int64_t count = 0;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(rows); i++) {
        count += max_i64(row_length(PyTuple_GET_ITEM(rows, i)), 0);
        if (count && !first) first = PyTuple_GET_ITEM(rows, i);
    }
    bool holds_tensors = false;
    Tensor *tensor = first ? write_tensor(first, rows, count, dtype, &holds_tensors)
                           : tensor_new(dtype ? dtype : DT_FLOAT32, 1, &count);
    if (!first && !tensor) return raise_status();
    return holds_tensors ? raise_error(ERROR_VALUE, "the lists hold tensors: use ragged.stack") : wrap_tensor(tensor);
}
