// `_core.Graph`: tracing one, and looking at it.
#include "python/graph_type.h"

#include "graph/subgraphs.h"

PyTypeObject *graph_type;

static PyObject *wrap_graph(PyTypeObject *type, Graph *graph) {
    PyGraph *self = graph ? (PyGraph *)type->tp_alloc(type, 0) : raise_status();
    if (!self) {
        graph_release(graph);
        return NULL;
    }
    self->graph = graph;
    self->holder.meet_variable = holder_add_variable;
    return (PyObject *)self;
}

// An object for looking at a graph that something else made.
static PyObject *view_graph(Graph *graph) {
    PyGraph *self = (PyGraph *)wrap_graph(graph_type, (Graph *)object_retain((Object *)graph));
    if (self) self->is_final = true;
    return (PyObject *)self;
}

static PyObject *graph_object_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    return wrap_graph(type, graph_new());
}

static void graph_dealloc(PyGraph *self) {
    PyObject_GC_UnTrack(self);
    function_clear(&self->function);
    graph_release(self->graph);
    holder_free((PyObject *)self);
}

// Checks that the graph may change, and drops the plans that the change would outdate.
static bool prepare_change(PyGraph *self) {
    if (self->is_final) return raise_error(ERROR_RUNTIME, "the graph is part of another, and cannot change");
    function_clear(&self->function);
    return true;
}

static PyObject *begin_tracing(PyGraph *self, PyObject *unused) {
    if (self->is_tracing) return raise_error(ERROR_RUNTIME, "the graph is already being traced");
    if (!prepare_change(self)) return NULL;
    self->is_tracing = true;
    self->graph->owner = Py_NewRef(self);
    graph_begin(self->graph);
    return Py_NewRef(self);
}

static PyObject *end_tracing(PyGraph *self, PyObject *const *exception, Py_ssize_t count) {
    if (thread_mode.graph != self->graph) return raise_error(ERROR_RUNTIME, "this thread is not tracing the graph");
    graph_end(self->graph);
    self->is_tracing = false;
    self->graph->owner = NULL;
    Py_DECREF(self);
    Py_RETURN_NONE;
}

static PyObject *share_tensor(Tensor *tensor) { return tensor ? wrap_tensor(tensor_retain(tensor)) : raise_status(); }

static PyObject *add_input(PyGraph *self, PyObject *args) {
    PyObject *dtype_object, *dims;
    DType dtype;
    Shape shape;
    if (!PyArg_ParseTuple(args, "OO", &dtype_object, &dims) || !parse_dtype(dtype_object, &dtype) ||
        !parse_dims(dims, &shape))
        return NULL;
    if (dtype == DT_INVALID) return raise_error(ERROR_INVALID_DTYPE, "an argument needs a dtype");
    return prepare_change(self) ? share_tensor(graph_add_input(self->graph, dtype, shape.rank, shape.dims)) : NULL;
}

static PyObject *capture(PyGraph *self, PyObject *value) {
    if (!is_tensor(value)) return raise_error(ERROR_TYPE, "%.80R is not a tensor", value);
    if (tensor_of(value)->graph_id == self->graph->id) return Py_NewRef(value);
    return prepare_change(self) ? share_tensor(graph_capture(self->graph, tensor_of(value))) : NULL;
}

static PyObject *set_outputs(PyGraph *self, PyObject *value) {
    TensorList outputs;
    bool ok = tensor_list_parse(&outputs, value, true) && prepare_change(self);
    if (ok) tensor_array_clear(&self->graph->outputs);
    // After its trace, a graph still sees the tensors of those that are being traced.
    if (!self->is_tracing) self->graph->outside = thread_mode;
    for (Py_ssize_t i = 0; ok && i < outputs.count; i++)
        ok = graph_add_output(self->graph, outputs.items[i]) || raise_status();
    if (!self->is_tracing) self->graph->outside = (Mode){0};
    tensor_list_free(&outputs);
    return ok ? Py_NewRef(Py_None) : NULL;
}

static PyObject *clear(PyGraph *self, PyObject *unused) {
    if (self->is_tracing) return raise_error(ERROR_RUNTIME, "the graph is being traced");
    Graph *empty = graph_new();
    if (!empty) return raise_status();
    function_clear(&self->function);
    graph_release(self->graph);
    self->graph = empty;
    self->is_final = false;
    Py_CLEAR(self->holder.held);
    Py_CLEAR(self->holder.variables);
    Py_RETURN_NONE;
}

static PyObject *get_inputs(PyGraph *self, void *unused) {
    return share_tensors(self->graph->inputs.items, (Py_ssize_t)self->graph->inputs.count);
}
static PyObject *get_outputs(PyGraph *self, void *unused) {
    return share_tensors(self->graph->outputs.items, (Py_ssize_t)self->graph->outputs.count);
}
static PyObject *get_id(PyGraph *self, void *unused) { return PyLong_FromUnsignedLongLong(self->graph->id); }

