#include "ops/movement/movement.h"

bool read_view(Call *c) {
    const View *view = PLAN(c, View);
    const int64_t element_bytes = (int64_t)dtype_size(c->in[0]->dtype);
    layout_read(c->out[0]->data, (char *)c->in[0]->data + view->offset * element_bytes, &view->layout, element_bytes);
    return true;
}

bool set_output_of_rank(Call *c, const Tensor *x, int rank) {
    int64_t dims[MAX_INTS];
    for (int i = 0; i < rank; i++) dims[i] = UNKNOWN;
    return set_output(c, 0, x->dtype, rank, dims);
}

bool read_axis_values(Call *c, int index, const char *what, Shape *x, Ints *values) {
    if (!read_ints(c, index, what, 1, 1, values)) return false;
    assume_count(values, x->rank);
    if (values->count <= MAX_RANK) assume_rank(x, values->count);
    return values->count == x->rank ||
           fail(ERROR_SHAPE_MISMATCH, "%s must have an entry for each axis of shape %s, but has %d", what,
                SHAPE_TEXT(x), values->count);
}

bool read_margins(Call *c, int index, const char *what, int count, Ints *margins) {
    const Tensor *matrix = c->in[index];
    if (!read_ints(c, index, what, 2, 2, margins)) return false;
    int64_t rows = count, columns = 2;
    if (!merge_dim(&rows, dim_of(matrix, 0)) || !merge_dim(&columns, dim_of(matrix, 1)) || rows > MAX_RANK) {
        return fail(ERROR_SHAPE_MISMATCH, "%s must have shape %s, not %s", what, DIMS_TEXT(2, ((int64_t[]){count, 2})),
                    SHAPE_TEXT(matrix));
    }
    if (rows != UNKNOWN) assume_count(margins, 2 * (int)rows);
    for (int i = 0; i < margins->count; i++) {
        if (margins->values[i] < 0 && margins->values[i] != UNKNOWN_VALUE) {
            return fail(ERROR_INVALID_SHAPE, "%s must not be negative, but are %s", what,
                        INTS_TEXT(margins->count, margins->values));
        }
    }
    return true;
}

bool only_input_is_batched(const Batch *b, int index) {
    for (int i = 0; i < b->n_in; i++) {
        if (b->is_batched[i] && i != index) return false;
    }
    return true;
}

bool batch_first_input(Scope *s, const Batch *b) {
    if (!only_input_is_batched(b, 0)) return false;
    b->out[0] = scope_call(s, b->op, b->attrs, b->in, b->n_in);
    return true;
}
