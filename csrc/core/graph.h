// The record of a trace: the nodes in program order, over symbolic tensors.
#pragma once

#include "base/id_map.h"
#include "core/apply.h"

// A tensor from outside, eager or of an enclosing graph, and the symbolic one that stands for it inside.
typedef struct Capture {
    Tensor *outer, *inner;
} Capture;

struct Graph {
    uint64_t id;
    Mode outside;  // What the thread was doing before it began to trace this graph.
    Node **nodes;
    size_t n_nodes, node_capacity;
    Capture *captures;
    size_t n_captures, capture_capacity;
    IdMap capture_by_id;
};

void graph_initialize(Graph *graph);
void graph_clear(Graph *graph);

// Between these, `apply` adds to the graph, and the recorders outside it see nothing.
void graph_begin(Graph *graph);
void graph_end(Graph *graph);

// A new symbolic tensor that no node computes: an argument.
Tensor *graph_new_input(Graph *graph, DType dtype, int rank, const int64_t *dims);

// The tensor that stands for `tensor` in the graph, borrowed from the graph or from the caller.
Tensor *graph_capture(Graph *graph, Tensor *tensor);

// Adds a node and stores its symbolic outputs in `node->out`.
bool graph_add(Graph *graph, const Node *node);

// Fails with the error for a symbolic tensor used outside its graph.
bool refuse_foreign_tensor(const Tensor *tensor);
