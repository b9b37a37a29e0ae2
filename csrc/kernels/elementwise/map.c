#include "kernels/elementwise/map.h"

#include <stdatomic.h>

#include "base/pool.h"
#include "kernels/copy.h"
#include "kernels/layout.h"

enum {
    BLOCK_BYTES = 8192,
    LONG_ROW_BYTES = 512,  // From here on, a call for each row costs less than expanding an operand for each block.
    STREAMED_PIECE_BYTES = 2048,  // Large outputs are computed in pieces of this size, and streamed past the cache.
};

static void merge_axes(Map *map, const Extent *out, const Extent *in) {
    int64_t inner_counts[MAX_OPERANDS] = {1, 1, 1};
    unsigned inner_pattern = ~0u;
    map->rank = 0;
    for (int back = 1; back <= out->rank; back++) {
        int64_t size = out->dims[out->rank - back];
        if (size == 1) continue;
        unsigned pattern = 0;
        for (int i = 0; i < map->step.n_in; i++) {
            if (back <= in[i].rank && in[i].dims[in[i].rank - back] != 1) pattern |= 1u << i;
        }
        if (pattern != inner_pattern) {
            for (int i = 0; i < MAX_OPERANDS; i++)
                map->axes[map->rank].strides[i] = pattern >> i & 1 ? inner_counts[i] : 0;
            map->axes[map->rank++].size = 1;
            inner_pattern = pattern;
        }
        map->axes[map->rank - 1].size *= size;
        for (int i = 0; i < MAX_OPERANDS; i++) inner_counts[i] *= pattern >> i & 1 ? size : 1;
    }
}

// After how many elements of the output an operand repeats.
static int64_t period_of(const Map *map, int operand) {
    int64_t period = 1, count = 1;
    for (int axis = 0; axis < map->rank; axis++) {
        count *= map->axes[axis].size;
        if (map->axes[axis].strides[operand]) period = count;
    }
    return period;
}

// A block is a whole number of periods or else of rows, and of unrolled vectors too if there is room.
static void plan_blocks(Map *map) {
    map->periodic = 0;
    map->block = map->count;
    if (map->count <= SMALL_BLOCK) return;
    int64_t room = max_i64(SMALL_BLOCK, map->count / 4), unit = 1;
    for (int i = 0; i < map->step.n_in; i++)
        room = min_i64(room, BLOCK_BYTES >> __builtin_ctzl(dtype_size(map->step.in_dtypes[i])));
    for (int i = 0; i < map->step.n_in; i++) {
        int64_t period = period_of(map, i);
        if (map->expanded >> i & 1 && period <= room) {
            map->periodic |= 1u << i;
            unit = max_i64(unit, period);
        }
    }
    if (unit == 1 && map->axes[0].size <= room) unit = map->axes[0].size;
    while (unit % 32 != 0 && unit * 2 <= room) unit *= 2;
    map->block = room - (uint32_t)room % (uint32_t)unit;
}

static void plan_broadcast(Map *map, const Extent *out, const Extent *in) {
    merge_axes(map, out, in);
    plan_blocks(map);
    const int64_t row = map->axes[0].size, bytes = (int64_t)dtype_size(map->step.in_dtypes[map->step.n_in - 1]);
    if (map->periodic == map->expanded ? row < SMALL_BLOCK : row * bytes < LONG_ROW_BYTES) {
        map->walk = WALK_BLOCKS;
        map->grain = even_grain(map->count, map->grain, map->block);
        return;
    }
    map->walk = WALK_ROWS;
    for (int i = 0; i < map->step.n_in; i++) map->scalars |= (unsigned)(map->axes[0].strides[i] == 0) << i;
}

void map_plan(Map *map, const Extent *out, const Extent *in) {
    unsigned scalars = 0, expanded = 0;
    for (int i = 0; i < map->step.n_in; i++) {
        scalars |= (unsigned)(in[i].count == 1) << i;
        expanded |= (unsigned)(in[i].count != 1 && in[i].count != out->count) << i;
    }
    map->walk = WALK_FLAT;
    map->count = out->count;
    map->scalars = scalars;
    map->expanded = expanded;
    // Chunks start on cache lines.
    map->grain = even_grain(out->count, max_i64(grain_for_bytes(map->step.cost), SMALL_BLOCK), 2 * LINE_BYTES);
    if (expanded) plan_broadcast(map, out, in);
}

// It holds a copy of all that a flat walk reads, since each pointer that a worker follows is a wait for another core.
typedef struct Job {
    _Alignas(LINE_BYTES) Step step;
    unsigned scalars;
    bool is_streamed;
    atomic_bool has_failed;
    char *out;
    const void *in[MAX_OPERANDS];
    const Map *map;
} Job;

// Runs the step on `count` elements, from `offset` elements into the arrays of `in`.
static inline bool run_from(const Job *job, void *out, const void *const *in, int64_t offset, int64_t count) {
    const void *operands[MAX_OPERANDS];
    for (int i = 0; i < job->step.n_in; i++) {
        operands[i] = (const char *)in[i] + (job->scalars >> i & 1 ? 0 : offset * dtype_size(job->step.in_dtypes[i]));
    }
    return step_run(&job->step, out, operands, job->scalars, count);
}

