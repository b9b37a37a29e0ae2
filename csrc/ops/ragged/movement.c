// Ops that copy ranges of items into new rows.
#include "kernels/layout.h"
#include "kernels/selection.h"
#include "ops/ragged/splits.h"

#define MOVES (OP_MOVES_DATA | OP_INTERNAL)

static RangeSource source_of(const Tensor *values, const int64_t *starts, const int64_t *splits) {
    return (RangeSource){values->data, (const char *)values->data + tensor_bytes(values), starts, splits};
}

// The outputs are values like input 0, whose first `axes` axes become one, and splits like input 1.
static bool set_ragged(Call *c, int axes, int64_t rows) {
    return set_items(c, c->in[0], axes, 1, &(int64_t){UNKNOWN}) && set_splits(c, 1, c->in[1]->dtype, rows);
}

// Finishes such an op, each of whose rows is one range.
static bool copy_ranges(Call *c, int axes, const int64_t *starts, const int64_t *splits, int64_t step) {
    const int64_t rows = row_count(c->out[1]);
    if (!deliver_splits(c->out[1], splits) || !set_items(c, c->in[0], axes, 1, &splits[rows])) return false;
    const RangeSource source = source_of(c->in[0], starts, splits);
    RangeCopy job = {c->out[0]->data, splits, item_bytes_of(c->in[0], axes), 1, step, &source, 1};
    if (c->out[0]->count) parallel_rows(splits, rows, job.item_bytes, FOR_CPU(ragged_loops)->copy, &job);
    return true;
}

// Applying the op to the items' numbers tells where each item of the gradient belongs. Values are at every other one
// of the first `2 * n_sources` inputs.
static void give_by_origin(Scope *s, const Backward *b, int n_sources, Tensor *filler) {
    Tensor **in = SCOPE_ARRAY(s, Tensor *, b->n_in), **bounds = SCOPE_ARRAY(s, Tensor *, n_sources + 1), *out[2];
    if (!in || !bounds) return;
    for (int i = 0; i < b->n_in; i++) in[i] = b->in[i];
    if (filler) in[2] = filler;
    bounds[0] = int_scalar(s, 0);
    for (int i = 0; i < n_sources; i++) {
        bounds[i + 1] = add(s, bounds[i], axis_size(s, b->in[2 * i], 0));
        in[2 * i] = numbers(s, bounds[i], bounds[i + 1]);
    }
    scope_apply(s, b->op, b->attrs, in, b->n_in, out, b->n_out);
    Tensor *sums = CALL(s, UnsortedSegmentSum, grad_or_zeros(s, b, 0), out[0], bounds[n_sources]);
    for (int i = 0; i < n_sources; i++) {
        if (!wants(b, 2 * i)) continue;
        Tensor *own = n_sources == 1 ? sums : CALL(s, Gather, sums, in[2 * i]);
        give(s, b, 2 * i, reshape_like(s, own, b->in[2 * i]));
    }
}

static void origin_gradient(Scope *s, const Backward *b) { give_by_origin(s, b, 1, NULL); }

static bool take_shape(Call *c) {
    return require_ragged(c->in[0], c->in[1]) && require_rank(c->in[2], "indices", 1, 1) &&
           set_ragged(c, 1, c->in[2]->count);
}

typedef struct Taking {
    int64_t *starts;
    const Tensor *splits, *indices;
    int64_t items;
} Taking;

// A row that does not exist, or does not lie among the values, gets a negative length.
static void measure_taken(const void *context, int64_t *lengths, int64_t begin, int64_t end) {
    const Taking job = *(const Taking *)context;
    const int split_bytes = (int)dtype_size(job.splits->dtype), index_bytes = (int)dtype_size(job.indices->dtype);
    const void *splits = job.splits->data, *indices = job.indices->data;
    const int64_t rows = row_count(job.splits);
    for (int64_t i = begin; i < end; i++) {
        const int64_t row = load_index(indices, i, index_bytes);
        lengths[i] = -1;
        if (row < 0 || row >= rows) continue;
        const int64_t start = load_index(splits, row, split_bytes), stop = load_index(splits, row + 1, split_bytes);
        job.starts[i] = start;
        if ((start | stop) >= 0 && stop <= job.items) lengths[i] = stop - start;
    }
}

static bool refuse_taken(const Taking *job, const int64_t *splits) {
    int64_t at = 0;
    while (at < job->indices->count - 1 && splits[at] <= splits[at + 1]) at++;
    const int64_t row = index_at(job->indices, at);
    const int bytes = (int)dtype_size(job->splits->dtype);
    return check_row(row, job->splits) &&
           MALFORMED("row %lld cannot run from %lld to %lld of %lld values", (long long)row,
                     (long long)load_index(job->splits->data, row, bytes),
                     (long long)load_index(job->splits->data, row + 1, bytes), (long long)job->items);
}

