// Products of a sparse matrix with dense rows: matrix products, sparse segment sums and embedding bags are all one op.
// The entries' row numbers come as vectors, or as the columns `source_column` and `target_column` of matrices.
#include "kernels/sparse/product.h"

#include "core/gradient.h"
#include "ops/sparse/sparse.h"

enum { TABLE, SOURCES, TARGETS, RESULTS, WEIGHTS };           // Inputs.
enum { SOURCE_COLUMN, TARGET_COLUMN, IS_ORDERED, GRADIENT };  // Attributes.
enum { DENSE_GRADIENT, SORTED_ROWS, ROWS_AS_SEEN };

// Checks that the inputs have as many entries as each other, and finds how many.
static bool count_entries(Call *c, int64_t *count) {
    *count = UNKNOWN;
    if (!require_rank(c->in[TABLE], "the table", 1, MAX_RANK)) return false;
    for (int i = SOURCES; i < c->n_in; i++) {
        const Tensor *x = c->in[i];
        if (i == RESULTS || x->rank == UNKNOWN) continue;
        const int64_t column = i == WEIGHTS ? -1 : c->attrs[i - SOURCES].i;
        if (x->rank != (column < 0 ? 1 : 2) || (column >= 0 && (uint64_t)column >= (uint64_t)x->dims[1]) ||
            !merge_dim(count, x->dims[0])) {
            return fail(ERROR_SHAPE_MISMATCH,
                        "indices of shape %s, segment ids of shape %s%s%s do not describe the same entries",
                        SHAPE_TEXT(c->in[SOURCES]), SHAPE_TEXT(c->in[TARGETS]),
                        i == WEIGHTS ? " and weights of shape " : "", i == WEIGHTS ? SHAPE_TEXT(x) : "");
        }
    }
    return true;
}

static Picks picks_of(const Call *c, int input, int64_t limit) {
    const Coordinates of = coordinates_of(c->in[input]);
    return (Picks){of.rows + max_i64(c->attrs[input - SOURCES].i, 0), of.rank, limit};
}

static PickedRows picked_rows_of(const Call *c, const Tensor *results, const Tensor *weights) {
    const Tensor *table = c->in[TABLE];
    return (PickedRows){table->dtype,
                        c->in[SOURCES]->dims[0],
                        dims_product(table->dims, 1, table->rank),
                        picks_of(c, SOURCES, table->dims[0]),
                        picks_of(c, TARGETS, results->dims[0]),
                        table->data,
                        results->data,
                        weights ? weights->data : NULL};
}

// Says what is wrong with the entries. True if nothing is.
static bool check_entries(const PickedRows *job, bool is_ordered) {
    for (int64_t i = 0, previous = 0; i < job->count; i++) {
        for (int side = 0; side < 2; side++) {
            const Picks picks = side ? job->targets : job->sources;
            const int64_t row = picks.at[i * picks.stride];
            if (row < 0 || row >= picks.limit) {
                return fail(ERROR_INVALID_ARGUMENT, "entry %lld names %s %lld, which is not in [0, %lld)", (long long)i,
                            side ? "result row" : "row", (long long)row, (long long)picks.limit);
            }
            if (side && is_ordered && row < previous) {
                return fail(ERROR_INVALID_ARGUMENT, "segment ids must ascend, but entry %lld has %lld after %lld",
                            (long long)i, (long long)row, (long long)previous);
            }
            if (side) previous = row;
        }
    }
    return true;
}

static bool refuse_entries(const PickedRows *job, bool is_ordered) {
    return check_entries(job, is_ordered) && fail(ERROR_INVALID_ARGUMENT, "the indices changed while in use");
}

static bool sum_shape(Call *c) {
    int64_t entries, rows;
    if (!count_entries(c, &entries) || !read_size(c, RESULTS, "num_segments", &rows)) return false;
    Shape shape;
    shape_copy(&shape, c->in[TABLE]);
    shape.dims[0] = rows;
    if (!set_output(c, 0, c->in[TABLE]->dtype, shape.rank, shape.dims)) return false;
    if (c->out[0]->count) return true;
    c->lacks_a_value |= c->is_symbolic;
    if (c->is_symbolic) return true;
    const PickedRows job = picked_rows_of(c, c->out[0], NULL);  // No kernel will run to check the entries.
    return check_entries(&job, c->attrs[IS_ORDERED].i);
}

static bool sum_kernel(Call *c) {
    const PickedRows job = picked_rows_of(c, c->out[0], c->n_in > WEIGHTS ? c->in[WEIGHTS] : NULL);
    const bool is_ordered = c->attrs[IS_ORDERED].i;
    return (is_ordered ? sum_ordered_picks(&job) : sum_picks(&job)) || refuse_entries(&job, is_ordered);
}

// One side of the entries.
typedef struct Side {
    Tensor *numbers;
    Attr column;
} Side;

static Side side_of(const Backward *b, int input) { return (Side){b->in[input], b->attrs[input - SOURCES]}; }

