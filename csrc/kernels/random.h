// Random numbers from Philox4x32-10. An element depends only on the generator and on its position.
#pragma once

#include "base/dtype.h"

// The generator gives a block of four 32-bit words for each 128-bit counter.
typedef struct Philox {
    uint64_t key;
    uint64_t position;  // The counter's bottom half, for the first block.
    uint64_t stream;    // Its top half.
} Philox;

// The blocks that an element has to itself.
enum { BLOCKS_RESERVED = 256 };

typedef enum Distribution {
    DISTRIBUTION_UNIFORM,
    DISTRIBUTION_NORMAL,
    DISTRIBUTION_TRUNCATED_NORMAL,  // Within two standard deviations.
    DISTRIBUTION_INTEGERS,
    DISTRIBUTION_DROPOUT,  // An input, with zeros where a uniform draw is below the rate and the rest scaled up.
    DISTRIBUTION_GAMMA,
    DISTRIBUTION_POISSON,
    DISTRIBUTION_BINOMIAL,
    DISTRIBUTION_CATEGORICAL,  // This and the next are not for `draw_elements`.
    DISTRIBUTION_PERMUTATION,
} Distribution;

// Whether each element has parameters of its own, and as many trials as it needs.
static inline bool is_drawn_by_trials(Distribution distribution) {
    return distribution >= DISTRIBUTION_GAMMA && distribution <= DISTRIBUTION_BINOMIAL;
}

typedef struct Draw {
    Philox philox;
    Distribution distribution;
    DType dtype;  // Integers have 32 or 64 bits.
    void *out;
    union {
        double parameters[2];  // The bounds, or the mean and the standard deviation.
        struct {
            uint64_t low, range;  // A range of zero stands for the whole dtype.
        };
        struct {
            const void *in;  // It may be `out`.
            double rate;
        };
        struct {
            // For trials, the output is `samples` rows of `columns`. Each column has a shape or a rate, or else a
            // count and a probability.
            const double *by_column[2];
            int64_t samples, columns;
        };
    };
} Draw;

void draw_elements(const Draw *draw, int64_t count);

// The generator that the stateless ops use for a pair of seeds.
Philox philox_from_seeds(const int64_t seeds[2]);

// A generator that no earlier call gave, in this process or in any other.
Philox philox_unseeded(void);

// Moves `philox` to where the stream called `id` has got to, and that stream on by `blocks`. False if there is no
// memory for a new stream. One that `is_passing` will seldom be used again, so it is remembered only while there are
// few streams; after that it starts at a position that no other draw has had.
bool philox_advance(Philox *philox, uint64_t id, uint64_t blocks, bool is_passing);

// Puts every stream back at its start.
void philox_rewind_streams(void);
