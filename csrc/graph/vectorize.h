// Running a graph on a whole batch of arguments at once.
#pragma once

#include "graph/subgraphs.h"

// Each argument has `size` rows, an int64 scalar. So has each result.
Tensor **vectorize(Scope *s, const Graph *graph, Tensor *const *arguments, Tensor *size);
