// A radix sort of words that each hold a position in their low bits, and above it as much of that row as fits. Rows
// that are too wide for one word take several rounds, the last columns first.
#include "kernels/sparse/order.h"

#include <stdatomic.h>
#include <string.h>

#include "kernels/layout.h"
#include "kernels/reduce/workspace.h"
#include "kernels/selection.h"

enum { MAX_DIGIT_BITS = 11, MAX_PARTS = 16, MIN_PART_ROWS = 8 << 10 };

typedef struct Sort {
    Coordinates of;
    uint64_t *words, *spare;
    int64_t *slots;  // For each part and digit: a count, and then where the next word goes.
    int64_t part_rows;
    int position_bits;
    bool has_moved;  // Until then word i is that of row i.

    // The column being read: its distance from `lowest`, less the bits before `first_bit`, goes to bit `shift`.
    const int64_t *column;
    _Atomic int64_t lowest, highest;
    int first_bit, shift;

    int digit_bits;  // The digit being sorted by also starts at bit `shift`.
} Sort;

static int bits_of(uint64_t value) { return value ? 64 - __builtin_clzll(value) : 0; }
static uint64_t low_bits(int count) { return ((uint64_t)1 << count) - 1; }

static void range_task(void *context, int64_t begin, int64_t end) {
    Sort *sort = context;
    int64_t lowest = INT64_MAX, highest = INT64_MIN;
    for (int64_t i = begin; i < end; i++) {
        lowest = min_i64(lowest, sort->column[i * sort->of.rank]);
        highest = max_i64(highest, sort->column[i * sort->of.rank]);
    }
    for (int64_t seen = sort->lowest; lowest < seen;) atomic_compare_exchange_weak(&sort->lowest, &seen, lowest);
    for (int64_t seen = sort->highest; highest > seen;) atomic_compare_exchange_weak(&sort->highest, &seen, highest);
}

static void pack_task(void *context, int64_t begin, int64_t end) {
    const Sort *sort = context;
    uint64_t *restrict words = sort->words;
    const uint64_t positions = low_bits(sort->position_bits), kept = low_bits(sort->shift), lowest = sort->lowest;
    const int64_t *column = sort->column, rank = sort->of.rank;
    const int first_bit = sort->first_bit, shift = sort->shift;
    const bool is_fresh = !sort->has_moved && shift == sort->position_bits;
    for (int64_t i = begin; i < end; i++) {
        const uint64_t word = is_fresh ? (uint64_t)i : words[i] & kept;
        words[i] = word | (column[(word & positions) * rank] - lowest) >> first_bit << shift;
    }
}

static int64_t *slots_of(const Sort *sort, int64_t begin) {
    return sort->slots + (begin / sort->part_rows << sort->digit_bits);
}

static void count_task(void *context, int64_t begin, int64_t end) {
    const Sort *sort = context;
    int64_t *restrict counts = memset(slots_of(sort, begin), 0, sizeof *counts << sort->digit_bits);
    const uint64_t *words = sort->words, mask = low_bits(sort->digit_bits), shift = sort->shift;
    for (int64_t i = begin; i < end; i++) counts[words[i] >> shift & mask]++;
}

static void move_task(void *context, int64_t begin, int64_t end) {
    const Sort *sort = context;
    int64_t *restrict slots = slots_of(sort, begin);
    uint64_t *restrict to = sort->spare;
    const uint64_t *words = sort->words, mask = low_bits(sort->digit_bits), shift = sort->shift;
    for (int64_t i = begin; i < end; i++) {
        const int64_t slot = slots[words[i] >> shift & mask]++;
        __builtin_prefetch(to + slot + 8, 1);
        to[slot] = words[i];
    }
}

static int widest_digit(const Sort *sort) { return (int)min_i64(sort->position_bits + 1, MAX_DIGIT_BITS); }

// Sorts by the bits that have been packed, and leaves room for the next round's.
static void sort_words(Sort *sort) {
    const int bits = sort->shift - sort->position_bits, passes = (int)ceil_div(bits, widest_digit(sort));
    const int64_t count = sort->of.count, parts = ceil_div(count, sort->part_rows);
    for (int pass = 0; pass < passes; pass++) {
        sort->shift = sort->position_bits + bits * pass / passes;
        sort->digit_bits = bits * (pass + 1) / passes - bits * pass / passes;
        parallel_for(count, sort->part_rows, count_task, sort);
        for (int64_t digit = 0, next = 0, digits = 1 << sort->digit_bits; digit < digits; digit++) {
            for (int64_t *slot = sort->slots + digit; slot < sort->slots + parts * digits; slot += digits) {
                next += *slot;
                *slot = next - *slot;
            }
        }
        parallel_for(count, sort->part_rows, move_task, sort);
        uint64_t *moved = sort->spare;
        sort->spare = sort->words;
        sort->words = moved;
        sort->has_moved = true;
    }
    sort->shift = sort->position_bits;
}

static void sort_columns(Sort *sort, int64_t columns) {
    const int64_t count = sort->of.count, grain = grain_for_rows(sort->of.rank);
    sort->shift = sort->position_bits;
    while (columns--) {
        sort->column = sort->of.rows + columns;
        sort->lowest = INT64_MAX;
        sort->highest = INT64_MIN;
        parallel_for(count, grain, range_task, sort);
        const int bits = bits_of((uint64_t)sort->highest - (uint64_t)sort->lowest);
        for (sort->first_bit = 0; sort->first_bit < bits;) {
            const int taken = (int)min_i64(bits - sort->first_bit, 64 - sort->shift);
            parallel_for(count, grain, pack_task, sort);
            sort->first_bit += taken;
            if ((sort->shift += taken) == 64) sort_words(sort);
        }
    }
    sort_words(sort);
}

static void position_task(void *context, int64_t begin, int64_t end) {
    const Sort *sort = context;
    const uint64_t mask = low_bits(sort->position_bits), *words = sort->words;
    uint64_t *order = sort->spare;
    const bool has_moved = sort->has_moved;
    for (int64_t i = begin; i < end; i++) order[i] = has_moved ? words[i] & mask : (uint64_t)i;
}

bool order_rows(Coordinates of, int64_t columns, int64_t *sorted, int64_t *order) {
    // Last columns that are in order already, as after a transposition, need no sorting.
    int64_t unsorted = 0;
    while (unsorted < columns && find_descent(of, unsorted, columns - unsorted, false) >= 0) unsorted++;
    Sort sort = {of, .words = (uint64_t *)order, .position_bits = bits_of(of.count)};
    const int64_t parts = max_i64(min_i64(min_i64(pool_size(), MAX_PARTS), of.count / MIN_PART_ROWS), 1);
    sort.part_rows = ceil_div(of.count, parts);
    Workspace space;
    sort.spare = workspace_take(&space, unsorted ? (of.count + (parts << widest_digit(&sort))) * sizeof *order : 0);
    if (!sort.spare) return false;
    if (unsorted) {
        sort.slots = (int64_t *)sort.spare + of.count;
        sort_columns(&sort, unsorted);
    }
    sort.spare = (uint64_t *)order;
    parallel_for_items(of.count, 16, position_task, &sort);
    workspace_release(&space);
    if (sort.has_moved) {
        gather_rows(&(Selection){1, 1, of.count, of.count, of.rank, 8, 1, {of.count}}, sorted, of.rows, order, 8);
    } else {
        copy_bytes(sorted, of.rows, of.count * of.rank * sizeof *sorted);
    }
    return true;
}
