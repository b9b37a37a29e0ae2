// Means and variances.
#pragma once

#include "kernels/reduce/reduce.h"

// The reduction is of floats, and the results are of their widened dtype. False if memory ran out.
bool find_moments(const Reduction *reduction, void *means, void *variances, const void *in);
