// Ops that read and write diagonals. Several diagonals are packed as the rows of a matrix, from the highest down.
#include "base/pool.h"
#include "kernels/copy.h"
#include "ops/linalg/matrices.h"
#include "ops/movement/movement.h"

// The first word tells where short superdiagonals stand in their rows, and the second subdiagonals.
#define ALIGN "align: {LEFT_RIGHT|RIGHT_LEFT|LEFT_LEFT|RIGHT_RIGHT}=RIGHT_LEFT"
enum { LEFT_RIGHT, RIGHT_LEFT, LEFT_LEFT, RIGHT_RIGHT };

// Diagonals `lowest` to `highest` of matrices, where the longest has `length` elements. The plan of the matrix ops.
typedef struct Diagonals {
    bool is_known;  // Whether the next two are.
    int64_t lowest, highest;
    int64_t rows, columns, length;
} Diagonals;

static bool read_range(Call *c, int index, Diagonals *d) {
    Ints k;
    if (!read_ints(c, index, "k", 0, 1, &k)) return false;
    if (k.count == 0 || k.count > 2 || (k.is_complete && k.values[0] > k.values[k.count - 1])) {
        return fail(ERROR_INVALID_SHAPE, "k must be one diagonal, or the lowest and the highest, but is %s",
                    INTS_TEXT(k.count, k.values));
    }
    d->is_known = k.is_complete;
    d->lowest = d->is_known ? k.values[0] : 0;
    d->highest = d->is_known ? k.values[k.count - 1] : 0;
    return true;
}

static int64_t length_between(const Diagonals *d, int64_t lowest, int64_t highest) {
    return max_i64(min_i64(d->rows + min_i64(highest, 0), d->columns - max_i64(lowest, 0)), 0);
}

// The shape in which the diagonals that input `k_input` names are packed, for the matrices of input 0.
static bool packed_shape(Call *c, int k_input, Shape *packed) {
    const Tensor *x = c->in[0];
    Diagonals *d = PLAN(c, Diagonals);
    if (!require_matrices(x, "input") || !read_range(c, k_input, d)) return false;
    d->rows = dim_of(x, -2);
    d->columns = dim_of(x, -1);
    if ((d->rows != UNKNOWN && d->lowest < 0 && d->lowest <= -d->rows) ||
        (d->columns != UNKNOWN && d->highest > 0 && d->highest >= d->columns)) {
        return fail(ERROR_INVALID_SHAPE, "shape %s lacks some of diagonals %lld to %lld", SHAPE_TEXT(x),
                    (long long)d->lowest, (long long)d->highest);
    }
    copy_batch_shape(packed, x);
    if (!d->is_known && c->in[k_input]->count != 1) packed->rank = UNKNOWN;
    if (packed->rank == UNKNOWN) return true;
    const bool has_length = d->is_known && d->rows != UNKNOWN && d->columns != UNKNOWN;
    if (d->lowest < d->highest) packed->dims[packed->rank++] = d->highest - d->lowest + 1;
    packed->dims[packed->rank++] = d->length = has_length ? length_between(d, d->lowest, d->highest) : UNKNOWN;
    return true;
}

// A move between matrices and their packed diagonals. The output is first set to `background`, if there is one.
typedef struct Move {
    const Diagonals *diagonals;
    int64_t align;
    const Tensor *matrices, *packed;
    bool packs;
    const Tensor *background;  // A scalar, or of the output's shape.
} Move;

