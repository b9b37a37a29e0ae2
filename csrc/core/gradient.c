#include "core/gradient.h"

#include <stdlib.h>

#include "base/memory.h"
#include "core/apply.h"
#include "core/schema.h"

static void clear_rows(Gradient *total) {
    for (size_t i = 0; i < total->n_rows; i++) {
        tensor_release(total->rows[i].values);
        tensor_release(total->rows[i].indices);
    }
    free(total->rows);
    tensor_release(total->like);
    *total = (Gradient){total->dense};
}

void gradient_clear(Gradient *total) {
    if (total->like) clear_rows(total);
    tensor_release(total->dense);
    total->dense = NULL;
}

// A new reference to `op(first, rest...)`, which is computed in place where nothing else holds `first`.
static Tensor *updated(Scope *s, Tensor *first, const OpDef *op, const Attr *attrs, Tensor *const *rest, int n_rest) {
    if (s->has_failed) return NULL;
    Tensor *in[MAX_ARGUMENTS], *result;
    in[0] = first;
    for (int i = 0; i < n_rest; i++) in[i + 1] = rest[i];
    s->has_failed = !apply(&(Node){op, attrs ? attrs : op->schema->defaults, in, &result, n_rest + 1, 1}, 1);
    return result;
}

static void update(Scope *s, Gradient *total, const OpDef *op, const Attr *attrs, Tensor *const *rest, int n_rest) {
    Tensor *sum = updated(s, total->dense, op, attrs, rest, n_rest);
    if (s->has_failed) return;
    tensor_release(total->dense);
    total->dense = sum;
}

// Not through the scope, whose reference would stand in the way of updates in place.
static void start_from_zeros(Scope *s, Gradient *total, Tensor *like) {
    if (!s->has_failed && !total->dense)
        s->has_failed = !apply(&(Node){OP(ZerosLike), NULL, &like, &total->dense, 1, 1}, 0);
}

static void add_rows(Scope *s, Gradient *total, Tensor *values, Tensor *indices) {
    update(s, total, OP(GatherAdd), NULL, INPUTS(indices, int_scalar(s, 0), values));
}

Tensor *gradient_dense(Scope *s, Gradient *total) {
    if (total->n_rows) {
        start_from_zeros(s, total, total->like);
        for (size_t i = 0; i < total->n_rows; i++) add_rows(s, total, total->rows[i].values, total->rows[i].indices);
        clear_rows(total);
    }
    return total->dense;
}

void gradient_add(Scope *s, Gradient *total, Tensor *gradient) {
    if (!gradient) scope_fail(s, ERROR_INTERNAL, "a gradient rule gave nothing");
    if (!gradient || s->has_failed) return;
    if (total->dense) {
        update(s, total, gradient->dtype == DT_VARIANT ? OP(ListSum) : OP(AddV2), NULL, &gradient, 1);
    } else {
        total->dense = tensor_retain(gradient);
        gradient_dense(s, total);
    }
}

Tensor *grad_or_zeros(Scope *s, const Backward *b, int output) {
    return b->grad[output] ? b->grad[output] : zeros_like(s, b->out[output]);
}

void give(Scope *s, const Backward *b, int input, Tensor *gradient) { gradient_add(s, b->totals[input], gradient); }

void give_rows(Scope *s, const Backward *b, int input, Tensor *values, Tensor *indices) {
    Gradient *total = b->totals[input];
    if (s->has_failed) return;
    if (total->dense) {
        add_rows(s, total, values, indices);
        return;
    }
    if (!total->like) total->like = tensor_without_value(b->in[input]);
    indices = scope_own(s, tensor_keep(indices));
    s->has_failed = !indices || !total->like || !ARRAY_RESERVE(total->rows, total->row_capacity, total->n_rows + 1);
    if (!s->has_failed) total->rows[total->n_rows++] = (struct Rows){tensor_retain(values), tensor_retain(indices)};
}

void give_part(Scope *s, const Backward *b, int input, const OpDef *op, const Attr *attrs, Tensor *const *rest,
               int n_rest) {
    Gradient *total = b->totals[input];
    gradient_dense(s, total);
    start_from_zeros(s, total, b->in[input]);
    update(s, total, op, attrs, rest, n_rest);
}

void give_updated(Scope *s, const Backward *b, int input, const OpDef *op, const Attr *attrs, Tensor *const *rest,
                  int n_rest) {
    give(s, b, input, scope_own(s, updated(s, b->grad[0], op, attrs, rest, n_rest)));
}
