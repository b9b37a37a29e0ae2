// Calling ops from Python: `_core.ops`, and the conversion of arguments by each op's signature.
#include <math.h>

#include "base/memory.h"
#include "python/arrays.h"
#include "python/dispatch.h"

bool apply_for_python(const Node *node, PyObject *name) {
    const int runs_now = thread_mode.graph ? announce_op(node, name) : false;
    if (runs_now < 0) return false;
    if (!(runs_now ? execute(node, 0) : apply(node, 0))) return raise_status();
    if (!has_op_observers || notify_observer(node, name)) return true;
    for (int i = 0; i < node->n_out; i++) {
        tensor_release(node->out[i]);
        node->out[i] = NULL;
    }
    return false;
}

Tensor *apply_single(const OpDef *op, const Attr *attrs, Tensor *const *in, int n_in) {
    Tensor *out = NULL;
    apply_for_python(&(Node){op, attrs ? attrs : op->schema->defaults, in, &out, n_in, 1}, NULL);
    return out;
}

// The dtype for the inputs of a type variable: that of the first tensor among them. Without one, the first input to
// be converted decides, except that a Python int gives way to an array, which it would otherwise truncate.
static DType shared_dtype(const Schema *schema, PyObject *const *values, int count, int variable, PyObject *first) {
    DType of_array = DT_INVALID;
    for (int i = 0; i < count; i++) {
        if (schema->inputs[input_position(schema, i, count)].type_variable != variable || values[i] == first) continue;
        const DType dtype = operand_dtype(values[i]);
        if (dtype != DT_INVALID) return dtype;
        if (of_array == DT_INVALID && PyLong_Check(first) && PyArray_Check(values[i])) {
            of_array = dtype_of_descr(PyArray_DESCR((PyArrayObject *)values[i]));
        }
    }
    return dtype_in(of_array, INEXACT_TYPES) ? of_array : DT_INVALID;
}

enum { MAX_LITERAL_INTS = 8 };

// Room for a number or a short list of ints, which then needs no allocation.
typedef struct Literal {
    LocalTensor tensor;
    union {
        int32_t int32[MAX_LITERAL_INTS];
        int64_t int64[MAX_LITERAL_INTS];
        float float32;
        double float64;
    };
} Literal;

static inline bool read_literal_int(Literal *literal, DType dtype, Py_ssize_t index, PyObject *value) {
    int overflow = 1;
    const int64_t number = PyLong_CheckExact(value) ? PyLong_AsLongLongAndOverflow(value, &overflow) : 0;
    if (dtype == DT_INT64) literal->int64[index] = number;
    if (dtype == DT_INT32) literal->int32[index] = (int32_t)number;
    return !overflow && (dtype == DT_INT64 || number == (int32_t)number);
}

// NULL leaves the value to `to_tensor`.
static inline Tensor *read_literal(Literal *literal, PyObject *value, DType dtype) {
    const bool is_float = dtype == DT_FLOAT32 || dtype == DT_FLOAT64;
    if (is_float && (PyFloat_CheckExact(value) || read_literal_int(literal, DT_INT32, 0, value))) {
        literal->float64 = PyFloat_CheckExact(value) ? PyFloat_AS_DOUBLE(value) : literal->int32[0];
        if (dtype == DT_FLOAT32) literal->float32 = (float)literal->float64;
        const bool fits = dtype == DT_FLOAT64 || !isinf(literal->float32);
        return fits ? local_tensor(&literal->tensor, dtype, 0, 1, literal->int64) : NULL;
    }
    if (!dtype_in(dtype, INDEX_TYPES)) return NULL;
    if (!PyList_CheckExact(value) && !PyTuple_CheckExact(value)) {
        return read_literal_int(literal, dtype, 0, value) ? local_tensor(&literal->tensor, dtype, 0, 1, literal->int64)
                                                          : NULL;
    }
    const Py_ssize_t count = PySequence_Fast_GET_SIZE(value);
    PyObject *const *items = PySequence_Fast_ITEMS(value);
    if (count == 0 || count > MAX_LITERAL_INTS) return NULL;
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!read_literal_int(literal, dtype, i, items[i])) return NULL;
    }
    return local_tensor(&literal->tensor, dtype, 1, count, literal->int64);
}