static void move_batch(void *context, int64_t begin, int64_t end) {
    const Move *m = context;
    const Diagonals *d = m->diagonals;
    const int64_t bytes = (int64_t)dtype_size(m->matrices->dtype), batch = end - begin;
    const int64_t matrix_step = d->rows * d->columns, packed_step = (d->highest - d->lowest + 1) * d->length;
    char *matrices = (char *)m->matrices->data + begin * matrix_step * bytes;
    char *packed = (char *)m->packed->data + begin * packed_step * bytes;
    const int64_t out_step = m->packs ? packed_step : matrix_step, in_step = m->packs ? matrix_step : packed_step;
    if (m->background && m->background->rank == 0) {
        fill_elements(m->packs ? packed : matrices, m->background->data, bytes, batch * out_step);
    } else if (m->background && m->background->data != m->matrices->data) {
        copy_bytes(matrices, (char *)m->background->data + begin * out_step * bytes, batch * out_step * bytes);
    }
    for (int64_t k = d->highest; m->packed->count > 0 && k >= d->lowest; k--) {
        const int64_t length = length_between(d, k, k);
        const bool is_right = m->align == RIGHT_RIGHT || m->align == (k > 0 ? RIGHT_LEFT : LEFT_RIGHT);
        char *in_matrix = matrices + (k > 0 ? k : -k * d->columns) * bytes;
        char *in_row = packed + ((d->highest - k) * d->length + is_right * (d->length - length)) * bytes;
        Copy copy;
        copy_start(&copy, m->packs ? in_row : in_matrix, m->packs ? in_matrix : in_row, bytes);
        copy_append(&copy, batch, out_step, in_step);
        copy_append(&copy, length, m->packs ? 1 : d->columns + 1, m->packs ? d->columns + 1 : 1);
        if (length > 0) copy_run(&copy);
    }
}

// Small matrices go a few at a time, so that each is finished while it is in the cache.
static bool move_diagonals(Call *c, const Tensor *matrices, const Tensor *packed, const Tensor *background) {
    Move move = {PLAN(c, Diagonals), c->attrs[0].i, matrices, packed, packed == c->out[0], background};
    const int64_t batch = matrix_count(matrices), bytes = (int64_t)tensor_bytes(matrices) / batch;
    parallel_for(batch,
                 bytes > 0 && bytes <= COPY_BLOCK_BYTES ? even_grain(batch, grain_for_bytes(3 * bytes), 1) : batch,
                 move_batch, &move);
    return true;
}

static Tensor *diagonals_of(Scope *s, const Backward *b, Tensor *matrices, Tensor *k) {
    return CALL_WITH(s, MatrixDiagPartV3, b->attrs, matrices, k, scalar_like(s, 0, matrices));
}

// Settles the sizes that are -1: as small as the diagonals allow, and square if both are.
static bool settle_sizes(Diagonals *d, const Tensor *packed) {
    const int64_t least_rows = d->length - min_i64(d->highest, 0), least_columns = d->length + max_i64(d->lowest, 0);
    if (d->rows == -1 && d->columns == -1) d->rows = d->columns = max_i64(least_rows, least_columns);
    if (d->rows == -1) d->rows = least_rows;
    if (d->columns == -1) d->columns = least_columns;
    if (min_i64(d->rows - least_rows, d->columns - least_columns) == 0) return true;
    return fail(ERROR_SHAPE_MISMATCH, "diagonals %lld to %lld of shape %s do not fit %lld rows and %lld columns",
                (long long)d->lowest, (long long)d->highest, SHAPE_TEXT(packed), (long long)d->rows,
                (long long)d->columns);
}

