// Summing any number of arrays in one pass.
#pragma once

#include "kernels/elementwise/step.h"

typedef const void *(*TermData)(const void *terms, int index);

// Adds two or more terms in order, over the pool. `add` is the loop for the widened dtype, so 16-bit floats round once.
void add_many(Loop add, DType dtype, void *out, const void *terms, TermData data_of, int n_terms, int64_t count);
