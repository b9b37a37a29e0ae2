// Convolutions and their gradients.
#pragma once

#include "kernels/window/window.h"

// The sum of input * filter * output over all windows is linear in each. Each is computed from the other two.
typedef enum Operand { CONVOLUTION_INPUT, CONVOLUTION_FILTER, CONVOLUTION_OUTPUT, OPERAND_COUNT } Operand;

// Fills `operands[wanted]`, which is not empty. The filter's axes are the taps, the input channels of one group and the
// output channels. `dtype` is a float or int32.
bool convolve(const Window *w, DType dtype, void *const operands[OPERAND_COUNT], Operand wanted);
