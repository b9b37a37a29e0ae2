// The inner loops of `kernels/mask.h`.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/cpu.h"

// For each byte, the positions of its set bits, in order.
extern uint8_t set_bit_positions[256][8];

// Of the `length` bools of `mask`, `kept` are true. Nothing is written past that many, even if the mask has changed.
typedef struct CompactLoops {
    int64_t (*count)(const uint8_t *mask, int64_t length);
    void (*items)(char *out, int64_t kept, const uint8_t *mask, int64_t length, const char *in, size_t item_bytes);
    void (*positions)(int64_t *out, int64_t kept, const uint8_t *mask, int64_t length, int64_t first);
} CompactLoops;

DECLARE_PER_ISA(const CompactLoops, compact_loops);
