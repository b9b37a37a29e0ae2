// The inner loop of `draw_classes` in `kernels/choice.h`.
#pragma once

#include <stdint.h>

#include "base/cpu.h"

typedef struct CategoricalLoops {
    // Turns each row of logits into the running sums of its weights. A logit that is not finite has none.
    void (*cumulate)(double *logits, int64_t rows, int64_t classes);
} CategoricalLoops;

DECLARE_PER_ISA(const CategoricalLoops, categorical_loops);
