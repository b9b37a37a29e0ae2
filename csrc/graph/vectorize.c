// A batch of tensors has an extra first axis. A batch of lists is a list of them.
#include "graph/vectorize.h"

#include "core/batch.h"
#include "graph/control.h"
#include "graph/replay.h"
#include "ops/lists.h"

typedef struct Vectorizer {
    Replay replay;
    Tensor *size;
    bool *is_batched;  // For each value.
} Vectorizer;

static Tensor *repeated(Scope *s, Tensor *x, Tensor *size) {
    return CALL(s, BroadcastTo, x, prepend(s, size, shape_of(s, x)));
}

// Something with the dtype and shape of a row.
static Tensor *like_a_row(Scope *s, Tensor *x) {
    if (x->dtype == DT_VARIANT) return x;
    if (has_known_shape(x)) return scope_own(s, tensor_new_header(STORAGE_NONE, x->dtype, x->rank - 1, x->dims + 1));
    Tensor *shape = CALL(s, Slice, shape_of(s, x), INT_VECTOR(s, 1), INT_VECTOR(s, -1));
    return CALL_WITH(s, Zeros, ATTRS({.i = x->dtype}), shape);
}

static Tensor *row_of(Scope *s, Tensor *x, Tensor *row) {
    return x->dtype == DT_VARIANT ? list_item(s, x, row, x) : CALL(s, GatherV2, x, row, int_scalar(s, 0));
}

// Adds the op on one row to the loop's body. `variables` are the row's number and a list for each output.
static void trace_pass(Scope *s, const Batch *b, Tensor *const *variables) {
    Tensor **in = SCOPE_ARRAY(s, Tensor *, b->n_in), **out = SCOPE_ARRAY(s, Tensor *, b->n_out);
    Tensor *row = add_input_like(s, variables[0]), *next = add(s, row, int_scalar(s, 1));
    for (int i = 0; out && i < b->n_in; i++) in[i] = b->is_batched[i] ? row_of(s, b->in[i], row) : b->in[i];
    scope_apply(s, b->op, b->attrs, in, b->n_in, out, b->n_out);
    add_output(s, CALL(s, Less, next, b->size));
    add_output(s, next);
    for (int i = 0; !s->has_failed && i < b->n_out; i++) {
        add_output(s, CALL_WITH(s, ListSet, ATTRS({.i = true}), add_input_like(s, variables[i + 1]), row, out[i]));
    }
}

static void run_row_by_row(Scope *s, const Batch *b, const Node *original) {
    Tensor **variables = SCOPE_ARRAY(s, Tensor *, b->n_out + 1), *zero = int_scalar(s, 0);
    for (int i = 0; variables && i <= b->n_out; i++)
        variables[i] = i ? scope_own(s, tensor_new(DT_VARIANT, 0, NULL)) : zero;
    Graph *body = begin_graph(s);
    if (!body) return;
    trace_pass(s, b, variables);
    graph_end(body);
    Tensor **lists = apply_while(s, CALL(s, Less, zero, b->size), variables, body);
    graph_release(body);
    Tensor *rows = CALL(s, Range, zero, b->size, int_scalar(s, 1));
    for (int i = 0; lists && i < b->n_out; i++) {
        const Tensor *like = original->out[i];
        const Attr *attrs = ATTRS({.i = like->dtype}, {.ints = {like->dims, like->rank}});
        b->out[i] = like->dtype == DT_VARIANT ? lists[i + 1] : CALL_WITH(s, ListGather, attrs, lists[i + 1], rows);
    }
}

static bool visit(Replay *replay, const Node *original, const Node *node, unsigned donated);

// Recursive: as deep as branches and loops are nested.
// `is_batched` tells which arguments and then captures are batches. The results become batches where `gives_batch` asks
// for that, and it is set for those that are batches anyway.
static Tensor **replay_batched(Scope *s, const Graph *graph, Tensor *const *arguments, Tensor *const *captures,
                               const bool *is_batched, bool *gives_batch, Tensor *size) {
    if (s->has_failed) return NULL;
    Schedule schedule;
    scope_check(s, schedule_graph(&schedule, graph, false));
    Vectorizer v = {{&schedule, visit}, size, SCOPE_ARRAY(s, bool, schedule.numbers.count)};
    for (size_t i = 0; v.is_batched && i < schedule.n_inputs + schedule.n_captures; i++)
        v.is_batched[i] = is_batched[i];
    Tensor **results = replay_in_scope(s, &v.replay, arguments, captures);
    for (size_t i = 0; results && i < schedule.results.count; i++) {
        if (!results[i]) continue;
        const bool is_batch = v.is_batched[number_of(&schedule, schedule.results.items[i])];
        if (gives_batch[i] && !is_batch) results[i] = repeated(s, results[i], size);
        gives_batch[i] |= is_batch;
    }
    schedule_clear(&schedule);
    return s->has_failed ? NULL : results;
}

