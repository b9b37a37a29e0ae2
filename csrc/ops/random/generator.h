// Where a random op gets its generator: from attributes, from a pair of seeds, or from a variable that holds a state.
#pragma once

#include "core/op.h"
#include "kernels/random.h"

// Ops with the same seeds, distribution and dtype go through one stream together, if they have the same `stream`
// attribute: eager calls share 0, and each node of a graph has its own. PASSING_STREAM is the shared one, for seeds
// that will seldom recur.
enum { SHARED_STREAM = 0, PASSING_STREAM = -1 };

typedef struct Sampler {
    Distribution distribution;
    int seeds;       // The position of the attributes `seed` and `seed2`, or NONE if an input stands for them.
    int stream;      // The position of that attribute, or NONE.
    int parameters;  // Likewise.
} Sampler;

#define SAMPLER(...) (&(const Sampler){__VA_ARGS__})

#define SEEDS "seed: int=0, seed2: int=0"
#define STREAM SEEDS ", stream: int=0"
#define STATELESS "shape: T=index, seed: Tseed=index"
#define FROM_STATE "shape: T=index, resource: resource"

bool require_vector(const Tensor *tensor, const char *what, int64_t length);

// Checks the input that holds the seeds, if there is one.
bool check_seeds(const Call *c);

// The generator for a draw that may use `blocks` blocks. The `dtype` of what is drawn tells streams apart.
bool take_generator(const Call *c, DType dtype, uint64_t blocks, Philox *philox);

static inline uint64_t blocks_for(int64_t elements) { return (uint64_t)elements * BLOCKS_RESERVED; }
