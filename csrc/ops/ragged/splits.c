// Ops that make and check row splits.
#include "ops/ragged/splits.h"

#include <string.h>

#include "kernels/reduce/runs.h"
#include "kernels/reduce/workspace.h"
#include "kernels/selection.h"

void *scratch(Scope *s, DType dtype, int64_t count) {
    const Tensor *tensor = scope_own(s, tensor_new(dtype, 1, &count));
    return tensor ? tensor->data : NULL;
}

const void *elements_in(Scope *s, const Tensor *x, DType dtype) {
    if (x->dtype == dtype) return x->data;
    void *copy = scratch(s, dtype, x->count);
    if (copy) convert_elements(dtype, copy, x->dtype, x->data, x->count);
    return copy;
}

void *staging_for(Scope *s, Tensor *out, DType dtype) {
    return out->dtype == dtype ? out->data : scratch(s, dtype, out->count);
}

bool deliver(Tensor *out, const void *staged, DType dtype) {
    if (out->dtype != dtype) convert_elements(out->dtype, out->data, dtype, staged, out->count);
    return true;
}

bool deliver_splits(Tensor *out, const int64_t *staged) {
    const int64_t items = staged[out->count - 1];
    if (out->dtype == DT_INT32 && items > INT32_MAX) {
        return MALFORMED("int32 row splits cannot count %lld values", (long long)items);
    }
    return deliver(out, staged, DT_INT64);
}

bool require_splits(const Tensor *splits) {
    return require_rank(splits, "row_splits", 1, 1) && (splits->count != 0 || MALFORMED("row_splits is empty"));
}

bool require_ragged(const Tensor *values, const Tensor *splits) {
    return require_rank(values, "values", 1, MAX_RANK) && require_splits(splits);
}

static bool check_count_of_values(int64_t in_rows, int64_t items) {
    return in_rows == items ||
           MALFORMED("the rows hold %lld values, but there are %lld", (long long)in_rows, (long long)items);
}

static bool check_splits(const int64_t *splits, int64_t rows, int64_t items, int64_t *longest) {
    if (splits[0] != 0) return MALFORMED("the first row must start at 0, not at %lld", (long long)splits[0]);
    const int64_t most = longest_row(splits, rows, longest != NULL);
    if (most < 0) {
        int64_t row = 0;
        while (row < rows - 1 && splits[row] <= splits[row + 1]) row++;
        return MALFORMED("row %lld would run backwards, from %lld to %lld", (long long)row, (long long)splits[row],
                         (long long)splits[row + 1]);
    }
    if (longest) *longest = most;
    return items == UNKNOWN || check_count_of_values(splits[rows], items);
}

const int64_t *checked_splits(Scope *s, const Tensor *splits, int64_t items, int64_t *longest) {
    const int64_t *wide = elements_in(s, splits, DT_INT64);
    return wide && check_splits(wide, row_count(splits), items, longest) ? wide : NULL;
}

bool set_items(Call *c, const Tensor *like, int replaced, int n_sizes, const int64_t *sizes) {
    if (like->rank == UNKNOWN) return set_output(c, 0, like->dtype, UNKNOWN, NULL);
    int64_t dims[MAX_RANK + 1];
    int rank = 0;
    for (; rank < n_sizes; rank++) dims[rank] = sizes[rank];
    for (int i = replaced; i < like->rank; i++) dims[rank++] = like->dims[i];
    return set_output(c, 0, like->dtype, rank, dims);
}

static bool longest_shape(Call *c) {
    return require_ragged(c->in[0], c->in[1]) && set_output(c, 0, c->in[1]->dtype, 0, NULL);
}

SCOPED_KERNEL(longest_kernel) {
    int64_t *longest = staging_for(s, c->out[0], DT_INT64);
    return longest && checked_splits(s, c->in[1], c->in[0]->dims[0], longest) && deliver(c->out[0], longest, DT_INT64);
}

// Checks splits against their values.
DEFINE_OP(RaggedLongestRow, .signature = "values: T=any, splits: Tsplits=index -> length",
          .flags = OP_INTERNAL | OP_SHAPE_ONLY | OP_CHECKS, .shape = longest_shape, .kernel = longest_kernel);

static bool count_kernel(Call *c) {
    const Tensor *splits = c->in[1];
    const size_t bytes = dtype_size(splits->dtype);
    memcpy(c->out[0]->data, element_at(splits->data, row_count(splits), bytes), bytes);
    return check_count_of_values(load_index(c->out[0]->data, 0, (int)bytes), c->in[0]->dims[0]);
}

// The same for splits that are known to ascend from 0.
DEFINE_OP(RaggedCountValues, .signature = "values: T=any, splits: Tsplits=index -> count",
          .flags = OP_INTERNAL | OP_SHAPE_ONLY | OP_CHECKS, .shape = longest_shape, .kernel = count_kernel);

static bool same_shape_rule(Call *c) {
    const Tensor *x = c->in[0], *y = c->in[1];
    if (!require_splits(x) || !require_splits(y)) return false;
    if (!merge_dim(&(int64_t){x->count}, y->count)) {
        return fail(ERROR_SHAPE_MISMATCH, "%lld rows do not match %lld", (long long)row_count(x),
                    (long long)row_count(y));
    }
    return set_output(c, 0, DT_BOOL, 0, NULL);
}

