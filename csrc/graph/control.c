#include "graph/control.h"

#include "base/system.h"
#include "core/formula.h"
#include "core/shape_rule.h"
#include "graph/executor.h"
#include "graph/replay.h"

enum { NANOSECONDS_BETWEEN_SIGNAL_CHECKS = 50000000 };

_Thread_local atomic_bool *thread_cancellation;

bool may_go_on(void) {
    static _Thread_local int64_t next_check;
    if (thread_cancellation && *thread_cancellation) return fail(ERROR_CANCELLED, "the function was cancelled");
    const int64_t now = coarse_nanoseconds();
    if (now < next_check) return true;
    next_check = now + NANOSECONDS_BETWEEN_SIGNAL_CHECKS;
    return long_work.check_signals();
}

bool check_control(const Tensor *control, DTypeSet allowed) {
    return (dtype_in(control->dtype, allowed) && (control->count == 1 || !has_known_shape(control))) ||
           fail(ERROR_INVALID_SHAPE, "a tensor of dtype %s and shape %s cannot steer a branch or a loop",
                dtype_name(control->dtype), SHAPE_TEXT(control));
}

#define INDEX_OR_BOOL (INTEGER_TYPES | DTYPE_BIT(DT_BOOL))

bool read_branch(const Tensor *index, int count, int *branch) {
    Ints ints;
    if (!check_control(index, INDEX_OR_BOOL)) return false;
    if (index->dtype == DT_BOOL) ints.values[0] = *(bool *)index->data;
    if (index->dtype != DT_BOOL) known_ints(index, &ints);
    *branch = ints.values[0] >= 0 && ints.values[0] < count ? (int)ints.values[0] : count - 1;
    return true;
}

static bool check_outputs(const Graph *graph, size_t count) {
    bool are_there = graph->outputs.count == count;
    for (size_t i = 0; are_there && i < count; i++) are_there = graph->outputs.items[i] != NULL;
    return are_there || fail(ERROR_VALUE, "a branch or a loop's body must give %zu tensors", count);
}

static bool require_dtype(const Tensor *tensor, const Tensor *like, const char *role, int position) {
    return tensor->dtype == like->dtype || fail(ERROR_INVALID_DTYPE, "%s %d has both dtype %s and dtype %s", role,
                                                position, dtype_name(like->dtype), dtype_name(tensor->dtype));
}

static bool case_shape(Call *c) {
    if (!check_subgraphs(c) || !check_control(c->in[0], INDEX_OR_BOOL)) return false;
    const Subgraphs *branches = subgraphs_of(c->attrs);
    for (int i = 0; i < branches->count; i++) {
        if (!check_outputs(branches->graphs[i], (size_t)c->n_out - 1)) return false;
    }
    for (int j = 0; j < c->n_out - 1; j++) {
        const Tensor *first = branches->graphs[0]->outputs.items[j];
        Shape common;
        shape_copy(&common, first);
        for (int i = 1; i < branches->count; i++) {
            const Tensor *other = branches->graphs[i]->outputs.items[j];
            if (!require_dtype(other, first, "result", j)) return false;
            if (other->rank != common.rank) common.rank = UNKNOWN;
            for (int k = 0; k < common.rank; k++)
                common.dims[k] = common.dims[k] == other->dims[k] ? common.dims[k] : UNKNOWN;
        }
        if (!set_output(c, j, first->dtype, common.rank, common.dims)) return false;
    }
    return set_output(c, c->n_out - 1, DT_VARIANT, 0, NULL);
}

static bool while_shape(Call *c) {
    if (!check_subgraphs(c) || !check_control(c->in[0], DTYPE_BIT(DT_BOOL))) return false;
    const Graph *body = subgraphs_of(c->attrs)->graphs[0];
    const int count = c->n_out - 2;
    if (!check_outputs(body, (size_t)count + 1) || !check_control(body->outputs.items[0], DTYPE_BIT(DT_BOOL)))
        return false;
    for (int i = 0; i < count; i++) {
        const Tensor *invariant = body->inputs.items[i], *values[] = {c->in[i + 1], body->outputs.items[i + 1]};
        for (int j = 0; j < 2; j++) {
            if (!require_dtype(values[j], invariant, "loop variable", i)) return false;
            if (may_have_shape(values[j], invariant->rank, invariant->dims)) continue;
            return fail(ERROR_SHAPE_MISMATCH, "loop variable %d has both shape %s and shape %s", i,
                        SHAPE_TEXT(invariant), SHAPE_TEXT(values[j]));
        }
        if (!set_output_like(c, i, invariant->dtype, invariant)) return false;
    }
    return set_output(c, count, DT_INT64, 0, NULL) && set_output(c, count + 1, DT_VARIANT, 0, NULL);
}

