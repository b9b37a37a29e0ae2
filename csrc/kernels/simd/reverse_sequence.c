#include "kernels/simd/reverse_sequence.h"

#include <stdatomic.h>

#include "base/pool.h"
#include "base/shape.h"
#include "kernels/simd/copy_block.h"
#include "kernels/simd/moves.h"

// Shorter sequences are copied without a branch on their length.
enum { MIN_VECTOR_STEPS = 24 };

typedef struct Reversal {
    char *out;
    const char *in;
    Sequences shape;
    const void *lengths;
    bool are_int64;
    atomic_bool has_bad_length;
} Reversal;

// The length of a sequence, or zero in place of one that is out of range.
ALWAYS_INLINE int64_t checked_length(Reversal *job, const void *lengths, bool are_int64, int64_t index, int64_t steps) {
    const int64_t length = length_at(lengths, are_int64, index);
    if (__builtin_expect((uint64_t)length <= (uint64_t)steps, true)) return length;
    atomic_store_explicit(&job->has_bad_length, true, memory_order_relaxed);
    return 0;
}

ALWAYS_INLINE int64_t source_step(int64_t step, int64_t length) {
    const int64_t mirrored = length - 1 - step;
    return mirrored ^ ((mirrored ^ step) & mirrored >> 63);
}

ALWAYS_INLINE void move_item(char *out, const char *in, int64_t unit) {
    if (__builtin_constant_p(unit)) {
        memcpy(out, in, unit);
    } else {
        move_run(out, in, unit, false);
    }
}

// Writes items [begin, end) of the output, a line along the second axis at a time.
ALWAYS_INLINE void reverse_items(Reversal *job, int64_t begin, int64_t end, int64_t unit) {
    const Sequences shape = job->shape;
    const void *lengths = job->lengths;
    const bool are_int64 = job->are_int64;
    const int64_t line = begin == 0 ? 0 : begin / shape.second, line_bytes = shape.second * unit;
    int64_t between = line == 0 ? 0 : line % shape.between, first = line == 0 ? 0 : line / shape.between % shape.first;
    char *restrict out = job->out + line * line_bytes;
    const char *restrict in = job->in + line * line_bytes;
    end -= line * shape.second;
    for (int64_t i = begin - line * shape.second; end > 0; i = 0, end -= shape.second) {
        const int64_t stop = min_i64(end, shape.second);
        if (shape.steps_come_first) {
            for (; i < stop; i++) {
                const int64_t step = source_step(first, checked_length(job, lengths, are_int64, i, shape.first));
                move_item(out + i * unit, in + i * unit + (step - first) * shape.between * line_bytes, unit);
            }
        } else if (shape.second < MIN_VECTOR_STEPS) {
            const int64_t length = checked_length(job, lengths, are_int64, first, shape.second);
            _Pragma("GCC unroll 1") for (; i < stop; i++)
                move_item(out + i * unit, in + source_step(i, length) * unit, unit);
        } else {
            const int64_t length = checked_length(job, lengths, are_int64, first, shape.second);
            const int64_t turn = min_i64(max_i64(length, i), stop);
            if (turn > i) {
                const CopyAxis backward = {turn - i, unit, -unit};
                PER_ISA(block_copier).copy(out + i * unit, in + (length - 1 - i) * unit, &backward, 1, unit, false);
            }
            move_run(out + turn * unit, in + turn * unit, (stop - turn) * unit, false);
        }
        out += line_bytes;
        in += line_bytes;
        if (++between == shape.between) {
            between = 0;
            if (++first == shape.first) first = 0;
        }
    }
}

static void reverse_range(void *context, int64_t begin, int64_t end) {
    Reversal *job = context;
    if (is_word_size(job->shape.unit_bytes)) {
        WITH_WORD(job->shape.unit_bytes, reverse_items(job, begin, end, sizeof(Word)))
    } else {
        reverse_items(job, begin, end, job->shape.unit_bytes);
    }
}

int64_t PER_ISA(reverse_sequences)(void *out, const void *in, const Sequences *shape, const void *lengths,
                                   bool are_int64) {
    Reversal job = {out, in, *shape, lengths, are_int64};
    const int64_t items = shape->outer * shape->first * shape->between * shape->second;
    parallel_for_items(items, 2 * shape->unit_bytes, reverse_range, &job);
    if (!job.has_bad_length) return NO_BAD_LENGTH;
    const int64_t steps = shape->steps_come_first ? shape->first : shape->second;
    const int64_t last = (shape->steps_come_first ? shape->second : shape->first) - 1;
    int64_t index = 0;
    while (index < last && (uint64_t)length_at(lengths, are_int64, index) <= (uint64_t)steps) index++;
    return index;
}
