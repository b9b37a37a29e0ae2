// Adding one strided view to another.
#pragma once

#include "base/dtype.h"
#include "kernels/copy.h"

// Like `copy_run`, but adds elements of a floating-point or complex dtype to those that are there.
void accumulate(const Copy *copy, DType dtype);