static Tensor *convert_input(const InputSpec *spec, PyObject *value, DType dtype) {
    if (dtype == DT_INVALID && !(spec->allowed & (spec->allowed - 1))) dtype = (DType)__builtin_ctz(spec->allowed);
    Tensor *tensor = to_tensor(value, (Conversion){dtype, .may_borrow = true});
    if (!tensor || dtype != DT_INVALID || dtype_in(tensor->dtype, spec->allowed)) return tensor;
    // An empty list, or an array of narrow integers, will do for indices.
    if (dtype_in(DT_INT64, spec->allowed) && (dtype_in(tensor->dtype, INTEGER_TYPES) || tensor->count == 0)) {
        const DType wider = tensor->count == 0 && dtype_in(DT_INT32, spec->allowed) ? DT_INT32 : DT_INT64;
        tensor_release(tensor);
        return to_tensor(value, (Conversion){wider, .may_borrow = true});
    }
    return tensor;
}

static void release_inputs(PyObject *const *values, Tensor **in, int count) {
    for (int i = 0; i < count; i++) {
        if (!is_tensor(values[i])) tensor_release(in[i]);
    }
}

// Tensors are borrowed from their Python objects, and the rest are new. It stops, with no exception, at a composite
// that has a handler for the op.
static inline bool convert_inputs(const OpDef *op, PyObject *const *values, Tensor **in, int count,
                                  PyObject **handler) {
    const Schema *schema = op->schema;
    uint8_t bound[MAX_TYPE_VARIABLES] = {DT_INVALID};
    for (int i = 0; i < count; i++) {
        PyObject *value = values[i];
        if (is_tensor(value)) {
            in[i] = tensor_of(value);
            continue;
        }
        const InputSpec *spec = &schema->inputs[input_position(schema, i, count)];
        const int variable = spec->type_variable;
        if (operand_dtype(value) != DT_INVALID) {
            in[i] = read_variable(value);
        } else if (may_have_handler(value) && ((*handler = find_handler(op, value)) || PyErr_Occurred())) {
            in[i] = NULL;
        } else if (variable == NONE) {
            in[i] = convert_input(spec, value, DT_INVALID);
        } else {
            if (!bound[variable]) bound[variable] = (uint8_t)shared_dtype(schema, values, count, variable, value);
            in[i] = convert_input(spec, value, bound[variable]);
            if (in[i]) bound[variable] = in[i]->dtype;
        }
        if (!in[i]) {
            release_inputs(values, in, i);
            return false;
        }
    }
    return true;
}

static PyObject *apply_with_outputs(Node node, PyObject *name) {
    const Schema *schema = node.op->schema;
    if (!count_outputs(schema, node.attrs, node.n_in, &node.n_out)) return raise_status();
    TensorList outputs;
    if (!tensor_list_new(&outputs, node.n_out)) return NULL;
    node.out = outputs.items;
    PyObject *result = NULL;
    if (apply_for_python(&node, name))
        result = schema->n_outputs ? share_tensors(node.out, node.n_out) : Py_NewRef(Py_None);
    tensor_list_free(&outputs);
    return result;
}

static PyObject *call_with_inputs(const OpDef *op, PyObject *const *values, Tensor **in, int n_in,
                                  PyObject *const *args, Py_ssize_t count) {
    const Schema *schema = op->schema;
    PyObject *const *rest = args + schema->n_inputs, *handler = NULL;
    const Py_ssize_t n_rest = count - schema->n_inputs;
    ParsedAttrs attrs;
    if (schema->n_attrs && !parse_attrs(op, rest, n_rest, &attrs)) return NULL;
    if (!convert_inputs(op, values, in, n_in, &handler)) return handler ? call_handler(handler, op, args, count) : NULL;
    PyObject *name = n_rest > schema->n_attrs ? rest[schema->n_attrs] : NULL;
    Tensor *out;
    const Node node = {op, attrs.values, in, &out, n_in, 1};
    PyObject *result;
    if (schema->n_outputs == 1 && schema->list_output == NONE) {
        result = apply_for_python(&node, name) ? wrap_tensor(out) : NULL;
    } else {
        result = apply_with_outputs(node, name);
    }
    release_inputs(values, in, n_in);
    if (thread_mode.graph && result && !note_tensor_objects(values, n_in, result)) Py_CLEAR(result);
    return result;
}

