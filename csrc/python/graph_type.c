// `_core.Graph`, and the functions that make branches and loops out of graphs.
#include "autodiff/tape.h"
#include "base/memory.h"
#include "graph/control.h"
#include "graph/function.h"
#include "graph/replay.h"
#include "graph/vectorize.h"
#include "python/bindings.h"

typedef struct PyGraph {
    PyHolder holder;
    Graph *graph;
    Function function;
    bool is_tracing;
    bool is_final;  // A node, a plan or a replay relies on it, so it can no longer change.
} PyGraph;

static PyTypeObject *graph_type;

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

// A list of `describe(items, i)` for i in [begin, end).
static PyObject *list_each(const void *items, size_t begin, size_t end, PyObject *(*describe)(const void *, size_t)) {
    PyObject *list = PyList_New(end > begin ? (Py_ssize_t)(end - begin) : 0);
    for (size_t i = begin; list && i < end; i++) {
        PyObject *item = describe(items, i);
        PyList_SET_ITEM(list, i - begin, item);
        if (!item) Py_CLEAR(list);
    }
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

static PyObject *describe_seconds(const void *seconds, size_t i) {
    return PyFloat_FromDouble(((const double *)seconds)[i]);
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

// Before its nodes are applied elsewhere: those who see them must know its variables, and keep its callbacks.
static bool introduce(PyGraph *self) {
    PyObject *key, *variable;
    for (Py_ssize_t i = 0;
         self->holder.variables && !self->is_tracing && PyDict_Next(self->holder.variables, &i, &key, &variable);) {
        if (!announce_variable(variable)) return false;
    }
    return !self->holder.held || share_with_holders(self->holder.held);
}

// Closes the scope, and returns its tensors as a list.
static PyObject *finish(Scope *s, Tensor *const *results, size_t count) {
    PyObject *list = s->has_failed ? raise_status() : share_tensors(results, (Py_ssize_t)count);
    scope_close(s);
    return list;
}

// Reads a list of tensors into a scope. A failure to is in the scope too.
static Tensor **parse_in_scope(Scope *s, PyObject *sequence, bool allows_none, size_t *count) {
    TensorList list = {0};
    if (!s->has_failed && !tensor_list_parse(&list, sequence, allows_none))
        scope_fail(s, ERROR_IN_CALLBACK, "not tensors");
    Tensor **tensors = SCOPE_ARRAY(s, Tensor *, list.count);
    for (Py_ssize_t i = 0; tensors && i < list.count; i++)
        tensors[i] = list.items[i] ? scope_own(s, tensor_retain(list.items[i])) : NULL;
    *count = (size_t)list.count;
    tensor_list_free(&list);
    return tensors;
}

// Opens a scope that keeps the graph alive even if it is cleared meanwhile.
static Graph *open_replay(Scope *s, PyGraph *self) {
    scope_open(s);
    Tensor *holder = scope_own(s, tensor_new(DT_RESOURCE, 0, NULL));
    if (holder) *(Object **)holder->data = object_retain(&self->graph->object);
    if (!introduce(self)) scope_fail(s, ERROR_IN_CALLBACK, "a variable could not be announced");
    return self->graph;
}

static Tensor **inline_checked(Scope *s, const Graph *graph, Tensor *const *arguments, size_t count,
                               Tensor *const *captures) {
    Tensor **given = SCOPE_ARRAY(s, Tensor *, count);
    if (!given || !scope_check(s, check_arguments(graph, arguments, count))) return NULL;
    for (size_t i = 0; i < count; i++) given[i] = fitted(s, arguments[i], graph->inputs.items[i]);
    return inline_graph(s, graph, given, captures);
}

static bool run_planned(PyGraph *self, Tensor *const *arguments, size_t count, Tensor **results, double *seconds) {
    for (size_t i = 0; i < count; i++) {
        if (tensor_is_symbolic(arguments[i])) return refuse_foreign_tensor(arguments[i]);
    }
    return check_arguments(self->graph, arguments, count) &&
           function_run(&self->function, self->graph, arguments, results, seconds);
}

bool run_graph(PyObject *object, Tensor *const *arguments, Py_ssize_t count, TensorList *results) {
    PyGraph *self = (PyGraph *)object;
    *results = (TensorList){0};
    if (!PyObject_TypeCheck(object, graph_type)) return raise_error(ERROR_TYPE, "%.80R is not a graph", object);
    if (!tensor_list_new(results, (Py_ssize_t)self->graph->outputs.count)) return false;
    if (!thread_mode.graph && !thread_mode.recorder && !self->is_final) {
        if (run_planned(self, arguments, (size_t)count, results->items, NULL)) return true;
        for (Py_ssize_t i = 0; i < results->count; i++) results->items[i] = NULL;
        return raise_status();
    }
    Scope s;
    Tensor **out = inline_checked(&s, open_replay(&s, self), arguments, (size_t)count, NULL);
    for (Py_ssize_t i = 0; !s.has_failed && i < results->count; i++) {
        if (out[i]) scope_check(&s, (results->items[i] = tensor_keep(out[i])));
    }
    return scope_close(&s) || raise_status();
}

static PyObject *run(PyObject *self, PyObject *value) {
    TensorList arguments, results = {0};
    const bool ok =
        tensor_list_parse(&arguments, value, false) && run_graph(self, arguments.items, arguments.count, &results);
    PyObject *list = ok ? share_tensors(results.items, results.count) : NULL;
    tensor_list_free(&arguments);
    tensor_list_free(&results);
    return list;
}

static PyObject *optimized(PyGraph *self, PyObject *unused) {
    Graph *graph = function_optimized(&self->function, self->graph);
    return graph ? view_graph(graph) : raise_status();
}

static PyObject *profile(PyGraph *self, PyObject *value) {
    Scope s;
    scope_open(&s);
    size_t count;
    Tensor **arguments = parse_in_scope(&s, value, false, &count);
    const Graph *graph = s.has_failed ? NULL : function_optimized(&self->function, self->graph);
    const size_t n_nodes = scope_check(&s, graph) ? graph->n_nodes : 0, n_results = self->graph->outputs.count;
    Tensor **results = SCOPE_ARRAY(&s, Tensor *, n_results);
    double *seconds = SCOPE_ARRAY(&s, double, n_nodes);
    const Mode mode = thread_mode;
    thread_mode = (Mode){0};
    const bool ok = seconds && run_planned(self, arguments, count, results, seconds);
    thread_mode = mode;
    for (size_t i = 0; ok && i < n_results; i++) tensor_release(results[i]);
    PyObject *list = ok ? list_each(seconds, 0, n_nodes, describe_seconds) : raise_status();
    scope_close(&s);
    return list;
}

static PyObject *inline_nodes(PyGraph *self, PyObject *args) {
    PyObject *given, *replacements = Py_None;
    if (!PyArg_ParseTuple(args, "O|O", &given, &replacements)) return NULL;
    Scope s;
    const Graph *graph = open_replay(&s, self);
    size_t count, n_captures = graph->n_captures, n_outputs = graph->outputs.count;
    Tensor **arguments = parse_in_scope(&s, given, false, &count);
    Tensor **captures = replacements == Py_None ? NULL : parse_in_scope(&s, replacements, false, &n_captures);
    if (n_captures != graph->n_captures)
        scope_fail(&s, ERROR_VALUE, "the graph has %zu captures, not %zu", graph->n_captures, n_captures);
    return finish(&s, inline_checked(&s, graph, arguments, count, captures), n_outputs);
}

static PyObject *evaluate(PyGraph *self, PyObject *args) {
    PyObject *wanted, *given;
    if (!PyArg_ParseTuple(args, "OO", &wanted, &given)) return NULL;
    Scope s;
    const Graph *graph = open_replay(&s, self);
    size_t count, n_arguments;
    Tensor **tensors = parse_in_scope(&s, wanted, false, &count),
           **arguments = parse_in_scope(&s, given, true, &n_arguments);
    Schedule schedule = {0};
    scope_check(&s, !s.has_failed && check_arguments(graph, arguments, n_arguments) &&
                        schedule_tensors(&schedule, graph, tensors, count));
    Tensor **results = replay_in_scope(&s, &(Replay){&schedule, replay_node}, arguments, NULL);
    schedule_clear(&schedule);
    for (size_t i = 0; results && i < count; i++) {
        if (!results[i]) scope_fail(&s, ERROR_VALUE, "the value is an argument of the function");
    }
    return finish(&s, results, count);
}

static PyObject *vectorize_graph(PyGraph *self, PyObject *args) {
    PyObject *given, *size;
    if (!PyArg_ParseTuple(args, "OO!", &given, tensor_type, &size)) return NULL;
    Scope s;
    const Graph *graph = open_replay(&s, self);
    size_t count, n_outputs = graph->outputs.count;
    Tensor **arguments = parse_in_scope(&s, given, false, &count);
    if (count != graph->inputs.count)
        scope_fail(&s, ERROR_TYPE, "the graph takes %zu tensors, not %zu", graph->inputs.count, count);
    return finish(&s, vectorize(&s, graph, arguments, tensor_of(size)), n_outputs);
}

typedef struct GraphWalk {
    Graph *graph;
    PyObject *stops;
} GraphWalk;

static Tensor **captured_all(Scope *s, Graph *graph, Tensor *const *tensors, size_t count) {
    Tensor **inner = SCOPE_ARRAY(s, Tensor *, count);
    for (size_t i = 0; !s->has_failed && i < count; i++) {
        if (tensors[i]) scope_check(s, (inner[i] = graph_capture(graph, tensors[i])));
    }
    return inner;
}

static bool walk_graph(void *context, Walk *walk) {
    Graph *graph = ((GraphWalk *)context)->graph;
    Scope s;
    scope_open(&s);
    Tensor **stops = parse_in_scope(&s, ((GraphWalk *)context)->stops, false, &walk->n_stops);
    walk->stops = captured_all(&s, graph, stops, walk->n_stops);
    walk->targets = captured_all(&s, graph, walk->targets, walk->n_targets);
    walk->sources = captured_all(&s, graph, walk->sources, walk->n_sources);
    scope_check(&s, !s.has_failed && walk_nodes(graph->nodes, graph->n_nodes, walk));
    return scope_close(&s);
}

static PyObject *gradients(PyGraph *self, PyObject *const *args, Py_ssize_t count) {
    if (!check_count("gradients", count, 4, 4)) return NULL;
    if (!self->is_tracing) return raise_error(ERROR_RUNTIME, "the graph is not being traced");
    return compute_gradients(args, walk_graph, &(GraphWalk){self->graph, args[3]});
}

static PyObject *current_graph(PyObject *module, PyObject *unused) {
    const Graph *graph = thread_mode.graph;
    while (graph && !graph->owner) graph = graph->outside.graph;
    return Py_NewRef(graph ? graph->owner : Py_None);
}

// The graph of an object that is to become part of a node.
static Graph *take_part(Scope *s, PyObject *object, size_t n_inputs) {
    PyGraph *part = PyObject_TypeCheck(object, graph_type) ? (PyGraph *)object : NULL;
    if (!part || part->is_tracing || part->graph->inputs.count != n_inputs) {
        scope_fail(s, ERROR_TYPE, "expected a finished graph of %zu arguments", n_inputs);
    } else if (!s->has_failed && !introduce(part)) {
        scope_fail(s, ERROR_IN_CALLBACK, "a variable could not be announced");
    }
    if (s->has_failed) return NULL;
    part->is_final = true;
    return part->graph;
}

static PyObject *branch(PyObject *module, PyObject *args) {
    PyObject *index, *given;
    if (!PyArg_ParseTuple(args, "O!O", tensor_type, &index, &given) || !(given = PySequence_Tuple(given))) return NULL;
    Scope s;
    scope_open(&s);
    const int count = (int)PyTuple_GET_SIZE(given);
    Graph **branches = SCOPE_ARRAY(&s, Graph *, count);
    if (!count) scope_fail(&s, ERROR_VALUE, "there must be a branch");
    for (int i = 0; branches && i < count; i++) branches[i] = take_part(&s, PyTuple_GET_ITEM(given, i), 0);
    Tensor **results = apply_case(&s, tensor_of(index), branches, count);
    PyObject *list = finish(&s, results, results ? branches[0]->outputs.count : 0);
    Py_DECREF(given);
    return list;
}

static PyObject *loop(PyObject *module, PyObject *args) {
    PyObject *condition, *given, *body;
    if (!PyArg_ParseTuple(args, "O!OO", tensor_type, &condition, &given, &body)) return NULL;
    Scope s;
    scope_open(&s);
    size_t count;
    Tensor **variables = parse_in_scope(&s, given, false, &count);
    return finish(&s, apply_while(&s, tensor_of(condition), variables, take_part(&s, body, count)), count);
}

bool add_graph_type(PyObject *module) {
    static PyMethodDef functions[] = {METHOD("current_graph", current_graph, METH_NOARGS, NULL),
                                      METHOD("branch", branch, METH_VARARGS, NULL),
                                      METHOD("loop", loop, METH_VARARGS, NULL),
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
                                    METHOD("run", run, METH_O, NULL),
                                    METHOD("inline", inline_nodes, METH_VARARGS, NULL),
                                    METHOD("evaluate", evaluate, METH_VARARGS, NULL),
                                    METHOD("vectorize", vectorize_graph, METH_VARARGS, NULL),
                                    METHOD("gradients", gradients, METH_FASTCALL, NULL),
                                    METHOD("optimized", optimized, METH_NOARGS, NULL),
                                    METHOD("profile", profile, METH_O, NULL),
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
