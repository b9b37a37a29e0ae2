// The data is copied, since the producer may go on to change it.
#include "kernels/selection.h"
#include "python/arrow.h"

// Entries [first, first + count) of an array's buffers. `array` is NULL for a stream without chunks.
typedef struct Part {
    const ArrowSchema *schema;
    const ArrowArray *array;
    int64_t first, count;
} Part;

static bool bit_at(const void *bits, int64_t at) { return ((const uint8_t *)bits)[at / 8] >> at % 8 & 1; }

static bool check_part(const Part *part, int depth) {
    const ArrowArray *array = part->array;
    if (part->schema->dictionary)
        return raise_error(ERROR_TYPE, "from_arrow: decode the dictionary-encoded values first");
    if (part->count == 0) return true;
    if (part->count < 0 || part->first < array->offset || part->count > array->offset + array->length - part->first) {
        return raise_error(ERROR_VALUE, "from_arrow: the offsets point outside the %lld entries along axis %d",
                           (long long)array->length, depth);
    }
    const bool is_all_null = part->schema->format[0] == 'n';
    const void *validity = !is_all_null && array->null_count && array->n_buffers ? array->buffers[0] : NULL;
    for (int64_t i = 0; (is_all_null || validity) && i < part->count; i++) {
        if (validity && bit_at(validity, part->first + i)) continue;
        return raise_error(ERROR_VALUE,
                           "from_arrow: tensors cannot hold nulls, but entry %lld along axis %d is null; "
                           "fill or drop the nulls first",
                           (long long)i, depth);
    }
    return true;
}

static bool read_string(const Part *part, int64_t at, String **out) {
    const char *format = part->schema->format;
    const void *const *buffers = part->array->buffers;
    if (format[0] == 'v') {
        // A view is a length, and then up to 12 bytes, or a prefix, a buffer's number and an offset.
        const int32_t *view = (const int32_t *)buffers[1] + 4 * at;
        return string_new(out, view[0] <= 12 ? (const char *)(view + 1) : (const char *)buffers[2 + view[2]] + view[3],
                          (size_t)view[0]);
    }
    const int bytes = format[0] == 'u' || format[0] == 'z' ? 4 : 8;
    const int64_t start = load_index(buffers[1], at, bytes), end = load_index(buffers[1], at + 1, bytes);
    return end <= start || string_new(out, (const char *)buffers[2] + start, (size_t)(end - start));
}

static DType dtype_of_format(const char *format) {
    if (format[0] == 'v' || strchr("uUzZ", format[0])) return DT_STRING;
    // The null type is what lists get that are all empty.
    if (format[0] == 'b' || format[0] == 'n') return format[0] == 'b' ? DT_BOOL : DT_FLOAT32;
    const char *found = memchr(arrow_formats, format[0], DT_COUNT);
    return found ? (DType)(found - arrow_formats) : DT_INVALID;
}

static Tensor *read_values(const Part *part) {
    const DType dtype = dtype_of_format(part->schema->format);
    if (dtype == DT_INVALID) {
        return raise_error(ERROR_TYPE,
                           "from_arrow: only lists of numbers, bools and strings can be read, not Arrow's format '%s'",
                           part->schema->format);
    }
    const char *data = part->count ? part->array->buffers[1] : NULL;
    const bool is_plain = data && arrow_formats[dtype];
    Tensor *values = is_plain ? tensor_from_data(dtype, 1, &part->count, data + part->first * dtype_size(dtype))
                              : tensor_new(dtype, 1, &part->count);
    for (int64_t i = 0; values && !is_plain && i < part->count; i++) {
        if (dtype == DT_BOOL) {
            ((uint8_t *)values->data)[i] = bit_at(data, part->first + i);
        } else if (!read_string(part, part->first + i, (String **)values->data + i)) {
            tensor_release(values);
            values = NULL;
        }
    }
    return values ? values : raise_status();
}

// Reads the splits or the size of a list, and moves on to the part of its child that those cover.
static PyObject *read_list(Part *part) {
    const char *format = part->schema->format;
    const Part list = *part;
    *part = (Part){list.schema->children[0], list.array ? list.array->children[0] : NULL, 0, 0};
    if (part->array) part->first = part->array->offset;
    if (format[1] == 'w') {
        const int64_t size = strtoll(format + 3, NULL, 10);
        part->first += list.first * size;
        part->count = list.count * size;
        return PyLong_FromLongLong(size);
    }
    Tensor *tensor = tensor_new(DT_INT64, 1, &(int64_t){list.count + 1});
    if (!tensor) return raise_status();
    const int bytes = format[1] == 'l' ? 4 : 8;
    const void *offsets = list.count ? list.array->buffers[1] : NULL;
    int64_t *splits = tensor->data, start = offsets ? load_index(offsets, list.first, bytes) : 0;
    splits[0] = 0;
    for (int64_t i = 1; i <= list.count; i++) splits[i] = load_index(offsets, list.first + i, bytes) - start;
    part->first += start;
    part->count = splits[list.count];
    return wrap_tensor(tensor);
}

static bool append_chunk(PyObject *chunks, const ArrowSchema *schema, const ArrowArray *array) {
    Part part = {schema, array, array ? array->offset : 0, array ? array->length : 0};
    PyObject *levels = PyList_New(0);
    bool ok = levels && PyList_Append(chunks, levels) == 0, is_list = true;
    for (int depth = 0; ok && is_list; depth++) {
        const char *format = part.schema->format;
        const long long length = part.count;
        is_list = format[0] == '+' && format[1] && strchr("lLw", format[1]);
        PyObject *level = !check_part(&part, depth) ? NULL
                          : is_list                 ? read_list(&part)
                                                    : wrap_tensor(read_values(&part));
        PyObject *pair = level ? Py_BuildValue("LN", length, level) : NULL;
        ok = pair && PyList_Append(levels, pair) == 0;
        Py_XDECREF(pair);
    }
    Py_XDECREF(levels);
    return ok;
}

static bool refuse_stream(ArrowStream *stream) {
    const char *message = stream->get_last_error(stream);
    return raise_error(ERROR_VALUE, "from_arrow: the stream failed: %s", message ? message : "no reason given");
}

static bool append_stream(PyObject *chunks, ArrowStream *stream) {
    ArrowSchema schema;
    if (stream->get_schema(stream, &schema)) return refuse_stream(stream);
    bool ok = true;
    for (ArrowArray array; ok;) {
        ok = stream->get_next(stream, &array) == 0 || refuse_stream(stream);
        if (!ok || !array.release) break;
        ok = append_chunk(chunks, &schema, &array);
        array.release(&array);
    }
    ok = ok && (PyList_GET_SIZE(chunks) || append_chunk(chunks, &schema, NULL));
    schema.release(&schema);
    return ok;
}

PyObject *from_arrow(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    if (!check_count("from_arrow", count, 1, 2)) return NULL;
    ArrowStream *stream = count == 1 ? PyCapsule_GetPointer(args[0], "arrow_array_stream") : NULL;
    const ArrowSchema *schema = count == 2 ? PyCapsule_GetPointer(args[0], "arrow_schema") : NULL;
    const ArrowArray *array = schema ? PyCapsule_GetPointer(args[1], "arrow_array") : NULL;
    if (!stream && !array) return NULL;
    if (stream ? !stream->release : !schema->release || !array->release) {
        return raise_error(ERROR_VALUE, "from_arrow: the capsule has been read already");
    }
    PyObject *chunks = PyList_New(0);
    if (chunks && !(stream ? append_stream(chunks, stream) : append_chunk(chunks, schema, array))) Py_CLEAR(chunks);
    return chunks;
}
