#include "graph/vectorize.h"

#include "core/batch.h"
#include "graph/control.h"
#include "graph/replay.h"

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
    if (has_known_shape(x)) return scope_own(s, tensor_new_header(STORAGE_NONE, x->dtype, x->rank - 1, x->dims + 1));
    Tensor *shape = CALL(s, Slice, shape_of(s, x), INT_VECTOR(s, 1), INT_VECTOR(s, -1));
    return CALL_WITH(s, Zeros, ATTRS({.i = x->dtype}), shape);
}

// Adds the op on one row to the loop's body. `variables` are the row's number and a list for each output.
static void trace_pass(Scope *s, const Batch *b, Tensor *const *variables) {
    Tensor **in = SCOPE_ARRAY(s, Tensor *, b->n_in), **out = SCOPE_ARRAY(s, Tensor *, b->n_out);
    Tensor *row = add_input_like(s, variables[0]), *next = add(s, row, int_scalar(s, 1));
    for (int i = 0; out && i < b->n_in; i++)
        in[i] = b->is_batched[i] ? CALL(s, GatherV2, b->in[i], row, int_scalar(s, 0)) : b->in[i];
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
        b->out[i] = scope_call(s, OP(ListGather), ATTRS({.i = like->dtype}, {.ints = {like->dims, like->rank}}),
                               INPUTS(lists[i + 1], rows));
    }
}

static bool visit(Replay *replay, const Node *original, const Node *node, unsigned donated) {
    const Vectorizer *v = (Vectorizer *)replay;
    Scope s;
    scope_open(&s);
    bool *is_batched = SCOPE_ARRAY(&s, bool, node->n_in), has_batch = false;
    Tensor **in = SCOPE_ARRAY(&s, Tensor *, node->n_in), **out = SCOPE_ARRAY(&s, Tensor *, node->n_out);
    for (int i = 0; out && i < node->n_in; i++) {
        is_batched[i] = v->is_batched[number_of(replay->schedule, original->in[i])];
        const bool is_only_shape = is_batched[i] && i == 0 && node->op->flags & OP_SHAPE_ONLY;
        in[i] = is_only_shape ? like_a_row(&s, node->in[i]) : node->in[i];
        is_batched[i] &= !is_only_shape;
        has_batch |= is_batched[i];
    }
    if (s.has_failed) return scope_close(&s);
    // An effect, such as a random draw, happens once for each row.
    if (!has_batch && !(has_effects(node) && !(node->op->flags & OP_CHECKS))) {
        scope_check(&s, replay_node(replay, original,
                                    &(Node){node->op, node->attrs, in, node->out, node->n_in, node->n_out}, 0));
        return scope_close(&s);
    }
    const Batch batch = {node->op, node->attrs, in, is_batched, node->n_in, node->n_out, v->size, out};
    if (!has_batch || !node->op->batch || !node->op->batch(&s, &batch)) run_row_by_row(&s, &batch, original);
    for (int i = 0; i < node->n_out; i++) v->is_batched[number_of(replay->schedule, original->out[i])] = true;
    return finish_visit(&s, node, out);
}

Tensor **vectorize(Scope *s, const Graph *graph, Tensor *const *arguments, Tensor *size) {
    for (size_t i = 0; !s->has_failed && i < graph->inputs.count; i++) {
        if (arguments[i]->rank == 0)
            scope_fail(s, ERROR_INVALID_SHAPE, "argument %zu is a scalar, which has no rows", i);
    }
    if (s->has_failed) return NULL;
    Schedule schedule;
    scope_check(s, schedule_graph(&schedule, graph, false));
    Vectorizer v = {{&schedule, visit}, size, SCOPE_ARRAY(s, bool, schedule.numbers.count)};
    for (size_t i = 0; v.is_batched && i < schedule.n_inputs; i++) v.is_batched[i] = true;
    Tensor **results = replay_in_scope(s, &v.replay, arguments, NULL);
    for (size_t i = 0; results && i < schedule.results.count; i++) {
        if (results[i] && !v.is_batched[number_of(&schedule, schedule.results.items[i])])
            results[i] = repeated(s, results[i], size);
    }
    schedule_clear(&schedule);
    return s->has_failed ? NULL : results;
}
