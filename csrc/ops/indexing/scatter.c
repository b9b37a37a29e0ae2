// Ops that combine updates into the slices of a tensor that indices pick. One that fails in place changes nothing.
#include <string.h>

#include "base/memory.h"
#include "core/batch.h"
#include "core/gradient.h"
#include "kernels/copy.h"
#include "kernels/cast.h"
#include "kernels/layout.h"
#include "kernels/scatter_sums.h"
#include "ops/indexing/selecting.h"

#define COMBINE_CHOICES "{UPDATE|ADD|SUB|MUL|DIV|MIN|MAX}"

static bool require_combinable(DType dtype, Combine combine) {
    static const DTypeSet allowed[] = {
        [COMBINE_UPDATE] = ALL_TYPES, [COMBINE_ADD] = NUMBER_TYPES | DTYPE_BIT(DT_BOOL) | DTYPE_BIT(DT_STRING),
        [COMBINE_SUB] = NUMBER_TYPES, [COMBINE_MUL] = NUMBER_TYPES,
        [COMBINE_DIV] = NUMBER_TYPES, [COMBINE_MIN] = REAL_TYPES,
        [COMBINE_MAX] = REAL_TYPES,
    };
    if (dtype_in(dtype, allowed[combine])) return true;
    return fail(ERROR_INVALID_DTYPE, "elements of dtype %s cannot be combined in this way", dtype_name(dtype));
}

// No kernel runs for an empty tensor, so indices into an axis of size 0 are refused here.
static bool require_room(Call *c, const Tensor *table, const Tensor *indices, const Shape *part) {
    if (table->count != 0 || part->rank == UNKNOWN || dims_product(part->dims, 0, part->rank) <= 0) return true;
    return PLAN(c, IndexingPlan)->ignores_bad_indices ||
           fail(ERROR_INVALID_ARGUMENT, "indices of shape %s are out of range for the empty shape %s",
                SHAPE_TEXT(indices), SHAPE_TEXT(table));
}

static bool check_updates(Call *c, const Tensor *table, const Tensor *indices, const Tensor *updates, Shape *part) {
    return require_part_shape(updates, part, table, indices) && require_room(c, table, indices, part);
}

static bool require_nonzero(const Tensor *divisors) {
    enum { BLOCK = 1024 };
    bool is_nonzero[BLOCK];
    for (int64_t done = 0; done < divisors->count; done += BLOCK) {
        int64_t count = min_i64(BLOCK, divisors->count - done);
        const char *block = (const char *)divisors->data + done * dtype_size(divisors->dtype);
        cast_elements(DT_BOOL, is_nonzero, divisors->dtype, block, count);
        if (memchr(is_nonzero, 0, count)) return fail(ERROR_INVALID_ARGUMENT, "integer division by zero");
    }
    return true;
}

// `Object *` elements are shared with the input, and then replaced or, for strings, appended to.
static bool scatter_objects(const Selection *s, Tensor *out, const void *indices, Object *const *part,
                            int64_t part_stride, Combine combine) {
    Object **table = out->data;
    for (int64_t i = 0; i < out->count; i++) object_retain(table[i]);
    for (int64_t position = 0; position < position_count(s); position++) {
        int64_t row = row_at_position(s, indices, position);
        for (int64_t i = 0; row >= 0 && i < s->row_length; i++) {
            Object **element = &table[row * s->row_length + i], *update = part[position * part_stride + i];
            if (combine == COMBINE_ADD && *element) {
                String *head = (String *)*element, *tail = (String *)update, *joined;
                if (!string_new(&joined, NULL, head->length + string_length(tail))) return false;
                memcpy(joined->bytes, head->bytes, head->length);
                memcpy(joined->bytes + head->length, string_bytes(tail), string_length(tail));
                update = &joined->object;
            } else {
                object_retain(update);
            }
            object_release(*element);
            *element = update;
        }
    }
    return true;
}

