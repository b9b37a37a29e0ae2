#include "autodiff/tape.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "core/schema.h"

static bool record_on_tape(Recorder *recorder, const Node *node) { return tape_record((Tape *)recorder, node); }

void tape_initialize(Tape *tape) { *tape = (Tape){{record_on_tape}}; }

bool is_tape(const Recorder *recorder) { return recorder->record == record_on_tape; }

void tape_clear(Tape *tape) {
    for (size_t i = 0; i < tape->n_entries; i++) node_free(tape->entries[i].node);
    free(tape->entries);
    id_map_clear(&tape->slots);
    *tape = (Tape){tape->recorder};
}

static inline int64_t slot_of(const Tape *tape, const Tensor *tensor) {
    return tensor && tensor->id ? id_map_get(&tape->slots, tensor->id) : ABSENT;
}

bool tape_watch(Tape *tape, Tensor *tensor) {
    if (!is_differentiable(tensor->dtype) || slot_of(tape, tensor) != ABSENT) return true;
    return id_map_set(&tape->slots, tensor_id(tensor), (int64_t)tape->slots.count);
}

bool tape_record(Tape *tape, const Node *node) {
    unsigned needs = 0;
    bool is_followed = false, has_gradient = false;
    for (int i = 0; i < node->n_in; i++) {
        if (slot_of(tape, node->in[i]) == ABSENT) continue;
        is_followed = true;
        needs |= node->op->needs[input_position(node->op->schema, i, node->n_in)];
    }
    for (int i = 0; i < node->n_out; i++) has_gradient |= is_differentiable(node->out[i]->dtype);
    if (!is_followed || !has_gradient) return true;

    if (!ARRAY_RESERVE(tape->entries, tape->entry_capacity, tape->n_entries + 1)) return false;
    Node *copy = node_copy(node, needs);
    if (!copy) return false;
    tape->entries[tape->n_entries++] = (struct Entry){copy, (int64_t)tape->slots.count};
    for (int i = 0; i < node->n_out; i++) {
        if (!tape_watch(tape, node->out[i])) return false;
    }
    return true;
}

// What a walk knows of one tensor.
typedef struct Slot {
    Gradient *total;  // NULL unless the tensor depends on a source. It is `own`, a source's, or its variable's.
    Gradient own;
    bool is_source, is_stop;
} Slot;

typedef struct Walker {
    Tape *tape;
    Slot *slots;
    int64_t n_slots;  // The tape may grow during the walk, if it is still recording.
} Walker;

static inline Slot *find_slot(const Walker *w, const Tensor *tensor, int64_t limit) {
    const int64_t slot = slot_of(w->tape, tensor);
    return slot == ABSENT || slot >= limit ? NULL : &w->slots[slot];
}

static inline Gradient *find_total(const Walker *w, const Tensor *tensor, int64_t limit) {
    const Slot *slot = find_slot(w, tensor, limit);
    return slot ? slot->total : NULL;
}

// Gives a total to each output that depends on a source. False if the op's rule need not run.
static bool mark_outputs(const Walker *w, struct Entry entry) {
    const Node *node = entry.node;
    Gradient *input_total = NULL;
    for (int i = 0; !input_total && i < node->n_in; i++) input_total = find_total(w, node->in[i], entry.n_slots);
    for (int i = 0; input_total && i < node->n_out; i++) {
        Slot *slot = find_slot(w, node->out[i], w->n_slots);
        if (!slot || slot->total || slot->is_stop) continue;
        // All reads of a variable share its total, so rows stay rows and parts are added in place.
        slot->total = node->op->flags & OP_READS_VARIABLE ? input_total : &slot->own;
        if (slot->total == input_total) return false;
    }
    return input_total != NULL;
}

void run_gradient_rule(Scope *s, const Node *node, Tensor *const *grads, Gradient *const *totals) {
    if (s->has_failed) return;
    node->op->gradient(s,
                       &(Backward){node->op, node->attrs, node->in, node->out, grads, node->n_in, node->n_out, totals});
}

