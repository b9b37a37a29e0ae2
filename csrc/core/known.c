#include "core/known.h"

#include "core/apply.h"
#include "core/schema.h"
#include "core/shape_rule.h"

enum { MAX_KNOWN_ELEMENTS = 128 };

// A tensor like `like` with these values, in which UNKNOWN_VALUE is a gap.
static Tensor *with_gaps(const Tensor *like, const int64_t *values) {
    Tensor *tensor = tensor_new(like->dtype, like->rank, like->dims);
    for (int64_t i = 0; tensor && i < like->count; i++) {
        const bool is_gap =
            !values || values[i] == UNKNOWN_VALUE || (like->dtype == DT_INT32 && values[i] != (int32_t)values[i]);
        tensor->has_gaps |= is_gap;
        if (like->dtype == DT_INT32) ((int32_t *)tensor->data)[i] = is_gap ? INT32_MIN : (int32_t)values[i];
        if (like->dtype == DT_INT64) ((int64_t *)tensor->data)[i] = is_gap ? INT64_MIN : values[i];
    }
    return tensor;
}

static bool is_small(const Tensor *tensor) { return has_known_shape(tensor) && tensor->count <= MAX_KNOWN_ELEMENTS; }
static bool may_have_gaps(const Tensor *tensor) {
    return is_small(tensor) && tensor->count <= MAX_INTS && dtype_in(tensor->dtype, INDEX_TYPES);
}

// Where shape vectors that are partly known begin, and how they change dtype.
static void work_out_sizes(const Node *node) {
    const Tensor *x = node->in[0];
    Ints ints;
    if (node->op == OP(Shape)) {
        for (int i = 0; i < x->rank; i++) ints.values[i] = x->dims[i] == UNKNOWN ? UNKNOWN_VALUE : x->dims[i];
    } else if (node->op == OP(Rank) && x->rank != UNKNOWN) {
        ints.values[0] = (int)x->rank;
    } else if (node->op != OP(Cast) || !may_have_gaps(x) || !x->known || !known_ints(x, &ints)) {
        return;
    }
    node->out[0]->known = with_gaps(node->out[0], ints.values);
}

// A new reference to what stands for an input, or NULL. An op that only moves elements moves gaps as well.
static Tensor *value_for(const Node *node, int index, bool *has_gaps) {
    const Tensor *x = node->in[index];
    const Schema *schema = node->op->schema;
    if (index == 0 && node->op->flags & OP_SHAPE_ONLY && has_known_shape(x)) {
        return tensor_new_header(STORAGE_NONE, x->dtype, x->rank, x->dims);
    }
    if (known_value(x)) return is_small(x) ? tensor_retain(x->known) : NULL;
    const bool is_moved = node->op->flags & OP_MOVES_DATA && input_position(schema, index, node->n_in) == 0 &&
                          schema->inputs[0].allowed == ALL_TYPES && x->dtype == node->out[0]->dtype;
    if (!is_moved || !may_have_gaps(x)) return NULL;
    *has_gaps = true;
    return x->known ? tensor_retain(x->known) : with_gaps(x, NULL);
}

static void keep_values(const Node *node, Tensor **values, bool has_gaps) {
    for (int i = 0; i < node->n_out; i++) {
        Tensor *value = values[i];
        if (has_gaps) {
            Ints ints;
            value->has_gaps = true;
            values[i] = may_have_gaps(value) && known_ints(value, &ints) ? with_gaps(value, ints.values) : NULL;
            tensor_release(value);
        }
        node->out[i]->known = values[i];
    }
}

void work_out_value(const Node *node) {
    if (node->op->flags & (OP_STATEFUL | OP_HAS_GRAPHS | OP_CALLS_BACK) || node->n_in > MAX_RANK ||
        node->n_out > MAX_RANK || !node->n_out)
        return;
    for (int i = 0; i < node->n_out; i++) {
        if (!is_small(node->out[i]) || node->out[i]->dtype == DT_VARIANT) return;
    }
    Tensor *in[MAX_RANK], *values[MAX_RANK];
    bool has_gaps = false;
    int count = 0;
    while (count < node->n_in && (in[count] = value_for(node, count, &has_gaps))) count++;
    if (count < node->n_in) {
        if (may_have_gaps(node->out[0])) work_out_sizes(node);
    } else if (execute_nested(&(Node){node->op, node->attrs, in, values, count, node->n_out}, 0)) {
        keep_values(node, values, has_gaps);
    }
    while (count) tensor_release(in[--count]);
}
