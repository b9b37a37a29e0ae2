#include "ops/indexing/selecting.h"

#include <string.h>

#include "kernels/layout.h"

// The part has the table's shape, with the indexed axes replaced by the axes of the indices that count picks.
static bool set_part(Call *c, const Tensor *table, const Tensor *indices, IndexedAxes axes, Shape *part) {
    int picks_end = indices->rank - axes.has_coordinates;
    if (table->rank - axes.depth + picks_end - axes.batch_dims > MAX_RANK) {
        return fail(ERROR_INVALID_SHAPE, "indices of shape %s into shape %s would give more than %d axes",
                    SHAPE_TEXT(indices), SHAPE_TEXT(table), MAX_RANK);
    }
    int rank = 0;
    for (int i = 0; i < axes.first; i++) {
        part->dims[rank] = table->dims[i];
        if (i < axes.batch_dims && !merge_dim(&part->dims[rank], indices->dims[i])) {
            return fail(ERROR_SHAPE_MISMATCH, "shape %s and indices of shape %s differ in their %d batch axes",
                        SHAPE_TEXT(table), SHAPE_TEXT(indices), axes.batch_dims);
        }
        rank++;
    }
    for (int i = axes.batch_dims; i < picks_end; i++) part->dims[rank++] = indices->dims[i];
    for (int i = axes.first + axes.depth; i < table->rank; i++) part->dims[rank++] = table->dims[i];
    part->rank = rank;
    PLAN(c, IndexingPlan)->axes = axes;
    return true;
}

bool part_along_axis(Call *c, const Tensor *table, const Tensor *indices, int64_t axis, int64_t batch_dims,
                     Shape *part) {
    PLAN(c, IndexingPlan)->ignores_bad_indices = false;
    part->rank = UNKNOWN;
    int first = UNKNOWN;
    if (table->rank == 0) return require_rank(table, "the indexed tensor", 1, MAX_RANK);
    if (table->rank != UNKNOWN && axis != UNKNOWN_VALUE && !normalize_axis(axis, table->rank, table, &first)) {
        return false;
    }
    if (indices->rank == UNKNOWN) return true;
    if (batch_dims < -indices->rank || batch_dims > indices->rank) {
        return fail(ERROR_INVALID_SHAPE, "batch_dims %lld is out of range for indices of shape %s",
                    (long long)batch_dims, SHAPE_TEXT(indices));
    }
    if (batch_dims < 0) batch_dims += indices->rank;
    if (table->rank == UNKNOWN) return true;
    if (batch_dims > (first == UNKNOWN ? table->rank - 1 : first)) {
        return fail(ERROR_INVALID_SHAPE, "the axis to index in shape %s must come after its %lld batch axes",
                    SHAPE_TEXT(table), (long long)batch_dims);
    }
    IndexedAxes axes = {(int)batch_dims, first == UNKNOWN ? (int)batch_dims : first, 1, false};
    if (!set_part(c, table, indices, axes, part)) return false;
    for (int i = axes.batch_dims; first == UNKNOWN && i < part->rank; i++) part->dims[i] = UNKNOWN;
    return true;
}

bool policy_ignores(const char *policy) { return policy && *policy && strcmp(policy, "IGNORE") == 0; }