// The kernel of all scatters. The output starts as input 0, or else as zeros.
static bool scatter(Call *c, bool starts_from_input, const Tensor *indices, const Tensor *updates, Combine combine) {
    const IndexingPlan *plan = PLAN(c, IndexingPlan);
    const Selection *s = &plan->selection;
    Tensor *out = c->out[0];
    size_t element_bytes = dtype_size(out->dtype), row_bytes = s->row_length * element_bytes;
    bool has_objects = dtype_in(out->dtype, OBJECT_TYPES),
         is_in_place = starts_from_input && out->data == c->in[0]->data;
    const bool is_careful = needs_careful_sums(s, out->dtype, combine);
    // A new output is dropped on failure, so the check made as each index is loaded is enough for it.
    if ((is_in_place || has_objects || is_careful) && !plan->ignores_bad_indices &&
        find_bad_index(s, indices->data) >= 0) {
        return refuse_bad_index(plan, out, indices);
    }
    if (combine == COMBINE_DIV && dtype_in(out->dtype, INTEGER_TYPES) && !require_nonzero(updates)) return false;

    // A scalar update stands for every row, so one row of it is enough.
    void *repeated = NULL;
    if (updates->rank == 0 && s->row_length > 1) {
        if (!(repeated = memory_alloc(row_bytes))) return false;
        fill_elements(repeated, updates->data, element_bytes, s->row_length);
    }
    const void *part = repeated ? repeated : updates->data;
    int64_t part_stride = updates->rank == 0 ? 0 : s->row_length;

    if (!is_in_place) {
        start_table(s, out->data, starts_from_input ? c->in[0]->data : zero_element, starts_from_input, element_bytes);
    }
    bool is_done;
    if (has_objects) {
        is_done = scatter_objects(s, out, indices->data, part, part_stride, combine);
    } else if (is_careful) {
        is_done = scatter_sums(s, out->data, indices->data, part, part_stride, out->dtype, combine);
    } else {
        is_done = scatter_rows(s, out->data, indices->data, part, part_stride, out->dtype, combine) ||
                  plan->ignores_bad_indices || refuse_bad_index(plan, out, indices);
    }
    if (repeated) memory_free(repeated, row_bytes);
    return is_done;
}

static bool scatter_rows_shape(Call *c) {
    const Tensor *tensor = c->in[0], *indices = c->in[1], *updates = c->in[2];
    Shape part;
    return require_combinable(tensor->dtype, (Combine)c->attrs[0].i) &&
           part_along_axis(c, tensor, indices, 0, 0, &part) &&
           (updates->rank == 0 || require_part_shape(updates, &part, tensor, indices)) &&
           require_room(c, tensor, indices, &part) && shape_like_input(c);
}

static bool scatter_rows_kernel(Call *c) { return scatter(c, true, c->in[1], c->in[2], (Combine)c->attrs[0].i); }

DEFINE_OP(ScatterRows,
          .signature = "tensor: T=any, indices: Tindices=index, updates: T; combine: " COMBINE_CHOICES " -> output",
          .flags = OP_INTERNAL, .shape = scatter_rows_shape, .plan = plan_table_and_indices,
          .kernel = scatter_rows_kernel, .overwrites = 1);

static bool gather_add_shape(Call *c) {
    int64_t axis;
    Shape part;
    return read_int(c, 2, "axis", &axis) && part_along_axis(c, c->in[0], c->in[1], axis, c->attrs[0].i, &part) &&
           check_updates(c, c->in[0], c->in[1], c->in[3], &part) && shape_like_input(c);
}

static bool gather_add_kernel(Call *c) { return scatter(c, true, c->in[1], c->in[3], COMBINE_ADD); }

static void gather_add_gradient(Scope *s, const Backward *b) {
    if (wants(b, 0)) give(s, b, 0, b->grad[0]);
    if (wants(b, 3)) give(s, b, 3, CALL_WITH(s, GatherV2, b->attrs, b->grad[0], b->in[1], b->in[2]));
}

