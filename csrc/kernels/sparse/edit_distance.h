// Levenshtein distances between pairs of sequences.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Sequence i is `tokens[splits[i]:splits[i + 1]]`. The splits ascend from 0.
typedef struct Sequences {
    const int32_t *tokens;
    const int64_t *splits;
} Sequences;

// With `normalizes`, each is divided by the length of its truth. False if memory ran out.
bool edit_distances(float *out, int64_t count, Sequences hypotheses, Sequences truths, bool normalizes);
