// Ops between many items of a list and the rows of one tensor.
#include "core/gradient.h"
#include "core/shape_rule.h"
#include "ops/list_kernels.h"

static bool check_positions(Call *c) { return check_list(c, 0) && require_rank(c->in[1], "indices", 1, 1); }

// The shape of `count` items, which are stacked or else joined. Eagerly `count` is 0, and unknown sizes become 0 too.
static bool set_joined_output(Call *c, int64_t count, bool is_stacked) {
    const Attr item = c->attrs[1];
    if (item.ints.count >= MAX_RANK) return fail(ERROR_INVALID_SHAPE, "ranks are limited to %d", MAX_RANK);
    if (item.ints.count == 0 && !is_stacked)
        return fail(ERROR_INVALID_SHAPE, "scalars have no axis to be joined along");
    Shape shape;
    shape.rank = item.ints.count != UNKNOWN ? item.ints.count + is_stacked : c->is_symbolic ? UNKNOWN : 1;
    for (int i = 0; i < item.ints.count; i++)
        shape.dims[i + is_stacked] = max_i64(item.ints.values[i], c->is_symbolic ? UNKNOWN : 0);
    shape.dims[0] = count;
    return set_output(c, 0, (DType)c->attrs[0].i, shape.rank, shape.dims);
}

// Sets `*part`, which the list or the scope owns. `*zeros` is made the first time that an item is missing.
static void find_item(Scope *s, const Call *c, int64_t position, Tensor **zeros, Tensor **part) {
    const TensorArray *items = list_items(c->in[0]);
    *part = (size_t)position < items->count ? items->items[position] : NULL;
    if (!*part && !*zeros) *zeros = scope_own(s, unwritten_item(c));
    if (!*part) *part = *zeros;
    s->has_failed = s->has_failed || !check_item(c, *part, position);
}

static bool gather_shape(Call *c) {
    return check_positions(c) && (!c->is_symbolic || set_joined_output(c, dim_of(c->in[1], 0), true));
}

// With the shape of the result given, nothing need be inferred from the items.
static bool gather_gradients(Call *c, Tensor **parts) {
    const TensorArray *items = list_items(c->in[0]);
    const int count = (int)c->in[1]->count;
    Shape shape;
    if (!read_shape(c, 2, &shape)) return false;
    if (shape.rank == 0 || shape.dims[0] != count) {
        return fail(ERROR_SHAPE_MISMATCH, "there are %d indices for shape %s", count, SHAPE_TEXT(&shape));
    }
    if (count == 0) return set_output(c, 0, (DType)c->attrs[0].i, shape.rank, shape.dims);
    Tensor *like = tensor_new_header(STORAGE_NONE, (DType)c->attrs[0].i, shape.rank - 1, shape.dims + 1), *zeros = NULL;
    bool ok = like != NULL;
    for (int i = 0; ok && i < count; i++) {
        int64_t position;
        ok = read_position(c, i, true, &position);
        parts[i] = ok && (size_t)position < items->count ? items->items[position] : NULL;
        if (ok && !parts[i] && !zeros) ok = execute_nested(&(Node){OP(ZerosLike), NULL, &like, &zeros, 1, 1}, 0);
        if (!parts[i]) parts[i] = zeros;
    }
    ok = ok && execute_nested(&(Node){OP(Pack), ATTRS({.i = 0}), parts, c->out, count, 1}, 0);
    tensor_release(like);
    tensor_release(zeros);
    return ok;
}

static bool gather_kernel(Call *c) {
    const int64_t count = c->in[1]->count;
    if (count > INT32_MAX) return fail(ERROR_INVALID_SHAPE, "%lld indices are too many", (long long)count);
    Scope s;
    scope_open(&s);
    Tensor **parts = SCOPE_ARRAY(&s, Tensor *, count + 1), *zeros = NULL;
    for (int64_t i = 0, position; c->n_in == 2 && !s.has_failed && i < count; i++) {
        s.has_failed = !read_position(c, i, false, &position);
        if (!s.has_failed) find_item(&s, c, position, &zeros, &parts[i]);
    }
    const bool ok =
        !s.has_failed &&
        (c->n_in == 3 ? gather_gradients(c, parts)
         : count == 0 ? set_joined_output(c, 0, true)
                      : execute_nested(&(Node){OP(Pack), ATTRS({.i = 0}), parts, c->out, (int)count, 1}, 0));
    return scope_close(&s) && ok;
}

