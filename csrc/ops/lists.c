#include "ops/lists.h"

#include "base/memory.h"
#include "core/gradient.h"
#include "core/shape_rule.h"
#include "ops/list_kernels.h"

static void destroy_list(Object *object) {
    tensor_array_clear(&((List *)object)->items);
    memory_free(object, sizeof(List));
}

static List *list_of(const Tensor *list) { return *(List **)list->data; }

bool check_list(Call *c, int index) { return require_rank(c->in[index], "a list", 0, 0); }

const TensorArray *list_items(const Tensor *list) {
    static const TensorArray none;
    return list_of(list) ? &list_of(list)->items : &none;
}

Tensor *list_from_items(TensorArray *items) {
    Tensor *holder = tensor_new(DT_VARIANT, 0, NULL);
    List *list = holder ? memory_alloc(sizeof *list) : NULL;
    if (!list) {
        tensor_release(holder);
        tensor_array_clear(items);
        return NULL;
    }
    *list = (List){{1, destroy_list}, *items};
    *items = (TensorArray){0};
    *(List **)holder->data = list;
    return holder;
}

TensorArray *list_for_writing(Call *c, int64_t count) {
    Tensor *source = c->in[0];
    if (c->donated & 1 && tensor_is_exclusive(source) && list_of(source) && list_of(source)->object.references == 1) {
        c->out[0] = tensor_view(source, 0, NULL, 0);
    } else {
        const TensorArray *old = list_items(source);
        TensorArray copy = {0};
        if (!ARRAY_RESERVE(copy.items, copy.capacity, old->count)) return NULL;
        for (size_t i = 0; i < old->count; i++) tensor_array_append(&copy, old->items[i]);
        c->out[0] = list_from_items(&copy);
    }
    TensorArray *items = c->out[0] ? &list_of(c->out[0])->items : NULL;
    if (!items || !ARRAY_RESERVE(items->items, items->capacity, (size_t)count)) return NULL;
    while (items->count < (size_t)count) items->items[items->count++] = NULL;
    return items;
}

bool set_list_output(Call *c) { return !c->is_symbolic || set_output(c, 0, DT_VARIANT, 0, NULL); }

// Checks a list and an index.
static bool check_position(Call *c) { return check_list(c, 0) && require_rank(c->in[1], "index", 0, 0); }

static bool changed_list_shape(Call *c) { return check_position(c) && set_list_output(c); }

bool read_position(const Call *c, int64_t index, bool may_be_past_end, int64_t *position) {
    const size_t size = list_items(c->in[0])->count;
    *position = index_at(c->in[1], index);
    return (*position >= 0 && *position < (may_be_past_end ? INT32_MAX : (int64_t)size)) ||
           fail(ERROR_INVALID_ARGUMENT, "index %lld is out of range for a list of size %zu", (long long)*position,
                size);
}

Tensor *unwritten_item(const Call *c) {
    const TensorArray *items = list_items(c->in[0]);
    const Attr known = c->attrs[1];
    int rank = known.ints.count;
    const int64_t *dims = known.ints.values;
    for (size_t i = 0; rank == UNKNOWN || dims_product(dims, 0, rank) == UNKNOWN; i++) {
        if (i == items->count) {
            record_error(ERROR_INVALID_ARGUMENT, "no element was written, and their shape is only known as %s",
                         DIMS_TEXT(rank, dims));
            return NULL;
        }
        if (!items->items[i]) continue;
        rank = items->items[i]->rank;
        dims = items->items[i]->dims;
    }
    Tensor *like = tensor_new_header(STORAGE_NONE, (DType)c->attrs[0].i, rank, dims), *zeros = NULL;
    if (like) execute_nested(&(Node){OP(ZerosLike), NULL, &like, &zeros, 1, 1}, 0);
    tensor_release(like);
    return zeros;
}

bool check_item(const Call *c, const Tensor *item, int64_t position) {
    const Attr known = c->attrs[1];
    return (item->dtype == c->attrs[0].i && may_have_shape(item, known.ints.count, known.ints.values)) ||
           fail(ERROR_SHAPE_MISMATCH, "element %lld has dtype %s and shape %s, not %s and %s", (long long)position,
                dtype_name(item->dtype), SHAPE_TEXT(item), dtype_name((DType)c->attrs[0].i),
                DIMS_TEXT(known.ints.count, known.ints.values));
}

