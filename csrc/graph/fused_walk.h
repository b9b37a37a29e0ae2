// The backward walk of an eager tape over large tensors, which is worth tracing and fusing.
#pragma once

#include "autodiff/tape.h"

// Does what `tape_walk` does, by whichever way is faster.
bool fastest_walk(Tape *tape, const Walk *walk);
