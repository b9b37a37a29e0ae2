// The passes. Each traces a new graph out of an old one, whose schedule has pruned it.
#pragma once

#include "core/schema.h"
#include "graph/subgraphs.h"

// Folds constants, merges repeated work and fuses. The result takes arguments like `arguments`, which may be more
// exact than the graph's own, and captures only constants. NULL `arguments` means the graph's own.
Graph *optimize(const Graph *graph, Tensor *const *arguments);

// Replaces groups of ops that can run on blocks of rows by Fused nodes. The captures keep their outer tensors.
Graph *fuse(const Graph *graph);

// Bytes that are equal exactly if two values of the attribute are.
size_t attr_bytes(AttrKind kind, const Attr *value, const void **bytes);

// For a pass: adds the results of replaying `graph`, as its outputs and then its saved values, to the new graph.
void add_results_like(Scope *s, const Graph *graph, Tensor *const *results, size_t count);
