#include "ops/random/generator.h"

#include <pthread.h>
#include <string.h>

#include "core/apply.h"
#include "core/schema.h"
#include "core/shape_rule.h"
#include "kernels/cast.h"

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

static pthread_mutex_t states_lock = PTHREAD_MUTEX_INITIALIZER;
static void unlock_in_child(void) { pthread_mutex_init(&states_lock, NULL); }
__attribute__((constructor)) static void watch_for_forks(void) { pthread_atfork(NULL, NULL, unlock_in_child); }

// Reads the state in a variable and moves it on, in one step.
static bool read_and_skip(Tensor *handle, uint64_t blocks, uint64_t state[STATE_LENGTH]) {
    const Attr read[] = {{.i = DT_INT64}, {.ints = {state_dims, 1}}};
    Tensor *old = NULL, *in[] = {handle, tensor_new(DT_INT64, 1, state_dims)};
    pthread_mutex_lock(&states_lock);
    bool ok = in[1] && execute_nested(&(Node){OP(ReadVariableOp), read, in, &old, 1, 1}, 0);
    if (ok) {
        memcpy(state, old->data, tensor_bytes(old));
        const uint64_t next[] = {state[0] + blocks, state[1] + (state[0] + blocks < blocks), state[2]};
        memcpy(in[1]->data, next, sizeof next);
        tensor_release(old);
        ok = execute_nested(&(Node){OP(AssignVariableOp), NULL, in, NULL, 2, 0}, 0);
    }
    pthread_mutex_unlock(&states_lock);
    tensor_release(in[1]);
    return ok;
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

static bool no_outputs(Call *c) { return true; }

static bool rewind_kernel(Call *c) {
    philox_rewind_streams();
    return true;
}

DEFINE_OP(RewindRandomStreams, .signature = " -> ", .flags = OP_STATEFUL | OP_INTERNAL, .shape = no_outputs,
          .kernel = rewind_kernel);