static Tensor *add_batch_input(Scope *s, const Tensor *like, const Tensor *size) {
    if (like->rank == UNKNOWN) return add_input_like(s, like);
    int64_t dims[MAX_RANK + 1] = {known_value(size) ? *(int64_t *)known_value(size)->data : UNKNOWN};
    for (int i = 0; i < like->rank; i++) dims[i + 1] = like->dims[i];
    return add_input_like(s, scope_own(s, tensor_new_header(STORAGE_SYMBOLIC, like->dtype, like->rank + 1, dims)));
}

// A branch or a loop's body for the whole batch. Its arguments and captures are the node's inputs from `first` on.
static Graph *trace_batched(Scope *s, const Batch *b, const Graph *old, int first, const bool *is_batched,
                            bool *gives_batch) {
    const size_t count = old->inputs.count;
    Tensor **inputs = SCOPE_ARRAY(s, Tensor *, count);
    Graph *graph = begin_graph(s);
    if (!graph) return NULL;
    for (size_t i = 0; i < count; i++) {
        const Tensor *like = old->inputs.items[i];
        inputs[i] = is_batched[first + i] ? add_batch_input(s, like, b->size) : add_input_like(s, like);
    }
    Tensor **results = replay_batched(s, old, inputs, b->in + first + count, is_batched + first, gives_batch, b->size);
    for (size_t i = 0; results && i < old->outputs.count; i++) add_output(s, results[i]);
    graph_end(graph);
    return graph;
}

// False if a list is among the batches, since a list that is read by rows is copied each time that it is written.
static bool count_batches(const Graph *graph, const bool *gives_batch, size_t *count) {
    *count = 0;
    for (size_t i = 0; i < graph->outputs.count; i++) {
        if (gives_batch[i] && graph->outputs.items[i]->dtype == DT_VARIANT) return false;
        *count += gives_batch[i];
    }
    return true;
}

// Makes one branch or loop of a node that takes the same path for every row, and sets which outputs are batches.
// Batches spread from branch to branch and from pass to pass, so the graphs are traced until they stop spreading.
static bool share_control(Scope *s, const Batch *b, bool *is_output_batched) {
    const Subgraphs *old = subgraphs_of(b->attrs);
    const bool is_loop = b->op == OP(While);
    const int n_results = (int)old->graphs[0]->outputs.count;
    bool *is_batched = SCOPE_ARRAY(s, bool, b->n_in), *gives_batch = SCOPE_ARRAY(s, bool, n_results);
    Graph **graphs = SCOPE_ARRAY(s, Graph *, old->count);
    Tensor **firsts = SCOPE_ARRAY(s, Tensor *, n_results);
    if (s->has_failed) return false;
    for (int i = 0; i < b->n_in; i++) is_batched[i] = b->is_batched[i];
    for (int i = 0; is_loop && i < n_results; i++) gives_batch[i] = is_batched[i];
    bool is_shared = true;
    for (size_t count, before = SIZE_MAX; !s->has_failed; before = count) {
        for (int i = 0; is_loop && i < n_results; i++) is_batched[i] = gives_batch[i];
        is_shared = !is_batched[0] && count_batches(old->graphs[0], gives_batch, &count);
        if (!is_shared || count == before) break;
        for (int i = 0; i < old->count; i++) {
            graph_release(graphs[i]);
            graphs[i] = trace_batched(s, b, old->graphs[i], is_loop ? 1 : first_capture(old, b->n_in, i), is_batched,
                                      gives_batch);
        }
    }
    for (int i = 1; is_shared && is_loop && i < n_results; i++)
        firsts[i] = is_batched[i] && !b->is_batched[i] ? repeated(s, b->in[i], b->size) : b->in[i];
    Tensor **out = !is_shared ? NULL
                   : is_loop  ? apply_while(s, b->in[0], firsts + 1, graphs[0])
                              : apply_case(s, b->in[0], graphs, old->count);
    for (int i = 0; out && i < b->n_out; i++) {
        b->out[i] = out[i];
        is_output_batched[i] = i + is_loop < n_results && gives_batch[i + is_loop];
    }
    for (int i = 0; i < old->count; i++) graph_release(graphs[i]);
    return is_shared;
}