PyObject *list_each(const void *items, size_t begin, size_t end, PyObject *(*describe)(const void *, size_t)) {
    PyObject *list = PyList_New(end > begin ? (Py_ssize_t)(end - begin) : 0);
    for (size_t i = begin; list && i < end; i++) fill_item(&list, (Py_ssize_t)(i - begin), describe(items, i));
    return list;
}

static PyObject *describe_capture(const void *graph, size_t i) {
    const Capture capture = ((const Graph *)graph)->captures[i];
    return Py_BuildValue("NN", share_tensor(capture.outer), share_tensor(capture.inner));
}

static PyObject *describe_subgraph(const void *subgraphs, size_t i) {
    return view_graph(((const Subgraphs *)subgraphs)->graphs[i]);
}

static PyObject *describe_node(const void *graph, size_t i) {
    const Node *node = ((const Graph *)graph)->nodes[i];
    const Subgraphs *subgraphs = node->op->flags & OP_HAS_GRAPHS ? subgraphs_of(node->attrs) : NULL;
    PyObject *attrs =
        subgraphs
            ? Py_BuildValue("Ni", list_each(subgraphs, 0, (size_t)subgraphs->count, describe_subgraph), node->n_out)
            : attrs_tuple(node->op, node->attrs);
    return Py_BuildValue("sNNN", node->op->name, share_tensors(node->in, node->n_in), attrs,
                         share_tensors(node->out, node->n_out));
}

static PyObject *get_captures(PyGraph *self, void *unused) {
    return list_each(self->graph, 0, self->graph->n_captures, describe_capture);
}

static PyObject *nodes(PyGraph *self, PyObject *args) {
    Py_ssize_t start = 0;
    return PyArg_ParseTuple(args, "|n", &start)
               ? list_each(self->graph, (size_t)start, self->graph->n_nodes, describe_node)
               : NULL;
}

static PyObject *optimized(PyGraph *self, PyObject *unused) {
    Graph *graph = function_optimized(&self->function, self->graph);
    return graph ? view_graph(graph) : raise_status();
}

static PyObject *current_graph(PyObject *module, PyObject *unused) {
    const Graph *graph = thread_mode.graph;
    while (graph && !graph->owner) graph = graph->outside.graph;
    return Py_NewRef(graph ? graph->owner : Py_None);
}

bool add_graph_type(PyObject *module) {
    static PyMethodDef functions[] = {METHOD("current_graph", current_graph, METH_NOARGS, NULL),
                                      METHOD("branch", branch_function, METH_VARARGS, NULL),
                                      METHOD("loop", loop_function, METH_VARARGS, NULL),
                                      {NULL}};
    static PyGetSetDef properties[] = {{"inputs", (getter)get_inputs},
                                       {"outputs", (getter)get_outputs},
                                       {"captures", (getter)get_captures},
                                       {"_id", (getter)get_id},
                                       {NULL}};
    static PyMethodDef methods[] = {METHOD("__enter__", begin_tracing, METH_NOARGS, NULL),
                                    METHOD("__exit__", end_tracing, METH_FASTCALL, NULL),
                                    METHOD("add_input", add_input, METH_VARARGS, NULL),
                                    METHOD("capture", capture, METH_O, NULL),
                                    METHOD("set_outputs", set_outputs, METH_O, NULL),
                                    METHOD("nodes", nodes, METH_VARARGS, NULL),
                                    METHOD("clear", clear, METH_NOARGS, NULL),
                                    METHOD("run", run_method, METH_O, NULL),
                                    METHOD("inline", inline_method, METH_VARARGS, NULL),
                                    METHOD("evaluate", evaluate_method, METH_VARARGS, NULL),
                                    METHOD("vectorize", vectorize_method, METH_VARARGS, NULL),
                                    METHOD("gradients", gradients_method, METH_FASTCALL, NULL),
                                    METHOD("optimized", optimized, METH_NOARGS, NULL),
                                    METHOD("profile", profile_method, METH_O, NULL),
                                    {NULL}};
    PyType_Slot slots[] = {{Py_tp_new, (void *)graph_object_new},
                           {Py_tp_dealloc, (void *)graph_dealloc},
                           {Py_tp_methods, methods},
                           {Py_tp_getset, properties},
                           {0, NULL}};
    graph_type =
        new_holder_type(module, &(PyType_Spec){"tfcompat._core.Graph", sizeof(PyGraph), 0, Py_TPFLAGS_BASETYPE, slots});
    return graph_type && PyModule_AddFunctions(module, functions) == 0;
}