enum { MAY_GROW, ADDS };

static void gather_gradient(Scope *s, const Backward *b) {
    give_part(s, b, 0, OP(ListScatter), ATTRS([MAY_GROW] = {.i = true}, [ADDS] = {.i = true}),
              INPUTS(b->in[1], b->grad[0]));
}

// Stacks items. With `result_shape`, any index that has no item gives zeros.
DEFINE_OP(
    ListGather,
    .signature = "list: variant, indices: Tidx=index, result_shape?: int64; dtype: type(any), shape: shape -> rows",
    .flags = OP_INTERNAL, .shape = gather_shape, .kernel = gather_kernel, .gradient = gather_gradient);

static bool scatter_shape(Call *c) {
    if (!check_positions(c)) return false;
    if (c->n_in == 2) return set_list_output(c);
    int64_t count = dim_of(c->in[1], 0);
    if (!require_rank(c->in[2], "rows", 1, MAX_RANK)) return false;
    if (merge_dim(&count, dim_of(c->in[2], 0))) return set_list_output(c);
    return fail(ERROR_SHAPE_MISMATCH, "there are %lld indices for shape %s", (long long)count, SHAPE_TEXT(c->in[2]));
}

static bool scatter_kernel(Call *c) {
    const int64_t count = c->in[1]->count;
    int64_t position, size = 0;
    for (int64_t i = 0; i < count; i++) {
        if (!read_position(c, i, c->attrs[MAY_GROW].i, &position)) return false;
        size = max_i64(size, position + 1);
    }
    Tensor *rows = c->n_in == 3 ? c->in[2] : NULL;
    TensorArray *items = list_for_writing(c, size);
    bool ok = items != NULL;
    for (int64_t i = 0; ok && i < count; i++) {
        position = index_at(c->in[1], i);
        // A borrowed index may have changed since it was checked.
        if (position < 0 || position >= size) return fail(ERROR_INVALID_ARGUMENT, "the indices changed while in use");
        Tensor **item = &items->items[position];
        Tensor *row = rows ? tensor_view(rows, rows->rank - 1, rows->dims + 1, i * (rows->count / count)) : NULL;
        if (!c->attrs[ADDS].i) {
            tensor_release(*item);
            *item = NULL;
        }
        ok = !rows || (row && add_to_item(item, row));
        tensor_release(row);
    }
    return ok;
}

static void scatter_gradient(Scope *s, const Backward *b) {
    if (b->n_in == 3 && wants(b, 2)) {
        Tensor *rows = b->in[2];
        const Attr row_shape = {.ints = {rows->dims + 1, rows->rank == UNKNOWN ? UNKNOWN : rows->rank - 1}};
        give(s, b, 2,
             CALL_WITH(s, ListGather, ATTRS({.i = rows->dtype}, row_shape), b->grad[0], b->in[1], shape_of(s, rows)));
    }
    if (!wants(b, 0)) return;
    if (b->attrs[ADDS].i) {
        give(s, b, 0, b->grad[0]);
    } else {
        give_updated(s, b, 0, OP(ListScatter), ATTRS([MAY_GROW] = {.i = true}), &b->in[1], 1);
    }
}

// Sets items to rows, adds rows to them or, without `rows`, clears them. Indices may repeat only if it adds.
DEFINE_OP(
    ListScatter,
    .signature = "list: variant, indices: Tidx=index, rows?: T=any; may_grow: bool=false, adds: bool=false -> output",
    .flags = OP_INTERNAL, .shape = scatter_shape, .kernel = scatter_kernel, .gradient = scatter_gradient);

