#include "graph/fused_walk.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "graph/function.h"
#include "graph/passes.h"
#include "graph/replay.h"

enum {
    MIN_LARGE_OPS = 3,
    BYTES_TO_PAY_FOR_PLANNING = 256 << 10,  // Fusing saves about as long on these as it takes to plan one op,
    BYTES_TO_PAY_FOR_TRACING = 64 << 10,    // and on these as it takes to trace it.
    MAX_CONSTANT_INTS = 64,
    N_KEPT_PLANS = 4,
};

// Whether the results of elementwise ops that are several times `bytes_per_op` come to that much for each entry.
static bool is_worth_fusing(const Tape *tape, size_t bytes_per_op) {
    size_t n_large = 0, bytes = 0;
    for (size_t i = 0; i < tape->n_entries; i++) {
        const Node *node = tape->entries[i].node;
        if (node->op->flags & OP_CALLS_BACK) return false;
        if (!(node->op->flags & OP_ELEMENTWISE) || tensor_is_symbolic(node->out[0]) ||
            tensor_bytes(node->out[0]) < 4 * bytes_per_op)
            continue;
        n_large++;
        bytes += tensor_bytes(node->out[0]);
    }
    return n_large >= MIN_LARGE_OPS && bytes / bytes_per_op >= tape->n_entries;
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

// What may differ from one step of training to the next. The rest, such as axes, are constants of a plan.
static bool is_argument(const Tensor *capture) {
    return capture->data &&
           (capture->count > MAX_CONSTANT_INTS || dtype_in(capture->dtype, INEXACT_TYPES | OBJECT_TYPES));
}

// The same graph with those captures as arguments, or the passes would fold it all, op by op.
static Graph *with_arguments(Scope *s, const Graph *traced) {
    Tensor **captures = SCOPE_ARRAY(s, Tensor *, traced->n_captures);
    Graph *graph = begin_graph(s);
    if (!graph) return NULL;
    for (size_t i = 0; i < traced->n_captures; i++) {
        Tensor *outer = traced->captures[i].outer;
        captures[i] = is_argument(outer) ? add_input_like(s, outer) : outer;
    }
    Tensor **results = inline_graph(s, traced, NULL, captures);
    for (size_t i = 0; results && i < traced->outputs.count; i++) add_output(s, results[i]);
    graph_end(graph);
    graph->keeps_rounding = traced->keeps_rounding;
    return graph;
}

// A backward pass that has been seen, and its plan once there is one.
typedef struct KeptWalk {
    Object object;
    char *key;  // Equal for graphs that do the same to arguments of the same shapes.
    size_t key_bytes, key_capacity;
    Graph *graph;
    Function function;
} KeptWalk;

static void destroy_kept_walk(Object *object) {
    KeptWalk *kept = (KeptWalk *)object;
    function_clear(&kept->function);
    graph_release(kept->graph);
    free(kept->key);
    memory_free(kept, sizeof *kept);
}

static void add_to_key(Scope *s, KeptWalk *kept, int64_t label, const void *bytes, size_t count) {
    const int64_t head[] = {label, (int64_t)count};
    if (!scope_check(s, ARRAY_RESERVE(kept->key, kept->key_capacity, kept->key_bytes + sizeof head + count))) return;
    memcpy(kept->key + kept->key_bytes, head, sizeof head);
    if (count) memcpy(kept->key + kept->key_bytes + sizeof head, bytes, count);
    kept->key_bytes += sizeof head + count;
}

static void write_key(Scope *s, KeptWalk *kept, const Graph *traced) {
    Schedule schedule;
    scope_check(s, schedule_graph(&schedule, traced, false));
    add_to_key(s, kept, (int64_t)traced->n_captures, &traced->keeps_rounding, sizeof(bool));
    for (size_t i = 0; i < traced->n_captures; i++) {
        const Tensor *x = traced->captures[i].outer;
        add_to_key(s, kept, x->dtype, x->dims, (size_t)max_i64(x->rank, 0) * sizeof(int64_t));
        add_to_key(s, kept, x->data != NULL, x->data, x->data && !is_argument(x) ? tensor_bytes(x) : 0);
    }
    for (size_t i = 0; !s->has_failed && i < schedule.n_nodes; i++) {
        const Node *node = schedule.nodes[i];
        add_to_key(s, kept, (intptr_t)node->op, (int[]){node->n_in, node->n_out}, 2 * sizeof(int));
        for (int j = 0; j < node->n_in; j++) add_to_key(s, kept, number_of(&schedule, node->in[j]), NULL, 0);
        for (int j = 0; j < node->op->schema->n_attrs; j++) {
            const void *bytes;
            const size_t count = attr_bytes(node->op->schema->attrs[j].kind, &node->attrs[j], &bytes);
            add_to_key(s, kept, j, bytes, count);
        }
    }
    for (size_t i = 0; !s->has_failed && i < schedule.results.count; i++) {
        const Tensor *result = schedule.results.items[i];
        add_to_key(s, kept, result ? number_of(&schedule, result) : ABSENT, NULL, 0);
    }
    schedule_clear(&schedule);
}

// A new reference to the record of this graph, which is made if there is none. Callers hold the GIL.
static KeptWalk *recall(Scope *s, const Graph *traced, bool *is_new) {
    static KeptWalk *recent[N_KEPT_PLANS];  // The latest first.
    KeptWalk *kept = s->has_failed ? NULL : memory_alloc(sizeof *kept);
    if (!scope_check(s, kept)) return NULL;
    *kept = (KeptWalk){{1, destroy_kept_walk}};
    write_key(s, kept, traced);
    if (s->has_failed) return kept;
    int at = 0;
    while (at < N_KEPT_PLANS && !(recent[at] && recent[at]->key_bytes == kept->key_bytes &&
                                  memcmp(recent[at]->key, kept->key, kept->key_bytes) == 0))
        at++;
    *is_new = at == N_KEPT_PLANS;
    KeptWalk *dropped = *is_new ? recent[--at] : kept;
    if (!*is_new) kept = recent[at];
    for (; at > 0; at--) recent[at] = recent[at - 1];
    recent[0] = (KeptWalk *)object_retain(&kept->object);
    object_release((Object *)dropped);
    return kept;
}

// False, with the tape and the totals as they were, if it cannot be done this way. A pass that does not pay for its
// planning at once is planned when it recurs, and must then give the same results as it did op by op.
static bool fused_walk(Tape *tape, const Walk *walk) {
    Scope s;
    scope_open(&s);
    Graph *traced = trace_walk(&s, tape, *walk);
    if (traced) traced->keeps_rounding = !is_worth_fusing(tape, BYTES_TO_PAY_FOR_PLANNING);
    bool is_new = false;
    KeptWalk *kept = recall(&s, traced, &is_new);
    if (scope_check(&s, !(is_new && traced->keeps_rounding)) && !kept->graph) {
        Graph *graph = with_arguments(&s, traced);
        s.has_failed ? graph_release(graph) : (void)(kept->graph = graph);
    }
    Tensor **arguments = s.has_failed ? NULL : SCOPE_ARRAY(&s, Tensor *, kept->graph->inputs.count), **next = arguments;
    for (size_t i = 0; arguments && i < traced->n_captures; i++) {
        if (is_argument(traced->captures[i].outer)) *next++ = traced->captures[i].outer;
    }
    Tensor **results = SCOPE_ARRAY(&s, Tensor *, walk->n_sources);
    scope_check(&s, results && function_run(&kept->function, kept->graph, arguments, results, NULL));
    for (size_t i = 0; !s.has_failed && i < walk->n_sources; i++) walk->totals[i].dense = results[i];
    object_release((Object *)kept);
    graph_release(traced);
    return scope_close(&s);
}

bool fastest_walk(Tape *tape, const Walk *walk) {
    const bool may_fuse =
        !thread_mode.graph && !thread_mode.recorder && is_worth_fusing(tape, BYTES_TO_PAY_FOR_TRACING);
    return (may_fuse && fused_walk(tape, walk)) || tape_walk(tape, walk);
}
