// Offsets and numbers are shared with the consumer, who may release them on any thread, without the GIL.
#include "python/arrow.h"

enum { NULLABLE = 2 };

typedef struct SchemaParts {
    char format[32];
    ArrowSchema child, *children;
} SchemaParts;

typedef struct ArrayParts {
    Tensor *tensors[2];
    const void *buffers[3];
    ArrowArray child, *children;
} ArrayParts;

static void release_schema(ArrowSchema *schema) {
    SchemaParts *parts = schema->private_data;
    if (parts->child.release) parts->child.release(&parts->child);
    free(parts);
    schema->release = NULL;
}

static void release_array(ArrowArray *array) {
    ArrayParts *parts = array->private_data;
    if (parts->child.release) parts->child.release(&parts->child);
    tensor_release(parts->tensors[0]);
    tensor_release(parts->tensors[1]);
    free(parts);
    array->release = NULL;
}

// Takes over the reference, which may be NULL after an error in the core.
static void *add_buffer(ArrowArray *array, Tensor *tensor) {
    if (!tensor) return raise_status();
    ArrayParts *parts = array->private_data;
    parts->tensors[array->n_buffers - 1] = tensor;
    parts->buffers[array->n_buffers++] = tensor->data;
    return tensor->data;
}

static bool add_bits(ArrowArray *array, const Tensor *bools) {
    const int64_t bytes = ceil_div(bools->count, 8);
    uint8_t *bits = add_buffer(array, tensor_new(DT_UINT8, 1, &bytes));
    if (!bits) return false;
    memset(bits, 0, (size_t)bytes);
    for (int64_t i = 0; i < bools->count; i++) bits[i / 8] |= (uint8_t)(((const uint8_t *)bools->data)[i] << i % 8);
    return true;
}

static bool add_strings(ArrowArray *array, const Tensor *tensor) {
    String *const *strings = tensor->data;
    int64_t *offsets = add_buffer(array, tensor_new(DT_INT64, 1, &(int64_t){tensor->count + 1}));
    if (!offsets) return false;
    offsets[0] = 0;
    for (int64_t i = 0; i < tensor->count; i++) offsets[i + 1] = offsets[i] + (int64_t)string_length(strings[i]);
    char *bytes = add_buffer(array, tensor_new(DT_UINT8, 1, &offsets[tensor->count]));
    for (int64_t i = 0; bytes && i < tensor->count; i++) {
        memcpy(bytes + offsets[i], string_bytes(strings[i]), string_length(strings[i]));
    }
    return bytes != NULL;
}

static bool describe_level(PyObject *level, ArrowSchema *schema, ArrowArray *array) {
    char *format = ((SchemaParts *)schema->private_data)->format;
    if (PyLong_Check(level)) return snprintf(format, 32, "+w:%lld", PyLong_AsLongLong(level)) > 0 && !PyErr_Occurred();
    if (!is_tensor(level) || tensor_is_symbolic(tensor_of(level))) {
        return raise_error(ERROR_TYPE, "only eager tensors can be given to Arrow, not %.80R", level);
    }
    Tensor *tensor = tensor_of(level);
    if (array->n_children) {
        strcpy(format, tensor->dtype == DT_INT32 ? "+l" : "+L");
    } else if (tensor->dtype == DT_BOOL || tensor->dtype == DT_STRING) {
        format[0] = tensor->dtype == DT_BOOL ? 'b' : 'Z';
        return tensor->dtype == DT_BOOL ? add_bits(array, tensor) : add_strings(array, tensor);
    } else if (!(format[0] = arrow_formats[tensor->dtype])) {
        return raise_error(ERROR_TYPE, "Arrow has no type for %s", dtype_name(tensor->dtype));
    }
    return add_buffer(array, tensor_retain(tensor)) != NULL;
}

static bool export_levels(PyObject *levels, ArrowSchema *schema, ArrowArray *array) {
    for (Py_ssize_t i = 0, count = PyList_GET_SIZE(levels); i < count; i++) {
        long long length;
        PyObject *level;
        if (!PyArg_ParseTuple(PyList_GET_ITEM(levels, i), "LO", &length, &level)) return false;
        SchemaParts *type = calloc(1, sizeof *type);
        ArrayParts *data = calloc(1, sizeof *data);
        if (!type || !data) {
            free(type);
            free(data);
            return PyErr_NoMemory();
        }
        const bool is_list = i < count - 1;
        *schema = (ArrowSchema){type->format, i ? "item" : "", NULL, NULLABLE, is_list, &type->children,
                                NULL,         release_schema,  type};
        *array = (ArrowArray){length, 0, 0, 1, is_list, data->buffers, &data->children, NULL, release_array, data};
        if (!describe_level(level, schema, array)) return false;
        schema = type->children = &type->child;
        array = data->children = &data->child;
    }
    return true;
}

static void free_schema(PyObject *capsule) {
    ArrowSchema *schema = PyCapsule_GetPointer(capsule, "arrow_schema");
    if (schema->release) schema->release(schema);
    free(schema);
}

static void free_array(PyObject *capsule) {
    ArrowArray *array = PyCapsule_GetPointer(capsule, "arrow_array");
    if (array->release) array->release(array);
    free(array);
}

static PyObject *new_capsule(size_t bytes, const char *name, PyCapsule_Destructor destructor) {
    void *contents = calloc(1, bytes);
    PyObject *capsule = contents ? PyCapsule_New(contents, name, destructor) : PyErr_NoMemory();
    if (!capsule) free(contents);
    return capsule;
}

PyObject *to_arrow(PyObject *module, PyObject *levels) {
    if (!PyList_Check(levels)) return raise_error(ERROR_TYPE, "%.80R is not a list of levels", levels);
    PyObject *schema = new_capsule(sizeof(ArrowSchema), "arrow_schema", free_schema);
    PyObject *array = schema ? new_capsule(sizeof(ArrowArray), "arrow_array", free_array) : NULL;
    const bool ok = array && export_levels(levels, PyCapsule_GetPointer(schema, "arrow_schema"),
                                           PyCapsule_GetPointer(array, "arrow_array"));
    PyObject *pair = ok ? PyTuple_Pack(2, schema, array) : NULL;
    Py_XDECREF(schema);
    Py_XDECREF(array);
    return pair;
}
