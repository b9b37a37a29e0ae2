// The plans of one graph: one for its own input shapes and, if those are partly unknown, some for exact shapes that
// calls have had. Callers take turns (they hold the GIL), except while a plan runs.
#pragma once

#include "graph/executor.h"

enum { N_EXACT_PLANS = 8 };

typedef struct Function {
    struct Planned {
        Graph *optimized;
        Plan *plan;
    } general, exact[N_EXACT_PLANS];
    uint64_t recent_shapes[N_EXACT_PLANS];  // Hashes of those that had no exact plan.
    unsigned n_exact, n_recent;
} Function;

void function_clear(Function *function);

// Checks the number, dtypes and shapes of the arguments.
bool check_arguments(const Graph *graph, Tensor *const *arguments, size_t count);

// The optimised graph of the general plan, borrowed.
Graph *function_optimized(Function *function, const Graph *graph);

// `plan_run` with the best plan for arguments that have been checked, or with the general one if it is timed.
bool function_run(Function *function, const Graph *graph, Tensor *const *arguments, Tensor **results, double *seconds);
