// Ops that pick by a mask. Any nonzero element counts as true.
#include "core/apply.h"
#include "kernels/mask.h"

#include "core/batch.h"
#include "core/gradient.h"
#include "kernels/cast.h"
#include "ops/indexing/selecting.h"

// Counts the mask, and then runs `kernel`.
static bool with_counted_mask(Call *c, const Tensor *mask, bool (*kernel)(Call *, const CountedMask *)) {
    Tensor *bools = NULL;
    if (dtype_in(mask->dtype, COMPLEX_TYPES)) {  // A cast would look at the real part alone.
        LocalTensor zero;
        Tensor *in[] = {(Tensor *)mask, local_tensor(&zero, mask->dtype, 0, 1, (double[2]){0})};
        if (!execute_nested(&(Node){OP(NotEqual), ATTRS({.i = true}), in, &bools, 2, 1}, 0)) return false;
    } else if (mask->dtype != DT_BOOL) {
        if (!(bools = tensor_new(DT_BOOL, 1, &mask->count))) return false;
        cast_elements(DT_BOOL, bools->data, mask->dtype, mask->data, mask->count);
    }
    CountedMask counted;
    count_mask(&counted, bools ? bools->data : mask->data, mask->count);
    bool is_done = kernel(c, &counted);
    tensor_release(bools);
    return is_done;
}

static bool where_shape(Call *c) { return set_output(c, 0, DT_INT64, 2, (int64_t[]){UNKNOWN, c->in[0]->rank}); }

static bool list_coordinates(Call *c, const CountedMask *counted) {
    const Tensor *mask = c->in[0];
    if (!set_output(c, 0, DT_INT64, 2, (int64_t[]){counted->true_count, mask->rank})) return false;
    true_coordinates(counted, c->out[0]->data, mask->rank, mask->dims);
    return true;
}

static bool where_kernel(Call *c) { return with_counted_mask(c, c->in[0], list_coordinates); }

DEFINE_OP(Where, .signature = "condition: T=number|bool -> index", .shape = where_shape, .kernel = where_kernel);

// The shape of `tensor` with its masked axes, from `first` on, replaced by one of size `kept`.
static void masked_shape(const Tensor *tensor, const Tensor *mask, int first, int64_t kept, Shape *part) {
    part->rank = tensor->rank - mask->rank + 1;
    for (int i = 0; i < part->rank; i++) {
        part->dims[i] = i == first ? kept : tensor->dims[i < first ? i : i + mask->rank - 1];
    }
}

// Checks the tensor and the mask, inputs 0 and 1, against the optional axis. The plan is the first masked axis.
static bool part_under_mask(Call *c, int axis_input, Shape *part) {
    const Tensor *tensor = c->in[0], *mask = c->in[1];
    int64_t axis = 0;
    if (mask->rank == 0) return require_rank(mask, "mask", 1, MAX_RANK);
    if (c->n_in > axis_input && !read_int(c, axis_input, "axis", &axis)) return false;
    part->rank = UNKNOWN;
    if (tensor->rank == UNKNOWN || mask->rank == UNKNOWN) return true;
    int first = 0;
    if (axis != UNKNOWN_VALUE && !normalize_axis(axis, tensor->rank, tensor, &first)) return false;
    bool fits = first + mask->rank <= tensor->rank;
    for (int i = 0; fits && axis != UNKNOWN_VALUE && i < mask->rank; i++) {
        fits = merge_dim(&(int64_t){mask->dims[i]}, tensor->dims[first + i]);
    }
    if (!fits) {
        return fail(ERROR_SHAPE_MISMATCH, "a mask of shape %s does not match shape %s from axis %d on",
                    SHAPE_TEXT(mask), SHAPE_TEXT(tensor), first);
    }
    masked_shape(tensor, mask, first, UNKNOWN, part);
    for (int i = 0; axis == UNKNOWN_VALUE && i < part->rank; i++) part->dims[i] = UNKNOWN;
    *PLAN(c, int) = first;
    return true;
}

// Describes the mask as int64 indices, and returns those.
static Tensor *select_by_mask(Call *c, const CountedMask *counted, Selection *s) {
    const Tensor *tensor = c->in[0];
    int first = *PLAN(c, int);
    s->batches = s->depth = 1;
    s->outer = dims_product(tensor->dims, 0, first);
    s->rows = s->limits[0] = counted->length;
    s->picks = counted->true_count;
    s->row_length = dims_product(tensor->dims, first + c->in[1]->rank, tensor->rank);
    s->index_bytes = sizeof(int64_t);
    Tensor *indices = tensor_new(DT_INT64, 1, &s->picks);
    if (indices) true_coordinates(counted, indices->data, 1, &s->rows);
    return indices;
}

