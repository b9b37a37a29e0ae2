#include "graph/subgraphs.h"

#include "base/memory.h"
#include "graph/control.h"

static size_t bytes_for(int count) { return sizeof(Subgraphs) + (size_t)count * sizeof(Graph *); }

static void destroy_subgraphs(Object *object) {
    Subgraphs *subgraphs = (Subgraphs *)object;
    for (int i = 0; i < subgraphs->count; i++) graph_release(subgraphs->graphs[i]);
    object_release(subgraphs->extra);
    memory_free(subgraphs, bytes_for(subgraphs->count));
}

bool check_subgraphs(const Call *c) {
    return (c->attrs[0].object->destroy == destroy_subgraphs && (c->is_symbolic || c->op->kernel)) ||
           fail(ERROR_INVALID_ARGUMENT, "the op exists only inside graphs");
}

int first_capture(const Subgraphs *subgraphs, int n_in, int index) {
    for (int i = index; i < subgraphs->count; i++) n_in -= (int)subgraphs->graphs[i]->n_captures;
    return n_in;
}

bool has_effects(const Node *node) {
    const unsigned flags = node->op->flags;
    if (flags & OP_HAS_GRAPHS) return subgraphs_of(node->attrs)->has_effects;
    return flags & (OP_STATEFUL | OP_CHECKS) && !(flags & OP_READS_VARIABLE);
}

bool reads_variables(const Node *node) {
    return node->op->flags & OP_HAS_GRAPHS ? subgraphs_of(node->attrs)->reads_variables
                                           : node->op->flags & OP_READS_VARIABLE;
}

static Subgraphs *subgraphs_new(Graph *const *graphs, int count, Object *extra) {
    Subgraphs *subgraphs = memory_alloc(bytes_for(count));
    if (!subgraphs) return NULL;
    *subgraphs = (Subgraphs){{1, destroy_subgraphs},
                             .nesting = 1,
                             .count = count,
                             .graphs = (Graph **)(subgraphs + 1),
                             .extra = object_retain(extra)};
    for (int i = 0; i < count; i++) {
        subgraphs->graphs[i] = (Graph *)object_retain(&graphs[i]->object);
        for (size_t j = 0; j < graphs[i]->n_nodes; j++) {
            const Node *node = graphs[i]->nodes[j];
            subgraphs->has_effects |= has_effects(node);
            subgraphs->reads_variables |= reads_variables(node);
            if (node->op->flags & OP_HAS_GRAPHS && !node->op->kernel)
                subgraphs->nesting = (int)max_i64(subgraphs->nesting, subgraphs_of(node->attrs)->nesting + 1);
        }
    }
    if (subgraphs->nesting <= MAX_NESTING) return subgraphs;
    object_release(&subgraphs->object);
    record_error(ERROR_RECURSION, "branches and loops are nested more than %d deep", MAX_NESTING);
    return NULL;
}

Tensor **apply_to_graphs(Scope *s, const OpDef *op, Graph *const *graphs, int count, Object *extra,
                         Tensor *const *leading, int n_leading, int n_out) {
    if (s->has_failed) return NULL;
    size_t n_in = (size_t)n_leading;
    for (int i = 0; i < count; i++) n_in += graphs[i]->n_captures;
    Tensor **in = SCOPE_ARRAY(s, Tensor *, n_in), **out = SCOPE_ARRAY(s, Tensor *, n_out);
    Subgraphs *subgraphs = s->has_failed ? NULL : subgraphs_new(graphs, count, extra);
    if (!scope_check(s, subgraphs)) return NULL;
    Tensor **next = in;
    for (int i = 0; i < n_leading; i++) *next++ = leading[i];
    for (int i = 0; i < count; i++) {
        for (size_t j = 0; j < graphs[i]->n_captures; j++) *next++ = graphs[i]->captures[j].outer;
    }
    const Attr *attrs = ATTRS({.object = &subgraphs->object}, {.i = n_out});
    if (thread_mode.graph) {
        scope_apply(s, op, attrs, in, (int)n_in, out, n_out);
    } else if (scope_check(s, step_through(&(Node){op, attrs, in, out, (int)n_in, n_out}, false))) {
        for (int i = 0; i < n_out; i++) scope_own(s, out[i]);
    }
    object_release(&subgraphs->object);
    return s->has_failed ? NULL : out;
}

Graph *begin_graph(Scope *s) {
    Graph *graph = s->has_failed ? NULL : graph_new();
    if (scope_check(s, graph)) graph_begin(graph);
    return graph;
}

Tensor *add_input_like(Scope *s, const Tensor *like) {
    Tensor *input = s->has_failed ? NULL : graph_add_input(thread_mode.graph, like->dtype, like->rank, like->dims);
    scope_check(s, input);
    return input;
}

void add_output(Scope *s, Tensor *tensor) {
    scope_check(s, !s->has_failed && graph_add_output(thread_mode.graph, tensor));
}
