#include "python/arrays.h"

#include "kernels/layout.h"
#include "kernels/reduce/reduce.h"

static Tensor *strings_from_array(PyArrayObject *array) {
    PyObject *items = PyArray_Cast(array, NPY_OBJECT);
    PyObject *flat = items ? PyArray_Ravel((PyArrayObject *)items, NPY_CORDER) : NULL;
    PyObject *list = flat ? PyArray_ToList((PyArrayObject *)flat) : NULL;
    bool holds_tensors = false;
    Tensor *vector = list ? tensor_from_python(list, DT_STRING, &holds_tensors) : NULL;
    Py_XDECREF(items);
    Py_XDECREF(flat);
    Py_XDECREF(list);
    Tensor *tensor = NULL;
    if (vector && vector->rank == 1) {
        tensor = tensor_view(vector, PyArray_NDIM(array), PyArray_DIMS(array), 0);
        if (!tensor) raise_status();
    } else if (!PyErr_Occurred() || PyErr_ExceptionMatches(PyExc_ValueError)) {
        raise_error(ERROR_INVALID_DTYPE,
                    "an array of dtype object must hold only str or bytes; for numbers, use astype");
    }
    tensor_release(vector);
    return tensor;
}

// A bool array that is a view of other bytes may hold more than 0 and 1, which kernels rely on.
static bool has_plain_bools(void *bools) {
    const Tensor *tensor = bools;
    uint8_t largest = 0;
    return tensor->count == 0 ||
           (reduce_all(REDUCE_MAX, DT_UINT8, &largest, tensor->data, tensor->count) && largest <= 1);
}

static bool has_element_strides(PyArrayObject *array) {
    for (int i = 0; i < PyArray_NDIM(array); i++) {
        if (PyArray_STRIDE(array, i) % PyArray_ITEMSIZE(array)) return false;
    }
    return true;
}

static Tensor *read_array(PyArrayObject *array, DType dtype, bool may_borrow) {
    const int rank = PyArray_NDIM(array);
    Tensor *tensor;
    if (!PyArray_IS_C_CONTIGUOUS(array)) {
        int64_t strides[NPY_MAXDIMS];
        for (int i = 0; i < rank; i++) strides[i] = PyArray_STRIDE(array, i) / PyArray_ITEMSIZE(array);
        tensor = tensor_from_strided(dtype, rank, PyArray_DIMS(array), strides, PyArray_DATA(array));
    } else if (!may_borrow) {
        tensor = tensor_from_data(dtype, rank, PyArray_DIMS(array), PyArray_DATA(array));
    } else if ((tensor = tensor_new_header(STORAGE_BORROWED, dtype, rank, PyArray_DIMS(array)))) {
        tensor->data = PyArray_DATA(array);
    }
    return tensor ? tensor : raise_status();
}

static Tensor *cast_tensor(Tensor *tensor, DType dtype) {
    Tensor *result;
    const bool ok = execute(&(Node){OP(Cast), (Attr[MAX_ATTRS]){{.i = dtype}}, &tensor, &result, 1, 1}, 0);
    tensor_release(tensor);
    return ok ? result : raise_status();
}

// Recursive: once, for a copy in native form.
Tensor *tensor_from_array(PyArrayObject *array, DType dtype, bool may_borrow) {
    const DType own = dtype_of_descr(PyArray_DESCR(array));
    if (dtype == DT_INVALID) dtype = own;
    if (own == DT_INVALID || (dtype != own && dtype_in(own, OBJECT_TYPES) + dtype_in(dtype, OBJECT_TYPES))) {
        return raise_error(ERROR_INVALID_DTYPE, "an array of dtype %S cannot become a tensor of %s",
                           PyArray_DESCR(array), dtype == DT_INVALID ? "any dtype" : dtype_name(dtype));
    }
    if (own == DT_STRING) return strings_from_array(array);
    if (!PyArray_ISBEHAVED_RO(array) || (!PyArray_IS_C_CONTIGUOUS(array) && !has_element_strides(array))) {
        PyArray_Descr *descr = descr_of_dtype(own);
        PyObject *native = descr ? PyArray_FromArray(array, descr, NPY_ARRAY_CARRAY_RO) : NULL;
        Tensor *tensor = native ? tensor_from_array((PyArrayObject *)native, dtype, false) : NULL;
        Py_XDECREF(native);
        return tensor;
    }
    Tensor *tensor = read_array(array, own, may_borrow || dtype != own);
    if (tensor && own == DT_BOOL && !call_with_kernel_stack(has_plain_bools, tensor)) {
        tensor->dtype = DT_UINT8;
        tensor = cast_tensor(tensor, DT_BOOL);
    }
    return tensor && dtype != own ? cast_tensor(tensor, dtype) : tensor;
}

static PyObject *new_array(const Tensor *tensor, void *data) {
    enum { MAPPED_BYTES = 16 << 20 };  // The C library reuses smaller blocks by itself.
    PyArray_Descr *descr = descr_of_dtype(tensor->dtype);
    if (descr && !data && tensor_bytes(tensor) >= MAPPED_BYTES) {
        return new_array_in_cached_memory(descr, tensor->rank, tensor->dims);
    }
    return descr ? PyArray_NewFromDescr(&PyArray_Type, descr, tensor->rank, tensor->dims, NULL, data, 0, NULL) : NULL;
}