static bool same_kernel(Call *c) {
    const Tensor *x = c->in[0], *y = c->in[1];
    *(bool *)c->out[0]->data = true;
    if (memcmp(x->data, y->data, tensor_bytes(x)) == 0) return true;
    const int bytes = (int)dtype_size(x->dtype);
    int64_t at = 0;
    while (at < x->count - 1 && load_index(x->data, at, bytes) == load_index(y->data, at, bytes)) at++;
    const int64_t start = at ? load_index(x->data, at - 1, bytes) : 0;
    return fail(ERROR_SHAPE_MISMATCH, "row %lld has length %lld in one tensor and %lld in another", (long long)at - 1,
                (long long)(load_index(x->data, at, bytes) - start),
                (long long)(load_index(y->data, at, bytes) - start));
}

DEFINE_OP(RaggedAssertSameSplits, .signature = "x: T=index, y: T -> are_same", .flags = OP_INTERNAL | OP_CHECKS,
          .shape = same_shape_rule, .kernel = same_kernel);

static bool from_lengths_shape(Call *c) {
    return require_rank(c->in[0], "row_lengths", 1, 1) && set_splits(c, 0, c->in[0]->dtype, c->in[0]->count);
}

SCOPED_KERNEL(from_lengths_kernel) {
    const int64_t *lengths = elements_in(s, c->in[0], DT_INT64), rows = c->in[0]->count;
    int64_t *splits = staging_for(s, c->out[0], DT_INT64);
    return lengths && splits && (sum_lengths(splits, lengths, rows) || check_splits(splits, rows, UNKNOWN, NULL)) &&
           deliver_splits(c->out[0], splits);
}

DEFINE_OP(RaggedSplitsOfLengths, .signature = "lengths: T=index -> splits", .flags = OP_INTERNAL,
          .shape = from_lengths_shape, .kernel = from_lengths_kernel);

static bool masked_shape(Call *c) {
    return require_rank(c->in[0], "the mask", 1, 1) && require_splits(c->in[1]) &&
           set_splits(c, 0, c->in[1]->dtype, row_count(c->in[1]));
}

SCOPED_KERNEL(masked_kernel) {
    const uint8_t *mask = c->in[0]->data;
    const RowMask job = {mask, mask + c->in[0]->count, checked_splits(s, c->in[1], c->in[0]->count, NULL)};
    int64_t *splits = staging_for(s, c->out[0], DT_INT64);
    return job.splits && splits &&
           measure_rows(splits, row_count(c->in[1]), FOR_CPU(ragged_loops)->measure_mask, &job) &&
           deliver_splits(c->out[0], splits);
}

// The splits of what a mask keeps of each row.
DEFINE_OP(RaggedSplitsOfMask, .signature = "mask: bool, splits: T=index -> kept_splits", .flags = OP_INTERNAL,
          .shape = masked_shape, .kernel = masked_kernel);

static bool chain_shape(Call *c) {
    if (c->n_in == 0) return MALFORMED("there are no splits to chain");
    int64_t rows = 0;
    for (int i = 0; i < c->n_in; i++) {
        if (!require_splits(c->in[i])) return false;
        rows = rows == UNKNOWN || c->in[i]->count == UNKNOWN ? UNKNOWN : rows + row_count(c->in[i]);
    }
    return set_splits(c, 0, c->in[0]->dtype, rows);
}

typedef struct Shifting {
    int64_t *out;
    const int64_t *in;
    int64_t shift;
} Shifting;

static void shift_task(void *context, int64_t begin, int64_t end) {
    const Shifting job = *(const Shifting *)context;
    for (int64_t i = begin; i < end; i++) job.out[i] = job.in[i] + job.shift;
}

void shift_splits(int64_t *out, const int64_t *in, int64_t count, int64_t shift) {
    parallel_for(count, grain_for_bytes(2 * sizeof *out), shift_task, &(Shifting){out, in, shift});
}

SCOPED_KERNEL(chain_kernel) {
    int64_t *splits = staging_for(s, c->out[0], DT_INT64), *last = splits;
    if (!splits) return false;
    *last = 0;
    for (int i = 0; i < c->n_in; last += row_count(c->in[i++])) {
        const int64_t *own = elements_in(s, c->in[i], DT_INT64);
        if (!own) return false;
        shift_splits(last + 1, own + 1, row_count(c->in[i]), *last - own[0]);
    }
    return deliver_splits(c->out[0], splits);
}

// The splits of the rows of each input in turn. An input need not start at 0.
DEFINE_OP(RaggedChainSplits, .signature = "splits: N*T=index -> chained", .flags = OP_INTERNAL, .shape = chain_shape,
          .kernel = chain_kernel);

