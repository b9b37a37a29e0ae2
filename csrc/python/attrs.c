// Attribute values, from Python and back.
#include "python/arrays.h"

static bool refuse(const OpDef *op, const AttrSpec *spec, ErrorKind kind, const char *expected, PyObject *value) {
    PyObject *shown = clear_input_error() ? PyUnicode_FromFormat("%.200R", value) : NULL;
    if (!shown) return false;
    record_error(kind, "`%s` must be %s, but is %s", spec->name, expected, PyUnicode_AsUTF8(shown));
    thread_status()->op_name = op->name;
    Py_DECREF(shown);
    return raise_status();
}

static bool parse_int(PyObject *value, int64_t *out) {
    *out = PyLong_AsLongLong(value);
    return *out != -1 || !PyErr_Occurred();
}

static bool parse_ints(PyObject *value, bool is_shape, ParsedAttrs *attrs, Attr *out) {
    const int capacity = sizeof attrs->ints / sizeof *attrs->ints;
    int64_t *ints = attrs->ints + attrs->n_ints;
    if (PyLong_CheckExact(value) && !is_shape && attrs->n_ints < capacity) {
        *out = (Attr){.ints = {ints, 1}};
        return parse_int(value, &attrs->ints[attrs->n_ints++]);
    }
    const bool is_list = !PyLong_Check(value) && PySequence_Check(value) && PySequence_Size(value) >= 0;
    if (!clear_input_error()) return false;  // A scalar array or tensor has no length.
    PyObject *items = is_list ? PySequence_Tuple(value) : PyTuple_Pack(1, value);
    bool ok = items && PyTuple_GET_SIZE(items) <= capacity - attrs->n_ints;
    out->ints.values = ints;
    out->ints.count = ok ? (int)PyTuple_GET_SIZE(items) : 0;
    for (int i = 0; ok && i < out->ints.count; i++) {
        ints[i] = UNKNOWN;
        if (is_shape && PyTuple_GET_ITEM(items, i) == Py_None) continue;
        ok = parse_int(PyTuple_GET_ITEM(items, i), &ints[i]) && (!is_shape || ints[i] >= UNKNOWN);
    }
    attrs->n_ints += out->ints.count;
    Py_XDECREF(items);
    return ok;
}

static bool parse_shape(PyObject *value, ParsedAttrs *attrs, Attr *out) {
    PyObject *dims = Py_IS_TYPE(value, shape_type) ? PyObject_GetAttrString(value, "_dims") : Py_NewRef(value);
    out->ints.count = UNKNOWN;
    const bool ok = dims == Py_None || (dims && parse_ints(dims, true, attrs, out) && out->ints.count <= MAX_RANK);
    Py_XDECREF(dims);
    return ok;
}

static const char *parse_text(PyObject *value) {
    Py_ssize_t length = PyBytes_Check(value) ? PyBytes_GET_SIZE(value) : 0;
    const char *text = PyBytes_Check(value) ? PyBytes_AS_STRING(value) : PyUnicode_AsUTF8AndSize(value, &length);
    return text && strlen(text) == (size_t)length ? text : NULL;
}

