// Uniform and normal numbers, and dropout. The internal ops add to TensorFlow's a scale and a choice of stream.
#include "core/gradient.h"
#include "core/schema.h"
#include "core/shape_rule.h"
#include "ops/random/generator.h"

// The bounds of integers, where there are any, are the last two inputs.
static bool has_bounds(const Call *c) { return c->n_in > 2; }

static bool sample_shape(Call *c) {
    Shape shape;
    if (!require_rank(c->in[0], "shape", 1, 1) || !read_shape(c, 0, &shape)) return false;
    if (!check_seeds(c)) return false;
    if (!has_bounds(c)) return set_output(c, 0, (DType)c->attrs[0].i, shape.rank, shape.dims);
    const Tensor *low = c->in[c->n_in - 2], *high = c->in[c->n_in - 1];
    return require_rank(low, "minval", 0, 0) && require_rank(high, "maxval", 0, 0) &&
           set_output(c, 0, low->dtype, shape.rank, shape.dims);
}

static bool sample_kernel(Call *c) {
    const Sampler *sampler = c->op->family;
    const Tensor *out = c->out[0];
    if (out->count == 0) return true;
    Draw draw = {.distribution = sampler->distribution, .dtype = out->dtype, .out = out->data};
    if (has_bounds(c)) {
        const long long low = index_at(c->in[c->n_in - 2], 0), high = index_at(c->in[c->n_in - 1], 0);
        if (low >= high) return fail(ERROR_INVALID_ARGUMENT, "minval %lld is not below maxval %lld", low, high);
        draw.low = (uint64_t)low;
        draw.range = (uint64_t)high - (uint64_t)low;
    } else if (sampler->distribution != DISTRIBUTION_INTEGERS) {
        for (int i = 0; i < 2; i++) {
            draw.parameters[i] = sampler->parameters == NONE ? i : c->attrs[sampler->parameters + i].f;
        }
    }
    if (!take_generator(c, out->dtype, blocks_for(out->count), &draw.philox)) return false;
    draw_elements(&draw, out->count);
    return true;
}

#define DEFINE_SAMPLER(Name, op_flags, op_signature, ...)                                                           \
    DEFINE_OP(Name, .signature = op_signature " -> output", .flags = (op_flags) | OP_COSTLY, .shape = sample_shape, \
              .kernel = sample_kernel, .family = SAMPLER(__VA_ARGS__))

#define DEFINE_DISTRIBUTION(Name, StatelessName, distribution, parameters)                                          \
    DEFINE_SAMPLER(Name, OP_STATEFUL, "shape: T=index; dtype: type(float), " SEEDS, distribution, 1, NONE, NONE);   \
    DEFINE_SAMPLER(Scaled##Name, OP_STATEFUL | OP_INTERNAL,                                                         \
                   "shape: T=index; dtype: type(float), " parameters ", " STREAM, distribution, 3, 5, 1);           \
    DEFINE_SAMPLER(StatelessName, 0, STATELESS "; dtype: type(float)=float32", distribution, NONE, NONE, NONE);     \
    DEFINE_SAMPLER(Scaled##StatelessName, OP_INTERNAL, STATELESS "; dtype: type(float), " parameters, distribution, \
                   NONE, NONE, 1);                                                                                  \
    DEFINE_SAMPLER(Generator##Name, OP_STATEFUL | OP_INTERNAL, FROM_STATE "; dtype: type(float), " parameters,      \
                   distribution, NONE, NONE, 1)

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
DEFINE_SAMPLER(GeneratorUniformInt, OP_STATEFUL | OP_INTERNAL, FROM_STATE ", minval: dtype=index, maxval: dtype",
               DISTRIBUTION_INTEGERS, NONE, NONE, NONE);
DEFINE_SAMPLER(GeneratorUniformFullInt, OP_STATEFUL | OP_INTERNAL, FROM_STATE "; dtype: type(index|uint32|uint64)",
               DISTRIBUTION_INTEGERS, NONE, NONE, NONE);

// Dropout takes its generator as a tensor. It is then its own gradient, which draws the mask again and so keeps none.
enum { GENERATOR_LENGTH = sizeof(Philox) / sizeof(uint64_t) };

static bool generator_shape(Call *c) {
    return check_seeds(c) && set_output(c, 0, DT_UINT64, 1, (int64_t[]){GENERATOR_LENGTH});
}

static bool generator_kernel(Call *c) {
    return take_generator(c, c->in[0]->dtype, blocks_for(c->in[0]->count), c->out[0]->data);
}

DEFINE_OP(DropoutGenerator, .signature = "x: T=float; " STREAM " -> generator",
          .flags = OP_STATEFUL | OP_SHAPE_ONLY | OP_INTERNAL, .shape = generator_shape, .kernel = generator_kernel,
          .family = SAMPLER(DISTRIBUTION_UNIFORM, 0, 2, NONE));
DEFINE_OP(StatelessDropoutGenerator, .signature = "x: T=float, seed: Tseed=index -> generator",
          .flags = OP_SHAPE_ONLY | OP_INTERNAL, .shape = generator_shape, .kernel = generator_kernel,
          .family = SAMPLER(DISTRIBUTION_UNIFORM, NONE, NONE, NONE));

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