static Tensor *sum_picked(Scope *s, Tensor *table, Side from, Side to, Tensor *count, Tensor *weights) {
    Tensor *in[] = {table, from.numbers, to.numbers, count, weights};
    return scope_call(s, OP(SumPickedRows), ATTRS(from.column, to.column), in, weights ? 5 : 4);
}

// The table's gradient as one row for each that was used.
static void give_used_rows(Scope *s, const Backward *b, Tensor *weights) {
    Tensor *sources = b->in[SOURCES], *used[2];
    const int64_t column = b->attrs[SOURCE_COLUMN].i;
    if (column >= 0) sources = CALL(s, GatherV2, sources, int_scalar(s, column), int_scalar(s, 1));
    if (b->attrs[GRADIENT].i == SORTED_ROWS) {
        scope_apply(s, OP(SparseGroup), NULL, INPUTS(expand_dims(s, sources, 1)), used, 2);
        used[0] = reshape(s, used[0], INT_VECTOR(s, -1));
    } else {
        scope_apply(s, OP(Unique), ATTRS({.i = DT_INT64}), INPUTS(sources), used, 2);
    }
    give_rows(s, b, TABLE,
              sum_picked(s, b->grad[0], side_of(b, TARGETS), (Side){used[1], {.i = -1}}, size_of(s, used[0]), weights),
              used[0]);
}

static void sum_gradient(Scope *s, const Backward *b) {
    Tensor *weights = b->n_in > WEIGHTS ? b->in[WEIGHTS] : NULL, *table = b->in[TABLE];
    if (wants(b, TABLE) && b->attrs[GRADIENT].i != DENSE_GRADIENT) {
        give_used_rows(s, b, weights);
    } else if (wants(b, TABLE)) {
        give(s, b, TABLE,
             sum_picked(s, b->grad[0], side_of(b, TARGETS), side_of(b, SOURCES), axis_size(s, table, 0), weights));
    }
    if (weights && wants(b, WEIGHTS)) {
        give(s, b, WEIGHTS,
             CALL_WITH(s, DotPickedRows, ATTRS(b->attrs[0], b->attrs[1]), table, b->in[SOURCES], b->in[TARGETS],
                       b->grad[0]));
    }
}

#define ENTRIES "table: T=float32|float64, sources: int64, targets: int64, "
#define COLUMNS "source_column: int=-1, target_column: int=-1"

// Row t of the `count` in the output is the sum of `weights[i] * table[sources[i]]` over the entries with target t.
DEFINE_OP(SumPickedRows,
          .signature = ENTRIES "count: Tcount=index, weights?: T; " COLUMNS
                               ", is_ordered: bool=false, "
                               "gradient: {DENSE|SORTED_ROWS|ROWS_AS_SEEN}=DENSE -> output",
          .flags = OP_INTERNAL | OP_COSTLY, .shape = sum_shape, .kernel = sum_kernel, .gradient = sum_gradient,
          .needs = {[TABLE] = NEEDS_IN(WEIGHTS), [WEIGHTS] = NEEDS_IN(TABLE)});

static bool dot_shape(Call *c) {
    const Tensor *table = c->in[TABLE], *other = c->in[RESULTS];
    int64_t entries;
    if (!count_entries(c, &entries)) return false;
    Shape shape;
    shape_copy(&shape, table);
    shape.dims[0] = UNKNOWN;
    if (!may_have_shape(other, shape.rank, shape.dims)) {
        return fail(ERROR_SHAPE_MISMATCH, "the rows of shapes %s and %s differ", SHAPE_TEXT(table), SHAPE_TEXT(other));
    }
    return set_vector(c, 0, table->dtype, entries);
}

static bool dot_kernel(Call *c) {
    const PickedRows job = picked_rows_of(c, c->in[RESULTS], c->out[0]);
    return dot_picks(&job) || refuse_entries(&job, false);
}

static void dot_gradient(Scope *s, const Backward *b) {
    Tensor *table = b->in[TABLE], *other = b->in[RESULTS];
    const Side sources = side_of(b, SOURCES), targets = side_of(b, TARGETS);
    if (wants(b, TABLE)) give(s, b, TABLE, sum_picked(s, other, targets, sources, axis_size(s, table, 0), b->grad[0]));
    if (wants(b, RESULTS))
        give(s, b, RESULTS, sum_picked(s, table, sources, targets, axis_size(s, other, 0), b->grad[0]));
}

// For each entry, the dot product of `table[sources[i]]` and `other[targets[i]]`.
DEFINE_OP(DotPickedRows, .signature = ENTRIES "other: T; " COLUMNS " -> output", .flags = OP_INTERNAL | OP_COSTLY,
          .shape = dot_shape, .kernel = dot_kernel, .gradient = dot_gradient,
          .needs = {[TABLE] = NEEDS_IN(RESULTS), [RESULTS] = NEEDS_IN(TABLE)});
