// Ops that draw random numbers. The internal ones add to TensorFlow's a scale and a choice of stream.
#include "kernels/random.h"

#include "core/gradient.h"
#include "core/schema.h"
#include "core/shape_rule.h"
#include "kernels/cast.h"

// Ops with the same seeds, distribution and dtype go through one stream together, if they have the same `stream`
// attribute: eager calls share 0, and each node of a graph has its own. One whose seeds will not recur keeps no state.
enum { SHARED_STREAM = 0, PASSING_STREAM = -1 };

typedef struct Sampler {
    Distribution distribution;
    int seeds;       // The position of the attributes `seed` and `seed2`, or NONE if input 1 holds the seeds.
    int stream;      // The position of that attribute, or NONE.
    int parameters;  // Likewise.
} Sampler;

#define SAMPLER(...) (&(const Sampler){__VA_ARGS__})

// The finaliser of SplitMix64, which makes ids collide no more often than random ones.
static uint64_t mixed(uint64_t hash, uint64_t value) {
    hash += value + 0x9E3779B97F4A7C15;
    hash = (hash ^ hash >> 30) * 0xBF58476D1CE4E5B9;
    hash = (hash ^ hash >> 27) * 0x94D049BB133111EB;
    return hash ^ hash >> 31;
}

// The generator for drawing as many elements as `like` has, of its dtype.
static bool take_generator(const Call *c, const Tensor *like, Philox *philox) {
    const Sampler *sampler = c->op->family;
    if (sampler->seeds == NONE) {
        int64_t seeds[2];
        cast_elements(DT_INT64, seeds, c->in[1]->dtype, c->in[1]->data, 2);
        *philox = philox_from_seeds(seeds);
        return true;
    }
    const uint64_t seed = (uint64_t)c->attrs[sampler->seeds].i, seed2 = (uint64_t)c->attrs[sampler->seeds + 1].i;
    *philox = seed || seed2 ? (Philox){.key = seed, .stream = seed2} : philox_unseeded();
    const int64_t stream = sampler->stream == NONE ? SHARED_STREAM : c->attrs[sampler->stream].i;
    if (!(seed || seed2) || stream == PASSING_STREAM) return true;
    const uint64_t kind = (uint64_t)sampler->distribution * DT_COUNT + like->dtype;
    return philox_advance(philox, mixed(mixed(mixed(mixed(0, kind), seed), seed2), (uint64_t)stream), like->count);
}

static bool require_vector(const Tensor *tensor, const char *what, int64_t length) {
    if (!require_rank(tensor, what, 1, 1)) return false;
    return merge_dim(&length, tensor->count) ||
           fail(ERROR_INVALID_SHAPE, "%s must have shape (%lld,), but has shape %s", what, (long long)length,
                SHAPE_TEXT(tensor));
}

// The bounds of integers, where there are any, are the last two inputs.
static bool has_bounds(const Call *c) { return c->n_in > 2; }

static bool sample_shape(Call *c) {
    const Sampler *sampler = c->op->family;
    Shape shape;
    if (!require_rank(c->in[0], "shape", 1, 1) || !read_shape(c, 0, &shape)) return false;
    if (sampler->seeds == NONE && !require_vector(c->in[1], "seed", 2)) return false;
    if (!has_bounds(c)) return set_output(c, 0, (DType)c->attrs[0].i, shape.rank, shape.dims);
    const Tensor *low = c->in[c->n_in - 2], *high = c->in[c->n_in - 1];
    return require_rank(low, "minval", 0, 0) && require_rank(high, "maxval", 0, 0) &&
           set_output(c, 0, low->dtype, shape.rank, shape.dims);
}

static int64_t integer_of(const Tensor *scalar) {
    return scalar->dtype == DT_INT32 ? *(const int32_t *)scalar->data : *(const int64_t *)scalar->data;
}

static bool sample_kernel(Call *c) {
    const Sampler *sampler = c->op->family;
    const Tensor *out = c->out[0];
    if (out->count == 0) return true;
    Draw draw = {.distribution = sampler->distribution, .dtype = out->dtype, .out = out->data};
    if (has_bounds(c)) {
        const long long low = integer_of(c->in[c->n_in - 2]), high = integer_of(c->in[c->n_in - 1]);
        if (low >= high) return fail(ERROR_INVALID_ARGUMENT, "minval %lld is not below maxval %lld", low, high);
        draw.low = (uint64_t)low;
        draw.range = (uint64_t)high - (uint64_t)low;
    } else if (sampler->distribution != DISTRIBUTION_INTEGERS) {
        for (int i = 0; i < 2; i++) {
            draw.parameters[i] = sampler->parameters == NONE ? i : c->attrs[sampler->parameters + i].f;
        }
    }
    if (!take_generator(c, out, &draw.philox)) return false;
    draw_elements(&draw, out->count);
    return true;
}