DEFINE_OP(GatherAdd,
          .signature =
              "total: T=number|bool|string, indices: Tindices=index|int16, axis: Taxis=index, updates: T; "
              "batch_dims: int=0 -> output",
          .flags = OP_INTERNAL, .shape = gather_add_shape, .plan = plan_table_and_indices, .kernel = gather_add_kernel,
          .overwrites = 1, .gradient = gather_add_gradient, .batch = batch_along_axis);

// Each op that scatters at coordinates is CombineNd with its last two attributes fixed.
typedef struct NdOptions {
    Attr policy;
    int64_t batch_dims;
    Combine combine;
} NdOptions;

static NdOptions nd_options(const OpDef *op, const Attr *attrs) {
    if (op->family) return (NdOptions){attrs[0], 0, *(const Combine *)op->family};
    return (NdOptions){attrs[0], attrs[1].i, (Combine)attrs[2].i};
}

static Tensor *combine_nd(Scope *s, NdOptions o, Combine combine, Tensor *tensor, Tensor *indices, Tensor *updates) {
    return CALL_WITH(s, CombineNd, ATTRS(o.policy, {.i = o.batch_dims}, {.i = combine}), tensor, indices, updates);
}

static Tensor *gather_nd(Scope *s, NdOptions o, Tensor *tensor, Tensor *indices) {
    return CALL_WITH(s, GatherNd, ATTRS(o.policy, {.i = o.batch_dims}), tensor, indices);
}

static bool combine_nd_shape(Call *c) {
    NdOptions o = nd_options(c->op, c->attrs);
    Shape part;
    return require_combinable(c->in[0]->dtype, o.combine) &&
           part_at_coordinates(c, c->in[0], c->in[1], o.policy.text, o.batch_dims, &part) &&
           check_updates(c, c->in[0], c->in[1], c->in[2], &part) && shape_like_input(c);
}

static bool combine_nd_kernel(Call *c) {
    return scatter(c, true, c->in[1], c->in[2], nd_options(c->op, c->attrs).combine);
}

// The gradient is split evenly among the old element and the updates that equal the result.
static void extreme_gradient(Scope *s, const Backward *b, NdOptions o) {
    Tensor *indices = b->in[1], *out = b->out[0];
    Tensor *kept = cast_to(s, CALL(s, Equal, b->in[0], out), out->dtype);
    Tensor *taken = cast_to(s, CALL(s, Equal, b->in[2], gather_nd(s, o, out, indices)), out->dtype);
    Tensor *share = divide(s, b->grad[0], combine_nd(s, o, COMBINE_ADD, kept, indices, taken));
    if (wants(b, 0)) give(s, b, 0, mul(s, share, kept));
    if (wants(b, 2)) give(s, b, 2, mul(s, gather_nd(s, o, share, indices), taken));
}

static void combine_nd_gradient(Scope *s, const Backward *b) {
    NdOptions o = nd_options(b->op, b->attrs);
    Tensor *grad = b->grad[0], *indices = b->in[1];
    if (o.combine == COMBINE_MIN || o.combine == COMBINE_MAX) {
        extreme_gradient(s, b, o);
    } else if (o.combine == COMBINE_UPDATE) {
        const Attr *attrs = ATTRS(o.policy, {.i = o.batch_dims}, {.i = COMBINE_UPDATE});
        if (wants(b, 2)) give(s, b, 2, CALL_WITH(s, GatherLastNd, attrs, grad, indices));
        if (wants(b, 0)) give_updated(s, b, 0, OP(CombineNd), attrs, INPUTS(indices, zeros_like(s, b->in[2])));
    } else {
        if (wants(b, 0)) give(s, b, 0, grad);
        if (!wants(b, 2)) return;
        Tensor *part = gather_nd(s, o, grad, indices);
        give(s, b, 2, o.combine == COMBINE_SUB ? neg(s, part) : part);
    }
}

static bool combine_nd_batch(Scope *s, const Batch *b) {
    NdOptions o = nd_options(b->op, b->attrs);
    o.batch_dims++;
    b->out[0] = combine_nd(s, o, o.combine, batched_input(s, b, 0), batched_input(s, b, 1), batched_input(s, b, 2));
    return true;
}

