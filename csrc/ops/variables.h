// Variables: the one thing that changes. Ops reach them through handles, which are scalars of dtype resource.
#pragma once

#include "core/op.h"

// The handle of a new variable. All its values must fit `shape`, which may be partly unknown.
Tensor *variable_new(Tensor *value, const Shape *shape);

// The shape that the variable of an eager handle was made with.
const Shape *variable_shape(const Tensor *handle);
