// Zeroing what lies outside a band around the diagonal.
#include <string.h>

#include "base/pool.h"
#include "ops/linalg/matrices.h"
#include "ops/movement/movement.h"

// Matrices up to this size are masked, many at a time, instead of being copied row by row.
enum { MASK_BYTES = 4096 };

typedef struct Band {
    int64_t below, above;  // How many diagonals are kept on each side.
    int64_t rows, columns;
    size_t element_bytes;
} Band;

typedef struct BandJob {
    const Band *band;
    char *out;
    const char *in, *mask;
    int64_t mask_bytes;
} BandJob;

static bool read_width(Call *c, int index, const char *what, int64_t size, int64_t *width) {
    if (!require_rank(c->in[index], what, 0, 0) || !read_int(c, index, what, width)) return false;
    if (size != UNKNOWN && *width > size) {
        return fail(ERROR_INVALID_SHAPE, "%s = %lld is too large for shape %s", what, (long long)*width,
                    SHAPE_TEXT(c->in[0]));
    }
    if (*width < 0) *width = size;
    return true;
}

static bool band_shape(Call *c) {
    const Tensor *x = c->in[0];
    if (!require_matrices(x, "input")) return false;
    Band *band = PLAN(c, Band);
    *band = (Band){.rows = dim_of(x, -2), .columns = dim_of(x, -1), .element_bytes = dtype_size(x->dtype)};
    return read_width(c, 1, "num_lower", band->rows, &band->below) &&
           read_width(c, 2, "num_upper", band->columns, &band->above) && shape_like_input(c);
}

// Without an input, the band is filled with ones.
static void band_rows(void *context, int64_t begin, int64_t end) {
    const BandJob *job = context;
    const Band band = *job->band;
    const size_t row_bytes = band.columns * band.element_bytes;
    for (int64_t row = begin % band.rows, count; begin < end;
         begin += count, row = row + count == band.rows ? 0 : row + count) {
        size_t first = min_i64(max_i64(row - band.below, 0), band.columns) * band.element_bytes;
        size_t stop = min_i64(row + band.above + 1, band.columns) * band.element_bytes;
        // Below the square of a tall matrix, the rows are all left out or all kept, and count as one.
        const bool is_last_kind = first == row_bytes || (stop == row_bytes && band.below >= band.rows);
        count = is_last_kind ? min_i64(band.rows - row, end - begin) : 1;
        first *= count, stop *= count;
        char *out = job->out + begin * row_bytes;
        memset(out, 0, first);
        if (job->in) {
            memcpy(out + first, job->in + begin * row_bytes + first, stop - first);
        } else {
            memset(out + first, -1, stop - first);
        }
        memset(out + stop, 0, count * row_bytes - stop);
    }
}

static void mask_bytes(void *context, int64_t begin, int64_t end) {
    const BandJob job = *(const BandJob *)context;
    for (; begin < end; begin += job.mask_bytes) {
        const int64_t count = min_i64(job.mask_bytes, end - begin);
        for (int64_t i = 0; i < count; i++) job.out[begin + i] = (char)(job.in[begin + i] & job.mask[i]);
    }
}

static bool band_kernel(Call *c) {
    const Band *band = PLAN(c, Band);
    const int64_t matrices = matrix_count(c->in[0]), row_bytes = band->columns * (int64_t)band->element_bytes;
    const int64_t matrix_bytes = band->rows * row_bytes, masked = min_i64(MASK_BYTES / matrix_bytes, matrices / 8);
    BandJob job = {band, c->out[0]->data, c->in[0]->data};
    if (masked == 0) {
        parallel_for_items(matrices * band->rows, 2 * row_bytes + 64, band_rows, &job);
        return true;
    }
    _Alignas(64) char mask[MASK_BYTES];
    band_rows(&(BandJob){band, mask}, 0, band->rows);
    job.mask = mask;
    job.mask_bytes = masked * matrix_bytes;
    for (int64_t done = matrix_bytes; done < job.mask_bytes; done *= 2) {
        memcpy(mask + done, mask, min_i64(done, job.mask_bytes - done));
    }
    parallel_for(matrices * matrix_bytes, grain_for_bytes(2 * job.mask_bytes) * job.mask_bytes, mask_bytes, &job);
    return true;
}

static void band_gradient(Scope *s, const Backward *b) {
    give(s, b, 0, CALL(s, MatrixBandPart, b->grad[0], b->in[1], b->in[2]));
}

DEFINE_OP(MatrixBandPart, .signature = "input: T=any, num_lower: Tindex=index, num_upper: Tindex -> band",
          .flags = OP_MOVES_DATA, .shape = band_shape, .kernel = band_kernel, .gradient = band_gradient,
          .batch = batch_first_input);