// Whether a branch or a loop that takes its own path for each row can run on many rows at once: their order must not
// matter, and their results must fit in one tensor.
static bool may_diverge(const Batch *b, const Node *original, const Schedule *schedule) {
    const Subgraphs *old = subgraphs_of(b->attrs);
    bool may = !old->has_effects && original->in[0]->rank == 0;
    for (int i = 0; i < b->n_in; i++) may &= !b->is_batched[i] || !dtype_in(b->in[i]->dtype, OBJECT_TYPES);
    const int count = b->n_out - 1 - (b->op == OP(While));
    for (int i = 0; i < count; i++)
        may &= has_known_shape(original->out[i]) && !dtype_in(original->out[i]->dtype, OBJECT_TYPES);
    if (b->op == OP(Case)) return may && b->is_batched[0];
    return may && old->graphs[0]->outputs.items[0]->rank == 0 && !is_used(schedule, original->out[count]);
}

// Runs `old` on some rows, given as a column of indices. `in` are its arguments and then its captures. Each result is
// written into its entry of `wholes`, unless that is NULL.
static Tensor **update_rows(Scope *s, const Graph *old, Tensor *const *in, const bool *is_batched, Tensor *rows,
                            Tensor *const *wholes) {
    const size_t n_in = old->inputs.count + old->n_captures;
    Tensor **picked = SCOPE_ARRAY(s, Tensor *, n_in);
    bool *gives_batch = SCOPE_ARRAY(s, bool, old->outputs.count);
    if (!gives_batch) return NULL;
    for (size_t i = 0; i < n_in; i++) picked[i] = is_batched[i] ? CALL(s, GatherNd, in[i], rows) : in[i];
    for (size_t i = 0; i < old->outputs.count; i++) gives_batch[i] = true;
    Tensor **results =
        replay_batched(s, old, picked, picked + old->inputs.count, is_batched, gives_batch, axis_size(s, rows, 0));
    for (size_t i = 0; results && i < old->outputs.count; i++) {
        if (wholes[i]) results[i] = CALL(s, TensorScatterUpdate, wholes[i], rows, results[i]);
    }
    return results;
}

// Each branch runs on the rows that take it, and not at all if there are none, since it might fail.
static void diverge_case(Scope *s, const Batch *b, const Node *original) {
    const Subgraphs *old = subgraphs_of(b->attrs);
    const int count = b->n_out - 1;
    Tensor *index = cast_to(s, b->in[0], DT_INT64), *last = int_scalar(s, old->count - 1);
    index = where(s, CALL(s, Less, index, int_scalar(s, 0)), last, CALL(s, Minimum, index, last));
    for (int i = 0; i < count; i++) {
        const Tensor *like = original->out[i];
        b->out[i] =
            CALL_WITH(s, Zeros, ATTRS({.i = like->dtype}), prepend(s, b->size, int_vector(s, like->rank, like->dims)));
    }
    for (int branch = 0; branch < old->count; branch++) {
        Tensor *mask = CALL(s, Equal, index, int_scalar(s, branch));
        const int first = first_capture(old, b->n_in, branch);
        Graph *graphs[2];
        for (int is_taken = 0; is_taken < 2; is_taken++) {
            if (!(graphs[is_taken] = begin_graph(s))) continue;
            Tensor **results = is_taken ? update_rows(s, old->graphs[branch], b->in + first, b->is_batched + first,
                                                      CALL(s, Where, mask), b->out)
                                        : b->out;
            for (int i = 0; results && i < count; i++) add_output(s, results[i]);
            graph_end(graphs[is_taken]);
        }
        Tensor **out = apply_case(s, CALL(s, Any, mask), graphs, 2);
        for (int i = 0; out && i < count; i++) b->out[i] = out[i];
        graph_release(graphs[0]);
        graph_release(graphs[1]);
    }
}