bool part_at_coordinates(Call *c, const Tensor *table, const Tensor *indices, const char *policy, int64_t batch_dims,
                         Shape *part) {
    bool ignores = PLAN(c, IndexingPlan)->ignores_bad_indices = policy_ignores(policy);
    if (policy && *policy && !ignores && strcmp(policy, "DEFAULT") != 0 && strcmp(policy, "ERROR") != 0) {
        return fail(ERROR_INVALID_ARGUMENT, "bad_indices_policy must be '', 'DEFAULT', 'ERROR' or 'IGNORE', not '%s'",
                    policy);
    }
    if (batch_dims < 0) return fail(ERROR_INVALID_SHAPE, "batch_dims %lld is negative", (long long)batch_dims);
    if ((table->rank != UNKNOWN && table->rank <= batch_dims) ||
        (indices->rank != UNKNOWN && indices->rank <= batch_dims)) {
        return fail(ERROR_INVALID_SHAPE, "shape %s and indices of shape %s must each have more than %lld axes",
                    SHAPE_TEXT(table), SHAPE_TEXT(indices), (long long)batch_dims);
    }
    int64_t depth = dim_of(indices, -1);
    part->rank = UNKNOWN;
    if (table->rank == UNKNOWN || depth == UNKNOWN) return true;
    if (depth > table->rank - batch_dims) {
        return fail(ERROR_SHAPE_MISMATCH,
                    "indices of shape %s have too many coordinates for shape %s with %lld batch axes",
                    SHAPE_TEXT(indices), SHAPE_TEXT(table), (long long)batch_dims);
    }
    return set_part(c, table, indices, (IndexedAxes){(int)batch_dims, (int)batch_dims, (int)depth, true}, part);
}

void plan_selection(Call *c, const Tensor *table, const Tensor *indices) {
    IndexingPlan *plan = PLAN(c, IndexingPlan);
    IndexedAxes axes = plan->axes;
    Selection *s = &plan->selection;
    s->batches = dims_product(table->dims, 0, axes.batch_dims);
    s->outer = dims_product(table->dims, axes.batch_dims, axes.first);
    s->rows = 1;
    for (int i = 0; i < axes.depth; i++) s->rows *= s->limits[i] = table->dims[axes.first + i];
    s->row_length = dims_product(table->dims, axes.first + axes.depth, table->rank);
    s->picks = dims_product(indices->dims, axes.batch_dims, indices->rank - axes.has_coordinates);
    s->index_bytes = (int)dtype_size(indices->dtype);
    s->depth = axes.depth;
}

void plan_table_and_indices(Call *c) { plan_selection(c, c->in[0], c->in[1]); }

bool refuse_bad_index(const IndexingPlan *plan, const Tensor *table, const Tensor *indices) {
    const Selection *s = &plan->selection;
    int64_t bad = find_bad_index(s, indices->data);
    if (bad < 0) return fail(ERROR_INVALID_ARGUMENT, "the indices changed while in use");
    int64_t coordinates[MAX_RANK], place[MAX_RANK];
    for (int i = 0; i < s->depth; i++) coordinates[i] = load_index(indices->data, bad * s->depth + i, s->index_bytes);
    int rank = indices->rank - plan->axes.has_coordinates;
    for (int i = rank - 1; i >= 0; bad /= indices->dims[i--]) place[i] = bad % indices->dims[i];
    if (plan->axes.has_coordinates) {
        return fail(ERROR_INVALID_ARGUMENT, "indices%s = %s is out of range for shape %s from axis %d on",
                    INTS_TEXT(rank, place), INTS_TEXT(s->depth, coordinates), SHAPE_TEXT(table), plan->axes.first);
    }
    return fail(ERROR_INVALID_ARGUMENT, "indices%s = %lld is out of range for axis %d of shape %s",
                rank ? INTS_TEXT(rank, place) : "", (long long)coordinates[0], plan->axes.first, SHAPE_TEXT(table));
}

bool require_part_shape(const Tensor *updates, Shape *part, const Tensor *table, const Tensor *indices) {
    if (merge_shape(part, updates->rank, updates->dims)) return true;
    return fail(ERROR_SHAPE_MISMATCH, "updates have shape %s, but shape %s indexed by shape %s has a part of shape %s",
                SHAPE_TEXT(updates), SHAPE_TEXT(table), SHAPE_TEXT(indices), SHAPE_TEXT(part));
}

void start_from_first_input(Call *c) {
    if (c->out[0]->data != c->in[0]->data) copy_bytes(c->out[0]->data, c->in[0]->data, tensor_bytes(c->in[0]));
}
