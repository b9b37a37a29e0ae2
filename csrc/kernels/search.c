#include "kernels/search.h"

#include "base/pool.h"
#include "base/shape.h"
#include "kernels/cast.h"
#include "kernels/elementwise/loop.h"
#include "kernels/reduce/workspace.h"

enum { BLOCK = 256, TOGETHER = 8 };

typedef void (*SearchLoop)(int64_t *found, const void *sorted, int64_t length, const void *values, int64_t count);

// Several searches go step by step together, so none waits for its last load and none branches.
#define DEFINE_SEARCH(dtype, T, name, is_before)                                                                     \
    static void name##_##dtype(int64_t *found, const void *row, int64_t length, const void *sought, int64_t count) { \
        const T *sorted = row, *values = sought;                                                                     \
        for (int64_t first = 0; first < count; first += TOGETHER) {                                                  \
            const T *at[TOGETHER];                                                                                   \
            for (int i = 0; i < TOGETHER; i++) at[i] = sorted;                                                       \
            for (int64_t choices = length + 1; choices > 1; choices -= choices / 2) {                                \
                const int64_t half = choices / 2;                                                                    \
                _Pragma("GCC unroll 8") for (int i = 0; i < TOGETHER; i++) {                                         \
                    const T element = at[i][half - 1], value = values[first + i];                                    \
                    const T *later = at[i] + half;                                                                   \
                    __asm__("" : "+r"(later)); /* Makes the choice a conditional move. */                            \
                    at[i] = (is_before) ? later : at[i];                                                             \
                }                                                                                                    \
            }                                                                                                        \
            for (int i = 0; i < TOGETHER; i++) found[first + i] = at[i] - sorted;                                    \
        }                                                                                                            \
    }
REALS(DEFINE_SEARCH, lower, element < value)
REALS(DEFINE_SEARCH, upper, !(value < element))

static void search_task(void *context, int64_t begin, int64_t end) {
    static const SearchLoop loops[2][DT_COUNT] = {{REALS(TABLE_ENTRY, lower)}, {REALS(TABLE_ENTRY, upper)}};
    const Search *job = context;
    int64_t values[BLOCK], found[BLOCK];
    while (begin < end) {
        const int64_t row = begin / job->values_per_row;
        const int64_t count = min_i64(BLOCK, min_i64(end, (row + 1) * job->values_per_row) - begin);
        // The last group reads past the values.
        for (int64_t i = count * (int64_t)dtype_size(job->dtype) / 8, n = 0; i < BLOCK && n < TOGETHER; n++)
            values[i++] = 0;
        cast_elements(job->dtype, values, job->values_dtype,
                      element_at(job->values, begin, dtype_size(job->values_dtype)), count);
        loops[job->is_upper][job->dtype](found, element_at(job->sorted, row * job->length, dtype_size(job->dtype)),
                                         job->length, values, count);
        cast_elements(job->out_dtype, element_at(job->out, begin, dtype_size(job->out_dtype)), DT_INT64, found, count);
        begin += count;
    }
}

void search_rows(const Search *job) { parallel_for(job->rows * job->values_per_row, 2048, search_task, (void *)job); }
