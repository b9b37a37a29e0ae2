// Random numbers from Philox4x32-10. An element depends only on the generator and on its position.
#pragma once

#include "base/dtype.h"

// The generator gives a block of four 32-bit words for each 128-bit counter.
typedef struct Philox {
    uint64_t key;
    uint64_t position;  // The counter's bottom half, for the first block.
    uint64_t stream;    // Its top half.
} Philox;

// No element takes more blocks than this.
enum { BLOCKS_RESERVED = 256 };

typedef enum Distribution {
    DISTRIBUTION_UNIFORM,
    DISTRIBUTION_NORMAL,
    DISTRIBUTION_TRUNCATED_NORMAL,  // Within two standard deviations.
    DISTRIBUTION_INTEGERS,
    DISTRIBUTION_DROPOUT,  // An input, with zeros where a uniform draw is below the rate and the rest scaled up.
} Distribution;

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
    };
} Draw;

void draw_elements(const Draw *draw, int64_t count);

// The generator that the stateless ops use for a pair of seeds.
Philox philox_from_seeds(const int64_t seeds[2]);

// A generator that no earlier call gave, in this process or in any other.
Philox philox_unseeded(void);

// Moves `philox` to where the stream called `id` has got to, and that stream past `count` elements. False if there is
// no memory for a new stream.
bool philox_advance(Philox *philox, uint64_t id, int64_t count);

// Puts every stream back at its start.
void philox_rewind_streams(void);