__attribute__((noinline)) static PyObject *call_with_list(const OpDef *op, PyObject *const *args, Py_ssize_t count) {
    const int declared = op->schema->n_inputs, position = op->schema->list_input;
    PyObject *list = args[position];
    if (!PyList_Check(list) && !PyTuple_Check(list) && !PySequence_Check(list)) {
        return raise_error(ERROR_TYPE, "`%s` must be a list, but is %.80R", op->schema->inputs[position].name, list);
    }
    // A tensor can stand for the list of its rows, and an empty one may have more of them than any memory would hold.
    const Py_ssize_t rows = PyList_Check(list) || PyTuple_Check(list) ? 0 : PySequence_Size(list);
    if (rows < 0) PyErr_Clear();
    if (rows > MAX_LIST_LENGTH) {
        return raise_error(ERROR_TYPE, "`%s` has %zd rows, too many to be taken as a list",
                           op->schema->inputs[position].name, rows);
    }
    PyObject *items = PySequence_Fast(list, "expected a list");
    if (!items) return NULL;
    const Py_ssize_t length = PySequence_Fast_GET_SIZE(items), n_in = length + declared - 1;
    const size_t bytes = (size_t)n_in * (sizeof(PyObject *) + sizeof(Tensor *));
    PyObject **values = n_in <= INT_MAX ? (PyObject **)memory_alloc(bytes) : NULL;
    // The list may change while the op runs, so this holds its items.
    for (Py_ssize_t i = 0; values && i < n_in; i++) {
        const bool is_item = i >= position && i < position + length;
        values[i] = Py_NewRef(is_item ? PySequence_Fast_GET_ITEM(items, i - position)
                                      : args[i < position ? i : i - length + 1]);
    }
    Py_DECREF(items);
    if (!values) return PyErr_NoMemory();
    PyObject *result = call_with_inputs(op, values, (Tensor **)values + n_in, (int)n_in, args, count);
    for (Py_ssize_t i = 0; i < n_in; i++) Py_DECREF(values[i]);
    memory_free((void *)values, bytes);
    return result;
}

// An array of numbers that can be read where it is, or NULL.
static Tensor *array_input(const InputSpec *spec, PyArrayObject *array, Literal *literal) {
    const DType dtype = dtype_of_descr(PyArray_DESCR(array));
    const int rank = PyArray_NDIM(array);
    if (!dtype_in(dtype, spec->allowed & NUMBER_TYPES) || rank > MAX_LOCAL_RANK || !PyArray_ISCARRAY_RO(array))
        return NULL;
    Tensor *tensor = local_tensor(&literal->tensor, dtype, rank, 1, PyArray_DATA(array));
    SHORT_LOOP(i, rank) tensor->count *= tensor->dims[i] = PyArray_DIM(array, i);
    return tensor->count ? tensor : NULL;
}

// The input as a literal, if it is one and its dtype is plain to see: its own, or that of a tensor beside it.
static inline Tensor *literal_input(const Schema *schema, PyObject *const *args, int index, Literal *literal) {
    const InputSpec *spec = &schema->inputs[index];
    if (PyArray_CheckExact(args[index])) return array_input(spec, (PyArrayObject *)args[index], literal);
    DType dtype = spec->allowed == DTYPE_BIT(DT_INT64) ? DT_INT64
                  : PyFloat_CheckExact(args[index])    ? DT_FLOAT32
                                                       : DT_INT32;
    if (!spec->is_alone) {
        const int other = spec->first_alike < index ? spec->first_alike : index + 1;
        if (schema->inputs[other].first_alike != spec->first_alike || !is_tensor(args[other])) return NULL;
        dtype = header_of(args[other])->dtype;
    }
    if (!dtype_in(dtype, spec->allowed)) return NULL;
    Tensor *tensor = read_literal(literal, args[index], dtype);
    const bool may_widen = spec->is_alone && dtype_in(DT_INT64, spec->allowed) && PyLong_CheckExact(args[index]);
    return tensor || !may_widen ? tensor : read_literal(literal, args[index], DT_INT64);
}

