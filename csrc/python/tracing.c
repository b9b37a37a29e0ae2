// What the Python side of a trace needs from the core, beyond the graph itself.
#include "core/graph.h"
#include "graph/executor.h"
#include "python/bindings.h"

// Of `_graph.Graph`.
static PyObject *before_op_name, *objects_name;

// The Python object of the graph being traced, if it takes notes.
static PyObject *noting_graph(void) {
    PyObject *graph = thread_mode.graph->owner;
    return graph && PyObject_HasAttr(graph, objects_name) ? graph : NULL;
}

bool note_tensor_objects(PyObject *const *inputs, int count, PyObject *result) {
    PyObject *graph = noting_graph();
    if (!graph) return true;
    PyObject *objects = PyObject_GetAttr(graph, objects_name);
    bool ok = objects != NULL;
    for (int i = 0; ok && i < count; i++) {
        const bool is_outer = is_tensor(inputs[i]) && tensor_of(inputs[i])->graph_id != thread_mode.graph->id;
        ok = !is_outer || PyList_Append(objects, inputs[i]) == 0;
    }
    if (ok && is_tensor(result)) ok = PyList_Append(objects, result) == 0;
    if (ok && PyList_Check(result)) ok = PyList_SetSlice(objects, PY_SSIZE_T_MAX, PY_SSIZE_T_MAX, result) == 0;
    Py_XDECREF(objects);
    return ok;
}

int announce_op(const Node *node, PyObject *name) {
    PyObject *graph = noting_graph();
    if (!graph) return 0;
    PyObject *position = PyLong_FromSize_t(thread_mode.graph->n_nodes);
    PyObject *by_value =
        position ? PyObject_CallMethodObjArgs(graph, before_op_name, position, name ? name : Py_False, NULL) : NULL;
    Py_XDECREF(position);
    const int answer = by_value ? PyObject_IsTrue(by_value) : -1;
    Py_XDECREF(by_value);
    return answer > 0 ? node->op->flags & OP_READS_VARIABLE && !tensor_is_symbolic(node->in[0]) : answer;
}

// The thread's mode as it was when the graph with this id was the innermost. It has no graph if that is not active.
static Mode mode_of_graph(uint64_t id) {
    Mode mode = thread_mode;
    while (mode.graph && mode.graph->id != id) mode = mode.graph->outside;
    return mode;
}

static PyObject *trace_position(PyObject *module, PyObject *unused) {
    const Graph *graph = thread_mode.graph;
    if (!graph) return raise_error(ERROR_RUNTIME, "no graph is being traced");
    return PyLong_FromSize_t(graph->n_nodes);
}

static PyObject *literal_captures(PyObject *module, PyObject *id) {
    const Graph *graph = mode_of_graph(PyLong_AsUnsignedLongLong(id)).graph;
    PyObject *ids = PyErr_Occurred() ? NULL : PyList_New(0);
    for (size_t i = 0; ids && graph && i < graph->n_captures; i++) {
        const Capture capture = graph->captures[i];
        if (capture.outer->graph_id || capture.outer->dtype == DT_RESOURCE) continue;
        PyObject *inner = PyLong_FromUnsignedLongLong(tensor_id(capture.inner));
        if (!inner || PyList_Append(ids, inner) < 0) Py_CLEAR(ids);
        Py_XDECREF(inner);
    }
    return ids;
}

// A tensor's shape never changes, so its Python object is given another tensor, of the same graph.
static PyObject *narrow_shape(PyObject *module, PyObject *args) {
    PyTensor *self;
    PyObject *dims;
    Shape shape;
    if (!PyArg_ParseTuple(args, "O!O", tensor_type, &self, &dims) || !parse_dims(dims, &shape)) return NULL;
    const Mode before = thread_mode, own = mode_of_graph(self->tensor->graph_id);
    if (!own.graph) return refuse_foreign_tensor(self->tensor) ? NULL : raise_status();
    Tensor *wide = self->tensor, *narrow;
    const Attr attrs[MAX_ATTRS] = {{.ints = {shape.dims, shape.rank}}};
    thread_mode = own;
    const bool ok = apply(&(Node){OP(EnsureShape), attrs, &wide, &narrow, 1, 1}, 0);
    thread_mode = before;
    if (!ok) return raise_status();
    self->tensor = narrow;
    tensor_release(wide);
    Py_RETURN_NONE;
}

// Makes a new variable stand for a symbolic handle.
static PyObject *bind_variable(PyObject *module, PyObject *args) {
    PyVariable *self;
    PyTensor *handle;
    PyObject *dtype, *dims;
    int is_trainable;
    if (!PyArg_ParseTuple(args, "O!O!OOp", variable_type, &self, tensor_type, &handle, &dtype, &dims, &is_trainable))
        return NULL;
    if (self->handle || !tensor_is_symbolic(handle->tensor) || handle->tensor->dtype != DT_RESOURCE)
        return raise_error(ERROR_VALUE, "a new variable and a symbolic handle are required");
    if (!parse_dtype(dtype, &self->dtype) || !parse_dims(dims, &self->shape)) return NULL;
    self->handle = tensor_retain(handle->tensor);
    self->is_trainable = is_trainable;
    Py_RETURN_NONE;
}

static PyObject *retire_variable(PyObject *module, PyObject *variable) {
    if (!is_variable(variable) || !variable_handle(variable)) return raise_error(ERROR_TYPE, "a variable is required");
    ((PyVariable *)variable)->is_trainable = false;
    Py_RETURN_NONE;
}

static PyObject *is_stateful(PyObject *module, PyObject *name) {
    const char *text = PyUnicode_AsUTF8(name);
    const OpDef *op = text ? find_op(text) : NULL;
    return text ? PyBool_FromLong(op && op->flags & OP_STATEFUL) : NULL;
}

static PyObject *call_cancelable(PyObject *module, PyObject *call) {
    Py_buffer flag;
    PyObject *function, *args, *keywords;
    if (!PyArg_ParseTuple(call, "w*OO!O!", &flag, &function, &PyTuple_Type, &args, &PyDict_Type, &keywords))
        return NULL;
    atomic_bool *outer = thread_cancellation;
    if (flag.len == sizeof(atomic_bool)) thread_cancellation = flag.buf;
    PyObject *result = PyObject_Call(function, args, keywords);
    thread_cancellation = outer;
    PyBuffer_Release(&flag);
    return result;
}

static PyObject *check_own_stack(PyObject *module, PyObject *unused) {
    return check_stack() ? Py_NewRef(Py_None) : raise_status();
}

static PyMethodDef functions[] = {METHOD("check_stack", check_own_stack, METH_NOARGS, NULL),
                                  METHOD("trace_position", trace_position, METH_NOARGS, NULL),
                                  METHOD("literal_captures", literal_captures, METH_O, NULL),
                                  METHOD("narrow_shape", narrow_shape, METH_VARARGS, NULL),
                                  METHOD("bind_variable", bind_variable, METH_VARARGS, NULL),
                                  METHOD("retire_variable", retire_variable, METH_O, NULL),
                                  METHOD("is_stateful", is_stateful, METH_O, NULL),
                                  METHOD("call_cancelable", call_cancelable, METH_VARARGS, NULL),
                                  {NULL}};

bool add_tracing_functions(PyObject *module) {
    before_op_name = PyUnicode_InternFromString("_before_op");
    objects_name = PyUnicode_InternFromString("_new_objects");
    return before_op_name && objects_name && PyModule_AddFunctions(module, functions) == 0;
}
