// Reversing the start of each sequence in a batch.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cpu.h"

// A tensor of shape (outer, first, between, second), whose items are `unit_bytes` long. One of `first` and `second`
// counts the steps, and the other the sequences.
typedef struct Sequences {
    int64_t outer, first, between, second, unit_bytes;
    bool steps_come_first;
} Sequences;

enum { NO_BAD_LENGTH = -1 };

static inline int64_t length_at(const void *lengths, bool are_int64, int64_t index) {
    return are_int64 ? ((const int64_t *)lengths)[index] : ((const int32_t *)lengths)[index];
}

// Runs over the pool, on a tensor that is not empty. Returns the index of the first length that is out of range.
typedef int64_t ReverseSequences(void *out, const void *in, const Sequences *shape, const void *lengths,
                                 bool are_int64);

DECLARE_PER_ISA(ReverseSequences, reverse_sequences);