static bool get_shape(Call *c) {
    Shape shape;
    const Attr known = c->attrs[1];
    if (!check_position(c)) return false;
    if (!c->is_symbolic) return true;
    shape.rank = UNKNOWN;
    if (c->n_in == 3 && !read_shape(c, 2, &shape)) return false;
    if (known.ints.count > MAX_RANK || !merge_shape(&shape, known.ints.count, known.ints.values)) {
        return fail(ERROR_SHAPE_MISMATCH, "shapes %s and %s differ", SHAPE_TEXT(&shape),
                    DIMS_TEXT(known.ints.count, known.ints.values));
    }
    return set_output(c, 0, (DType)c->attrs[0].i, shape.rank, shape.dims);
}

static bool get_kernel(Call *c) {
    const TensorArray *items = list_items(c->in[0]);
    int64_t position;
    if (!read_position(c, 0, c->n_in == 3, &position)) return false;
    Tensor *item = (size_t)position < items->count ? items->items[position] : NULL;
    if (!item && c->n_in == 3) return execute_nested(&(Node){OP(Zeros), c->attrs, c->in + 2, c->out, 1, 1}, 0);
    c->out[0] = item ? tensor_view(item, item->rank, item->dims, 0) : unwritten_item(c);
    return c->out[0] && check_item(c, c->out[0], position);
}

static void get_gradient(Scope *s, const Backward *b) {
    give_part(s, b, 0, OP(ListAdd), NULL, INPUTS(b->in[1], b->grad[0]));
}

// With `zeros_shape`, any index that has no item gives zeros of that shape.
DEFINE_OP(ListGet,
          .signature = "list: variant, index: Tidx=index, zeros_shape?: int64; dtype: type(any), shape: shape -> item",
          .flags = OP_INTERNAL, .shape = get_shape, .kernel = get_kernel, .gradient = get_gradient);

Tensor *list_item(Scope *s, Tensor *list, Tensor *index, const Tensor *like) {
    return CALL_WITH(s, ListGet, ATTRS({.i = like->dtype}, {.ints = {like->dims, like->rank}}), list, index);
}

Tensor *list_item_or_zeros(Scope *s, Tensor *list, Tensor *index, Tensor *like) {
    return CALL_WITH(s, ListGet, ATTRS({.i = like->dtype}, {.ints = {like->dims, like->rank}}), list, index,
                     shape_of(s, like));
}

static bool set_kernel(Call *c) {
    int64_t position;
    if (!read_position(c, 0, c->attrs[0].i, &position)) return false;
    TensorArray *items = list_for_writing(c, position + 1);
    Tensor *item = items && c->n_in == 3 ? tensor_keep(c->in[2]) : NULL;
    if (!items || (c->n_in == 3 && !item)) return false;
    tensor_release(items->items[position]);
    items->items[position] = item;
    return true;
}

static void set_gradient(Scope *s, const Backward *b) {
    if (b->n_in == 3 && wants(b, 2)) give(s, b, 2, list_item_or_zeros(s, b->grad[0], b->in[1], b->in[2]));
    if (wants(b, 0)) give_updated(s, b, 0, OP(ListSet), ATTRS({.i = true}), &b->in[1], 1);
}

// Without `item`, it clears the position.
DEFINE_OP(ListSet, .signature = "list: variant, index: Tidx=index, item?: T=any; may_grow: bool=false -> output",
          .flags = OP_INTERNAL, .shape = changed_list_shape, .kernel = set_kernel, .gradient = set_gradient);

bool add_to_item(Tensor **item, Tensor *term) {
    Tensor *sum = NULL;
    if (!*item) {
        sum = tensor_keep(term);
    } else {
        execute_nested(
            &(Node){term->dtype == DT_VARIANT ? OP(ListSum) : OP(AddV2), NULL, (Tensor *[]){*item, term}, &sum, 2, 1},
            1);
    }
    if (!sum) return false;
    tensor_release(*item);
    *item = sum;
    return true;
}