static bool concat_shape(Call *c) {
    if (!check_list(c, 0) || !require_rank(c->in[1], "count", 0, 0)) return false;
    return !c->is_symbolic ||
           (set_joined_output(c, UNKNOWN, false) && set_output(c, 1, DT_INT64, 1, (int64_t[]){UNKNOWN}));
}

static bool concat_kernel(Call *c) {
    const int64_t count = index_at(c->in[1], 0);
    if (count < 0 || (size_t)count > list_items(c->in[0])->count) {
        return fail(ERROR_INVALID_ARGUMENT, "the list does not have %lld elements", (long long)count);
    }
    if (!set_output(c, 1, DT_INT64, 1, &count)) return false;
    if (count == 0) return set_joined_output(c, 0, false);
    Scope s;
    scope_open(&s);
    Tensor **parts = SCOPE_ARRAY(&s, Tensor *, count + 1), *zeros = NULL;
    for (int64_t i = 0; !s.has_failed && i < count; i++) {
        find_item(&s, c, i, &zeros, &parts[i]);
        s.has_failed = s.has_failed || !require_rank(parts[i], "each element", 1, MAX_RANK);
        if (!s.has_failed) ((int64_t *)c->out[1]->data)[i] = parts[i]->dims[0];
    }
    if (!s.has_failed) parts[count] = int_scalar(&s, 0);
    const bool ok = !s.has_failed && execute_nested(&(Node){OP(ConcatV2), NULL, parts, c->out, (int)count + 1, 1}, 0);
    return scope_close(&s) && ok;
}

static void concat_gradient(Scope *s, const Backward *b) { give(s, b, 0, CALL(s, ListSplit, b->grad[0], b->out[1])); }

// Joins the first `count` items along their first axis.
DEFINE_OP(ListConcat,
          .signature = "list: variant, count: Tidx=index; dtype: type(any), shape: shape -> joined, lengths",
          .flags = OP_INTERNAL, .shape = concat_shape, .kernel = concat_kernel, .gradient = concat_gradient,
          .needs = {NEEDS_OUT(1)});

static bool split_shape(Call *c) {
    return require_rank(c->in[0], "value", 1, MAX_RANK) && require_rank(c->in[1], "lengths", 1, 1) &&
           set_list_output(c);
}

static bool split_kernel(Call *c) {
    Tensor *value = c->in[0];
    const size_t count = (size_t)c->in[1]->count;
    const int64_t row = dims_product(value->dims, 1, value->rank);
    Shape part;
    shape_copy(&part, value);
    TensorArray items = {0};
    int64_t start = 0;
    bool ok = true;
    while (ok && items.count < count) {
        part.dims[0] = index_at(c->in[1], (int64_t)items.count);
        if (part.dims[0] < 0 || part.dims[0] > value->dims[0] - start) break;
        Tensor *item = tensor_view(value, part.rank, part.dims, start * row);
        ok = item && tensor_array_append(&items, item);
        tensor_release(item);
        start += part.dims[0];
    }
    if (ok && (items.count < count || start != value->dims[0])) {
        ok = fail(ERROR_SHAPE_MISMATCH, "the %zu lengths do not add up to the rows of shape %s", count,
                  SHAPE_TEXT(value));
    }
    if (ok) c->out[0] = list_from_items(&items);
    tensor_array_clear(&items);
    return c->out[0] != NULL;
}

// Adding a list of zeros gives each item that is missing its own shape.
static void split_gradient(Scope *s, const Backward *b) {
    Tensor *value = b->in[0], *lengths = b->in[1];
    Tensor *whole = CALL(s, ListSum, CALL(s, ListSplit, zeros_like(s, value), lengths), b->grad[0]), *out[2];
    scope_apply(s, OP(ListConcat), ATTRS({.i = value->dtype}, {.ints = {NULL, UNKNOWN}}),
                INPUTS(whole, size_of(s, lengths)), out, 2);
    give(s, b, 0, reshape(s, out[0], shape_of(s, value)));
}

DEFINE_OP(ListSplit, .signature = "value: T=any, lengths: Tlen=index -> output", .flags = OP_INTERNAL,
          .shape = split_shape, .kernel = split_kernel, .gradient = split_gradient);