static bool step_back(const Walker *w, struct Entry entry) {
    const Node *node = entry.node;
    Scope s;
    scope_open(&s);
    Tensor **grads = SCOPE_ARRAY(&s, Tensor *, node->n_out);
    Gradient **totals = SCOPE_ARRAY(&s, Gradient *, node->n_in);
    bool has_gradient = false;
    for (int i = 0; !s.has_failed && i < node->n_out; i++) {
        Slot *slot = find_slot(w, node->out[i], w->n_slots);
        if (!slot || !slot->total || slot->is_stop || !gradient_dense(&s, slot->total)) continue;
        has_gradient = true;
        grads[i] = scope_own(&s, slot->is_source ? tensor_retain(slot->total->dense) : slot->total->dense);
        if (!slot->is_source) slot->total->dense = NULL;
    }
    if (has_gradient && !s.has_failed) {
        for (int i = 0; i < node->n_in; i++) totals[i] = find_total(w, node->in[i], entry.n_slots);
        run_gradient_rule(&s, node, grads, totals);
    }
    return scope_close(&s);
}

static bool seed_targets(const Walker *w, const Walk *walk) {
    Scope s;
    scope_open(&s);
    for (size_t i = 0; i < walk->n_targets; i++) {
        Tensor *target = walk->targets[i], *weight = walk->weights ? walk->weights[i] : NULL;
        Gradient *total = find_total(w, target, w->n_slots);
        // A tensor that is its own source has a gradient even if it was never watched.
        for (size_t j = 0; !total && target && j < walk->n_sources; j++) {
            if (walk->sources[j] == target && dtype_in(target->dtype, INEXACT_TYPES)) total = &walk->totals[j];
        }
        if (!total) continue;
        if (weight && !walk->has_exact_weights) {
            if (weight->dtype != target->dtype) {
                scope_fail(&s, ERROR_INVALID_DTYPE, "a target of dtype %s was given a gradient of dtype %s",
                           dtype_name(target->dtype), dtype_name(weight->dtype));
            }
            weight = broadcast_like(&s, weight, target);
        }
        gradient_add(&s, total, weight ? weight : ones_like(&s, target));
    }
    return scope_close(&s);
}

// A source that is listed twice gets the gradient of its first mention.
static bool copy_to_repeated_sources(const Walker *w, const Walk *walk) {
    Scope s;
    scope_open(&s);
    for (size_t i = 0; i < walk->n_sources; i++) {
        Gradient *first = find_total(w, walk->sources[i], w->n_slots);
        if (first && first != &walk->totals[i] && gradient_dense(&s, first))
            gradient_add(&s, &walk->totals[i], first->dense);
    }
    return scope_close(&s);
}

bool tape_walk(Tape *tape, const Walk *walk) {
    const size_t n_entries = tape->n_entries, n_slots = tape->slots.count, bytes = n_slots * sizeof(Slot) + n_entries;
    const Walker w = {tape, memory_alloc(bytes), (int64_t)n_slots};
    if (!w.slots) return false;
    memset(w.slots, 0, bytes);
    bool *is_needed = (bool *)(w.slots + n_slots);
    for (size_t i = 0; i < walk->n_sources; i++) {
        Slot *slot = find_slot(&w, walk->sources[i], w.n_slots);
        if (slot && !slot->total) *slot = (Slot){&walk->totals[i], .is_source = true};
    }
    for (size_t i = 0; i < walk->n_stops; i++) {
        Slot *slot = find_slot(&w, walk->stops[i], w.n_slots);
        if (slot) slot->is_stop = true;
    }
    for (size_t i = 0; i < n_entries; i++) is_needed[i] = mark_outputs(&w, tape->entries[i]);

    bool ok = seed_targets(&w, walk);
    for (size_t i = n_entries; ok && i-- > 0;) {
        ok = !is_needed[i] || step_back(&w, tape->entries[i]);
        if (!walk->is_last) continue;
        node_free(tape->entries[i].node);
        tape->entries[i].node = NULL;
    }
    ok = ok && copy_to_repeated_sources(&w, walk);
    for (size_t i = 0; !ok && i < n_slots; i++) gradient_clear(&w.slots[i].own);
    memory_free(w.slots, bytes);
    return ok;
}

bool walk_nodes(Node *const *nodes, size_t n_nodes, const Walk *walk) {
    Tape tape;
    tape_initialize(&tape);
    bool ok = true;
    for (size_t i = 0; ok && i < walk->n_sources; i++) ok = !walk->sources[i] || tape_watch(&tape, walk->sources[i]);
    for (size_t i = 0; ok && i < n_nodes; i++) ok = !nodes[i]->op->gradient || tape_record(&tape, nodes[i]);
    ok = ok && tape_walk(&tape, walk);
    tape_clear(&tape);
    return ok;
}
