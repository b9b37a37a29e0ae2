// Evenly spaced numbers.
#include <math.h>
#include <string.h>

#include "core/gradient.h"
#include "core/shape_rule.h"
#include "kernels/cast.h"
#include "kernels/sequence.h"

// The dtypes that a range of mixed arguments may get, narrowest first.
static const DType PROMOTION_ORDER[] = {DT_INT32, DT_INT64, DT_FLOAT16, DT_BFLOAT16, DT_FLOAT32, DT_FLOAT64};

static DType range_dtype(const Call *c) {
    if (c->op == OP(Range)) return c->in[0]->dtype;
    DTypeSet present = DTYPE_BIT(c->in[0]->dtype) | DTYPE_BIT(c->in[1]->dtype) | DTYPE_BIT(c->in[2]->dtype);
    if (present & (DTYPE_BIT(DT_UINT32) | DTYPE_BIT(DT_UINT64))) present |= DTYPE_BIT(DT_INT64);
    int widest = sizeof PROMOTION_ORDER / sizeof *PROMOTION_ORDER - 1;
    while (widest > 0 && !dtype_in(PROMOTION_ORDER[widest], present)) widest--;
    return PROMOTION_ORDER[widest];
}

static int64_t integer_argument(const void *value, DType dtype) {
    if (dtype == DT_INT32) return *(const int32_t *)value;
    int64_t result;
    cast_elements(DT_INT64, &result, dtype, value, 1);
    return result;
}

// The value as `precision`, a float dtype, holds it.
static double float_argument(const void *value, DType dtype, DType precision) {
    double narrowed, result;
    cast_elements(precision, &narrowed, dtype, value, 1);
    cast_elements(DT_FLOAT64, &result, precision, &narrowed, 1);
    return result;
}

static double rounded(double value, DType precision) {
    if (precision == DT_FLOAT32) return (float)value;
    return precision == DT_FLOAT64 ? value : float_argument(&value, DT_FLOAT64, precision);
}

static bool count_integer_steps(int64_t start, int64_t limit, int64_t delta, bool is_unsigned, int64_t *count) {
    // Unsigned values are shifted into the signed range, which keeps their order and their distance.
    int64_t shift = is_unsigned ? INT64_MIN : 0, from = start + shift, to = limit + shift;
    bool rises = is_unsigned || delta > 0;
    uint64_t distance = rises ? to - from : from - to, step = rises ? delta : -delta;
    if (delta == 0 || (rises ? from > to : from < to)) {
        return fail(ERROR_INVALID_SHAPE, "steps of %lld do not lead from %lld to %lld", (long long)delta,
                    (long long)start, (long long)limit);
    }
    *count = (int64_t)(step == 1 || distance == 0 ? distance : (distance - 1) / step + 1);
    return *count >= 0 || fail(ERROR_INVALID_SHAPE, "there are too many steps of %lld from %lld to %lld",
                               (long long)delta, (long long)start, (long long)limit);
}

static bool count_float_steps(double start, double limit, double delta, DType dtype, int64_t *count) {
    if (!(delta > 0 ? start <= limit : delta < 0 && start >= limit)) {
        return fail(ERROR_INVALID_SHAPE, "steps of %g do not lead from %g to %g", delta, start, limit);
    }
    double steps = ceil(rounded(rounded(limit - start, dtype) / delta, dtype));
    if (!(steps < 0x1p63)) {
        return fail(ERROR_INVALID_SHAPE, "there are too many steps of %g from %g to %g", delta, start, limit);
    }
    *count = (int64_t)steps;
    return true;
}

static bool range_shape(Call *c) {
    static const char *const names[] = {"start", "limit", "delta"};
    DType dtype = range_dtype(c);
    bool is_known = true, is_float = dtype_in(dtype, FLOAT_TYPES);
    int64_t integers[3], count = UNKNOWN;
    double floats[3];
    for (int i = 0; i < 3; i++) {
        const Tensor *x = c->in[i];
        if (x->rank > 1 || (has_known_shape(x) && x->count != 1)) {
            return fail(ERROR_INVALID_SHAPE, "%s must be a scalar, but has shape %s", names[i], SHAPE_TEXT(x));
        }
        const void *value = read_value(c, i);
        if (!value) {
            is_known = false;
        } else if (is_float) {
            floats[i] = float_argument(value, x->dtype, dtype);
        } else {
            integers[i] = integer_argument(value, x->dtype);
        }
    }
    if (is_known &&
        !(is_float ? count_float_steps(floats[0], floats[1], floats[2], dtype, &count)
                   : count_integer_steps(integers[0], integers[1], integers[2], dtype == DT_UINT64, &count))) {
        return false;
    }
    return set_output(c, 0, dtype, 1, &count);
}

static bool range_kernel(Call *c) {
    const Tensor *start = c->in[0], *delta = c->in[2], *out = c->out[0];
    if (dtype_in(out->dtype, FLOAT_TYPES)) {
        fill_float_range(out->data, out->dtype, out->count, float_argument(start->data, start->dtype, out->dtype),
                         float_argument(delta->data, delta->dtype, out->dtype));
    } else {
        fill_integer_range(out->data, out->dtype, out->count, integer_argument(start->data, start->dtype),
                           integer_argument(delta->data, delta->dtype));
    }
    return true;
}

DEFINE_OP(Range, .signature = "start: Tidx=real, limit: Tidx, delta: Tidx -> output", .shape = range_shape,
          .kernel = range_kernel);

DEFINE_OP(PromotingRange, .signature = "start: Tstart=real, limit: Tlimit=real, delta: Tdelta=real -> output",
          .flags = OP_INTERNAL, .shape = range_shape, .kernel = range_kernel);

static bool linspace_shape(Call *c) {
    int64_t count;
    if (!require_rank(c->in[0], "start", 0, 0) || !require_rank(c->in[1], "stop", 0, 0) ||
        !read_size(c, 2, "num", &count)) {
        return false;
    }
    return set_vector(c, 0, c->in[0]->dtype, count);
}

static bool linspace_kernel(Call *c) {
    const Tensor *out = c->out[0];
    const size_t bytes = dtype_size(out->dtype);
    const double start = float_argument(c->in[0]->data, out->dtype, DT_FLOAT64);
    const double stop = float_argument(c->in[1]->data, out->dtype, DT_FLOAT64);
    fill_float_range(out->data, out->dtype, out->count, start, (stop - start) / (double)max_i64(out->count - 1, 1));
    // Both ends are exact, and a single value is the start.
    memcpy((char *)out->data + (out->count - 1) * bytes, c->in[1]->data, bytes);
    memcpy(out->data, c->in[0]->data, bytes);
    return true;
}

static void linspace_gradient(Scope *s, const Backward *b) {
    for (int end = 0; end < 2; end++) {
        if (!wants(b, end)) continue;
        Tensor *shares = CALL(s, LinSpace, scalar_like(s, !end, b->in[0]), scalar_like(s, end, b->in[0]), b->in[2]);
        give(s, b, end, CALL(s, Sum, mul(s, b->grad[0], shares)));
    }
}

DEFINE_OP(LinSpace, .signature = "start: T=float, stop: T, num: Tidx=index -> output", .shape = linspace_shape,
          .kernel = linspace_kernel, .gradient = linspace_gradient);