// Reads the optional number of rows, input 1. Without it, that is one more than the largest id.
static bool ids_shape(Call *c) {
    int64_t rows = UNKNOWN_VALUE;
    if (!require_rank(c->in[0], "the row ids", 1, 1) || (c->n_in > 1 && !read_int(c, 1, "nrows", &rows))) return false;
    if ((rows < 0 && rows != UNKNOWN_VALUE) || rows == INT64_MAX) {
        return MALFORMED("there cannot be %lld rows", (long long)rows);
    }
    return set_splits(c, 0, c->in[0]->dtype, max_i64(rows, UNKNOWN)) &&
           (c->n_out == 1 || set_output(c, 1, DT_INT64, 1, &c->in[0]->count));
}

static bool refuse_id(const Tensor *ids, int64_t rows, bool must_ascend) {
    int64_t at = 0, id = 0, least = 0;
    for (; at < ids->count; at++, least = must_ascend ? id : 0) {
        id = index_at(ids, at);
        if (id < least || id >= rows) break;
    }
    return MALFORMED("the id %lld at position %lld is not in [%lld, %lld)%s", (long long)id, (long long)at,
                     (long long)least, (long long)rows, must_ascend ? "; row ids must ascend" : "");
}

// The staged splits, once their number is settled.
static int64_t *splits_for_ids(Call *c, Scope *s, int64_t largest) {
    const int64_t rows = min_i64(max_i64(largest, -1), INT64_MAX - 2) + 1;
    return c->n_in > 1 || set_splits(c, 0, c->in[0]->dtype, rows) ? staging_for(s, c->out[0], DT_INT64) : NULL;
}

SCOPED_KERNEL(sorted_ids_kernel) {
    const Tensor *ids = c->in[0];
    const int bytes = (int)dtype_size(ids->dtype);
    int64_t *splits = splits_for_ids(c, s, ids->count ? load_index(ids->data, ids->count - 1, bytes) : -1);
    if (!splits) return false;
    const int64_t rows = row_count(c->out[0]);
    return (splits_of_sorted_ids(splits, rows, ids->data, bytes, ids->count) || refuse_id(ids, rows, true)) &&
           deliver_splits(c->out[0], splits);
}

DEFINE_OP(RaggedSplitsOfIds, .signature = "ids: T=index, nrows?: Tn=index -> splits", .flags = OP_INTERNAL,
          .shape = ids_shape, .kernel = sorted_ids_kernel);

SCOPED_KERNEL(group_kernel) {
    const int64_t *ids = elements_in(s, c->in[0], DT_INT64), count = c->in[0]->count;
    int64_t largest = -1;
    for (int64_t i = 0; ids && c->n_in == 1 && i < count; i++) largest = max_i64(largest, ids[i]);
    int64_t *splits = ids ? splits_for_ids(c, s, largest) : NULL, *order = c->out[1]->data;
    if (!splits) return false;
    const int64_t rows = row_count(c->out[0]);
    memset(splits, 0, (size_t)(rows + 1) * sizeof *splits);
    for (int64_t i = 0; i < count; i++) {
        if (ids[i] < 0 || ids[i] >= rows) return refuse_id(c->in[0], rows, false);
        splits[ids[i]]++;
    }
    for (int64_t row = 0; row < rows; row++) splits[row + 1] += splits[row];
    for (int64_t i = count - 1; i >= 0; i--) order[--splits[ids[i]]] = i;
    return deliver_splits(c->out[0], splits);
}

// Row i lists the positions, in order, at which the id is i.
DEFINE_OP(RaggedGroupIds, .signature = "ids: T=index, nrows?: Tn=index -> splits, positions", .flags = OP_INTERNAL,
          .shape = ids_shape, .kernel = group_kernel);

static bool locate_shape(Call *c) {
    if (!may_have_shape(c->in[2], c->in[1]->rank, c->in[1]->dims)) {
        return fail(ERROR_SHAPE_MISMATCH, "rows of shape %s do not match indices of shape %s", SHAPE_TEXT(c->in[1]),
                    SHAPE_TEXT(c->in[2]));
    }
    return require_splits(c->in[0]) && set_output_like(c, 0, DT_INT64, c->in[2]);
}

SCOPED_KERNEL(locate_kernel) {
    const Tensor *splits = c->in[0];
    const int64_t *rows = elements_in(s, c->in[1], DT_INT64), *indices = elements_in(s, c->in[2], DT_INT64);
    const int bytes = (int)dtype_size(splits->dtype);
    for (int64_t i = 0; rows && indices && i < c->out[0]->count; i++) {
        const int64_t row = rows[i], index = indices[i];
        if (!check_row(row, splits)) return false;
        const int64_t start = load_index(splits->data, row, bytes);
        const int64_t length = load_index(splits->data, row + 1, bytes) - start;
        if (index < 0 || index >= length) {
            return fail(ERROR_INVALID_ARGUMENT, "index %lld is not in row %lld, of length %lld", (long long)index,
                        (long long)row, (long long)length);
        }
        ((int64_t *)c->out[0]->data)[i] = start + index;
    }
    return true;
}

// Where among the values each index into a row points.
DEFINE_OP(RaggedLocate, .signature = "splits: T=index, rows: Trows=index, indices: Tindices=index -> positions",
          .flags = OP_INTERNAL, .shape = locate_shape, .kernel = locate_kernel);
