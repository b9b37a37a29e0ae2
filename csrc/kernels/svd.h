// The singular value decomposition.
#pragma once

#include "base/dtype.h"

// `count` times a = u diag(s) adjoint(v), where a is m by n. All four have the same dtype, and `count` is not zero.
typedef struct Svd {
    DType dtype;
    bool has_vectors;  // Otherwise u and v are not touched.
    bool is_full;      // u and v are square. Otherwise they have min(m, n) columns.
    int64_t count, m, n;
    const void *a;
    void *s, *u, *v;
} Svd;

// A matrix with an element that is not finite gets NaN throughout.
bool decompose_svd(const Svd *svd);