// Only the rows that are taken are checked, so the time does not depend on the others.
SCOPED_KERNEL(take_kernel) {
    const Taking job = {scratch(s, DT_INT64, c->in[2]->count), c->in[1], c->in[2], c->in[0]->dims[0]};
    int64_t *splits = staging_for(s, c->out[1], DT_INT64);
    return job.starts && splits &&
           (measure_rows(splits, job.indices->count, measure_taken, &job) || refuse_taken(&job, splits)) &&
           copy_ranges(c, 1, job.starts, splits, 1);
}

DEFINE_OP(RaggedTakeRows,
          .signature = "values: T=any, splits: Tsplits=index, indices: Tindices=index -> output, output_splits",
          .flags = MOVES, .shape = take_shape, .kernel = take_kernel, .gradient = origin_gradient);

static bool slice_shape(Call *c) {
    return require_ragged(c->in[0], c->in[1]) &&
           (may_have_shape(c->in[2], 1, &(int64_t){3}) || MALFORMED("a slice needs a scalar start, stop and step")) &&
           set_ragged(c, 1, row_count(c->in[1]));
}

SCOPED_KERNEL(slice_kernel) {
    const int64_t *bounds = c->in[2]->data, step = max_i64(bounds[2], -INT64_MAX), rows = row_count(c->in[1]);
    if (step == 0) return fail(ERROR_INVALID_INDEXER, "the step of a slice cannot be 0");
    const int64_t begin = !c->attrs[0].i ? bounds[0] : step > 0 ? 0 : -1;
    const int64_t end = !c->attrs[1].i ? bounds[1] : step > 0 ? INT64_MAX : INT64_MIN;
    const int64_t *old = checked_splits(s, c->in[1], c->in[0]->dims[0], NULL);
    const RowSlicing job = {scratch(s, DT_INT64, rows), old, begin, end, step};
    int64_t *splits = staging_for(s, c->out[1], DT_INT64);
    return old && job.starts && splits && measure_rows(splits, rows, FOR_CPU(ragged_loops)->measure_slices, &job) &&
           copy_ranges(c, 1, job.starts, splits, step);
}

// `row[start:stop:step]` for each row.
DEFINE_OP(RaggedSliceRows,
          .signature =
              "values: T=any, splits: Tsplits=index, bounds: int64; lacks_start: bool, lacks_stop: bool "
              "-> output, output_splits",
          .flags = MOVES, .shape = slice_shape, .kernel = slice_kernel, .gradient = origin_gradient);

// The inputs are values and splits in turn, and then how often all rows, and the contents of each, are repeated.
static bool join_shape(Call *c) {
    const Tensor *first = c->in[0];
    Ints times;
    if (c->n_in < 3 || c->n_in % 2 == 0) return MALFORMED("each tensor of values needs its splits");
    if (!read_ints(c, c->n_in - 1, "multiples", 1, 1, &times)) return false;
    if (times.count != 2) return MALFORMED("there must be 2 multiples, not %d", times.count);
    int64_t rows = UNKNOWN;
    for (int i = 0; i < c->n_in - 1; i += 2) {
        const Tensor *values = c->in[i], *splits = c->in[i + 1];
        if (values->dtype != first->dtype || !dtype_in(splits->dtype, INDEX_TYPES)) {
            return fail(ERROR_INVALID_DTYPE,
                        "values of dtype %s with splits of dtype %s cannot join values of dtype %s",
                        dtype_name(values->dtype), dtype_name(splits->dtype), dtype_name(first->dtype));
        }
        if (!require_ragged(values, splits)) return false;
        bool fits = values->rank == UNKNOWN || first->rank == UNKNOWN || values->rank == first->rank;
        for (int j = 1; fits && j < first->rank; j++) fits = merge_dim(&(int64_t){first->dims[j]}, dim_of(values, j));
        if (!fits || !merge_dim(&rows, row_count(splits))) {
            return fail(ERROR_SHAPE_MISMATCH, "%lld rows with values of shape %s cannot join %lld with shape %s",
                        (long long)row_count(splits), SHAPE_TEXT(values), (long long)rows, SHAPE_TEXT(first));
        }
    }
    const int64_t outer = times.values[0], inner = times.values[1];
    if (outer == UNKNOWN_VALUE) rows = UNKNOWN;
    if ((outer < 0 && outer != UNKNOWN_VALUE) || (inner < 0 && inner != UNKNOWN_VALUE) ||
        (rows != UNKNOWN && (__builtin_mul_overflow(rows, outer, &rows) || rows == INT64_MAX))) {
        return MALFORMED("rows cannot be repeated %s times", INTS_TEXT(2, times.values));
    }
    return set_ragged(c, 1, rows);
}

