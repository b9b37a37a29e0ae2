// Exchange through DLPack. The structures follow its published ABI, version 1.0.
#include "python/bindings.h"

typedef struct DLType {
    uint8_t code, bits;
    uint16_t lanes;
} DLType;

typedef struct DLTensor {
    void *data;
    int32_t device_type, device_id, rank;
    DLType type;
    int64_t *dims, *strides;
    uint64_t byte_offset;
} DLTensor;

typedef struct DLUnversioned {
    DLTensor view;
    void *owner;
    void (*destroy)(struct DLUnversioned *);
} DLUnversioned;

typedef struct DLVersioned {
    uint32_t major, minor;
    void *owner;
    void (*destroy)(struct DLVersioned *);
    uint64_t flags;
    DLTensor view;
} DLVersioned;

enum { DL_CPU = 1, DL_READ_ONLY = 1, DL_IS_COPY = 2 };
static const char unversioned_name[] = "dltensor", versioned_name[] = "dltensor_versioned";

static DLType type_of(DType dtype) {
    static const DTypeSet by_code[] = {
        SIGNED_TYPES,  UNSIGNED_TYPES,    FLOAT_TYPES & ~DTYPE_BIT(DT_BFLOAT16), 0, DTYPE_BIT(DT_BFLOAT16),
        COMPLEX_TYPES, DTYPE_BIT(DT_BOOL)};
    for (size_t code = 0; code < sizeof by_code / sizeof *by_code; code++) {
        if (dtype_in(dtype, by_code[code])) return (DLType){(uint8_t)code, (uint8_t)(8 * dtype_size(dtype)), 1};
    }
    return (DLType){0};
}

typedef struct Export {
    DLUnversioned unversioned;
    DLVersioned versioned;
    Tensor *tensor;
    int64_t strides[MAX_RANK];
} Export;

static void free_export(Export *export) {
    tensor_release(export->tensor);
    free(export);
}

static void destroy_unversioned(DLUnversioned *managed) { free_export(managed->owner); }
static void destroy_versioned(DLVersioned *managed) { free_export(managed->owner); }

// A consumer renames the capsule. If none has, this is the last chance to free what it holds.
static void destroy_unless_taken(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, versioned_name)) {
        DLVersioned *managed = PyCapsule_GetPointer(capsule, versioned_name);
        if (managed->destroy) managed->destroy(managed);
    } else if (PyCapsule_IsValid(capsule, unversioned_name)) {
        DLUnversioned *managed = PyCapsule_GetPointer(capsule, unversioned_name);
        if (managed->destroy) managed->destroy(managed);
    }
}

// Takes (tensor, is_versioned, is_shared). Only a versioned capsule can say that it is read-only, and so be shared.
static PyObject *to_dlpack(PyObject *module, PyObject *args) {
    PyObject *object;
    int is_versioned, is_shared;
    if (!PyArg_ParseTuple(args, "O!pp", tensor_type, &object, &is_versioned, &is_shared)) return NULL;
    Tensor *tensor = tensor_of(object);
    if (!tensor->data || !type_of(tensor->dtype).lanes || (is_shared && !is_versioned)) {
        return PyErr_Format(PyExc_BufferError, "DLPack cannot carry this %s tensor%s", dtype_name(tensor->dtype),
                            is_shared ? " without a copy" : "");
    }
    Export *export = malloc(sizeof *export);
    if (!export) return PyErr_NoMemory();
    export->tensor = tensor =
        is_shared ? tensor_retain(tensor) : tensor_from_data(tensor->dtype, tensor->rank, tensor->dims, tensor->data);
    PyObject *capsule = NULL;
    if (tensor) {
        for (int i = 0; i < tensor->rank; i++) export->strides[i] = dims_product(tensor->dims, i + 1, tensor->rank);
        const DLTensor view = {tensor->data, DL_CPU,         0, tensor->rank, type_of(tensor->dtype),
                               tensor->dims, export->strides};
        export->unversioned = (DLUnversioned){view, export, destroy_unversioned};
        export->versioned = (DLVersioned){1, 0, export, destroy_versioned, is_shared ? DL_READ_ONLY : DL_IS_COPY, view};
        capsule = is_versioned ? PyCapsule_New(&export->versioned, versioned_name, destroy_unless_taken)
                               : PyCapsule_New(&export->unversioned, unversioned_name, destroy_unless_taken);
    } else {
        raise_status();
    }
    if (!capsule) free_export(export);
    return capsule;
}

static Tensor *copy_view(const DLTensor *view) {
    DType dtype = DT_INVALID;
    for (int candidate = 1; candidate < DT_COUNT; candidate++) {
        const DLType type = type_of((DType)candidate);
        if (type.lanes && memcmp(&type, &view->type, sizeof type) == 0) dtype = (DType)candidate;
    }
    if (dtype == DT_INVALID || view->device_type != DL_CPU || view->rank < 0) {
        return raise_error(ERROR_INVALID_ARGUMENT, "cannot read DLPack type code %d of %d bits on device type %d",
                           view->type.code, view->type.bits, view->device_type);
    }
    const char *data = (char *)view->data + view->byte_offset;
    Tensor *tensor = view->strides ? tensor_from_strided(dtype, view->rank, view->dims, view->strides, data)
                                   : tensor_from_data(dtype, view->rank, view->dims, data);
    if (!tensor) return raise_status();
    uint8_t *bools = dtype == DT_BOOL ? tensor->data : NULL;
    for (int64_t i = 0; bools && i < tensor->count; i++) bools[i] = bools[i] != 0;
    return tensor;
}

static PyObject *from_dlpack(PyObject *module, PyObject *capsule) {
    const DLTensor *view = NULL;
    const bool is_versioned = PyCapsule_IsValid(capsule, versioned_name);
    if (is_versioned) {
        const DLVersioned *managed = PyCapsule_GetPointer(capsule, versioned_name);
        if (managed->major == 1) view = &managed->view;
    } else if (PyCapsule_IsValid(capsule, unversioned_name)) {
        view = PyCapsule_GetPointer(capsule, unversioned_name);
    }
    if (!view)
        return raise_error(ERROR_INVALID_ARGUMENT, "%.80R is not an unused DLPack capsule of version 0 or 1", capsule);
    Tensor *tensor = copy_view(view);
    if (!tensor) return NULL;
    destroy_unless_taken(capsule);
    PyCapsule_SetName(capsule, is_versioned ? "used_dltensor_versioned" : "used_dltensor");
    return wrap_tensor(tensor);
}

PyMethodDef dlpack_functions[] = {
    METHOD("to_dlpack", to_dlpack, METH_VARARGS, NULL), METHOD("from_dlpack", from_dlpack, METH_O, NULL), {NULL}};
