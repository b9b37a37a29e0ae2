// Applying a graph's nodes one by one. That is how graphs are inlined, differentiated from outside and rewritten.
#pragma once

#include "core/scope.h"
#include "graph/schedule.h"

typedef struct Replay {
    const Schedule *schedule;

    // Stands in for `apply`. `node` is `original` on the new values. Outputs that nothing uses may be left NULL.
    bool (*visit)(struct Replay *, const Node *original, const Node *node, unsigned donated);
} Replay;

// The plain visitor. Outside a trace it steps through branches and loops, so that recorders see each op.
bool replay_node(Replay *replay, const Node *original, const Node *node, unsigned donated);

// Stores a new reference, or NULL, for each of the schedule's results. It takes over the references in `arguments`,
// even if it fails. `captures` NULL means the graph's own.
bool replay_run(Replay *replay, Tensor **arguments, Tensor *const *captures, Tensor **results);

// The same, with the arguments borrowed and the results in a scope. NULL on failure.
Tensor **replay_in_scope(Scope *s, Replay *replay, Tensor *const *arguments, Tensor *const *captures);

// Replays a whole graph with the plain visitor.
Tensor **inline_graph(Scope *s, const Graph *graph, Tensor *const *arguments, Tensor *const *captures);

// For a visitor: closes a scope after giving the node's outputs new references to `results`.
bool finish_visit(Scope *s, const Node *node, Tensor *const *results);