static bool matrix_diag_shape(Call *c) {
    const Tensor *packed = c->in[0];
    Diagonals *d = PLAN(c, Diagonals);
    if (!read_range(c, 1, d) || !read_int(c, 2, "num_rows", &d->rows) || !read_int(c, 3, "num_cols", &d->columns) ||
        !require_rank(c->in[4], "padding_value", 0, 0)) {
        return false;
    }
    const int packed_axes = 1 + (d->lowest < d->highest);
    if (!require_rank(packed, "diagonal", packed_axes, MAX_RANK)) return false;
    if (packed->rank == UNKNOWN || (!d->is_known && c->in[1]->count != 1))
        return set_output_of_rank(c, packed, UNKNOWN);
    if (packed_axes == 2 && !merge_dim(&(int64_t){d->highest - d->lowest + 1}, dim_of(packed, -2))) {
        return fail(ERROR_SHAPE_MISMATCH, "shape %s does not have a row for each of diagonals %lld to %lld",
                    SHAPE_TEXT(packed), (long long)d->lowest, (long long)d->highest);
    }
    d->length = dim_of(packed, -1);
    if (d->is_known && d->length != UNKNOWN && d->rows != UNKNOWN_VALUE && d->columns != UNKNOWN_VALUE &&
        !settle_sizes(d, packed)) {
        return false;
    }
    int64_t dims[MAX_RANK + 1];
    int rank = 0;
    for (; rank < packed->rank - packed_axes; rank++) dims[rank] = packed->dims[rank];
    dims[rank++] = max_i64(d->rows, UNKNOWN);
    dims[rank++] = max_i64(d->columns, UNKNOWN);
    return set_output(c, 0, packed->dtype, rank, dims);
}

static bool matrix_diag_kernel(Call *c) { return move_diagonals(c, c->out[0], c->in[0], c->in[4]); }

static bool is_main_diagonal(const Tensor *k) {
    Ints ints;
    return known_ints(k, &ints) && ints.count == 1 && ints.values[0] == 0;
}

static void matrix_diag_gradient(Scope *s, const Backward *b) {
    if (!wants(b, 0)) return;
    Tensor *packed = b->in[0], *k = b->in[1];
    if (dim_of(packed, -1) > 0 || is_main_diagonal(k)) {
        give(s, b, 0, diagonals_of(s, b, b->grad[0], k));
        return;
    }
    // An empty diagonal may lie just outside its matrix, where none can be read. The main one is then cut to nothing.
    Tensor *zero = int_scalar(s, 0), *one = int_scalar(s, 1);
    Tensor *length = CALL(s, Gather, shape_of(s, packed), sub(s, rank_of(s, packed), one));
    Tensor *read = diagonals_of(s, b, b->grad[0], mul(s, k, cast_to(s, CALL(s, Greater, length, zero), DT_INT32)));
    Tensor *cut = CALL(s, GatherV2, read, CALL(s, Range, zero, length, one), int_scalar(s, -1));
    give(s, b, 0, reshape_like(s, cut, packed));
}

DEFINE_OP(MatrixDiagV3,
          .signature = "diagonal: T=any, k: int32, num_rows: int32, num_cols: int32, padding_value: T; " ALIGN
                       " -> output",
          .flags = OP_MOVES_DATA, .shape = matrix_diag_shape, .kernel = matrix_diag_kernel,
          .gradient = matrix_diag_gradient, .batch = batch_first_input);

static bool matrix_diag_part_shape(Call *c) {
    Shape packed;
    return require_rank(c->in[2], "padding_value", 0, 0) && packed_shape(c, 1, &packed) &&
           set_output(c, 0, c->in[0]->dtype, packed.rank, packed.dims);
}

static bool matrix_diag_part_kernel(Call *c) {
    const Diagonals *d = PLAN(c, Diagonals);
    return move_diagonals(c, c->in[0], c->out[0], d->lowest < d->highest ? c->in[2] : NULL);
}

static void matrix_diag_part_gradient(Scope *s, const Backward *b) {
    if (wants(b, 0))
        give(s, b, 0, CALL_WITH(s, MatrixSetDiagV3, b->attrs, zeros_like(s, b->in[0]), b->grad[0], b->in[1]));
}

DEFINE_OP(MatrixDiagPartV3, .signature = "input: T=any, k: int32, padding_value: T; " ALIGN " -> diagonal",
          .flags = OP_MOVES_DATA, .shape = matrix_diag_part_shape, .kernel = matrix_diag_part_kernel,
          .gradient = matrix_diag_part_gradient, .batch = batch_first_input);

