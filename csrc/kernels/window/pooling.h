// Maxima and means over windows, and their gradients.
#pragma once

#include "kernels/simd/pooling.h"
#include "kernels/window/window.h"

static inline bool pooling_adds(Pooling kind) { return kind == ADD_AT_MAXIMUM || kind == ADD_SHARES; }

// `in` and `other` are shaped like the window's input, and `pooled` like its output. A kind that does not use one
// ignores it, and one that adds to `other` starts from zeros. Padding is no part of a window. Each window holds an
// element, and only windows without padding are dilated.
bool pool_windows(const Window *w, Pooling kind, DType dtype, const void *in, void *other, void *pooled);