static bool add_kernel(Call *c) {
    int64_t position;
    TensorArray *items = read_position(c, 0, true, &position) ? list_for_writing(c, position + 1) : NULL;
    return items && add_to_item(&items->items[position], c->in[2]);
}

static void add_gradient(Scope *s, const Backward *b) {
    if (wants(b, 2)) give(s, b, 2, list_item_or_zeros(s, b->grad[0], b->in[1], b->in[2]));
    if (wants(b, 0)) give(s, b, 0, b->grad[0]);
}

DEFINE_OP(ListAdd, .signature = "list: variant, index: Tidx=index, item: T=inexact|variant -> output",
          .flags = OP_INTERNAL, .shape = changed_list_shape, .kernel = add_kernel, .gradient = add_gradient);

static bool sum_shape(Call *c) { return check_list(c, 0) && check_list(c, 1) && set_list_output(c); }

static bool sum_kernel(Call *c) {
    const TensorArray *terms = list_items(c->in[1]);
    if (c->in[0] == c->in[1]) c->donated = 0;
    TensorArray *items = list_for_writing(c, (int64_t)terms->count);
    bool ok = items != NULL;
    for (size_t i = 0; ok && i < terms->count; i++)
        ok = !terms->items[i] || add_to_item(&items->items[i], terms->items[i]);
    return ok;
}

static void sum_gradient(Scope *s, const Backward *b) {
    for (int i = 0; i < 2; i++) {
        if (wants(b, i)) give(s, b, i, b->grad[0]);
    }
}

DEFINE_OP(ListSum, .signature = "x: variant, y: variant -> output", .flags = OP_INTERNAL, .shape = sum_shape,
          .kernel = sum_kernel, .gradient = sum_gradient);

static bool of_kernel(Call *c) {
    TensorArray items = {0};
    bool ok = ARRAY_RESERVE(items.items, items.capacity, (size_t)c->n_in);
    for (; ok && items.count < (size_t)c->n_in; items.count++) {
        items.items[items.count] = tensor_keep(c->in[items.count]);
        ok = items.items[items.count] != NULL;
    }
    c->out[0] = list_from_items(&items);
    return ok && c->out[0];
}

static void of_gradient(Scope *s, const Backward *b) {
    for (int i = 0; i < b->n_in; i++) {
        if (wants(b, i) && b->in[i]->dtype != DT_RESOURCE)
            give(s, b, i, list_item_or_zeros(s, b->grad[0], int_scalar(s, i), b->in[i]));
    }
}

DEFINE_OP(ListOf, .signature = "items: N*any -> output", .flags = OP_INTERNAL, .shape = set_list_output,
          .kernel = of_kernel, .gradient = of_gradient);

static bool reserve_shape(Call *c) { return require_rank(c->in[0], "size", 0, 0) && set_list_output(c); }

static bool reserve_kernel(Call *c) {
    const int64_t size = index_at(c->in[0], 0);
    if (size < 0 || size > INT32_MAX)
        return fail(ERROR_INVALID_ARGUMENT, "a list cannot have size %lld", (long long)size);
    TensorArray items = {0};
    if (!ARRAY_RESERVE(items.items, items.capacity, (size_t)size)) return false;
    while (items.count < (size_t)size) items.items[items.count++] = NULL;
    c->out[0] = list_from_items(&items);
    return c->out[0] != NULL;
}

DEFINE_OP(ListReserve, .signature = "size: Tidx=index -> output", .flags = OP_INTERNAL, .shape = reserve_shape,
          .kernel = reserve_kernel);

static bool length_shape(Call *c) { return check_list(c, 0) && set_output(c, 0, DT_INT32, 0, NULL); }

static bool length_kernel(Call *c) {
    *(int32_t *)c->out[0]->data = (int32_t)list_items(c->in[0])->count;
    return true;
}

DEFINE_OP(ListLength, .signature = "list: variant -> length", .flags = OP_INTERNAL, .shape = length_shape,
          .kernel = length_kernel);