PyObject *copy_to_array(const Tensor *tensor) {
    PyObject *array = new_array(tensor, NULL);
    if (!array) return NULL;
    void *data = PyArray_DATA((PyArrayObject *)array);
    if (tensor->dtype != DT_STRING) {
        copy_bytes(data, tensor->data, tensor_bytes(tensor));
        return array;
    }
    for (int64_t i = 0; array && i < tensor->count; i++) {
        const String *string = ((String **)tensor->data)[i];
        PyObject *bytes = PyBytes_FromStringAndSize(string_bytes(string), (Py_ssize_t)string_length(string));
        Py_XSETREF(((PyObject **)data)[i], bytes);
        if (!bytes) Py_CLEAR(array);
    }
    return array;
}

static bool has_value(const Tensor *tensor, PyObject *error_class) {
    if (!tensor->data)
        PyErr_SetString(error_class, "a symbolic tensor has no value for NumPy while it is being traced");
    return tensor->data != NULL;
}

PyObject *tensor_numpy(PyObject *self, PyObject *unused) {
    const Tensor *tensor = tensor_of(self);
    if (!has_value(tensor, PyExc_AttributeError)) return NULL;
    if (tensor->rank > 0) return copy_to_array(tensor);
    if (tensor->dtype == DT_STRING) return first_element(tensor);
    PyArray_Descr *descr = descr_of_dtype(tensor->dtype);
    PyObject *scalar = descr ? PyArray_Scalar(tensor->data, descr, NULL) : NULL;
    Py_XDECREF(descr);
    return scalar;
}

static PyObject *read_only_view(PyObject *self) {
    PyObject *array = new_array(tensor_of(self), tensor_of(self)->data);
    if (array && PyArray_SetBaseObject((PyArrayObject *)array, Py_NewRef(self)) < 0) Py_CLEAR(array);
    return array;
}

PyObject *tensor_array(PyObject *self, PyObject *args, PyObject *keywords) {
    PyObject *dtype = Py_None, *copy = Py_None;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|OO", (char *[]){"dtype", "copy", NULL}, &dtype, &copy))
        return NULL;
    const Tensor *tensor = tensor_of(self);
    if (!has_value(tensor, PyExc_NotImplementedError)) return NULL;
    PyObject *array = tensor->dtype == DT_STRING || copy == Py_True ? copy_to_array(tensor) : read_only_view(self);
    if (array && dtype != Py_None) {
        Py_SETREF(array, PyObject_CallMethod(array, "astype", "OssOO", dtype, "K", "unsafe", Py_True, Py_False));
    }
    if (array && copy == Py_False && PyArray_DATA((PyArrayObject *)array) != tensor->data) {
        Py_DECREF(array);
        return raise_error(ERROR_VALUE, "a %s tensor cannot become this array without a copy",
                           dtype_name(tensor->dtype));
    }
    return array;
}

int tensor_get_buffer(PyObject *self, Py_buffer *view, int flags) {
    static const char *const formats[DT_COUNT] = {
        [DT_BOOL] = "?",    [DT_INT8] = "b",    [DT_INT16] = "h",      [DT_INT32] = "i",      [DT_INT64] = "l",
        [DT_UINT8] = "B",   [DT_UINT16] = "H",  [DT_UINT32] = "I",     [DT_UINT64] = "L",     [DT_FLOAT16] = "e",
        [DT_FLOAT32] = "f", [DT_FLOAT64] = "d", [DT_COMPLEX64] = "Zf", [DT_COMPLEX128] = "Zd"};
    Tensor *tensor = tensor_of(self);
    view->obj = NULL;
    if (!has_value(tensor, PyExc_BufferError)) return -1;
    if (!formats[tensor->dtype] || (tensor->rank > 1 && (flags & PyBUF_F_CONTIGUOUS) == PyBUF_F_CONTIGUOUS)) {
        PyErr_Format(PyExc_BufferError, "a %s tensor has no buffer of the kind asked for", dtype_name(tensor->dtype));
        return -1;
    }
    if (PyBuffer_FillInfo(view, self, tensor->data, (Py_ssize_t)tensor_bytes(tensor), true, flags) < 0) return -1;
    if (!(flags & PyBUF_ND)) return 0;
    view->itemsize = (Py_ssize_t)dtype_size(tensor->dtype);
    view->format = flags & PyBUF_FORMAT ? (char *)formats[tensor->dtype] : NULL;
    view->ndim = (int)tensor->rank;
    view->shape = tensor->rank ? tensor->dims : NULL;
    view->strides = NULL;
    if (tensor->rank == 0 || (flags & PyBUF_STRIDES) != PyBUF_STRIDES) return 0;
    view->internal = view->strides = PyMem_New(Py_ssize_t, (size_t)tensor->rank);
    if (!view->strides) {
        Py_CLEAR(view->obj);
        PyErr_NoMemory();
        return -1;
    }
    PyBuffer_FillContiguousStrides(view->ndim, view->shape, view->strides, (int)view->itemsize, 'C');
    return 0;
}

void tensor_release_buffer(PyObject *self, Py_buffer *view) { PyMem_Free(view->internal); }
