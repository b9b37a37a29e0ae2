#include "core/graph.h"

#include <stdlib.h>

#include "base/memory.h"
#include "core/callback.h"
#include "core/known.h"

bool tensor_array_append(TensorArray *array, Tensor *tensor) {
    if (!ARRAY_RESERVE(array->items, array->capacity, array->count + 1)) return false;
    array->items[array->count++] = tensor ? tensor_retain(tensor) : NULL;
    return true;
}

void tensor_array_clear(TensorArray *array) {
    for (size_t i = 0; i < array->count; i++) tensor_release(array->items[i]);
    free((void *)array->items);
    *array = (TensorArray){0};
}

static void destroy_graph(Object *object) {
    Graph *graph = (Graph *)object;
    for (size_t i = 0; i < graph->n_nodes; i++) node_free(graph->nodes[i]);
    for (size_t i = 0; i < graph->n_captures; i++) {
        tensor_release(graph->captures[i].outer);
        tensor_release(graph->captures[i].inner);
    }
    free((void *)graph->nodes);
    free(graph->captures);
    id_map_clear(&graph->capture_by_id);
    tensor_array_clear(&graph->inputs);
    tensor_array_clear(&graph->outputs);
    tensor_array_clear(&graph->saved);
    memory_free(graph, sizeof *graph);
}

Graph *graph_new(void) {
    static _Atomic uint64_t last_id;
    Graph *graph = check_stack() ? memory_alloc(sizeof *graph) : NULL;
    if (graph) *graph = (Graph){{1, destroy_graph}, .id = ++last_id};
    return graph;
}

void graph_begin(Graph *graph) {
    graph->outside = thread_mode;
    thread_mode = (Mode){.graph = graph};
}

void graph_end(Graph *graph) {
    thread_mode = graph->outside;
    graph->outside = (Mode){0};
}

static Tensor *new_symbol(Graph *graph, DType dtype, int rank, const int64_t *dims) {
    Tensor *input = tensor_new_header(STORAGE_SYMBOLIC, dtype, rank, dims);
    if (input) input->graph_id = graph->id;
    return input;
}

Tensor *graph_add_input(Graph *graph, DType dtype, int rank, const int64_t *dims) {
    Tensor *input = new_symbol(graph, dtype, rank, dims);
    const bool is_added = input && tensor_array_append(&graph->inputs, input);
    tensor_release(input);
    return is_added ? input : NULL;
}

bool graph_add_output(Graph *graph, Tensor *tensor) {
    Tensor *inner = tensor ? graph_capture(graph, tensor) : NULL;
    return (inner || !tensor) && tensor_array_append(&graph->outputs, inner);
}

bool refuse_foreign_tensor(const Tensor *tensor) {
    return fail(ERROR_GRAPH_MISMATCH,
                "a symbolic tensor of shape %s and dtype %s was used outside the trace that made it",
                SHAPE_TEXT(tensor), dtype_name(tensor->dtype));
}

static bool is_visible(const Graph *graph, const Tensor *tensor) {
    while (graph && graph->id != tensor->graph_id) graph = graph->outside.graph;
    return graph || !tensor_is_symbolic(tensor);
}

Tensor *graph_capture(Graph *graph, Tensor *tensor) {
    if (tensor->graph_id == graph->id) return tensor;
    const int64_t earlier = id_map_get(&graph->capture_by_id, tensor_id(tensor));
    if (earlier != ABSENT) return graph->captures[earlier].inner;
    if (!is_visible(graph, tensor)) {
        refuse_foreign_tensor(tensor);
        return NULL;
    }
    if (!ARRAY_RESERVE(graph->captures, graph->capture_capacity, graph->n_captures + 1)) return NULL;
    const Capture capture = {tensor_keep(tensor), new_symbol(graph, tensor->dtype, tensor->rank, tensor->dims)};
    // A stand-in shares its id with the real tensor, which must not be mistaken for it later.
    if (!capture.outer || !capture.inner ||
        (tensor->storage != STORAGE_NONE &&
         !id_map_set(&graph->capture_by_id, tensor->id, (int64_t)graph->n_captures))) {
        tensor_release(capture.outer);
        tensor_release(capture.inner);
        return NULL;
    }
    Tensor *known = tensor_is_symbolic(tensor) ? tensor->known : known_value(capture.outer);
    if (known) capture.inner->known = tensor_retain(known);
    graph->captures[graph->n_captures++] = capture;
    return capture.inner;
}

bool graph_add(Graph *graph, const Node *node) {
    for (int i = 0; i < node->n_out; i++) node->out[i] = NULL;
    if (node->op->flags & OP_CALLS_BACK && !callback_share((Callback *)node->attrs[0].object)) return false;
    const size_t input_bytes = (size_t)node->n_in * sizeof(Tensor *);
    Tensor **in = (Tensor **)memory_alloc(input_bytes);
    bool ok = in && ARRAY_RESERVE(graph->nodes, graph->node_capacity, graph->n_nodes + 1);
    for (int i = 0; ok && i < node->n_in; i++) {
        in[i] = graph_capture(graph, node->in[i]);
        ok = in[i] != NULL;
    }
    const Node inside = {node->op, node->attrs, in, node->out, node->n_in, node->n_out};
    _Alignas(64) char plan[PLAN_BYTES];
    Call call;
    Node *added = ok && infer(&inside, &call, plan) ? node_copy(&inside, NEEDS_EVERYTHING) : NULL;
    memory_free((void *)in, input_bytes);
    if (!added) return false;
    for (int i = 0; i < node->n_out; i++) node->out[i]->graph_id = graph->id;
    graph->nodes[graph->n_nodes++] = added;
    work_out_value(added);
    return true;
}
