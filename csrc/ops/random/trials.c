// The gamma, Poisson and binomial distributions, whose parameters are tensors. With seeds for attributes the result
// has a sample of the given shape for each parameter. Otherwise the shape is that of the result, and ends in theirs.
#include "core/gradient.h"
#include "core/schema.h"
#include "core/shape_rule.h"
#include "ops/converted.h"
#include "ops/random/generator.h"

static int first_parameter(const OpDef *op) { return ((const Sampler *)op->family)->seeds == NONE ? 2 : 1; }

static bool ends_in(const Shape *shape, const Tensor *end) {
    if (shape->rank == UNKNOWN || end->rank == UNKNOWN) return true;
    return end->rank <= shape->rank && may_have_shape(end, end->rank, shape->dims + shape->rank - end->rank);
}

static bool trials_shape(Call *c) {
    const Sampler *sampler = c->op->family;
    const Tensor *parameter = c->in[c->n_in - 1];
    Shape shape;
    if (!require_rank(c->in[0], "shape", 1, 1) || !read_shape(c, 0, &shape) || !check_seeds(c)) return false;
    const DType dtype = sampler->distribution == DISTRIBUTION_GAMMA ? parameter->dtype : (DType)c->attrs[0].i;
    if (sampler->seeds == NONE) {
        if (c->n_in == 4 && !may_have_shape(c->in[2], parameter->rank, parameter->dims)) {
            return fail(ERROR_SHAPE_MISMATCH, "the parameters' shapes %s and %s differ", SHAPE_TEXT(c->in[2]),
                        SHAPE_TEXT(parameter));
        }
        if (ends_in(&shape, parameter)) return set_output(c, 0, dtype, shape.rank, shape.dims);
        return fail(ERROR_SHAPE_MISMATCH, "the shape %s does not end in %s, the shape of the parameters",
                    SHAPE_TEXT(&shape), SHAPE_TEXT(parameter));
    }
    if (shape.rank == UNKNOWN || parameter->rank == UNKNOWN) return set_output(c, 0, dtype, UNKNOWN, NULL);
    int64_t dims[2 * MAX_RANK];
    for (int i = 0; i < shape.rank; i++) dims[i] = shape.dims[i];
    for (int i = 0; i < parameter->rank; i++) dims[shape.rank + i] = parameter->dims[i];
    return set_output(c, 0, dtype, shape.rank + parameter->rank, dims);
}

static bool trials_kernel(Call *c) {
    const Distribution distribution = ((const Sampler *)c->op->family)->distribution;
    const Tensor *out = c->out[0];
    if (out->count == 0) return true;
    const int first = first_parameter(c->op);
    const int64_t columns = c->in[first]->count;
    Draw draw = {.distribution = distribution, out->dtype, out->data, .samples = out->count / columns, columns};
    // A generator moves on as far as TensorFlow's, so that the draws that follow a binomial one agree.
    const int64_t reserved = distribution == DISTRIBUTION_BINOMIAL ? 50 * (out->count + 3) : out->count;
    Tensor *copies[2] = {0};
    bool ok = take_generator(c, out->dtype, blocks_for(reserved), &draw.philox);
    for (int i = 0; ok && first + i < c->n_in; i++) {
        ok = (draw.by_column[i] = elements_as(c->in[first + i], DT_FLOAT64, &copies[i])) != NULL;
    }
    if (ok) draw_elements(&draw, out->count);
    for (int i = 0; i < 2; i++) tensor_release(copies[i]);
    return ok;
}

// A sample moves with the shape so as to keep its quantile.
static void gamma_gradient(Scope *s, const Backward *b) {
    const int input = first_parameter(b->op);
    Tensor *shape = cast_to(s, b->in[input], DT_FLOAT64), *sample = cast_to(s, b->out[0], DT_FLOAT64);
    Tensor *slope = CALL(s, DivNoNan, CALL(s, IgammaGradA, shape, sample), CALL(s, GammaDensity, shape, sample));
    give(s, b, input, neg(s, sum_like(s, mul(s, b->grad[0], cast_to(s, slope, b->out[0]->dtype)), b->in[input])));
}

#define DEFINE_TRIALS(Name, op_flags, op_signature, sampler, ...)                                                   \
    DEFINE_OP(Name, .signature = op_signature " -> output", .flags = (op_flags) | OP_COSTLY, .shape = trials_shape, \
              .kernel = trials_kernel, .family = (sampler), __VA_ARGS__)

#define GAMMA(seeds, stream) SAMPLER(DISTRIBUTION_GAMMA, seeds, stream, NONE)
#define WITH_GRADIENT(input) .gradient = gamma_gradient, .needs = {[input] = NEEDS_IN(input) | NEEDS_OUT(0)}
DEFINE_TRIALS(RandomGamma, OP_STATEFUL, "shape: S=index, alpha: T=float; " SEEDS, GAMMA(0, NONE), WITH_GRADIENT(1));
DEFINE_TRIALS(RandomGammaFromStream, OP_STATEFUL | OP_INTERNAL, "shape: S=index, alpha: T=float; " STREAM, GAMMA(0, 2),
              WITH_GRADIENT(1));
DEFINE_TRIALS(StatelessRandomGammaV2, 0, STATELESS ", alpha: dtype=float", GAMMA(NONE, NONE), WITH_GRADIENT(2));

#define POISSON(seeds, stream) SAMPLER(DISTRIBUTION_POISSON, seeds, stream, NONE)
#define COUNTED "; dtype: type(float|index)=int64"
#define AT_RATE "shape: S=index, rate: R=float|index" COUNTED ", "
DEFINE_TRIALS(RandomPoissonV2, OP_STATEFUL, AT_RATE SEEDS, POISSON(1, NONE));
DEFINE_TRIALS(RandomPoissonFromStream, OP_STATEFUL | OP_INTERNAL, AT_RATE STREAM, POISSON(1, 3));
DEFINE_TRIALS(StatelessRandomPoisson, 0, STATELESS ", lam: Rtype=float|index; dtype: type(float|index)",
              POISSON(NONE, NONE));

DEFINE_TRIALS(GeneratorBinomial, OP_STATEFUL | OP_INTERNAL,
              FROM_STATE ", counts: C=float|index, probs: P=float" COUNTED,
              SAMPLER(DISTRIBUTION_BINOMIAL, NONE, NONE, NONE));
