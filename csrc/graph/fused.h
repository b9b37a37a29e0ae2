// The Fused op: a graph that is run on one block of rows at a time, so that its values stay in the cache. The graph's
// arguments are cut into blocks, and each block gets its captures whole.
#pragma once

#include "graph/subgraphs.h"

// How a node with known shapes can be split. False if it cannot.
bool find_split(const Node *node, Split *split, bool *is_view);

// The tensor whose leading axes are the node's rows.
static inline const Tensor *rows_of(const Node *node, const Split *split) {
    return split->combine ? node->in[0] : node->out[0];
}

typedef struct Blocking {
    int axes;
    int64_t rows, block_rows;
    int64_t row_cost;  // The time that a row takes, as the number of bytes that could be streamed instead.
} Blocking;

// Adds a Fused node to the graph being traced, and returns its outputs.
Tensor **apply_fused(Scope *s, Graph *graph, Blocking blocking, Tensor *const *arguments);
