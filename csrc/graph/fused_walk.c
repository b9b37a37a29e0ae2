#include "graph/fused_walk.h"

#include "graph/function.h"
#include "graph/replay.h"
#include "graph/subgraphs.h"

enum {
    LARGE_BYTES = 1 << 20,
    MIN_LARGE_OPS = 3,
    BYTES_TO_PAY_FOR_AN_OP = 256 << 10,  // Fusing saves about as long on these as it takes to plan one op.
};

static bool is_worth_fusing(const Tape *tape) {
    size_t n_large = 0, bytes = 0;
    for (size_t i = 0; i < tape->n_entries; i++) {
        const Node *node = tape->entries[i].node;
        if (node->op->flags & OP_CALLS_BACK) return false;
        if (!(node->op->flags & OP_ELEMENTWISE) || tensor_is_symbolic(node->out[0]) ||
            tensor_bytes(node->out[0]) < LARGE_BYTES)
            continue;
        n_large++;
        bytes += tensor_bytes(node->out[0]);
    }
    return n_large >= MIN_LARGE_OPS && bytes / BYTES_TO_PAY_FOR_AN_OP >= tape->n_entries;
}

// Its outputs are the sources' gradients. The scope fails if one of those is rows.
static Graph *trace_walk(Scope *s, Tape *tape, Walk walk) {
    walk.totals = SCOPE_ARRAY(s, Gradient, walk.n_sources);
    walk.is_last = false;
    Graph *graph = begin_graph(s);
    if (!graph) return NULL;
    scope_check(s, tape_walk(tape, &walk));
    for (size_t i = 0; i < walk.n_sources; i++) {
        scope_check(s, !walk.totals[i].n_rows);
        add_output(s, walk.totals[i].dense);
        gradient_clear(&walk.totals[i]);
    }
    graph_end(graph);
    return graph;
}

// The same graph with its floating-point captures as arguments, or the passes would fold it all, op by op.
static Graph *with_arguments(Scope *s, const Graph *traced, TensorArray *arguments) {
    Tensor **captures = traced ? SCOPE_ARRAY(s, Tensor *, traced->n_captures) : NULL;
    Graph *graph = begin_graph(s);
    if (!graph) return NULL;
    for (size_t i = 0; i < traced->n_captures; i++) {
        Tensor *outer = traced->captures[i].outer;
        const bool is_argument = outer->data && outer->count > 1 && dtype_in(outer->dtype, INEXACT_TYPES);
        captures[i] =
            is_argument && scope_check(s, tensor_array_append(arguments, outer)) ? add_input_like(s, outer) : outer;
    }
    Tensor **results = inline_graph(s, traced, NULL, captures);
    for (size_t i = 0; results && i < traced->outputs.count; i++) add_output(s, results[i]);
    graph_end(graph);
    return graph;
}

// False, with the tape and the totals as they were, if it cannot be done this way.
static bool fused_walk(Tape *tape, const Walk *walk) {
    Scope s;
    scope_open(&s);
    TensorArray arguments = {0};
    Function function = {0};
    Graph *traced = trace_walk(&s, tape, *walk), *graph = with_arguments(&s, traced, &arguments);
    Tensor **results = SCOPE_ARRAY(&s, Tensor *, walk->n_sources);
    scope_check(&s, results && function_run(&function, graph, arguments.items, results, NULL));
    for (size_t i = 0; !s.has_failed && i < walk->n_sources; i++) walk->totals[i].dense = results[i];
    function_clear(&function);
    graph_release(graph);
    graph_release(traced);
    tensor_array_clear(&arguments);
    return scope_close(&s);
}

bool fastest_walk(Tape *tape, const Walk *walk) {
    const bool may_fuse = !thread_mode.graph && !thread_mode.recorder && is_worth_fusing(tape);
    return (may_fuse && fused_walk(tape, walk)) || tape_walk(tape, walk);
}
