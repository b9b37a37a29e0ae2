// Small values that are worked out while tracing, since shape rules may want to read them.
#pragma once

#include "core/node.h"

// Sets the `known` of a new node's outputs as far as it can. If the op fails, the run of the graph will say so.
void work_out_value(const Node *node);
