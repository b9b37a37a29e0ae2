#include "kernels/choice.h"

#include <stdatomic.h>
#include <string.h>

#include "base/pool.h"
#include "base/shape.h"
#include "base/status.h"
#include "kernels/cast.h"
#include "kernels/reduce/workspace.h"
#include "kernels/simd/categorical.h"

typedef struct Choosing {
    const ClassDraw *draw;
    const double *uniforms;  // One for each element of the output.
    atomic_bool lacks_memory;
} Choosing;

// Some rows, whose running sums are ready.
typedef struct Search {
    const Choosing *choosing;
    const double *sums;
    int64_t first_row;
} Search;

// Binary searches without branches, several at a time so that their loads overlap.
static void search_range(void *context, int64_t begin, int64_t end) {
    enum { AT_ONCE = 8 };
    const Search *search = context;
    const ClassDraw *draw = search->choosing->draw;
    const int64_t classes = draw->classes, samples = draw->samples, first = search->first_row * samples;
    const double *row = search->sums + begin / samples * classes;
    for (int64_t next = begin, sample = begin % samples; next < end; next += AT_ONCE) {
        const int64_t count = min_i64(AT_ONCE, end - next);
        const double *rows[AT_ONCE], *found[AT_ONCE];
        double targets[AT_ONCE];
        for (int i = 0; i < AT_ONCE; i++) {
            found[i] = rows[i] = i < count ? row : search->sums;
            targets[i] = i < count ? search->choosing->uniforms[first + next + i] * row[classes - 1] : 0;
            if (i < count && ++sample == samples) sample = 0, row += classes;
        }
        for (int64_t left = classes; left > 1; left -= left / 2) {
            for (int i = 0; i < AT_ONCE; i++) found[i] += left / 2 & -(int64_t)(found[i][left / 2 - 1] <= targets[i]);
        }
        for (int64_t i = 0; i < count; i++) {
            const int64_t chosen = found[i] - rows[i] + (*found[i] <= targets[i]);
            if (draw->out_dtype == DT_INT64) {
                ((int64_t *)draw->out)[first + next + i] = chosen;
            } else {
                ((int32_t *)draw->out)[first + next + i] = (int32_t)chosen;
            }
        }
    }
}

static void choose_in_rows(void *context, int64_t begin, int64_t end) {
    Choosing *choosing = context;
    const ClassDraw *draw = choosing->draw;
    const int64_t count = (end - begin) * draw->classes;
    Workspace space;
    double *sums = workspace_take(&space, (size_t)count * sizeof *sums);
    if (!sums) {
        choosing->lacks_memory = true;
        return;
    }
    const void *logits = element_at(draw->logits, begin * draw->classes, dtype_size(draw->logits_dtype));
    cast_elements(DT_FLOAT64, sums, draw->logits_dtype, logits, count);
    FOR_CPU(categorical_loops)->cumulate(sums, end - begin, draw->classes);
    parallel_for((end - begin) * draw->samples, 2048, search_range, &(Search){choosing, sums, begin});
    workspace_release(&space);
}

bool draw_classes(const ClassDraw *draw) {
    const int64_t count = draw->rows * draw->samples;
    Workspace space;
    double *uniforms = workspace_take(&space, (size_t)count * sizeof *uniforms);
    if (!uniforms) return false;
    draw_elements(&(Draw){draw->philox, DISTRIBUTION_UNIFORM, DT_FLOAT64, uniforms, .parameters = {0, 1}}, count);
    Choosing choosing = {draw, uniforms};
    parallel_for(draw->rows, ceil_div(4096, draw->classes + 2 * draw->samples), choose_in_rows, &choosing);
    workspace_release(&space);
    return !choosing.lacks_memory ||
           fail(ERROR_RESOURCE_EXHAUSTED, "out of memory for the weights of %lld classes", (long long)draw->classes);
}

// The Fisher-Yates shuffle. An item's partner is known well before the swap, and is fetched meanwhile.
static inline __attribute__((always_inline)) void swap_all(Philox philox, char *items, int64_t count, size_t size) {
    enum { BATCH = 1024, AHEAD = 32 };
    uint32_t partners[BATCH];
    for (int64_t first = 0; first < count - 1; first += BATCH, philox.position += BATCH / 4) {
        const int64_t swaps = min_i64(BATCH, count - 1 - first);
        draw_elements(&(Draw){philox, DISTRIBUTION_INTEGERS, DT_UINT32, partners, .range = 0}, swaps);
        for (int64_t i = 0; i < swaps + AHEAD; i++) {
            if (i < swaps) {
                partners[i] = (uint32_t)(first + i) + partners[i] % (uint32_t)(count - first - i);
                __builtin_prefetch(items + partners[i] * size, 1);
            }
            if (i < AHEAD) continue;
            char *one = items + (size_t)(first + i - AHEAD) * size, *other = items + partners[i - AHEAD] * size;
            uint64_t held[2];
            memcpy(&held[0], one, size);
            memcpy(&held[1], other, size);
            memcpy(one, &held[1], size);
            memcpy(other, &held[0], size);
        }
    }
}

void shuffle_items(const Philox *philox, void *items, int64_t count, size_t item_bytes) {
    if (item_bytes == 4) {
        swap_all(*philox, items, count, 4);
    } else {
        swap_all(*philox, items, count, 8);
    }
}