// Writes the splits after rows [begin, end) of a RangeCopy, which are its own.
static void join_splits(void *context, int64_t begin, int64_t end) {
    const RangeCopy job = *(const RangeCopy *)context;
    int64_t *splits = (int64_t *)job.splits + 1;
    for (int i = 0; i < job.n_sources; i++) {
        const int64_t *own = job.sources[i].splits + 1;
        for (int64_t row = begin; row < end; row++) splits[row] = (i ? splits[row] : 0) + own[row];
    }
    for (int64_t row = begin; job.times != 1 && row < end; row++) splits[row] *= job.times;
}

SCOPED_KERNEL(join_kernel) {
    const int n_sources = c->n_in / 2;
    const int64_t *times = c->in[c->n_in - 1]->data, outer = times[0], inner = times[1], rows = row_count(c->in[1]);
    RangeSource *sources = SCOPE_ARRAY(s, RangeSource, n_sources);
    int64_t *splits = staging_for(s, c->out[1], DT_INT64), items = 0, all_items;
    if (!sources || !splits) return false;
    bool overflows = false;
    for (int i = 0; i < n_sources; i++) {
        const int64_t *own = checked_splits(s, c->in[2 * i + 1], c->in[2 * i]->dims[0], NULL);
        if (!own) return false;
        sources[i] = source_of(c->in[2 * i], own, own);
        overflows |= __builtin_add_overflow(items, own[rows], &items);
    }
    if (overflows || __builtin_mul_overflow(items, inner, &items) || __builtin_mul_overflow(items, outer, &all_items)) {
        return MALFORMED("rows cannot be repeated %s times", INTS_TEXT(2, times));
    }
    RangeCopy job = {NULL, splits, item_bytes_of(c->in[0], 1), inner, 1, sources, n_sources};
    splits[0] = 0;
    if (outer) parallel_for(rows, grain_for_bytes(16 * (int64_t)n_sources), join_splits, &job);
    for (int64_t copy = 1; rows && copy < outer; copy++)
        shift_splits(splits + copy * rows + 1, splits + 1, rows, copy * items);
    if (!deliver_splits(c->out[1], splits) || !set_items(c, c->in[0], 1, 1, &all_items)) return false;
    if (c->out[0]->count == 0) return true;
    job.out = c->out[0]->data;
    parallel_rows(splits, rows, job.item_bytes, FOR_CPU(ragged_loops)->copy, &job);
    const int64_t bytes = items * job.item_bytes;
    for (int64_t done = 1; done < outer; done *= 2)
        copy_bytes(job.out + done * bytes, job.out, (size_t)(min_i64(done, outer - done) * bytes));
    return true;
}

static void join_gradient(Scope *s, const Backward *b) { give_by_origin(s, b, b->n_in / 2, NULL); }

// Joins the rows that have the same number, and tiles the result.
DEFINE_OP(RaggedJoinRows, .signature = "parts: N*any, multiples: int64 -> output, output_splits", .flags = MOVES,
          .shape = join_shape, .kernel = join_kernel, .gradient = join_gradient);

static bool pad_shape(Call *c) {
    int64_t width = UNKNOWN_VALUE;
    if (!require_ragged(c->in[0], c->in[1]) || !require_rank(c->in[2], "default_value", 0, 0) ||
        (c->n_in > 3 && !read_int(c, 3, "the width", &width))) {
        return false;
    }
    return set_items(c, c->in[0], 1, 2, (int64_t[]){row_count(c->in[1]), max_i64(width, UNKNOWN)});
}

SCOPED_KERNEL(pad_kernel) {
    const Tensor *values = c->in[0];
    int64_t rows = row_count(c->in[1]), longest;
    const int64_t *splits = checked_splits(s, c->in[1], values->dims[0], &longest);
    const bool has_width = c->n_in > 3 && index_at(c->in[3], 0) >= 0;
    if (!splits || (!has_width && !set_items(c, values, 1, 2, (int64_t[]){rows, longest}))) return false;
    const RangeSource source = source_of(values, splits, splits);
    RowPadding job = {c->out[0]->data,
                      source.data,
                      source.end,
                      c->in[2]->data,
                      splits,
                      item_bytes_of(values, 1),
                      (int64_t)dtype_size(values->dtype),
                      c->out[0]->dims[1]};
    if (c->out[0]->count)
        parallel_for(rows, grain_for_bytes(job.width * job.item_bytes), FOR_CPU(ragged_loops)->pad, &job);
    return true;
}

