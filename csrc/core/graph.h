// The record of a trace: the nodes in program order, over symbolic tensors.
#pragma once

#include "base/id_map.h"
#include "core/apply.h"

// A tensor from outside, eager or of an enclosing graph, and the symbolic one that stands for it inside.
typedef struct Capture {
    Tensor *outer, *inner;
} Capture;

// Tensors that the array holds a reference to. Some may be NULL.
typedef struct TensorArray {
    Tensor **items;
    size_t count, capacity;
} TensorArray;

bool tensor_array_append(TensorArray *array, Tensor *tensor);
void tensor_array_clear(TensorArray *array);

struct Graph {
    Object object;
    uint64_t id;
    void *owner;   // Its Python object, if it has one.
    Mode outside;  // What the thread was doing before it began to trace this graph.
    TensorArray inputs, outputs;
    TensorArray saved;  // Of a branch or a loop's body: the values that its gradients read.
    Node **nodes;
    size_t n_nodes, node_capacity;
    Capture *captures;
    size_t n_captures, capture_capacity;
    IdMap capture_by_id;
    bool keeps_rounding;  // Optimised, it must give the very bits that its ops give one by one.
};

// Tracing recurses where graphs are nested, so this also checks the stack.
Graph *graph_new(void);
static inline void graph_release(Graph *graph) { object_release((Object *)graph); }

// Between these, `apply` adds to the graph, and the recorders outside it see nothing.
void graph_begin(Graph *graph);
void graph_end(Graph *graph);

// Adds an argument, which the graph owns.
Tensor *graph_add_input(Graph *graph, DType dtype, int rank, const int64_t *dims);

// Adds a result, capturing it if need be. NULL stands for a result that is absent.
bool graph_add_output(Graph *graph, Tensor *tensor);

// The tensor that stands for `tensor` in the graph, borrowed from the graph or from the caller.
Tensor *graph_capture(Graph *graph, Tensor *tensor);

// Adds a node and stores its symbolic outputs in `node->out`.
bool graph_add(Graph *graph, const Node *node);

// Fails with the error for a symbolic tensor used outside its graph.
bool refuse_foreign_tensor(const Tensor *tensor);