#define EXTREME_NEEDS (NEEDS_IN(0) | NEEDS_IN(2) | NEEDS_OUT(0))
#define SCATTERS_AT_COORDINATES                                                                              \
    .shape = combine_nd_shape, .plan = plan_table_and_indices, .kernel = combine_nd_kernel, .overwrites = 1, \
    .gradient = combine_nd_gradient
#define DEFINE_TENSOR_SCATTER(Name, types, combine, ...)                                \
    static const Combine combine_of_##Name = combine;                                   \
    DEFINE_OP(Name, SCATTERS_AT_COORDINATES, .family = &combine_of_##Name, __VA_ARGS__, \
              .signature =                                                              \
                  "tensor: T=" types ", indices: Tindices=index, updates: T; bad_indices_policy: string= -> output")

DEFINE_TENSOR_SCATTER(TensorScatterUpdate, "any", COMBINE_UPDATE, .batch = combine_nd_batch);
DEFINE_TENSOR_SCATTER(TensorScatterAdd, "number", COMBINE_ADD, .batch = combine_nd_batch);
DEFINE_TENSOR_SCATTER(TensorScatterSub, "number", COMBINE_SUB, .batch = combine_nd_batch);
DEFINE_TENSOR_SCATTER(TensorScatterMin, "real", COMBINE_MIN, .needs = {EXTREME_NEEDS, 0, EXTREME_NEEDS});
DEFINE_TENSOR_SCATTER(TensorScatterMax, "real", COMBINE_MAX, .needs = {EXTREME_NEEDS, 0, EXTREME_NEEDS});

// It has only the ways to combine whose gradients need no values.
DEFINE_OP(CombineNd, SCATTERS_AT_COORDINATES, .flags = OP_INTERNAL, .batch = combine_nd_batch,
          .signature =
              "tensor: T=any, indices: Tindices=index|int16, updates: T; bad_indices_policy: string=, "
              "batch_dims: int=0, combine: {UPDATE|ADD|SUB} -> output");

static bool scatter_nd_shape(Call *c) {
    Shape shape, part;
    if (!require_rank(c->in[2], "shape", 1, 1) || !read_shape(c, 2, &shape)) return false;
    return set_output(c, 0, c->in[1]->dtype, shape.rank, shape.dims) &&
           part_at_coordinates(c, c->out[0], c->in[0], c->attrs[0].text, 0, &part) &&
           check_updates(c, c->out[0], c->in[0], c->in[1], &part);
}

static void scatter_nd_plan(Call *c) { plan_selection(c, c->out[0], c->in[0]); }

static bool scatter_nd_kernel(Call *c) { return scatter(c, false, c->in[0], c->in[1], COMBINE_ADD); }

static void scatter_nd_gradient(Scope *s, const Backward *b) {
    give(s, b, 1, gather_nd(s, (NdOptions){.policy = b->attrs[0]}, b->grad[0], b->in[0]));
}

static bool scatter_nd_batch(Scope *s, const Batch *b) {
    if (b->is_batched[2]) return false;
    Tensor *zeros = CALL_WITH(s, Zeros, ATTRS({.i = b->in[1]->dtype}), prepend(s, b->size, b->in[2]));
    NdOptions o = {.policy = b->attrs[0], .batch_dims = 1};
    b->out[0] = combine_nd(s, o, COMBINE_ADD, zeros, batched_input(s, b, 0), batched_input(s, b, 1));
    return true;
}

DEFINE_OP(ScatterNd,
          .signature =
              "indices: Tindices=index|int16, updates: T=number|bool|string, shape: Tshape=index; "
              "bad_indices_policy: string= -> output",
          .shape = scatter_nd_shape, .plan = scatter_nd_plan, .kernel = scatter_nd_kernel,
          .gradient = scatter_nd_gradient, .batch = scatter_nd_batch);
