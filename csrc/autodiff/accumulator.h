// Forward mode: carries a tangent along with each tensor that depends on the primals.
#pragma once

#include "base/id_map.h"
#include "core/apply.h"

typedef struct Accumulator {
    Recorder recorder;
    IdMap positions;
    struct Dual {
        Tensor *primal, *tangent;
    } *duals;
    size_t n_duals, dual_capacity;
    size_t sweep_at;  // The count at which to drop the primals that nobody else holds.
} Accumulator;

void accumulator_initialize(Accumulator *accumulator);
void accumulator_clear(Accumulator *accumulator);
bool accumulator_set(Accumulator *accumulator, Tensor *primal, Tensor *tangent);

// Borrowed, or NULL if the tensor does not depend on the primals.
Tensor *accumulator_tangent(const Accumulator *accumulator, const Tensor *primal);
