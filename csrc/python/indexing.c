// `tensor[...]`, as the arguments of StridedSlice.
#include "core/formula.h"
#include "python/arrays.h"

enum { BEGIN, END, STRIDE, N_BOUNDS };
enum { BEGIN_MASK, END_MASK, ELLIPSIS_MASK, NEW_AXIS_MASK, SHRINK_AXIS_MASK, N_MASKS };
enum { MAX_KEYS = 63 };

typedef struct Slicing {
    int count;
    int64_t bounds[N_BOUNDS][MAX_KEYS];
    uint64_t symbolic_mask[N_BOUNDS];
    Tensor *symbolic[N_BOUNDS][MAX_KEYS];  // In the scope, for the bounds in `symbolic_mask`.
    LocalTensor vectors[N_BOUNDS];
    Attr masks[N_MASKS];
    Scope scope;
} Slicing;

static bool refuse_key(PyObject *key) {
    return raise_error(ERROR_TYPE,
                       "an index must be an integer, a slice, an ellipsis, None or a scalar integer tensor, "
                       "but is %.80R; for lists of indices use gather",
                       key);
}

static bool read_bound(Slicing *s, int bound, PyObject *value) {
    if (!PyLong_CheckExact(value) && thread_mode.graph && operand_dtype(value) != DT_INVALID) {
        Tensor *tensor = to_tensor(value, (Conversion){0});
        if (!tensor) return false;
        if (!scope_own(&s->scope, tensor)) return raise_status();
        if (tensor->rank > 0 || !dtype_in(tensor->dtype, INTEGER_TYPES)) return refuse_key(value);
        s->symbolic[bound][s->count] = cast_to(&s->scope, tensor, DT_INT64);
        s->symbolic_mask[bound] |= 1ULL << s->count;
        return true;
    }
    int overflow = 1;
    if (PyLong_CheckExact(value)) s->bounds[bound][s->count] = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (!overflow) return true;
    // Integers beyond 64 bits are clamped, as Python's own slices do.
    const int64_t number = PyNumber_AsSsize_t(value, NULL);
    s->bounds[bound][s->count] = number;
    return number != -1 || !PyErr_Occurred() || refuse_key(value);
}

static bool read_key(Slicing *s, PyObject *key) {
    const int64_t bit = 1LL << s->count;
    s->bounds[BEGIN][s->count] = s->bounds[END][s->count] = 0;
    s->bounds[STRIDE][s->count] = 1;
    if (PySlice_Check(key)) {
        const PySliceObject *slice = (PySliceObject *)key;
        if (slice->start == Py_None) s->masks[BEGIN_MASK].i |= bit;
        if (slice->stop == Py_None) s->masks[END_MASK].i |= bit;
        return (slice->start == Py_None || read_bound(s, BEGIN, slice->start)) &&
               (slice->stop == Py_None || read_bound(s, END, slice->stop)) &&
               (slice->step == Py_None || read_bound(s, STRIDE, slice->step));
    }
    if (key == Py_Ellipsis || key == Py_None) {
        s->masks[key == Py_None ? NEW_AXIS_MASK : ELLIPSIS_MASK].i |= bit;
        return true;
    }
    s->masks[SHRINK_AXIS_MASK].i |= bit;
    if (!read_bound(s, BEGIN, key)) return false;
    s->bounds[END][s->count] = s->bounds[BEGIN][s->count] + 1;
    return true;
}

static Tensor *bounds_vector(Slicing *s, int bound) {
    if (!thread_mode.graph) return local_tensor(&s->vectors[bound], DT_INT64, 1, s->count, s->bounds[bound]);
    if (!s->symbolic_mask[bound]) return int_vector(&s->scope, s->count, s->bounds[bound]);
    for (int i = 0; i < s->count; i++) {
        if (!(s->symbolic_mask[bound] >> i & 1)) s->symbolic[bound][i] = int_scalar(&s->scope, s->bounds[bound][i]);
    }
    return scope_call(&s->scope, OP(Pack), NULL, s->symbolic[bound], s->count);
}

