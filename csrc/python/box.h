// Boxes: empty strings that own a Python object. As tensors they can pass through graphs, loops and tapes.
#pragma once

#include "python/bindings.h"

extern PyMethodDef box_functions[];

// Shows the cycle collector what is in a box that only the caller's reference leads to. Ignores any other tensor.
int visit_box(const Tensor *tensor, visitproc visit, void *arg);
