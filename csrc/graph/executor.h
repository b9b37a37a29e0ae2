// Running graphs. A plan never changes, and any number of threads may run it at once.
#pragma once

#include "core/graph.h"

typedef struct Plan Plan;

typedef enum PlanKind {
    PLAN_FUNCTION,  // It borrows its arguments, and its captures are constants.
    PLAN_BLOCK,     // The same, but it reads and writes memory that the caller points to.
    PLAN_BRANCH,    // It is handed its captures.
    PLAN_BODY,      // It is handed its arguments, and borrows its captures.
} PlanKind;

// Plans an optimised graph.
Plan *plan_graph(Graph *graph, PlanKind kind);
static inline void plan_release(Plan *plan) { object_release((Object *)plan); }

// Whether the node has only known shapes and plain elements, as it must for its outputs to be laid out ahead.
bool is_plannable(const Node *node);

// Stores a new reference, or NULL, for each of the graph's outputs. The arguments must fit its inputs. If `seconds` is
// given, it gets the time that each node took.
bool plan_run(Plan *plan, Tensor *const *arguments, Tensor **results, double *seconds);

// Block i of an operand starts at `data + i * stride`.
typedef struct Stream {
    char *data;
    size_t stride;
} Stream;

// Runs a PLAN_BLOCK plan on blocks [begin, end) of its inputs, and writes those of its outputs, which follow them.
bool plan_run_blocks(Plan *plan, const Stream *streams, int64_t begin, int64_t end);

// If set, a loop on this thread stops with ERROR_CANCELLED once it is true.
extern _Thread_local atomic_bool *thread_cancellation;
