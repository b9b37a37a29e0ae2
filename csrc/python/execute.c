// What `raw_ops` and `python.eager.execute` are built on: ops by name, their schemas, and the op observer.
#include "python/bindings.h"

bool has_op_observers;

// The observer lives in the thread state's dict, which goes when the thread does.
static const char observer_key[] = "tfcompat.op_observer";

static PyObject *set_op_observer(PyObject *module, PyObject *observer) {
    has_op_observers |= observer != Py_None;
    return PyDict_SetItemString(PyThreadState_GetDict(), observer_key, observer) < 0 ? NULL : Py_NewRef(Py_None);
}

// While tracing, the observer may return tensors to use in the place of the outputs.
static bool replace_outputs(const Node *node, PyObject *replacements) {
    TensorList given;
    bool ok = tensor_list_parse(&given, replacements, false);
    if (ok && given.count != node->n_out) {
        ok = raise_error(ERROR_VALUE, "an op callback returned %zd tensors for the %d outputs of %s", given.count,
                         node->n_out, node->op->name);
    }
    for (int i = 0; ok && i < node->n_out; i++) {
        tensor_release(node->out[i]);
        node->out[i] = tensor_retain(given.items[i]);
    }
    tensor_list_free(&given);
    return ok;
}

bool notify_observer(const Node *node, PyObject *name) {
    static _Thread_local bool is_notifying;
    PyObject *observer = PyDict_GetItemString(PyThreadState_GetDict(), observer_key);
    if (!observer || observer == Py_None || is_notifying) return true;
    PyObject *inputs = share_tensors(node->in, node->n_in);
    if (!inputs) return false;
    Py_INCREF(observer);
    is_notifying = true;
    PyObject *result = PyObject_CallFunction(observer, "sNNNO", node->op->name, PyList_AsTuple(inputs),
                                             attrs_tuple(node->op, node->attrs), share_tensors(node->out, node->n_out),
                                             name ? name : Py_None);
    is_notifying = false;
    Py_DECREF(observer);
    Py_DECREF(inputs);
    const bool ok = result && (result == Py_None || replace_outputs(node, result));
    Py_XDECREF(result);
    return ok;
}

static PyObject *describe_input(const OpDef *op, int i) {
    const Schema *schema = op->schema;
    const int variable = schema->inputs[i].type_variable;
    return Py_BuildValue("szzN", schema->inputs[i].name, variable == NONE ? NULL : schema->type_variables[variable],
                         i == schema->list_input ? schema->length_name : NULL,
                         PyBool_FromLong(schema->last_input_is_optional && i == schema->n_inputs - 1));
}

static PyObject *describe_attr(const OpDef *op, int i) {
    const AttrSpec *spec = &op->schema->attrs[i];
    PyObject *defaults = attrs_tuple(op, op->schema->defaults);
    if (!defaults) return NULL;
    PyObject *described =
        Py_BuildValue("ssNO", spec->name, attr_kind_names[spec->kind], PyBool_FromLong(spec->is_required),
                      spec->is_required ? Py_None : PyTuple_GET_ITEM(defaults, i));
    Py_DECREF(defaults);
    return described;
}

static PyObject *describe_output(const OpDef *op, int i) { return PyUnicode_FromString(op->schema->outputs[i]); }

static PyObject *describe_each(const OpDef *op, int count, PyObject *(*describe)(const OpDef *, int)) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        fill_item(&tuple, i, describe(op, i));
    }
    return tuple;
}

static PyObject *op_schemas(PyObject *module, PyObject *unused) {
    PyObject *schemas = PyDict_New();
    for (const OpDef *op = registered_ops(); schemas && op; op = op->next) {
        PyObject *entry = Py_BuildValue("NNNN", describe_each(op, op->schema->n_inputs, describe_input),
                                        describe_each(op, op->schema->n_attrs, describe_attr),
                                        describe_each(op, op->schema->n_outputs, describe_output),
                                        PyBool_FromLong(op->flags & OP_INTERNAL));
        if (!entry || PyDict_SetItemString(schemas, op->name, entry) < 0) Py_CLEAR(schemas);
        Py_XDECREF(entry);
    }
    return schemas;
}

