// Square linear systems.
#pragma once

#include "base/dtype.h"

// `count` systems a x = b, or adjoint(a) x = b, where a is n by n and x and b are n by `columns`. No size is zero.
typedef struct Systems {
    DType dtype;
    bool adjoint;
    int64_t count, n, columns;
    const void *a, *b;
    void *x;
} Systems;

// Fails if elimination meets a pivot that is exactly zero.
bool solve_systems(const Systems *systems);