__attribute__((noinline)) static PyObject *call_converting(const OpDef *op, PyObject *const *args, Py_ssize_t count,
                                                           int n_in) {
    Tensor *in[MAX_ARGUMENTS];
    return call_with_inputs(op, args, in, n_in, args, count);
}

PyObject *call_op(const OpDef *op, PyObject *const *args, Py_ssize_t count) {
    const Schema *schema = op->schema;
    const int declared = schema->n_inputs, most = declared + schema->n_attrs + 1;
    if ((count < declared || count > most) && !check_count(op->name, count, declared, most)) return NULL;
    if (schema->list_input != NONE) return call_with_list(op, args, count);
    const int n_in = declared - (schema->last_input_is_optional && args[declared - 1] == Py_None);
    if (schema->n_outputs != 1 || schema->list_output != NONE || has_op_observers || thread_mode.graph)
        return call_converting(op, args, count, n_in);

    // The commonest call by far is an eager one on tensors, arrays and literals, which has nothing to allocate or
    // release.
    Tensor *in[MAX_ARGUMENTS], *out;
    Literal literals[MAX_ARGUMENTS];
    PyObject *result;
    bool has_large_input = false;
    for (int i = 0; i < n_in; i++) {
        in[i] = is_tensor(args[i]) ? header_of(args[i]) : literal_input(schema, args, i, &literals[i]);
        if (!in[i] || in[i]->dtype != in[schema->inputs[i].first_alike]->dtype)
            return call_on_large_operands(op, args, n_in, &result) ? result : call_converting(op, args, count, n_in);
        has_large_input |= in[i]->count >= MIN_PENDING_ELEMENTS;
    }
    if (has_large_input && call_on_large_operands(op, args, n_in, &result)) return result;
    ParsedAttrs attrs;
    if (schema->n_attrs && !parse_attrs(op, args + declared, count - declared, &attrs)) return NULL;
    if (!apply(&(Node){op, attrs.values, in, &out, n_in, 1}, 0)) return raise_status();
    out->graph_id = SEEN_OUTSIDE_TRACES;
    return wrap_tensor(out);
}

// Ops are builtin functions, which the interpreter calls fastest. Each is bound to one of these.
typedef struct PyOp {
    PyObject ob_base;
    const OpDef *op;
    PyMethodDef method;
} PyOp;

static PyObject *call_bound_op(PyObject *self, PyObject *const *args, Py_ssize_t count) {
    return call_op(((PyOp *)self)->op, args, count);
}

bool add_ops(PyObject *module) {
    static PyType_Slot no_slots[] = {{0, NULL}};
    static PyType_Spec spec = {"tfcompat._core.Op", sizeof(PyOp), 0, Py_TPFLAGS_DISALLOW_INSTANTIATION, no_slots};
    PyObject *type = PyType_FromSpec(&spec), *ops = PyModule_New("tfcompat._core.ops");
    bool ok = type && ops && PyModule_AddObjectRef(module, "ops", ops) == 0;
    for (const OpDef *op = registered_ops(); ok && op; op = op->next) {
        PyOp *self = PyObject_New(PyOp, (PyTypeObject *)type);
        if (self) *self = (PyOp){self->ob_base, op, METHOD(op->name, call_bound_op, METH_FASTCALL, op->signature)};
        PyObject *function = self ? PyCFunction_New(&self->method, (PyObject *)self) : NULL;
        ok = function && PyModule_AddObjectRef(ops, op->name, function) == 0;
        Py_XDECREF(function);
        Py_XDECREF(self);
    }
    Py_XDECREF(type);
    Py_XDECREF(ops);
    return ok;
}