static bool set_diag_shape(Call *c) {
    const Tensor *diagonal = c->in[1];
    Shape packed;
    if (!packed_shape(c, 2, &packed)) return false;
    if (merge_shape(&packed, diagonal->rank, diagonal->dims)) return shape_like_input(c);
    return fail(ERROR_SHAPE_MISMATCH, "these diagonals of shape %s have shape %s, not %s", SHAPE_TEXT(c->in[0]),
                SHAPE_TEXT(&packed), SHAPE_TEXT(diagonal));
}

static bool set_diag_kernel(Call *c) { return move_diagonals(c, c->out[0], c->in[1], c->in[0]); }

static void set_diag_gradient(Scope *s, const Backward *b) {
    if (wants(b, 0))
        give(s, b, 0, CALL_WITH(s, MatrixSetDiagV3, b->attrs, b->grad[0], zeros_like(s, b->in[1]), b->in[2]));
    if (wants(b, 1)) give(s, b, 1, diagonals_of(s, b, b->grad[0], b->in[2]));
}

static bool set_diag_batch(Scope *s, const Batch *b) {
    if (b->is_batched[2] || unbatched_rank(b, 0) < 2) return false;
    b->out[0] = CALL_WITH(s, MatrixSetDiagV3, b->attrs, batched_input(s, b, 0), batched_input(s, b, 1), b->in[2]);
    return true;
}

DEFINE_OP(MatrixSetDiagV3, .signature = "input: T=any, diagonal: T, k: int32; " ALIGN " -> output",
          .flags = OP_MOVES_DATA, .shape = set_diag_shape, .kernel = set_diag_kernel, .overwrites = 1,
          .gradient = set_diag_gradient, .batch = set_diag_batch);

static bool diag_shape(Call *c) {
    const Tensor *x = c->in[0];
    if (!require_rank(x, "diagonal", 1, MAX_RANK / 2)) return false;
    int64_t dims[MAX_RANK];
    for (int i = 0; i < x->rank; i++) dims[i] = dims[x->rank + i] = x->dims[i];
    return set_output(c, 0, x->dtype, x->rank == UNKNOWN ? UNKNOWN : 2 * x->rank, dims);
}

static bool diag_kernel(Call *c) {
    const Tensor *x = c->in[0];
    fill_elements(c->out[0]->data, zero_element, dtype_size(x->dtype), c->out[0]->count);
    Copy copy;
    copy_start(&copy, c->out[0]->data, x->data, dtype_size(x->dtype));
    copy_append(&copy, x->count, x->count + 1, 1);
    copy_run(&copy);
    return true;
}

static void diag_gradient(Scope *s, const Backward *b) { give(s, b, 0, CALL(s, DiagPart, b->grad[0])); }

DEFINE_OP(Diag, .signature = "diagonal: T=number -> output", .flags = OP_MOVES_DATA, .shape = diag_shape,
          .kernel = diag_kernel, .gradient = diag_gradient);

static bool diag_part_shape(Call *c) {
    const Tensor *x = c->in[0];
    if (x->rank == UNKNOWN) return set_output_of_rank(c, x, UNKNOWN);
    Shape half;
    shape_copy(&half, x);
    half.rank /= 2;
    if (!merge_shape(&half, x->rank - half.rank, x->dims + half.rank)) {
        return fail(ERROR_SHAPE_MISMATCH, "shape %s does not consist of two equal halves", SHAPE_TEXT(x));
    }
    const int64_t count = dims_product(half.dims, 0, half.rank);
    layout_append(&start_view(c, 0)->layout, count, count + 1);
    return set_output(c, 0, x->dtype, half.rank, half.dims);
}

static void diag_part_gradient(Scope *s, const Backward *b) { give(s, b, 0, CALL(s, Diag, b->grad[0])); }

DEFINE_OP(DiagPart, .signature = "input: T=number -> diagonal", .flags = OP_MOVES_DATA, .shape = diag_part_shape,
          .kernel = read_view, .gradient = diag_part_gradient);