__attribute__((noinline)) static bool parse_attr(const OpDef *op, const AttrSpec *spec, PyObject *value,
                                                 ParsedAttrs *attrs, Attr *out) {
    switch (spec->kind) {
    case ATTR_BOOL:
        out->i = value == Py_True || (value != Py_False && PyArray_IsScalar(value, Bool) && PyObject_IsTrue(value));
        return PyBool_Check(value) || PyArray_IsScalar(value, Bool) || refuse(op, spec, ERROR_TYPE, "a bool", value);
    case ATTR_INT:
        return parse_int(value, &out->i) || refuse(op, spec, ERROR_INVALID_DTYPE, "a 64-bit integer", value);
    case ATTR_FLOAT:
        out->f = PyFloat_AsDouble(value);
        return !PyErr_Occurred() || refuse(op, spec, ERROR_TYPE, "a number", value);
    case ATTR_INTS:
        return parse_ints(value, false, attrs, out) ||
               refuse(op, spec, ERROR_INVALID_DTYPE, "a short list of integers", value);
    case ATTR_SHAPE:
        return parse_shape(value, attrs, out) || refuse(op, spec, ERROR_INVALID_SHAPE, "a shape", value);
    case ATTR_STRING:
        out->text = parse_text(value);
        return out->text || refuse(op, spec, ERROR_TYPE, "a string without NUL characters", value);
    case ATTR_CHOICE: {
        const char *text = parse_text(value);
        out->i = text ? find_choice(spec->choices, text) : NONE;
        return out->i != NONE || refuse(op, spec, ERROR_INVALID_DTYPE, spec->choices, value);
    }
    case ATTR_TYPE: {
        DType dtype;
        if (!parse_dtype(value, &dtype)) return false;
        out->i = dtype;
        return dtype_in(dtype, spec->allowed) || refuse(op, spec, ERROR_INVALID_DTYPE, "another dtype", value);
    }
    case ATTR_TENSOR:
        out->tensor = is_tensor(value) ? tensor_of(value) : NULL;
        return (out->tensor && out->tensor->data) || refuse(op, spec, ERROR_TYPE, "an eager tensor", value);
    default:
        out->object = callback_of(value);
        return out->object || refuse(op, spec, ERROR_TYPE, "a callback", value);
    }
}

bool parse_attrs(const OpDef *op, PyObject *const *values, Py_ssize_t count, ParsedAttrs *attrs) {
    const Schema *schema = op->schema;
    attrs->n_ints = 0;
    for (int i = 0; i < schema->n_attrs; i++) {
        const AttrSpec *spec = &schema->attrs[i];
        if (i < count && spec->kind == ATTR_BOOL && PyBool_Check(values[i])) {
            attrs->values[i].i = values[i] == Py_True;
        } else if (i < count && values[i] != Py_None) {
            if (!parse_attr(op, spec, values[i], attrs, &attrs->values[i])) return false;
        } else if (spec->is_required) {
            return refuse(op, spec, ERROR_INVALID_DTYPE, "given", Py_None);
        } else {
            attrs->values[i] = schema->defaults[i];
        }
    }
    return true;
}

static PyObject *choice_text(const char *choices, int64_t position) {
    while (position--) choices = strchr(choices, '|') + 1;
    return PyUnicode_FromStringAndSize(choices, (Py_ssize_t)strcspn(choices, "|"));
}

static PyObject *attr_object(const AttrSpec *spec, Attr value) {
    switch (spec->kind) {
    case ATTR_BOOL:
        return PyBool_FromLong(value.i);
    case ATTR_INT:
        return PyLong_FromLongLong(value.i);
    case ATTR_FLOAT:
        return PyFloat_FromDouble(value.f);
    case ATTR_INTS: {
        PyObject *list = PyList_New(value.ints.count);
        for (int i = 0; list && i < value.ints.count; i++) {
            fill_item(&list, i, PyLong_FromLongLong(value.ints.values[i]));
        }
        return list;
    }
    case ATTR_SHAPE:
        return dims_tuple(value.ints.count, value.ints.values);
    case ATTR_STRING:
        return Py_BuildValue("y", value.text);
    case ATTR_CHOICE:
        return choice_text(spec->choices, value.i);
    case ATTR_TYPE:
        return Py_NewRef(value.i == DT_INVALID ? Py_None : dtype_objects[value.i]);
    default:
        return spec->kind == ATTR_TENSOR && value.tensor ? wrap_tensor(tensor_retain(value.tensor))
                                                         : Py_NewRef(Py_None);
    }
}

PyObject *attrs_tuple(const OpDef *op, const Attr *attrs) {
    PyObject *tuple = PyTuple_New(op->schema->n_attrs);
    for (int i = 0; tuple && i < op->schema->n_attrs; i++) {
        fill_item(&tuple, i, attr_object(&op->schema->attrs[i], attrs[i]));
    }
    return tuple;
}