// Each pass runs on the rows whose condition still holds. Their indices are the new loop's first variable.
static void diverge_while(Scope *s, const Batch *b) {
    const Graph *old = subgraphs_of(b->attrs)->graphs[0];
    const int count = (int)old->outputs.count;
    Tensor **firsts = SCOPE_ARRAY(s, Tensor *, count), **in = SCOPE_ARRAY(s, Tensor *, b->n_in);
    bool *is_batched = SCOPE_ARRAY(s, bool, b->n_in);
    for (int i = 0; is_batched && i < count; i++)
        firsts[i] = b->is_batched[i] ? b->in[i] : repeated(s, b->in[i], b->size);
    if (!is_batched) return;
    Tensor *any_holds = CALL(s, Any, firsts[0]);
    firsts[0] = CALL(s, Where, firsts[0]);
    Graph *body = begin_graph(s);
    if (!body) return;
    Tensor *rows = graph_add_input(body, DT_INT64, 2, (int64_t[]){UNKNOWN, 1});
    scope_check(s, rows);
    for (int i = 1; i < b->n_in; i++) {
        in[i] = i < count ? add_batch_input(s, old->inputs.items[i - 1], b->size) : b->in[i];
        is_batched[i] = i < count || b->is_batched[i];
    }
    Tensor **results = update_rows(s, old, in + 1, is_batched + 1, rows, in);
    if (results) add_output(s, CALL(s, Any, results[0]));
    for (int i = 0; results && i < count; i++) add_output(s, i ? results[i] : CALL(s, BooleanMask, rows, results[0]));
    graph_end(body);
    Tensor **out = apply_while(s, any_holds, firsts, body);
    for (int i = 1; out && i < count; i++) b->out[i - 1] = out[i];
    graph_release(body);
}

static bool visit(Replay *replay, const Node *original, const Node *node, unsigned donated) {
    const Vectorizer *v = (Vectorizer *)replay;
    Scope s;
    scope_open(&s);
    bool *is_batched = SCOPE_ARRAY(&s, bool, node->n_in), has_batch = false, has_lists = false;
    Tensor **in = SCOPE_ARRAY(&s, Tensor *, node->n_in), **out = SCOPE_ARRAY(&s, Tensor *, node->n_out);
    for (int i = 0; out && i < node->n_in; i++) {
        is_batched[i] = v->is_batched[number_of(replay->schedule, original->in[i])];
        const bool is_only_shape = is_batched[i] && i == 0 && node->op->flags & OP_SHAPE_ONLY;
        in[i] = is_only_shape ? like_a_row(&s, node->in[i]) : node->in[i];
        is_batched[i] &= !is_only_shape;
        has_batch |= is_batched[i];
        has_lists |= is_batched[i] && in[i]->dtype == DT_VARIANT;
    }
    if (s.has_failed) return scope_close(&s);
    // An effect, such as a random draw, happens once for each row.
    if (!has_batch && !(has_effects(node) && !(node->op->flags & OP_CHECKS))) {
        scope_check(&s, replay_node(replay, original,
                                    &(Node){node->op, node->attrs, in, node->out, node->n_in, node->n_out}, 0));
        return scope_close(&s);
    }
    const Batch batch = {node->op, node->attrs, in, is_batched, node->n_in, node->n_out, v->size, out};
    bool *is_output_batched = v->is_batched + (node->n_out ? number_of(replay->schedule, original->out[0]) : 0);
    // What a graph saved for its gradients is laid out for one row.
    const bool may_share = (node->op == OP(Case) || node->op == OP(While)) && !uses_saved(replay->schedule, original);
    if (may_share && share_control(&s, &batch, is_output_batched)) return finish_visit(&s, node, out);
    if (may_share && may_diverge(&batch, original, replay->schedule)) {
        node->op == OP(Case) ? diverge_case(&s, &batch, original) : diverge_while(&s, &batch);
    } else if (!has_batch || has_lists || !node->op->batch || !node->op->batch(&s, &batch)) {
        run_row_by_row(&s, &batch, original);
    }
    for (int i = 0; i < node->n_out; i++) is_output_batched[i] = true;
    return finish_visit(&s, node, out);
}

Tensor **vectorize(Scope *s, const Graph *graph, Tensor *const *arguments, Tensor *size) {
    for (size_t i = 0; !s->has_failed && i < graph->inputs.count; i++) {
        if (arguments[i]->rank == 0)
            scope_fail(s, ERROR_INVALID_SHAPE, "argument %zu is a scalar, which has no rows", i);
    }
    bool *is_batched = SCOPE_ARRAY(s, bool, graph->inputs.count + graph->n_captures);
    bool *gives_batch = SCOPE_ARRAY(s, bool, graph->outputs.count);
    for (size_t i = 0; is_batched && i < graph->inputs.count; i++) is_batched[i] = true;
    for (size_t i = 0; gives_batch && i < graph->outputs.count; i++) gives_batch[i] = true;
    return replay_batched(s, graph, arguments, NULL, is_batched, gives_batch, size);
}
