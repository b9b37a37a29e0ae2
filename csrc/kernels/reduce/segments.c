#include "kernels/reduce/segments.h"

#include "kernels/layout.h"
#include "kernels/reduce/reduce.h"
#include "kernels/reduce/workspace.h"

// A part has at least this many elements, and this many rows for each segment.
enum { PART_ELEMENTS = 8 << 10, PART_ROWS_PER_SEGMENT = 4, PART_ROWS_PER_WIDE_SEGMENT = 32, WIDE_ROW = 8 };

typedef struct PartJob {
    const Segments *segments;
    void *tables;
    const void *in, *start;
    int64_t row_length, stride, picks_per_part;
    DType dtype;
    Combine combine;
    _Atomic bool saw_bad_id;
} PartJob;

static int id_depth(const Segments *segments) { return segments->grid ? segments->grid->depth : 1; }

static const void *ids_from(const Segments *segments, int64_t first) {
    return element_at(segments->ids, first * id_depth(segments), segments->id_bytes);
}

// Combines the rows from `first` on into `table`.
static void combine_part(PartJob *job, void *table, int64_t first, int64_t picks) {
    const Segments *segments = job->segments;
    const size_t element_bytes = dtype_size(job->dtype);
    Selection s;
    s.batches = segments->batches;
    s.outer = 1;
    s.depth = id_depth(segments);
    s.rows = s.limits[0] = segments->count;
    for (int axis = 0; segments->grid && axis < s.depth; axis++) s.limits[axis] = segments->grid->limits[axis];
    s.picks = picks;
    s.row_length = job->row_length;
    s.index_bytes = segments->id_bytes;
    start_table(&s, table, job->start, 0, element_bytes);
    if (!scatter_rows(&s, table, ids_from(segments, first), element_at(job->in, first * job->stride, element_bytes),
                      job->stride, job->dtype, job->combine)) {
        job->saw_bad_id = true;
    }
}

static void part_task(void *context, int64_t begin, int64_t end) {
    PartJob *job = context;
    const int64_t table_length = job->segments->count * job->row_length;
    for (int64_t part = begin / job->picks_per_part; begin < end; part++, begin += job->picks_per_part) {
        combine_part(job, element_at(job->tables, part * table_length, dtype_size(job->dtype)), begin,
                     min_i64(job->picks_per_part, end - begin));
    }
}

// With few segments for their rows, parts of the input each get a table of their own. That lets threads share the work
// and keeps chains of additions short. Wide rows need it less, since threads can share out their segments.
static int64_t count_parts(const Segments *segments, int64_t row_length) {
    if (segments->batches != 1 || segments->picks * row_length < 2 * PART_ELEMENTS) return 1;
    const int64_t rows_per_segment = row_length < WIDE_ROW ? PART_ROWS_PER_SEGMENT : PART_ROWS_PER_WIDE_SEGMENT;
    const int64_t least = max_i64(ceil_div(PART_ELEMENTS, row_length), segments->count * rows_per_segment);
    // Longer parts for large inputs leave less to merge.
    const int64_t parts = segments->picks / least, thinned = min_i64(parts, max_i64(16, parts / 8));
    if (parts < 2) return row_length < WIDE_ROW && segments->picks >= 2 * segments->count ? 2 : 1;
    return thinned - thinned % 2;
}

static bool combine_each_batch(Segments *segments, const PartJob *job) {
    const size_t bytes = dtype_size(job->dtype);
    for (int64_t batch = 0; batch < segments->batches; batch++) {
        const int64_t first = batch * segments->picks;
        Segments own = {ids_from(segments, first), segments->id_bytes, 1,
                        segments->picks,           segments->count,    .grid = segments->grid};
        if (!combine_segments(&own, element_at(job->tables, batch * own.count * job->row_length, bytes),
                              element_at(job->in, first * job->stride, bytes), job->row_length, job->stride, job->dtype,
                              job->combine, job->start))
            return false;
        segments->saw_bad_id |= own.saw_bad_id;
    }
    return true;
}

// Recursive: once, for each of several batches.
bool combine_segments(Segments *segments, void *out, const void *in, int64_t row_length, int64_t stride, DType dtype,
                      Combine combine, const void *start) {
    static const ReductionKind merges[] = {[COMBINE_ADD] = REDUCE_SUM,
                                           [COMBINE_MUL] = REDUCE_PROD,
                                           [COMBINE_MIN] = REDUCE_MIN,
                                           [COMBINE_MAX] = REDUCE_MAX};
    PartJob job = {segments, out, in, start, row_length, stride, segments->picks, dtype, combine};
    const bool adds = combine == COMBINE_ADD && segments->count > 0;
    const int64_t most = adds ? most_terms_in_order(dtype, segments->batches, segments->count) : INT64_MAX;
    if (segments->batches != 1 && segments->picks > most) return combine_each_batch(segments, &job);
    int64_t parts = segments->count ? count_parts(segments, row_length) : 1;
    bool is_done = true;
    if (parts == 1 && segments->picks <= most) {
        combine_part(&job, out, 0, segments->picks);
    } else {
        // A thread's share of a long sum is cut into parts again.
        const int64_t share = ceil_div(segments->picks, parts), cuts = (share - 1) / most + 1;
        job.picks_per_part = ceil_div(share, cuts);
        parts = ceil_div(segments->picks, job.picks_per_part);
        const int64_t table_length = segments->count * row_length;
        Workspace space;
        if (!(job.tables = workspace_take(&space, parts * table_length * dtype_size(dtype)))) return false;
        parallel_for(segments->picks, cuts * job.picks_per_part, part_task, &job);
        Reduction merge = {merges[combine], dtype};
        plan_reduction(&merge, 2, (int64_t[]){parts, table_length}, 1);
        is_done = reduce(&merge, out, job.tables);
        workspace_release(&space);
    }
    segments->saw_bad_id |= job.saw_bad_id;
    return is_done;
}

bool count_segments(Segments *segments, void *out, DType dtype) {
    const void *one = dtype == DT_INT32 ? (void *)&(int32_t){1} : &(int64_t){1};
    return combine_segments(segments, out, one, 1, 0, dtype, COMBINE_ADD, &(int64_t){0});
}

bool extreme_id(const Segments *segments, bool is_max, int64_t *id) {
    const DType dtype = segments->id_bytes == 4 ? DT_INT32 : DT_INT64;
    if (!reduce_all(is_max ? REDUCE_MAX : REDUCE_MIN, dtype, id, segments->ids, segments->batches * segments->picks)) {
        return false;
    }
    *id = load_index(id, 0, segments->id_bytes);
    return true;
}
