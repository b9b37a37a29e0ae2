#include "kernels/scatter_sums.h"

#include "base/id_map.h"
#include "kernels/cast.h"
#include "kernels/reduce/workspace.h"
#include "kernels/simd/rows.h"

// The selection of a table of `rows` rows, like those of `s`, by `picks` row numbers.
static Selection by_row_numbers(const Selection *s, int64_t rows, int64_t picks) {
    return (Selection){1, 1, rows, picks, s->row_length, sizeof(int64_t), 1, {rows}};
}

// Sums the updates in blocks, and then changes the table once. Each line has indices of its own.
static bool add_totals(const Selection *s, void *table, const void *indices, const void *part, int64_t part_stride,
                       DType dtype, Combine combine) {
    const int64_t lines = s->batches * s->outer;
    const Selection whole = {1, 1, 1, 1, lines * s->rows * s->row_length, sizeof(int64_t), 1, {1}};
    // Each zero keeps the sign of a zero in the table.
    const double zero = combine == COMBINE_ADD ? -0.0 : 0.0;
    _Alignas(16) char nothing[MAX_ELEMENT_BYTES];
    cast_elements(dtype, nothing, DT_COMPLEX128, (double[]){zero, zero}, 1);
    Segments segments = {indices, s->index_bytes, lines, s->picks, s->rows, .grid = s};
    Workspace space;
    void *totals = workspace_take(&space, whole.row_length * dtype_size(dtype));
    const bool is_done =
        totals && combine_segments(&segments, totals, part, s->row_length, part_stride, dtype, COMBINE_ADD, nothing);
    if (is_done) scatter_rows(&whole, table, &(int64_t){0}, totals, 0, dtype, combine);
    workspace_release(&space);
    return is_done;
}

// Lists the distinct rows, and replaces each of `rows` with its place among them. Returns how many, or -1 on failure.
static int64_t renumber(int64_t *rows, int64_t count, int64_t *distinct) {
    IdMap places = {0};
    int64_t found = 0;
    for (int64_t i = 0; i < count && found >= 0; i++) {
        const int64_t row = rows[i];
        if (row < 0 || (rows[i] = id_map_get(&places, row + 1)) != ABSENT) continue;
        distinct[rows[i] = found] = row;
        found = id_map_set(&places, row + 1, found) ? found + 1 : -1;
    }
    id_map_clear(&places);
    return found;
}

// Adds to a float32 copy of a table of 16-bit floats.
static bool add_widened(const Selection *s, void *table, const void *indices, const void *part, int64_t part_stride,
                        DType dtype, Combine combine) {
    const int64_t length = s->rows * s->row_length, part_length = (s->picks - 1) * part_stride + s->row_length;
    Workspace space;
    float *wide = workspace_take(&space, (length + part_length) * sizeof(float));
    if (!wide) return false;
    float *wide_part = wide + length;
    convert_elements(DT_FLOAT32, wide, dtype, table, length);
    convert_elements(DT_FLOAT32, wide_part, dtype, part, part_length);
    bool is_done = true;
    if (needs_careful_sums(s, DT_FLOAT32, combine)) {
        is_done = add_totals(s, wide, indices, wide_part, part_stride, DT_FLOAT32, combine);
    } else {
        scatter_rows(s, wide, indices, wide_part, part_stride, DT_FLOAT32, combine);
    }
    if (is_done) convert_elements(dtype, table, DT_FLOAT32, wide, length);
    workspace_release(&space);
    return is_done;
}

// Widens just the rows that are picked, so the cost does not depend on the size of the table.
static bool add_to_picked(const Selection *s, void *table, int64_t *rows, const void *part, int64_t part_stride,
                          DType dtype, Combine combine) {
    int64_t *distinct = rows + s->picks;
    const int64_t count = renumber(rows, s->picks, distinct);
    if (count <= 0) return count == 0;
    const Selection picked = by_row_numbers(s, s->rows, count), within = by_row_numbers(s, count, s->picks);
    Workspace space;
    void *copy = workspace_take(&space, count * s->row_length * sizeof(uint16_t));
    if (!copy) return false;
    gather_rows(&picked, copy, table, distinct, sizeof(uint16_t));
    const bool is_done = add_widened(&within, copy, rows, part, part_stride, dtype, combine);
    if (is_done) scatter_rows(&picked, table, distinct, copy, s->row_length, dtype, COMBINE_UPDATE);
    workspace_release(&space);
    return is_done;
}

bool scatter_sums(const Selection *s, void *table, const void *indices, const void *part, int64_t part_stride,
                  DType dtype, Combine combine) {
    enum { RENUMBERING_COST = 32 };  // Of a pick, as the number of elements that could be widened instead.
    const bool is_half = dtype_in(dtype, HALF_TYPES);
    if (!is_half && s->outer == 1) return add_totals(s, table, indices, part, part_stride, dtype, combine);
    const int64_t count = position_count(s);
    Selection flat = by_row_numbers(s, s->batches * s->outer * s->rows, count);
    const bool widens_all = is_half && flat.rows * s->row_length <= count * (s->row_length + RENUMBERING_COST);
    if (widens_all && count == s->picks) return add_widened(s, table, indices, part, part_stride, dtype, combine);
    Workspace space;
    int64_t *rows = workspace_take(&space, count * (1 + is_half) * sizeof *rows);
    if (!rows) return false;
    FOR_CPU(row_loops)->resolve(s, indices, &(Cursor){0}, rows, count);
    if (!is_half) {
        flat = by_row_numbers(s, s->rows, s->picks);
        flat.batches = s->batches * s->outer;
        for (int64_t line = 1; line < flat.batches; line++) {
            for (int64_t i = line * s->picks; i < (line + 1) * s->picks; i++) rows[i] -= line * s->rows;
        }
    }
    const bool is_done = is_half && !widens_all ? add_to_picked(&flat, table, rows, part, part_stride, dtype, combine)
                                                : (is_half ? add_widened : add_totals)(&flat, table, rows, part,
                                                                                       part_stride, dtype, combine);
    workspace_release(&space);
    return is_done;
}
