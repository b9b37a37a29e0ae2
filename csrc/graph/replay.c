#include "graph/replay.h"

#include "graph/control.h"

bool replay_node(Replay *replay, const Node *original, const Node *node, unsigned donated) {
    if (node->op->flags & OP_HAS_GRAPHS && !node->op->kernel && !thread_mode.graph)
        return step_through(node, uses_saved(replay->schedule, original));
    return apply(node, donated);
}

static void drop_if_dead(const Schedule *schedule, Tensor **values, const Tensor *tensor, int64_t position) {
    const int64_t number = number_of(schedule, tensor);
    if (schedule->last_uses[number] > position) return;
    tensor_release(values[number]);
    values[number] = NULL;
}

static bool visit_node(Replay *replay, size_t index, Tensor **values) {
    const Schedule *schedule = replay->schedule;
    const Node *original = schedule->nodes[index];
    Scope s;
    scope_open(&s);
    Tensor **in = SCOPE_ARRAY(&s, Tensor *, original->n_in);
    for (int i = 0; in && i < original->n_in; i++) {
        in[i] = values[number_of(schedule, original->in[i])];
        if (!in[i]) scope_fail(&s, ERROR_VALUE, "the value depends on an argument of the function");
    }
    Tensor **out = values + (original->n_out ? number_of(schedule, original->out[0]) : 0);
    const Node node = {original->op, original->attrs, in, out, original->n_in, original->n_out};
    scope_check(&s, !s.has_failed && replay->visit(replay, original, &node, dying_inputs(schedule, index)));
    for (int i = 0; i < node.n_in; i++) drop_if_dead(schedule, values, original->in[i], (int64_t)index);
    for (int i = 0; i < node.n_out; i++) drop_if_dead(schedule, values, original->out[i], (int64_t)index);
    return scope_close(&s);
}

bool replay_run(Replay *replay, Tensor **arguments, Tensor *const *captures, Tensor **results) {
    const Schedule *schedule = replay->schedule;
    Scope s;
    scope_open(&s);
    Tensor **values = SCOPE_ARRAY(&s, Tensor *, schedule->numbers.count);
    for (size_t i = 0; i < schedule->n_inputs; i++) {
        if (values) values[i] = arguments[i];
        if (!values) tensor_release(arguments[i]);
        arguments[i] = NULL;
    }
    if (!values) return scope_close(&s);
    for (size_t i = 0; i < schedule->n_captures; i++) {
        values[schedule->n_inputs + i] = tensor_retain(captures ? captures[i] : schedule->graph->captures[i].outer);
    }
    for (size_t i = 0; !s.has_failed && i < schedule->n_nodes; i++) scope_check(&s, visit_node(replay, i, values));
    for (size_t i = 0; !s.has_failed && i < schedule->results.count; i++) {
        Tensor *value = schedule->results.items[i] ? values[number_of(schedule, schedule->results.items[i])] : NULL;
        results[i] = value ? tensor_retain(value) : NULL;
    }
    for (size_t i = 0; i < schedule->numbers.count; i++) tensor_release(values[i]);
    return scope_close(&s);
}

Tensor **replay_in_scope(Scope *s, Replay *replay, Tensor *const *arguments, Tensor *const *captures) {
    const Schedule *schedule = replay->schedule;
    Tensor **given = SCOPE_ARRAY(s, Tensor *, schedule->n_inputs),
           **results = SCOPE_ARRAY(s, Tensor *, schedule->results.count);
    if (s->has_failed) return NULL;
    for (size_t i = 0; i < schedule->n_inputs; i++) given[i] = arguments[i] ? tensor_retain(arguments[i]) : NULL;
    if (!scope_check(s, replay_run(replay, given, captures, results))) return NULL;
    for (size_t i = 0; i < schedule->results.count; i++) {
        if (results[i]) scope_own(s, results[i]);
    }
    return s->has_failed ? NULL : results;
}

Tensor **inline_graph(Scope *s, const Graph *graph, Tensor *const *arguments, Tensor *const *captures) {
    if (s->has_failed) return NULL;
    Schedule schedule;
    scope_check(s, schedule_graph(&schedule, graph, false));
    Tensor **results = replay_in_scope(s, &(Replay){&schedule, replay_node}, arguments, captures);
    schedule_clear(&schedule);
    return results;
}

bool finish_visit(Scope *s, const Node *node, Tensor *const *results) {
    for (int i = 0; i < node->n_out; i++)
        node->out[i] = s->has_failed || !results[i] ? NULL : tensor_retain(results[i]);
    return scope_close(s);
}
