// The attribute of ops that hold graphs. Their last inputs are the captures of each graph in turn.
#pragma once

#include "core/graph.h"
#include "core/scope.h"

enum { MAX_NESTING = 256 };

typedef struct Subgraphs {
    Object object;
    bool has_effects, reads_variables;
    int nesting;  // 1 if the graphs hold no others. A recursion with small frames needs no other check than its limit.
    int count;
    Graph **graphs;
    Object *extra;  // Whatever else the op keeps.
} Subgraphs;

static inline const Subgraphs *subgraphs_of(const Attr *attrs) { return (const Subgraphs *)attrs[0].object; }

// Checks that the attribute is of this kind.
bool check_subgraphs(const Call *c);

// Where among a node's `n_in` inputs the captures of graph `index` begin.
int first_capture(const Subgraphs *subgraphs, int n_in, int index);

// Whether the node must run even if nothing reads its results.
bool has_effects(const Node *node);
bool reads_variables(const Node *node);

// Applies `op` to `leading` and the graphs' captures, and returns its `n_out` outputs. It takes a reference to `extra`.
Tensor **apply_to_graphs(Scope *s, const OpDef *op, Graph *const *graphs, int count, Object *extra,
                         Tensor *const *leading, int n_leading, int n_out);

// Starts to trace a new graph, which the caller ends and releases. NULL if the scope has failed.
Graph *begin_graph(Scope *s);

// Adds an argument with the dtype and static shape of `like` to the graph being traced.
Tensor *add_input_like(Scope *s, const Tensor *like);

// Adds a result to the graph being traced.
void add_output(Scope *s, Tensor *tensor);