static bool boolean_mask_shape(Call *c) {
    Shape part;
    return part_under_mask(c, 2, &part) && set_output(c, 0, c->in[0]->dtype, part.rank, part.dims);
}

static bool keep_masked(Call *c, const CountedMask *counted) {
    const Tensor *tensor = c->in[0];
    int first = *PLAN(c, int);
    Shape part;
    masked_shape(tensor, c->in[1], first, counted->true_count, &part);
    if (!set_output(c, 0, tensor->dtype, part.rank, part.dims)) return false;
    Tensor *out = c->out[0];
    if (out->count == 0) return true;
    size_t element_bytes = dtype_size(out->dtype);
    size_t row_bytes = dims_product(part.dims, first + 1, part.rank) * element_bytes;
    // Compaction stores items that it then drops, which must never be left in a tensor that owns its elements.
    if (dims_product(part.dims, 0, first) == 1 && can_compact(row_bytes) && !dtype_in(out->dtype, OBJECT_TYPES)) {
        compact_items(counted, out->data, tensor->data, row_bytes);
        return true;
    }
    Selection selection;
    Tensor *indices = select_by_mask(c, counted, &selection);
    if (!indices) return false;
    gather_rows(&selection, out->data, tensor->data, indices->data, element_bytes);
    tensor_release(indices);
    return true;
}

static bool boolean_mask_kernel(Call *c) { return with_counted_mask(c, c->in[1], keep_masked); }

static void boolean_mask_gradient(Scope *s, const Backward *b) {
    if (!wants(b, 0)) return;
    Tensor *axis = b->n_in > 2 ? b->in[2] : int_scalar(s, 0);
    give_part(s, b, 0, OP(BooleanMaskAdd), NULL, INPUTS(b->in[1], axis, b->grad[0]));
}

// The rule of both ops. Rows with masks of their own would differ in size.
static bool mask_batch(Scope *s, const Batch *b) {
    if (b->is_batched[1]) return false;
    Tensor *axis = b->n_in > 2 ? shifted_axes(s, b, 2) : int_scalar(s, 1);
    if (!axis) return false;
    Tensor *in[] = {batched_input(s, b, 0), b->in[1], axis, b->n_in == 4 ? batched_input(s, b, 3) : NULL};
    b->out[0] = scope_call(s, b->op, NULL, in, b->n_in == 4 ? 4 : 3);
    return true;
}

DEFINE_OP(BooleanMask, .signature = "tensor: T=any, mask: Tmask=number|bool, axis?: Taxis=index -> output",
          .flags = OP_MOVES_DATA | OP_INTERNAL, .shape = boolean_mask_shape, .kernel = boolean_mask_kernel,
          .gradient = boolean_mask_gradient, .needs = {NEEDS_IN(1)}, .batch = mask_batch);

static bool mask_add_shape(Call *c) {
    Shape part;
    if (!part_under_mask(c, 2, &part)) return false;
    // No kernel will run to count an empty mask.
    if (c->in[1]->count == 0 && part.rank != UNKNOWN && !c->lacks_a_value) part.dims[*PLAN(c, int)] = 0;
    return require_part_shape(c->in[3], &part, c->in[0], c->in[1]) && shape_like_input(c);
}

static bool add_under_mask(Call *c, const CountedMask *counted) {
    const Tensor *updates = c->in[3];
    Shape part;
    masked_shape(c->in[0], c->in[1], *PLAN(c, int), counted->true_count, &part);
    if (!require_part_shape(updates, &part, c->in[0], c->in[1])) return false;
    Selection selection;
    Tensor *indices = select_by_mask(c, counted, &selection);
    if (!indices) return false;
    start_from_first_input(c);
    scatter_rows(&selection, c->out[0]->data, indices->data, updates->data, selection.row_length, updates->dtype,
                 COMBINE_ADD);
    tensor_release(indices);
    return true;
}

static bool mask_add_kernel(Call *c) { return with_counted_mask(c, c->in[1], add_under_mask); }

static void mask_add_gradient(Scope *s, const Backward *b) {
    if (wants(b, 0)) give(s, b, 0, b->grad[0]);
    if (wants(b, 3)) give(s, b, 3, CALL(s, BooleanMask, b->grad[0], b->in[1], b->in[2]));
}

// The adjoint of BooleanMask.
DEFINE_OP(BooleanMaskAdd,
          .signature = "total: T=number, mask: Tmask=number|bool, axis: Taxis=index, updates: T -> output",
          .flags = OP_INTERNAL, .shape = mask_add_shape, .kernel = mask_add_kernel, .overwrites = 1,
          .gradient = mask_add_gradient, .needs = {[3] = NEEDS_IN(1)}, .batch = mask_batch);
