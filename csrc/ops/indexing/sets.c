// Ops that treat a vector as a set.
#include "core/gradient.h"
#include "core/shape_rule.h"
#include "kernels/layout.h"
#include "kernels/mask.h"
#include "kernels/reduce/segments.h"
#include "kernels/value_set.h"
#include "ops/converted.h"

#define SET_DTYPES "real|bool|string"

static bool require_set(const Tensor *x, const char *what) {
    return require_rank(x, what, 1, 1) &&
           (x->count <= MAX_SET_ELEMENTS ||
            fail(ERROR_INVALID_SHAPE, "%s has too many elements: %s", what, SHAPE_TEXT(x)));
}

// Runs `finish` on the set of the elements of `x`, whose numbers it writes to `numbers`.
static bool with_set(Call *c, const Tensor *x, int32_t *numbers, bool (*finish)(Call *, const ValueSet *, int32_t *)) {
    ValueSet set = {dtype_for_sets(x->dtype)};
    Tensor *wide;
    Workspace space;
    const void *elements = elements_as(x, set.dtype, &wide);
    set.values = workspace_take(&space, x->count * dtype_size(set.dtype));
    const bool is_done = numbers && elements && set.values && value_set_add(&set, numbers, elements, x->count) &&
                         finish(c, &set, numbers);
    value_set_free(&set);
    workspace_release(&space);
    tensor_release(wide);
    return is_done;
}

static bool unique_shape(Call *c) {
    const Tensor *x = c->in[0];
    const DType index_dtype = (DType)c->attrs[0].i;
    return require_set(x, "x") && set_vector(c, 0, x->dtype, UNKNOWN) && set_vector(c, 1, index_dtype, dim_of(x, 0)) &&
           (c->n_out == 2 || set_vector(c, 2, index_dtype, UNKNOWN));
}

static bool write_distinct(Call *c, const ValueSet *set, int32_t *numbers) {
    if (c->n_out == 3) {
        Segments segments = {numbers, sizeof *numbers, 1, c->in[0]->count, set->count};
        if (!set_vector(c, 2, c->out[1]->dtype, set->count) ||
            !count_segments(&segments, c->out[2]->data, c->out[2]->dtype)) {
            return false;
        }
    }
    if (!set_vector(c, 0, c->in[0]->dtype, set->count)) return false;
    Tensor *out = c->out[0];
    if (out->dtype == set->dtype) {
        copy_bytes(out->data, set->values, tensor_bytes(out));
    } else {
        convert_elements(out->dtype, out->data, set->dtype, set->values, out->count);
    }
    return true;
}

static bool unique_kernel(Call *c) {
    Tensor *wide;
    const bool is_done = with_set(c, c->in[0], output_as(c->out[1], DT_INT32, &wide), write_distinct);
    return finish_output(c->out[1], wide, is_done);
}

// The gradient of a first output that is the elements of the first input at `positions`.
static void give_picked(Scope *s, const Backward *b, Tensor *positions) {
    if (wants(b, 0)) give_part(s, b, 0, OP(GatherAdd), NULL, INPUTS(positions, int_scalar(s, 0), b->grad[0]));
}

static void unique_gradient(Scope *s, const Backward *b) {
    if (!b->grad[0]) return;
    Tensor *positions = CALL(s, Range, int_scalar(s, 0), size_of(s, b->in[0]), int_scalar(s, 1));
    give_picked(s, b, CALL(s, UnsortedSegmentMin, positions, b->out[1], size_of(s, b->out[0])));
}

#define DEFINE_UNIQUE(Name, outputs)                                                              \
    DEFINE_OP(Name, .signature = "x: T=" SET_DTYPES "; out_idx: type(index)=int32 -> " outputs,   \
              .flags = OP_MOVES_DATA | OP_COSTLY, .shape = unique_shape, .kernel = unique_kernel, \
              .gradient = unique_gradient, .needs = {NEEDS_OUT(1)})

DEFINE_UNIQUE(Unique, "y, idx");
DEFINE_UNIQUE(UniqueWithCounts, "y, idx, count");

static bool list_diff_shape(Call *c) {
    return require_set(c->in[0], "x") && require_set(c->in[1], "y") && set_vector(c, 0, c->in[0]->dtype, UNKNOWN) &&
           set_vector(c, 1, (DType)c->attrs[0].i, UNKNOWN);
}

static bool write_absent(Call *c, const CountedMask *absent) {
    const Tensor *x = c->in[0];
    if (!set_vector(c, 0, x->dtype, absent->true_count) ||
        !set_vector(c, 1, (DType)c->attrs[0].i, absent->true_count)) {
        return false;
    }
    Tensor *wide;
    int64_t *positions = output_as(c->out[1], DT_INT64, &wide);
    if (positions) {
        true_coordinates(absent, positions, 1, x->dims);
        const Selection picked = {1, 1, x->count, absent->true_count, 1, sizeof *positions, 1, {x->count}};
        gather_rows(&picked, c->out[0]->data, x->data, positions, dtype_size(x->dtype));
    }
    return finish_output(c->out[1], wide, positions);
}

static bool find_absent(Call *c, const ValueSet *set, int32_t *numbers) {
    const int64_t count = c->in[0]->count;
    Tensor *wide;
    const void *elements = elements_as(c->in[0], set->dtype, &wide);
    if (!elements) return false;
    value_set_find(set, numbers, elements, count);
    tensor_release(wide);
    uint8_t *is_absent = (uint8_t *)(numbers + count);
    for (int64_t i = 0; i < count; i++) is_absent[i] = numbers[i] == NOT_IN_SET;
    CountedMask absent;
    count_mask(&absent, is_absent, count);
    return write_absent(c, &absent);
}

static bool list_diff_kernel(Call *c) {
    // Room for the numbers of `y`, and later for those of `x` followed by a mask.
    Workspace space;
    int32_t *numbers = workspace_take(&space, max_i64(c->in[0]->count, c->in[1]->count) * (sizeof *numbers + 1));
    const bool is_done = with_set(c, c->in[1], numbers, find_absent);
    workspace_release(&space);
    return is_done;
}

static void list_diff_gradient(Scope *s, const Backward *b) {
    if (b->grad[0]) give_picked(s, b, b->out[1]);
}

DEFINE_OP(ListDiff, .signature = "x: T=" SET_DTYPES ", y: T; out_idx: type(index)=int32 -> out, idx",
          .flags = OP_MOVES_DATA | OP_COSTLY, .shape = list_diff_shape, .kernel = list_diff_kernel,
          .gradient = list_diff_gradient, .needs = {NEEDS_OUT(1)});
