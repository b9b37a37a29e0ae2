// The constants that activations share with their gradients.
#pragma once

#include <math.h>

// selu is SELU_SCALE x above 0, and SELU_DEPTH (exp(x) - 1) below.
#define SELU_SCALE 1.0507009873554805
#define SELU_DEPTH 1.7580993408473768

// The approximate gelu is x sigmoid(GELU_LINEAR x + GELU_CUBIC x^3).
#define GELU_LINEAR (M_2_SQRTPI * M_SQRT2)
#define GELU_CUBIC (GELU_LINEAR * 0.044715)
