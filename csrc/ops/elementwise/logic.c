// Comparisons, predicates and operations on bits. None has a gradient.
#include "kernels/cast.h"
#include "ops/elementwise/engine.h"

typedef enum Fit { FITS, MAY_FIT, DOES_NOT_FIT } Fit;

// Whether two shapes broadcast, leaving out the first `x_skipped` and `y_skipped` axes.
static Fit fit_of(const Tensor *x, int x_skipped, const Tensor *y, int y_skipped) {
    if (x->rank == x_skipped || y->rank == y_skipped) return FITS;
    Fit fit = x->rank == UNKNOWN || y->rank == UNKNOWN ? MAY_FIT : FITS;
    for (int i = x->rank - 1, j = y->rank - 1; i >= x_skipped && j >= y_skipped; i--, j--) {
        if (x->dims[i] == 1 || y->dims[j] == 1) continue;
        if (x->dims[i] == UNKNOWN || y->dims[j] == UNKNOWN) {
            fit = MAY_FIT;
        } else if (x->dims[i] != y->dims[j]) {
            return DOES_NOT_FIT;
        }
    }
    return fit;
}

// Without `incompatible_shape_error`, shapes that do not broadcast are simply unequal, and the output is a scalar.
static bool equality_shape(Call *c) {
    Fit fit = c->attrs[0].i ? FITS : fit_of(c->in[0], 0, c->in[1], 0);
    return fit == FITS ? elementwise_shape(c) : set_output(c, 0, DT_BOOL, fit == MAY_FIT ? UNKNOWN : 0, NULL);
}

static bool shapes_did_not_fit(const Call *c) { return c->out[0]->rank < c->in[0]->rank; }

static bool give_false(void *out, const void *const *in, unsigned scalars, int64_t count) {
    *(bool *)out = false;
    return true;
}

static bool give_true(void *out, const void *const *in, unsigned scalars, int64_t count) {
    *(bool *)out = true;
    return true;
}

static void equality_plan(Call *c) {
    if (shapes_did_not_fit(c)) {
        *PLAN(c, Map) = (Map){{c->op == OP(NotEqual) ? give_true : give_false}, WALK_FLAT, .count = 1, .grain = 1};
    } else {
        elementwise_plan(c);
    }
}

static bool equality_batch(Scope *s, const Batch *b) {
    bool fits = b->attrs[0].i || fit_of(b->in[0], b->is_batched[0], b->in[1], b->is_batched[1]) == FITS;
    return fits && elementwise_batch(s, b);
}

#define DEFINE_EQUALITY(Name, name)                                                                                \
    DEFINE_FUNCTION(name, BOTH, .result = RESULT_BOOL);                                                            \
    DEFINE_OP(Name, .signature = "x: T=number|bool|string, y: T; incompatible_shape_error: bool=true -> z",        \
              .flags = OP_ELEMENTWISE, .family = &name##_function, .shape = equality_shape, .plan = equality_plan, \
              .kernel = elementwise_kernel, .overwrites = 3, .batch = equality_batch)

DEFINE_EQUALITY(NotEqual, not_equal);
DEFINE_EQUALITY(Equal, equal);

#define DEFINE_TEST(Name, name, signature)              \
    DEFINE_FUNCTION(name, SIMD, .result = RESULT_BOOL); \
    DEFINE_ELEMENTWISE(Name, name, signature)

DEFINE_TEST(Less, less, "x: T=real, y: T -> z");
DEFINE_TEST(LessEqual, less_equal, "x: T=real, y: T -> z");
DEFINE_TEST(Greater, greater, "x: T=real, y: T -> z");
DEFINE_TEST(GreaterEqual, greater_equal, "x: T=real, y: T -> z");
DEFINE_TEST(IsNan, is_nan, "x: T=float -> y");
DEFINE_TEST(IsInf, is_inf, "x: T=float -> y");
DEFINE_TEST(IsFinite, is_finite, "x: T=float -> y");
DEFINE_TEST(LogicalNot, logical_not, "x: bool -> y");

static bool approximate_equal_shape(Call *c) {
    Shape shape;
    return common_shape(c, 0, 1, &shape) && set_output(c, 0, DT_BOOL, shape.rank, shape.dims);
}

// The tolerance is a third operand of the loop.
static bool approximate_equal_kernel(Call *c) {
    const DType dtype = c->in[0]->dtype;
    const Extent all = {1, &c->out[0]->count, c->out[0]->count};
    double tolerance;
    cast_elements(dtype, &tolerance, DT_FLOAT64, &c->attrs[0].f, 1);
    Map map;
    elementwise_step(&map.step, c->op, c->attrs, (DType[]){dtype, dtype, dtype}, 3);
    map_plan(&map, &all, (Extent[]){all, all, {0, NULL, 1}});
    return map_run(&map, c->out[0]->data, (const void *[]){c->in[0]->data, c->in[1]->data, &tolerance});
}

DEFINE_FUNCTION(approximate_equal, SIMD, .result = RESULT_BOOL);
DEFINE_OP(ApproximateEqual, .signature = "x: T=float, y: T; tolerance: float=1e-5 -> z",
          .family = &approximate_equal_function, .shape = approximate_equal_shape, .kernel = approximate_equal_kernel,
          .batch = batch_over_leading_axes);

DEFINE_FUNCTION(bitwise_and, SIMD);
DEFINE_ELEMENTWISE(BitwiseAnd, bitwise_and, "x: T=int, y: T -> z");
DEFINE_ELEMENTWISE(LogicalAnd, bitwise_and, "x: bool, y: bool -> z");

DEFINE_FUNCTION(bitwise_or, SIMD);
DEFINE_ELEMENTWISE(BitwiseOr, bitwise_or, "x: T=int, y: T -> z");
DEFINE_ELEMENTWISE(LogicalOr, bitwise_or, "x: bool, y: bool -> z");

DEFINE_FUNCTION(bitwise_xor, SIMD);
DEFINE_ELEMENTWISE(BitwiseXor, bitwise_xor, "x: T=int, y: T -> z");
DEFINE_ELEMENTWISE_WITH(LogicalXor, bitwise_xor, OP_INTERNAL, "x: bool, y: bool -> z");

DEFINE_FUNCTION(invert, SIMD);
DEFINE_ELEMENTWISE(Invert, invert, "x: T=int -> y");

DEFINE_FUNCTION(left_shift, SIMD);
DEFINE_ELEMENTWISE(LeftShift, left_shift, "x: T=int, y: T -> z");

DEFINE_FUNCTION(right_shift, SIMD);
DEFINE_ELEMENTWISE(RightShift, right_shift, "x: T=int, y: T -> z");
