// The inner loops of `kernels/random.h`.
#pragma once

#include "base/cpu.h"
#include "base/pool.h"
#include "kernels/random.h"

typedef struct RandomLoops {
    RangeTask draw;  // Its context is a Draw, and a range begins at a multiple of four.
    void (*block)(uint64_t out[2], const Philox *philox);
} RandomLoops;

DECLARE_PER_ISA(const RandomLoops, random_loops);
