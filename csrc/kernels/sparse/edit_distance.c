// Myers's bit-vector algorithm: a word holds the differences between 64 neighbouring cells of a column of the usual
// table. A longer truth is taken in bands of 64, each of which passes the differences along its last row to the next.
#include "kernels/sparse/edit_distance.h"

#include <string.h>

#include "base/pool.h"
#include "base/shape.h"
#include "kernels/reduce/workspace.h"

enum { BAND = 64, SLOTS = 256, CHUNK_TOKENS = 2048 };

// For each token of a band, a bit for each place where it occurs. A slot without bits is empty.
typedef struct Places {
    uint64_t bits[SLOTS];
    int32_t tokens[SLOTS];
} Places;

static uint8_t slot_of(const Places *places, int32_t token) {
    uint8_t slot = (uint32_t)token * 2654435761u >> 24;
    while ((places->bits[slot] != 0) & (places->tokens[slot] != token)) slot++;
    return slot;
}

static void run_band(Places *places, const int32_t *band, int height, const int32_t *text, int8_t *steps,
                     int64_t length) {
    uint8_t used[BAND];
    for (int i = 0; i < height; i++) {
        used[i] = slot_of(places, band[i]);
        places->tokens[used[i]] = band[i];
        places->bits[used[i]] |= (uint64_t)1 << i;
    }
    uint64_t rises = UINT64_MAX, falls = 0;
    for (int64_t j = 0; j < length; j++) {
        const uint64_t top_rises = steps[j] > 0, top_falls = steps[j] < 0;
        const uint64_t matches = places->bits[slot_of(places, text[j])] | falls | top_falls;
        const uint64_t level = (((matches & rises) + rises) ^ rises) | matches;  // Equal to the cell diagonally before.
        const uint64_t row_rises = falls | ~(level | rises), row_falls = rises & level;
        steps[j] = (int8_t)((row_rises >> (height - 1) & 1) - (row_falls >> (height - 1) & 1));
        const uint64_t above_rises = row_rises << 1 | top_rises;
        rises = (row_falls << 1 | top_falls) | ~(level | above_rises);
        falls = above_rises & level;
    }
    for (int i = 0; i < height; i++) places->bits[used[i]] = 0;
}

typedef struct Comparison {
    float *out;
    Sequences hypotheses, truths;
    int8_t *steps;  // One for each token of the hypotheses.
    bool normalizes;
} Comparison;

static void distance_task(void *context, int64_t begin, int64_t end) {
    const Comparison *job = context;
    Places places = {0};
    for (int64_t i = begin; i < end; i++) {
        const int64_t start = job->hypotheses.splits[i], length = job->hypotheses.splits[i + 1] - start;
        const int64_t *truth = job->truths.splits + i, truth_length = truth[1] - truth[0];
        int8_t *steps = memset(job->steps + start, 1, length);
        for (int64_t at = truth[0]; at < truth[1]; at += BAND) {
            run_band(&places, job->truths.tokens + at, (int)min_i64(BAND, truth[1] - at),
                     job->hypotheses.tokens + start, steps, length);
        }
        int64_t distance = truth_length;
        for (int64_t j = 0; j < length; j++) distance += steps[j];
        job->out[i] = (float)distance / (job->normalizes && distance ? (float)truth_length : 1);
    }
}

bool edit_distances(float *out, int64_t count, Sequences hypotheses, Sequences truths, bool normalizes) {
    Workspace space;
    Comparison job = {out, hypotheses, truths, workspace_take(&space, hypotheses.splits[count]), normalizes};
    if (!job.steps) return false;
    const int64_t tokens_each = (hypotheses.splits[count] + truths.splits[count]) / max_i64(count, 1) + 1;
    parallel_for(count, ceil_div(CHUNK_TOKENS, tokens_each), distance_task, &job);
    workspace_release(&space);
    return true;
}