#define DEFINE_SAMPLER(Name, op_flags, op_signature, ...)                                                           \
    DEFINE_OP(Name, .signature = op_signature " -> output", .flags = (op_flags) | OP_COSTLY, .shape = sample_shape, \
              .kernel = sample_kernel, .family = SAMPLER(__VA_ARGS__))

#define SEEDS "seed: int=0, seed2: int=0"
#define STREAM SEEDS ", stream: int=0"
#define STATELESS "shape: T=index, seed: Tseed=index"

#define DEFINE_DISTRIBUTION(Name, StatelessName, distribution, parameters)                                          \
    DEFINE_SAMPLER(Name, OP_STATEFUL, "shape: T=index; dtype: type(float), " SEEDS, distribution, 1, NONE, NONE);   \
    DEFINE_SAMPLER(Scaled##Name, OP_STATEFUL | OP_INTERNAL,                                                         \
                   "shape: T=index; dtype: type(float), " parameters ", " STREAM, distribution, 3, 5, 1);           \
    DEFINE_SAMPLER(StatelessName, 0, STATELESS "; dtype: type(float)=float32", distribution, NONE, NONE, NONE);     \
    DEFINE_SAMPLER(Scaled##StatelessName, OP_INTERNAL, STATELESS "; dtype: type(float), " parameters, distribution, \
                   NONE, NONE, 1)

#define MOMENTS "mean: float=0, stddev: float=1"
DEFINE_DISTRIBUTION(RandomUniform, StatelessRandomUniform, DISTRIBUTION_UNIFORM, "minval: float=0, maxval: float=1");
DEFINE_DISTRIBUTION(RandomStandardNormal, StatelessRandomNormal, DISTRIBUTION_NORMAL, MOMENTS);
DEFINE_DISTRIBUTION(TruncatedNormal, StatelessTruncatedNormal, DISTRIBUTION_TRUNCATED_NORMAL, MOMENTS);

#define BOUNDED "shape: T=index, minval: Tout=index, maxval: Tout; "
DEFINE_SAMPLER(RandomUniformInt, OP_STATEFUL, BOUNDED SEEDS, DISTRIBUTION_INTEGERS, 0, NONE, NONE);
DEFINE_SAMPLER(RandomUniformIntFromStream, OP_STATEFUL | OP_INTERNAL, BOUNDED STREAM, DISTRIBUTION_INTEGERS, 0, 2,
               NONE);
DEFINE_SAMPLER(StatelessRandomUniformInt, 0, STATELESS ", minval: dtype=index, maxval: dtype", DISTRIBUTION_INTEGERS,
               NONE, NONE, NONE);
DEFINE_SAMPLER(StatelessRandomUniformFullInt, 0, STATELESS "; dtype: type(index|uint32|uint64)=uint64",
               DISTRIBUTION_INTEGERS, NONE, NONE, NONE);

static bool no_outputs(Call *c) { return true; }

static bool rewind_kernel(Call *c) {
    philox_rewind_streams();
    return true;
}

DEFINE_OP(RewindRandomStreams, .signature = " -> ", .flags = OP_STATEFUL | OP_INTERNAL, .shape = no_outputs,
          .kernel = rewind_kernel);

// Dropout takes its generator as a tensor. It is then its own gradient, which draws the mask again and so keeps none.
enum { GENERATOR_LENGTH = sizeof(Philox) / sizeof(uint64_t) };

static bool generator_shape(Call *c) { return set_output(c, 0, DT_UINT64, 1, (int64_t[]){GENERATOR_LENGTH}); }
static bool generator_kernel(Call *c) { return take_generator(c, c->in[0], c->out[0]->data); }

DEFINE_OP(DropoutGenerator, .signature = "x: T=float; " STREAM " -> generator",
          .flags = OP_STATEFUL | OP_SHAPE_ONLY | OP_INTERNAL, .shape = generator_shape, .kernel = generator_kernel,
          .family = SAMPLER(DISTRIBUTION_UNIFORM, 0, 2, NONE));

static bool dropout_shape(Call *c) {
    return require_vector(c->in[1], "generator", GENERATOR_LENGTH) && shape_like_input(c);
}

static bool dropout_kernel(Call *c) {
    const Tensor *out = c->out[0];
    const Draw draw = {*(const Philox *)c->in[1]->data,
                       DISTRIBUTION_DROPOUT,
                       out->dtype,
                       out->data,
                       .in = c->in[0]->data,
                       .rate = c->attrs[0].f};
    draw_elements(&draw, out->count);
    return true;
}

static void dropout_gradient(Scope *s, const Backward *b) {
    give(s, b, 0, scope_call(s, b->op, b->attrs, INPUTS(b->grad[0], b->in[1])));
}

DEFINE_OP(Dropout, .signature = "x: T=float, generator: uint64; rate: float -> output", .flags = OP_INTERNAL,
          .shape = dropout_shape, .kernel = dropout_kernel, .overwrites = 1, .gradient = dropout_gradient);