typedef struct NamedCall {
    Node node;
    ParsedAttrs attrs;
    TensorList inputs, outputs;
    PyObject *given_outputs;
} NamedCall;

// Reads (op_name, inputs, attr_values[, outputs]), and makes room for as many outputs as the op has.
static bool parse_named_call(NamedCall *call, PyObject *args) {
    const char *name;
    PyObject *inputs, *values;
    call->inputs = call->outputs = (TensorList){0};
    call->given_outputs = Py_None;
    if (!PyArg_ParseTuple(args, "sOO!|O", &name, &inputs, &PyTuple_Type, &values, &call->given_outputs)) return false;
    const OpDef *op = find_op(name);
    if (!op) return raise_error(ERROR_NOT_FOUND, "there is no op named '%s'", name);
    if (!tensor_list_parse(&call->inputs, inputs, false)) return false;
    if (!parse_attrs(op, PySequence_Fast_ITEMS(values), PyTuple_GET_SIZE(values), &call->attrs)) return false;
    call->node = (Node){op, call->attrs.values, call->inputs.items, NULL, (int)call->inputs.count};
    if (!count_outputs(op->schema, call->attrs.values, call->node.n_in, &call->node.n_out)) return raise_status();
    if (!tensor_list_new(&call->outputs, call->node.n_out)) return false;
    call->node.out = call->outputs.items;
    return true;
}

static PyObject *finish_named_call(NamedCall *call, PyObject *result) {
    tensor_list_free(&call->inputs);
    tensor_list_free(&call->outputs);
    return result;
}

static PyObject *execute_by_name(PyObject *module, PyObject *args) {
    NamedCall call;
    const bool ok = parse_named_call(&call, args) && (execute(&call.node, 0) || raise_status());
    return finish_named_call(&call, ok ? share_tensors(call.node.out, call.node.n_out) : NULL);
}

// Gradient rules trust what they are given, so the outputs must be what the shape rule says that they are.
static bool check_outputs(const Node *node, const TensorList *given) {
    _Alignas(64) char plan[PLAN_BYTES];
    Call call;
    if (!infer(node, &call, plan)) return raise_status();
    bool agrees = given->count == node->n_out;
    for (int i = 0; agrees && i < node->n_out; i++) {
        Shape shape;
        shape_copy(&shape, node->out[i]);
        agrees = given->items[i]->dtype == node->out[i]->dtype &&
                 merge_shape(&shape, given->items[i]->rank, given->items[i]->dims);
    }
    return agrees ||
           raise_error(ERROR_INVALID_ARGUMENT, "these cannot be the outputs of %s for these inputs", node->op->name);
}

static PyObject *record_operation(PyObject *module, PyObject *args) {
    if (!thread_mode.recorder) Py_RETURN_NONE;
    NamedCall call;
    TensorList given = {0};
    bool ok = parse_named_call(&call, args) && tensor_list_parse(&given, call.given_outputs, false) &&
              check_outputs(&call.node, &given);
    call.node.out = given.items;
    ok = ok && (record(&call.node) || raise_status());
    tensor_list_free(&given);
    return finish_named_call(&call, ok ? Py_NewRef(Py_None) : NULL);
}

static PyObject *executing_eagerly(PyObject *module, PyObject *unused) { return PyBool_FromLong(!thread_mode.graph); }

PyMethodDef execute_functions[] = {METHOD("op_schemas", op_schemas, METH_NOARGS, NULL),
                                   METHOD("execute", execute_by_name, METH_VARARGS, NULL),
                                   METHOD("record_operation", record_operation, METH_VARARGS, NULL),
                                   METHOD("set_op_observer", set_op_observer, METH_O, NULL),
                                   METHOD("executing_eagerly", executing_eagerly, METH_NOARGS, NULL),
                                   {NULL}};
