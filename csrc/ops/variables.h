// Variables: the one thing that changes. Ops reach them through handles, which are scalars of dtype resource.
#pragma once

#include "core/op.h"

// The handle of a new variable. All its values must fit `shape`, which may be partly unknown.
Tensor *variable_new(Tensor *value, const Shape *shape);

// Replaces the value with what `change` makes of it, in one step. That returns a new reference, or NULL on failure.
bool variable_change(const Tensor *handle, Tensor *(*change)(Tensor *old, void *context), void *context);
