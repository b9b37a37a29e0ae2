#include "autodiff/accumulator.h"

#include <stdlib.h>

#include "autodiff/tape.h"
#include "base/memory.h"

static void release_dual(struct Dual dual) {
    tensor_release(dual.primal);
    tensor_release(dual.tangent);
}

void accumulator_clear(Accumulator *a) {
    for (size_t i = 0; i < a->n_duals; i++) release_dual(a->duals[i]);
    free(a->duals);
    id_map_clear(&a->positions);
    *a = (Accumulator){a->recorder};
}

static bool sweep(Accumulator *a) {
    size_t n_kept = 0;
    IdMap emptied = {0};
    if (!id_map_reserve(&emptied, a->n_duals)) return false;
    id_map_clear(&a->positions);
    a->positions = emptied;
    for (size_t i = 0; i < a->n_duals; i++) {
        if (a->duals[i].primal->references == 1) {
            release_dual(a->duals[i]);
        } else {
            id_map_set(&a->positions, a->duals[i].primal->id, (int64_t)n_kept);
            a->duals[n_kept++] = a->duals[i];
        }
    }
    a->n_duals = n_kept;
    a->sweep_at = 2 * n_kept + 4;
    return true;
}

bool accumulator_set(Accumulator *a, Tensor *primal, Tensor *tangent) {
    if (a->n_duals >= a->sweep_at && !sweep(a)) return false;
    if (!ARRAY_RESERVE(a->duals, a->dual_capacity, a->n_duals + 1)) return false;
    if (!id_map_set(&a->positions, tensor_id(primal), (int64_t)a->n_duals)) return false;
    a->duals[a->n_duals++] = (struct Dual){tensor_retain(primal), tensor_retain(tangent)};
    return true;
}

Tensor *accumulator_tangent(const Accumulator *a, const Tensor *primal) {
    const int64_t position = primal->id ? id_map_get(&a->positions, primal->id) : ABSENT;
    return position == ABSENT ? NULL : a->duals[position].tangent;
}

// The gradient rule is linear in the outputs' gradients, so its own gradient, weighted by the inputs' tangents, is
// the outputs' tangents, whatever stands in for those gradients. `totals` has room for the inputs and the outputs.
static void transpose_rule(Scope *s, Accumulator *a, const Node *node, Gradient *totals) {
    Tensor **dummies = SCOPE_ARRAY(s, Tensor *, node->n_out), **tangents = SCOPE_ARRAY(s, Tensor *, node->n_in);
    Tensor **gradients = SCOPE_ARRAY(s, Tensor *, node->n_in);
    Gradient **wanted = SCOPE_ARRAY(s, Gradient *, node->n_in), *results = totals + node->n_in;
    Tape tape;
    tape_initialize(&tape);
    for (int i = 0; !s->has_failed && i < node->n_in; i++) {
        Tensor *tangent = accumulator_tangent(a, node->in[i]);
        if (tangent) tangents[i] = scope_own(s, tensor_retain(tangent)), wanted[i] = &totals[i];
    }
    for (int i = 0; !s->has_failed && i < node->n_out; i++) {
        Tensor *out = node->out[i];
        if (!is_differentiable(out->dtype)) continue;
        dummies[i] = dtype_in(out->dtype, OBJECT_TYPES) ? zeros_like(s, out) : ones_like(s, out);
        s->has_failed = !dummies[i] || !tape_watch(&tape, dummies[i]);
    }
    push_recorder(&tape.recorder);
    run_gradient_rule(s, node, dummies, wanted);
    for (int i = 0; !s->has_failed && i < node->n_in; i++) gradients[i] = gradient_dense(s, &totals[i]);
    remove_recorder(&tape.recorder);

    const Walk walk = {gradients, tangents,    node->n_in,      dummies,
                       results,   node->n_out, .is_last = true, .has_exact_weights = true};
    s->has_failed = s->has_failed || !tape_walk(&tape, &walk);
    tape_clear(&tape);
    for (int i = 0; !s->has_failed && i < node->n_out; i++) {
        if (gradient_dense(s, &results[i]) && !accumulator_set(a, node->out[i], results[i].dense)) s->has_failed = true;
    }
}

static bool push_forward(Recorder *recorder, const Node *node) {
    Accumulator *a = (Accumulator *)recorder;
    bool has_tangent = false, has_gradient = false;
    for (int i = 0; i < node->n_in; i++) has_tangent |= accumulator_tangent(a, node->in[i]) != NULL;
    for (int i = 0; i < node->n_out; i++) has_gradient |= is_differentiable(node->out[i]->dtype);
    if (!has_tangent || !has_gradient) return true;

    Recorder *innermost = thread_mode.recorder;
    thread_mode.recorder = recorder->outer;
    Scope s;
    scope_open(&s);
    Gradient *totals = SCOPE_ARRAY(&s, Gradient, node->n_in + node->n_out);
    if (totals) transpose_rule(&s, a, node, totals);
    for (int i = 0; totals && i < node->n_in + node->n_out; i++) gradient_clear(&totals[i]);
    thread_mode.recorder = innermost;
    return scope_close(&s);
}

void accumulator_initialize(Accumulator *a) { *a = (Accumulator){{push_forward}}; }