#define CONTROL_OP                                                                                             \
    .signature = "inputs: N*any; graphs: object, n: int -> outputs: n*", .flags = OP_INTERNAL | OP_HAS_GRAPHS, \
    .needs = {NEEDS_IN(0) | NEEDS_OUT(0)}

DEFINE_OP(Case, CONTROL_OP, .shape = case_shape, .gradient = case_gradient);
DEFINE_OP(While, CONTROL_OP, .shape = while_shape, .gradient = while_gradient);

Tensor **apply_case(Scope *s, Tensor *index, Graph *const *branches, int count) {
    if (s->has_failed) return NULL;
    return apply_to_graphs(s, OP(Case), branches, count, NULL, &index, 1, (int)branches[0]->outputs.count + 1);
}

Tensor **apply_while(Scope *s, Tensor *condition, Tensor *const *variables, Graph *body) {
    const int count = s->has_failed ? 0 : (int)body->inputs.count;
    Tensor **leading = SCOPE_ARRAY(s, Tensor *, count + 1);
    for (int i = 0; leading && i <= count; i++) leading[i] = i ? variables[i - 1] : condition;
    return apply_to_graphs(s, OP(While), &body, 1, NULL, leading, count + 1, count + 2);
}

static Tensor **step_through_case(Scope *s, const Node *node, bool with_saved) {
    const Subgraphs *branches = subgraphs_of(node->attrs);
    int branch;
    if (!scope_check(s, read_branch(node->in[0], branches->count, &branch))) return NULL;
    Schedule schedule;
    scope_check(s, schedule_graph(&schedule, branches->graphs[branch], with_saved));
    Tensor *const *captures = node->in + first_capture(branches, node->n_in, branch);
    Tensor **results = replay_in_scope(s, &(Replay){&schedule, replay_node}, NULL, captures);
    Tensor **out = SCOPE_ARRAY(s, Tensor *, node->n_out);
    const int count = node->n_out - 1;
    for (int i = 0; out && i < count; i++) out[i] = results[i];
    if (out) out[count] = scope_call(s, OP(ListOf), NULL, results + count, (int)schedule.results.count - count);
    schedule_clear(&schedule);
    return out;
}

// `values` holds a reference to the condition and to each variable, and has room for the saved values after them.
static int64_t run_passes(Scope *s, const Schedule *schedule, Tensor *const *captures, Tensor **values,
                          TensorArray *saved) {
    const size_t first_saved = schedule->n_inputs + 1;
    for (int64_t passes = 0;; passes++) {
        bool holds;
        if (!scope_check(s, read_condition(values[0], &holds) && may_go_on()) || !holds) return passes;
        tensor_release(values[0]);
        values[0] = NULL;
        if (!scope_check(s, replay_run(&(Replay){schedule, replay_node}, values + 1, captures, values))) return passes;
        for (size_t i = first_saved; i < schedule->results.count; i++) {
            scope_check(s, tensor_array_append(&saved[i - first_saved], values[i]));
            tensor_release(values[i]);
        }
    }
}

static Tensor **step_through_while(Scope *s, const Node *node, bool with_saved) {
    Schedule schedule;
    const int count = node->n_out - 2;
    const bool is_scheduled = schedule_graph(&schedule, subgraphs_of(node->attrs)->graphs[0], with_saved);
    const int n_saved = scope_check(s, is_scheduled) ? (int)schedule.results.count - count - 1 : 0;
    Tensor **values = SCOPE_ARRAY(s, Tensor *, count + 1 + n_saved), **out = SCOPE_ARRAY(s, Tensor *, node->n_out);
    TensorArray *saved = SCOPE_ARRAY(s, TensorArray, n_saved);
    if (saved) {
        for (int i = 0; i <= count; i++) values[i] = tensor_retain(node->in[i]);
        out[count] = int_scalar(s, run_passes(s, &schedule, node->in + count + 1, values, saved));
        tensor_release(values[0]);
        for (int i = 0; i < count; i++) out[i] = scope_own(s, values[i + 1]);
        for (int i = 0; i < n_saved; i++) {
            values[i] = scope_call(s, OP(ListOf), NULL, saved[i].items, (int)saved[i].count);
            tensor_array_clear(&saved[i]);
        }
        out[count + 1] = scope_call(s, OP(ListOf), NULL, values, n_saved);
    }
    schedule_clear(&schedule);
    return out;
}

bool step_through(const Node *node, bool with_saved) {
    Scope s;
    scope_open(&s);
    return finish_visit(&s, node,
                        (node->op == OP(Case) ? step_through_case : step_through_while)(&s, node, with_saved));
}