// Only whole cache lines are streamed.
static bool run_streamed(const Job *job, char *out, const void *const *in, int64_t count) {
    _Alignas(LINE_BYTES) char piece[STREAMED_PIECE_BYTES];
    const int shift = __builtin_ctzl(dtype_size(job->step.out_dtype));
    int64_t done = (int64_t)(-(uintptr_t)out % LINE_BYTES) >> shift;
    if (done > 0 && !run_from(job, out, in, 0, done)) return false;
    for (;;) {
        int64_t bytes = min_i64(STREAMED_PIECE_BYTES, (count - done) << shift & -LINE_BYTES);
        if (bytes == 0) return done == count || run_from(job, out + (done << shift), in, done, count - done);
        if (!run_from(job, piece, in, done, bytes >> shift)) return false;
        copy_rows(out + (done << shift), 0, piece, 0, 1, bytes, true);
        done += bytes >> shift;
    }
}

// Computes `count` elements of the output from `begin` on, out of operands that start at `in`.
static inline void run_span(Job *job, int64_t begin, const void *const *in, int64_t count) {
    const int64_t size = (int64_t)dtype_size(job->step.out_dtype);
    char *out = job->out + begin * size;
    bool is_defined = job->is_streamed && count * size >= STREAMED_PIECE_BYTES
                          ? run_streamed(job, out, in, count)
                          : step_run(&job->step, out, in, job->scalars, count);
    if (!is_defined) atomic_store_explicit(&job->has_failed, true, memory_order_relaxed);
}

static inline const void *element_of(const Job *job, int operand, int64_t index) {
    return (const char *)job->in[operand] + index * dtype_size(job->step.in_dtypes[operand]);
}

static void walk_flat(void *context, int64_t begin, int64_t end) {
    Job *job = context;
    const void *operands[MAX_OPERANDS];
    for (int i = 0; i < job->step.n_in; i++) operands[i] = element_of(job, i, job->scalars >> i & 1 ? 0 : begin);
    run_span(job, begin, operands, end - begin);
    finish_streaming(job->is_streamed);
}

static void walk_rows(void *context, int64_t begin, int64_t end) {
    Job *job = context;
    const Map *map = job->map;
    int64_t index[MAX_RANK], offsets[MAX_OPERANDS] = {0}, rest = begin;
    for (int axis = 0; axis < map->rank; axis++) {
        index[axis] = rest ? rest % map->axes[axis].size : 0;
        if (rest) rest /= map->axes[axis].size;
        for (int i = 0; i < MAX_OPERANDS; i++) offsets[i] += index[axis] * map->axes[axis].strides[i];
    }
    while (begin < end) {
        const void *operands[MAX_OPERANDS];
        for (int i = 0; i < map->step.n_in; i++) operands[i] = element_of(job, i, offsets[i]);
        int64_t count = min_i64(map->axes[0].size - index[0], end - begin);
        run_span(job, begin, operands, count);
        begin += count;
        // Each finished axis goes back to its start, and the next one outward takes a step.
        for (int axis = 0; axis < map->rank; axis++) {
            bool is_finished = axis == 0 || index[axis] + 1 == map->axes[axis].size;
            int64_t move = is_finished ? -index[axis] : 1;
            index[axis] += move;
            for (int i = 0; i < MAX_OPERANDS; i++) offsets[i] += move * map->axes[axis].strides[i];
            if (!is_finished) break;
        }
    }
    finish_streaming(job->is_streamed);
}

static void walk_blocks(void *context, int64_t begin, int64_t end) {
    Job *job = context;
    const Map *map = job->map;
    _Alignas(LINE_BYTES) char blocks[MAX_OPERANDS][BLOCK_BYTES];
    _Static_assert(SMALL_BLOCK * MAX_ELEMENT_BYTES <= BLOCK_BYTES, "a small block of any dtype must fit");
    Layout layouts[MAX_OPERANDS];
    for (int i = 0; i < map->step.n_in; i++) {
        if (!(map->expanded >> i & 1)) continue;
        layouts[i].rank = 0;
        for (int axis = map->rank - 1; axis >= 0; axis--)
            layout_append(&layouts[i], map->axes[axis].size, map->axes[axis].strides[i]);
    }
    for (unsigned stale = map->expanded; begin < end; begin += map->block, stale &= ~map->periodic) {
        int64_t count = min_i64(map->block, end - begin);
        const void *operands[MAX_OPERANDS];
        for (int i = 0; i < map->step.n_in; i++) {
            if (stale >> i & 1) {
                layout_read_range(blocks[i], job->in[i], &layouts[i], dtype_size(map->step.in_dtypes[i]), begin,
                                  begin + count);
            }
            operands[i] = map->expanded >> i & 1 ? blocks[i] : element_of(job, i, map->scalars >> i & 1 ? 0 : begin);
        }
        run_span(job, begin, operands, count);
    }
    finish_streaming(job->is_streamed);
}

static bool suits_streaming(const Map *map, const void *out, const void *const *in) {
    DType dtype = map->step.out_dtype;
    if (map->count * dtype_size(dtype) < MIN_STREAMED_BYTES) return false;
    for (int i = 0; i < map->step.n_in; i++) {
        if (in[i] == out) return false;
    }
    return (uintptr_t)out % MAX_ELEMENT_BYTES == 0 && !dtype_in(dtype, OBJECT_TYPES);
}

bool map_run_in_chunks(const Map *map, void *out, const void *const *in) {
    static const RangeTask walks[] = {[WALK_FLAT] = walk_flat, [WALK_ROWS] = walk_rows, [WALK_BLOCKS] = walk_blocks};
    Job job = {map->step, map->scalars, suits_streaming(map, out, in), .out = out, .map = map};
    for (int i = 0; i < map->step.n_in; i++) job.in[i] = in[i];
    parallel_for(map->count, map->grain, walks[map->walk], &job);
    return !atomic_load_explicit(&job.has_failed, memory_order_relaxed);
}
