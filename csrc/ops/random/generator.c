#include "ops/random/generator.h"

#include <string.h>

#include "core/apply.h"
#include "core/schema.h"
#include "core/shape_rule.h"
#include "kernels/cast.h"
#include "ops/variables.h"

bool require_vector(const Tensor *tensor, const char *what, int64_t length) {
    if (!require_rank(tensor, what, 1, 1)) return false;
    return merge_dim(&length, tensor->count) ||
           fail(ERROR_INVALID_SHAPE, "%s must have shape (%lld,), but has shape %s", what, (long long)length,
                SHAPE_TEXT(tensor));
}

static Tensor *seeds_input(const Call *c) {
    return c->in[((const Sampler *)c->op->family)->distribution == DISTRIBUTION_CATEGORICAL ? 2 : 1];
}

bool check_seeds(const Call *c) {
    if (((const Sampler *)c->op->family)->seeds != NONE) return true;
    return seeds_input(c)->dtype == DT_RESOURCE || require_vector(seeds_input(c), "seed", 2);
}

// A state is the two halves of the counter, and then the key.
enum { STATE_LENGTH = 3 };
static const int64_t state_dims[] = {STATE_LENGTH};

typedef struct Skip {
    uint64_t blocks;
    uint64_t *before;
} Skip;

static Tensor *skipped(Tensor *old, void *context) {
    const Skip *skip = context;
    if (old->dtype != DT_INT64) {
        record_error(ERROR_INVALID_DTYPE, "a generator's state must be int64, not %s", dtype_name(old->dtype));
        return NULL;
    }
    if (!require_vector(old, "a generator's state", STATE_LENGTH)) return NULL;
    const uint64_t *state = memcpy(skip->before, old->data, tensor_bytes(old)), low = state[0] + skip->blocks;
    return tensor_from_data(DT_INT64, 1, state_dims, (uint64_t[]){low, state[1] + (low < skip->blocks), state[2]});
}

// Reads the state in a variable and moves it on, in one step.
static bool read_and_skip(Tensor *handle, uint64_t blocks, uint64_t state[STATE_LENGTH]) {
    return variable_change(handle, skipped, &(Skip){blocks, state});
}

static bool skip_shape(Call *c) {
    return require_rank(c->in[1], "delta", 0, 0) && set_output(c, 0, DT_INT64, 1, state_dims);
}

static bool skip_kernel(Call *c) {
    return read_and_skip(c->in[0], blocks_for(*(const int64_t *)c->in[1]->data), c->out[0]->data);
}

DEFINE_OP(GeneratorSkip, .signature = "resource: resource, delta: int64 -> value", .flags = OP_STATEFUL | OP_INTERNAL,
          .shape = skip_shape, .kernel = skip_kernel);

// The finaliser of SplitMix64, which makes ids collide no more often than random ones.
static uint64_t mixed(uint64_t hash, uint64_t value) {
    hash += value + 0x9E3779B97F4A7C15;
    hash = (hash ^ hash >> 30) * 0xBF58476D1CE4E5B9;
    hash = (hash ^ hash >> 27) * 0x94D049BB133111EB;
    return hash ^ hash >> 31;
}

bool take_generator(const Call *c, DType dtype, uint64_t blocks, Philox *philox) {
    const Sampler *sampler = c->op->family;
    if (sampler->seeds == NONE) {
        Tensor *source = seeds_input(c);
        if (source->dtype == DT_RESOURCE) {
            uint64_t state[STATE_LENGTH];
            if (!read_and_skip(source, blocks, state)) return false;
            *philox = (Philox){.position = state[0], .stream = state[1], .key = state[2]};
        } else {
            int64_t seeds[2];
            cast_elements(DT_INT64, seeds, source->dtype, source->data, 2);
            *philox = philox_from_seeds(seeds);
        }
        return true;
    }
    const uint64_t seed = (uint64_t)c->attrs[sampler->seeds].i, seed2 = (uint64_t)c->attrs[sampler->seeds + 1].i;
    *philox = seed || seed2 ? (Philox){.key = seed, .stream = seed2} : philox_unseeded();
    if (!(seed || seed2)) return true;
    const int64_t stream = sampler->stream == NONE ? SHARED_STREAM : c->attrs[sampler->stream].i;
    const bool is_passing = stream == PASSING_STREAM;
    const uint64_t kind = (uint64_t)sampler->distribution * DT_COUNT + dtype;
    const uint64_t id = mixed(mixed(mixed(mixed(0, kind), seed), seed2), is_passing ? SHARED_STREAM : (uint64_t)stream);
    return philox_advance(philox, id, blocks, is_passing);
}

static bool rewind_kernel(Call *c) {
    philox_rewind_streams();
    return true;
}

DEFINE_OP(RewindRandomStreams, .signature = " -> ", .flags = OP_STATEFUL | OP_INTERNAL, .shape = no_outputs,
          .kernel = rewind_kernel);
