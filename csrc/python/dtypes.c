// The core's dtypes as `DType` objects and as NumPy's.
#include "python/arrays.h"

PyObject *dtype_objects[DT_COUNT];
static PyObject *as_dtype;

bool load_dtypes(void) {
    as_dtype = import_name("tfcompat._dtypes", "as_dtype");
    for (int dtype = 0; dtype < DT_COUNT; dtype++) {
        if (!dtype_in((DType)dtype, ALL_TYPES)) continue;
        dtype_objects[dtype] = as_dtype ? PyObject_CallFunction(as_dtype, "i", dtype) : NULL;
        if (!dtype_objects[dtype]) return false;
    }
    return true;
}

static DType find_dtype(PyObject *object) {
    for (int dtype = 1; dtype < DT_COUNT; dtype++) {
        if (dtype_objects[dtype] == object) return (DType)dtype;
    }
    return DT_INVALID;
}

bool parse_dtype(PyObject *object, DType *dtype) {
    *dtype = object == Py_None ? DT_INVALID : find_dtype(object);
    if (object == Py_None || *dtype != DT_INVALID) return true;
    PyObject *normalized = PyObject_CallOneArg(as_dtype, object);
    if (!normalized) return false;
    *dtype = find_dtype(normalized);
    Py_DECREF(normalized);
    return *dtype != DT_INVALID || raise_error(ERROR_INVALID_DTYPE, "tensors cannot have dtype %R", object);
}

DType dtype_of_descr(PyArray_Descr *descr) {
    static const uint8_t by_number[NPY_NTYPES_LEGACY] = {
        [NPY_BOOL] = DT_BOOL,     [NPY_BYTE] = DT_INT8,      [NPY_UBYTE] = DT_UINT8,      [NPY_SHORT] = DT_INT16,
        [NPY_USHORT] = DT_UINT16, [NPY_INT] = DT_INT32,      [NPY_UINT] = DT_UINT32,      [NPY_LONG] = DT_INT64,
        [NPY_ULONG] = DT_UINT64,  [NPY_LONGLONG] = DT_INT64, [NPY_ULONGLONG] = DT_UINT64, [NPY_HALF] = DT_FLOAT16,
        [NPY_FLOAT] = DT_FLOAT32, [NPY_DOUBLE] = DT_FLOAT64, [NPY_CFLOAT] = DT_COMPLEX64, [NPY_CDOUBLE] = DT_COMPLEX128,
        [NPY_OBJECT] = DT_STRING, [NPY_STRING] = DT_STRING,  [NPY_UNICODE] = DT_STRING};
    if (descr->type_num >= 0 && descr->type_num < NPY_NTYPES_LEGACY) return by_number[descr->type_num];
    if (descr->type_num == NPY_VSTRING) return DT_STRING;
    // Some releases of ml_dtypes leave the module out of the name.
    const char *name = descr->typeobj->tp_name, *dot = strrchr(name, '.');
    return strcmp(dot ? dot + 1 : name, "bfloat16") == 0 && PyDataType_ELSIZE(descr) == 2 ? DT_BFLOAT16 : DT_INVALID;
}

PyArray_Descr *descr_of_dtype(DType dtype) {
    static PyArray_Descr *known[DT_COUNT];
    if (!dtype_in(dtype, NUMBER_TYPES | DTYPE_BIT(DT_BOOL) | DTYPE_BIT(DT_STRING))) {
        return raise_error(ERROR_INVALID_DTYPE, "a %s tensor has no value in NumPy", dtype_name(dtype));
    }
    if (!known[dtype]) {
        PyObject *scalar_type = PyObject_GetAttrString(dtype_objects[dtype], "as_numpy_dtype");
        if (scalar_type) PyArray_DescrConverter(scalar_type, &known[dtype]);
        Py_XDECREF(scalar_type);
    }
    return (PyArray_Descr *)Py_XNewRef(known[dtype]);
}