static void pad_gradient(Scope *s, const Backward *b) {
    if (wants(b, 0)) give_by_origin(s, b, 1, int_scalar(s, -1));
    if (!wants(b, 2)) return;
    Tensor *is_padding =
        CALL(s, RaggedPad, zeros_like(s, b->in[0]), b->in[1], ones_like(s, b->in[2]), axis_size(s, b->out[0], 1));
    give(s, b, 2, CALL(s, Sum, mul(s, b->grad[0], is_padding)));
}

// Makes the rows equally long. A width that is negative or left out means that of the longest.
DEFINE_OP(RaggedPad, .signature = "values: T=any, splits: Tsplits=index, default_value: T, width?: Tw=index -> output",
          .flags = MOVES, .shape = pad_shape, .kernel = pad_kernel, .gradient = pad_gradient);

static bool unpad_shape(Call *c) {
    if (!require_rank(c->in[0], "tensor", 2, MAX_RANK) || !require_rank(c->in[1], "lengths", 1, 1)) return false;
    int64_t rows = dim_of(c->in[0], 0);
    if (!merge_dim(&rows, c->in[1]->count)) {
        return fail(ERROR_SHAPE_MISMATCH, "%lld lengths do not fit shape %s", (long long)c->in[1]->count,
                    SHAPE_TEXT(c->in[0]));
    }
    return set_ragged(c, 2, rows);
}

typedef struct Unpadding {
    int64_t *starts;
    const int64_t *lengths;
    int64_t width;
} Unpadding;

static void measure_unpadded(const void *context, int64_t *lengths, int64_t begin, int64_t end) {
    const Unpadding job = *(const Unpadding *)context;
    for (int64_t row = begin; row < end; row++) {
        job.starts[row] = row * job.width;
        lengths[row] = min_i64(max_i64(job.lengths[row], 0), job.width);
    }
}

SCOPED_KERNEL(unpad_kernel) {
    const int64_t rows = c->in[0]->dims[0];
    const Unpadding job = {scratch(s, DT_INT64, rows), elements_in(s, c->in[1], DT_INT64), c->in[0]->dims[1]};
    int64_t *splits = staging_for(s, c->out[1], DT_INT64);
    return job.starts && job.lengths && splits && measure_rows(splits, rows, measure_unpadded, &job) &&
           copy_ranges(c, 2, job.starts, splits, 1);
}

static void unpad_gradient(Scope *s, const Backward *b) {
    Tensor *x = b->in[0];
    Tensor *padded = CALL(s, RaggedPad, grad_or_zeros(s, b, 0), b->out[1], scalar_like(s, 0, x), axis_size(s, x, 1));
    give(s, b, 0, reshape_like(s, padded, x));
}

// Keeps the start of each row. Lengths are clamped.
DEFINE_OP(RaggedUnpad, .signature = "tensor: T=any, lengths: Tsplits=index -> output, output_splits", .flags = MOVES,
          .shape = unpad_shape, .kernel = unpad_kernel, .gradient = unpad_gradient, .needs = {NEEDS_OUT(1)});

static bool spread_shape(Call *c) {
    if (!require_ragged(c->in[0], c->in[1])) return false;
    if (!merge_dim(&(int64_t){row_count(c->in[1])}, dim_of(c->in[0], 0))) {
        return fail(ERROR_SHAPE_MISMATCH, "shape %s does not match %lld rows", SHAPE_TEXT(c->in[0]),
                    (long long)row_count(c->in[1]));
    }
    return set_items(c, c->in[0], 1, 1, &(int64_t){UNKNOWN});
}

SCOPED_KERNEL(spread_kernel) {
    const int64_t *splits = checked_splits(s, c->in[1], UNKNOWN, NULL), rows = row_count(c->in[1]);
    if (!splits || !set_items(c, c->in[0], 1, 1, &splits[rows])) return false;
    if (c->out[0]->count) spread_items(c->out[0]->data, c->in[0]->data, splits, rows, item_bytes_of(c->in[0], 1));
    return true;
}

static void spread_gradient(Scope *s, const Backward *b) {
    give(s, b, 0, reshape_like(s, CALL(s, RaggedSum, b->grad[0], b->in[1]), b->in[0]));
}

// Repeats item i once for each item of row i.
DEFINE_OP(RaggedSpread, .signature = "items: T=any, splits: Tsplits=index -> output", .flags = MOVES,
          .shape = spread_shape, .kernel = spread_kernel, .gradient = spread_gradient);
