// Reverse mode: the record of the ops that depend on watched tensors, and the backward walk over it.
#pragma once

#include "base/id_map.h"
#include "core/apply.h"
#include "core/gradient.h"

typedef struct Tape {
    Recorder recorder;
    IdMap slots;  // The tensors that it follows, numbered in the order in which it met them.
    struct Entry {
        Node *node;
        int64_t n_slots;  // How many there were before this op. An input that was watched later does not count.
    } *entries;
    size_t n_entries, entry_capacity;
} Tape;

void tape_initialize(Tape *tape);

bool is_tape(const Recorder *recorder);

// Forgets all that was watched and recorded.
void tape_clear(Tape *tape);

bool tape_watch(Tape *tape, Tensor *tensor);

// Keeps the op if it reads a tensor that the tape follows.
bool tape_record(Tape *tape, const Node *node);

typedef struct Walk {
    Tensor *const *targets;
    Tensor *const *weights;  // The gradient of each target. Ones if this, or an item, is NULL.
    size_t n_targets;
    Tensor *const *sources;
    Gradient *totals;  // For each source: what its gradient is added to. The caller clears them.
    size_t n_sources;
    Tensor *const *stops;  // Tensors to treat as constants.
    size_t n_stops;
    bool is_last;            // Records are freed as soon as they have been used, and the tape must then be cleared.
    bool has_exact_weights;  // They are known to be like their targets, so they need no check.
} Walk;

bool tape_walk(Tape *tape, const Walk *walk);

// Runs an op's gradient rule.
void run_gradient_rule(Scope *s, const Node *node, Tensor *const *grads, Gradient *const *totals);

// The same walk over nodes that have been traced already.
bool walk_nodes(Node *const *nodes, size_t n_nodes, const Walk *walk);
