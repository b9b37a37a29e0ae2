// The inner loop of `kernels/value_set.h`.
#pragma once

#include "base/cpu.h"
#include "kernels/value_set.h"

enum { PROBE_BLOCK = 512 };

typedef enum Probe {
    PROBE_FIND,
    PROBE_ADD,
    PROBE_ADD_MISSING,  // Adds only the elements whose number is NOT_IN_SET.
} Probe;

// Numbers up to PROBE_BLOCK elements, for which the set has room, and returns how many of them it did not hold.
typedef int64_t ProbeLoop(ValueSet *set, int32_t *numbers, const void *elements, int64_t count, Probe probe);

DECLARE_PER_ISA(ProbeLoop, probe_block);
