// Using a `_core.Graph`: running, replaying and differentiating it, and making a branch or a loop of it.
#include "autodiff/tape.h"
#include "graph/control.h"
#include "graph/replay.h"
#include "graph/vectorize.h"
#include "python/graph_type.h"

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

PyObject *run_method(PyObject *self, PyObject *value) {
    TensorList arguments, results = {0};
    const bool ok =
        tensor_list_parse(&arguments, value, false) && run_graph(self, arguments.items, arguments.count, &results);
    PyObject *list = ok ? share_tensors(results.items, results.count) : NULL;
    tensor_list_free(&arguments);
    tensor_list_free(&results);
    return list;
}

static PyObject *describe_seconds(const void *seconds, size_t i) {
    return PyFloat_FromDouble(((const double *)seconds)[i]);
}

PyObject *profile_method(PyGraph *self, PyObject *value) {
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

PyObject *inline_method(PyGraph *self, PyObject *args) {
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

PyObject *evaluate_method(PyGraph *self, PyObject *args) {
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

PyObject *vectorize_method(PyGraph *self, PyObject *args) {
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

PyObject *gradients_method(PyGraph *self, PyObject *const *args, Py_ssize_t count) {
    if (!check_count("gradients", count, 4, 4)) return NULL;
    if (!self->is_tracing) return raise_error(ERROR_RUNTIME, "the graph is not being traced");
    return compute_gradients(args, walk_graph, &(GraphWalk){self->graph, args[3]});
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

PyObject *branch_function(PyObject *module, PyObject *args) {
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

PyObject *loop_function(PyObject *module, PyObject *args) {
    PyObject *condition, *given, *body;
    if (!PyArg_ParseTuple(args, "O!OO", tensor_type, &condition, &given, &body)) return NULL;
    Scope s;
    scope_open(&s);
    size_t count;
    Tensor **variables = parse_in_scope(&s, given, false, &count);
    return finish(&s, apply_while(&s, tensor_of(condition), variables, take_part(&s, body, count)), count);
}