// Opens the scope, which holds the three vectors. The caller closes it, even if this fails.
static bool parse_slicing(Slicing *s, PyObject *key, Tensor *vectors[N_BOUNDS]) {
    scope_open(&s->scope);
    s->count = 0;
    for (int i = 0; i < N_MASKS; i++) s->masks[i].i = 0;
    for (int i = 0; i < N_BOUNDS; i++) s->symbolic_mask[i] = 0;
    // As in TensorFlow, a list is one index for each axis, like a tuple.
    PyObject *keys = PyList_Check(key) ? PyList_AsTuple(key) : Py_NewRef(key);
    if (!keys) return false;
    const bool is_tuple = PyTuple_Check(keys);
    const Py_ssize_t count = is_tuple ? PyTuple_GET_SIZE(keys) : 1;
    bool ok = count <= MAX_KEYS || raise_error(ERROR_INVALID_INDEXER, "%zd indices are too many", count);
    for (; ok && s->count < count; s->count++) ok = read_key(s, is_tuple ? PyTuple_GET_ITEM(keys, s->count) : keys);
    Py_DECREF(keys);
    for (int i = 0; ok && i < N_BOUNDS; i++) vectors[i] = bounds_vector(s, i);
    return ok && (!s->scope.has_failed || raise_status());
}

static bool is_mask(PyObject *key) {
    if (PyLong_CheckExact(key) || PySlice_Check(key) || PyTuple_CheckExact(key)) return false;
    return PyBool_Check(key) || operand_dtype(key) == DT_BOOL ||
           (PyArray_Check(key) && PyArray_ISBOOL((PyArrayObject *)key));
}

PyObject *get_row(PyObject *self, Py_ssize_t index) {
    Tensor *x = is_tensor(self) ? tensor_of(self) : NULL;
    // With nothing to record, a row is just a view.
    if (x && x->data && x->rank > 0 && index >= 0 && index < x->dims[0] && !thread_mode.graph &&
        !thread_mode.recorder) {
        Tensor *row = tensor_view(x, x->rank - 1, x->dims + 1, index * dims_product(x->dims, 1, x->rank));
        return row ? wrap_tensor(row) : raise_status();
    }
    PyObject *key = Py_BuildValue("(n)", index);
    PyObject *row = key ? get_item(self, key) : NULL;
    Py_XDECREF(key);
    return row;
}

PyObject *get_item(PyObject *self, PyObject *key) {
    if (PyLong_CheckExact(key) && is_tensor(self) && !thread_mode.graph && !thread_mode.recorder) {
        int overflow;
        const Py_ssize_t index = PyLong_AsLongAndOverflow(key, &overflow);
        if (index >= 0) return get_row(self, index);
    }
    if (is_mask(key)) return call_op(OP(BooleanMask), (PyObject *[]){self, key, Py_None}, 3);
    Slicing s;
    Tensor *in[1 + N_BOUNDS];
    in[0] = parse_slicing(&s, key, in + 1) ? (is_tensor(self) ? tensor_of(self) : read_variable(self)) : NULL;
    PyObject *result = in[0] ? wrap_tensor(apply_single(OP(StridedSlice), s.masks, in, 1 + N_BOUNDS)) : NULL;
    if (!is_tensor(self)) tensor_release(in[0]);
    scope_close(&s.scope);
    if (result && !is_tensor(self)) {
        Py_SETREF(result, PyObject_CallMethod(self, "_assignable_part", "OO", result, key));
    }
    return result;
}

// Returns ([begin, end, strides], masks).
static PyObject *slice_arguments(PyObject *module, PyObject *key) {
    Slicing s;
    Tensor *vectors[N_BOUNDS];
    PyObject *result = parse_slicing(&s, key, vectors) ? Py_BuildValue("NN", share_tensors(vectors, N_BOUNDS),
                                                                       attrs_tuple(OP(StridedSlice), s.masks))
                                                       : NULL;
    scope_close(&s.scope);
    return result;
}

PyMethodDef indexing_functions[] = {METHOD("slice_arguments", slice_arguments, METH_O, NULL), {NULL}};
