// Ops that call back into Python.
#include "core/callback.h"
#include "core/gradient.h"
#include "core/shape_rule.h"

static Callback *callback_in(const Attr *attrs) { return (Callback *)attrs[0].object; }

// The inputs are `n` results, the `n_arguments` that they were computed from, and what else the gradient reads.
static bool custom_gradient_shape(Call *c) {
    if (c->attrs[2].i < 0 || c->attrs[2].i > c->n_in - c->n_out)
        return fail(ERROR_INVALID_ARGUMENT, "inputs are missing");
    for (int i = 0; i < c->n_out; i++) {
        Tensor *result = c->in[i];
        if (!c->is_symbolic) c->out[i] = tensor_view(result, result->rank, result->dims, 0);
        if (c->is_symbolic ? !set_output_like(c, i, result->dtype, result) : !c->out[i]) return false;
    }
    return true;
}

// What the callback returns for each argument. A dense gradient has only values. WHOLE is like the argument's value.
enum { VALUES, INDICES, WHOLE, N_PARTS };

static void give_custom(Scope *s, const Backward *b, int input, Tensor *const *parts) {
    Tensor *x = b->in[input], *gradient = parts[VALUES];
    if (parts[INDICES] && parts[WHOLE]) {
        give_rows(s, &(Backward){.in = &parts[WHOLE], .totals = &b->totals[input]}, 0, gradient, parts[INDICES]);
    } else if (x->dtype == DT_RESOURCE) {
        give(s, b, input, gradient);
    } else if (gradient->dtype == x->dtype) {
        give(s, b, input, may_have_shape(gradient, x->rank, x->dims) ? gradient : broadcast_like(s, gradient, x));
    } else {
        scope_fail(s, ERROR_INVALID_DTYPE, "a custom gradient of dtype %s was returned for an argument of dtype %s",
                   dtype_name(gradient->dtype), dtype_name(x->dtype));
    }
}

// The callback takes the results' gradients and the further inputs, and returns the arguments' gradients.
static void custom_gradient(Scope *s, const Backward *b) {
    const int n_arguments = (int)b->attrs[2].i, n_given = b->n_in - n_arguments, n_returned = n_arguments * N_PARTS;
    bool is_wanted = false;
    for (int i = 0; i < n_arguments; i++) is_wanted |= wants(b, b->n_out + i);
    Tensor **given = SCOPE_ARRAY(s, Tensor *, n_given), **returned = SCOPE_ARRAY(s, Tensor *, n_returned);
    if (!is_wanted) return;
    for (int i = 0; !s->has_failed && i < n_given; i++)
        given[i] = i < b->n_out ? grad_or_zeros(s, b, i) : b->in[i + n_arguments];
    Callback *callback = callback_in(b->attrs);
    s->has_failed = s->has_failed || !callback->call(callback, given, n_given, returned, n_returned);
    for (int i = 0; returned && i < n_returned; i++) {
        if (returned[i]) scope_own(s, returned[i]);
    }
    for (int i = 0; !s->has_failed && i < n_arguments; i++, returned += N_PARTS) {
        if (returned[VALUES] && wants(b, b->n_out + i)) give_custom(s, b, b->n_out + i, returned);
    }
}

DEFINE_OP(CustomGradient, .signature = "inputs: N*any; gradient: object, n: int, n_arguments: int -> outputs: n*",
          .flags = OP_INTERNAL | OP_CALLS_BACK | OP_FORWARDS_INPUTS, .shape = custom_gradient_shape,
          .gradient = custom_gradient, .needs = {NEEDS_IN(0)});

// The results' shapes are known only once the function has returned.
static bool python_function_shape(Call *c) {
    const Attr dtypes = c->attrs[2];
    if (dtypes.ints.count != c->n_out) return fail(ERROR_INVALID_ARGUMENT, "each output needs a dtype");
    for (int i = 0; i < c->n_out; i++) {
        const int64_t dtype = dtypes.ints.values[i];
        if (dtype < 0 || dtype >= DT_COUNT || !dtype_in((DType)dtype, ALL_TYPES))
            return fail(ERROR_INVALID_DTYPE, "there is no dtype %lld", (long long)dtype);
        if (c->is_symbolic && !set_output(c, i, (DType)dtype, UNKNOWN, NULL)) return false;
    }
    return true;
}

static bool python_function_kernel(Call *c) {
    Callback *callback = callback_in(c->attrs);
    bool ok = callback->call(callback, c->in, c->n_in, c->out, c->n_out);
    for (int i = 0; ok && i < c->n_out; i++) {
        Tensor *result = c->out[i];
        const DType dtype = (DType)c->attrs[2].ints.values[i];
        if (!result || tensor_is_symbolic(result) || result->dtype != dtype)
            return fail(ERROR_INVALID_DTYPE, "result %d is not an eager tensor of dtype %s", i, dtype_name(dtype));
        c->out[i] = tensor_view(result, result->rank, result->dims, 0);  // A tape may know the result already.
        tensor_release(result);
        ok = c->out[i] != NULL;
    }
    return ok;
}

#define DEFINE_PYTHON_FUNCTION(Name)                                                                 \
    DEFINE_OP(Name, .signature = "input: N*any; function: object, n: int, Tout: ints -> output: n*", \
              .flags = OP_INTERNAL | OP_STATEFUL | OP_CALLS_BACK, .shape = python_function_shape,    \
              .kernel = python_function_kernel)

// They differ only in the name that a graph shows.
DEFINE_PYTHON_FUNCTION(EagerPyFunc);
DEFINE_PYTHON_FUNCTION(PyFunc);
DEFINE_PYTHON_FUNCTION(PrintV2);
