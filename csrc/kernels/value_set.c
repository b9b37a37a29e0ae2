#include "kernels/value_set.h"

#include <stdatomic.h>

#include "base/memory.h"
#include "base/pool.h"
#include "kernels/layout.h"
#include "kernels/simd/probing.h"

enum {
    SPARSE_SLOTS = 32 << 10,  // A table that fits the cache is kept emptier, since collisions are then the main cost.
    FIND_GRAIN = 8 * PROBE_BLOCK,
    RARE_SHARE = 16,  // With fewer new values than one in this, threads look elements up before one adds the rest.
};

static size_t table_bytes(const ValueSet *set) { return sizeof *set->slots << set->slot_bits; }

void value_set_free(ValueSet *set) { memory_free(set->slots, table_bytes(set)); }

static int64_t slots_for(int64_t values) { return max_i64(min_i64(4 * values, SPARSE_SLOTS), 2 * values); }

// Makes room for `values`. A hash's top bits give its slot, so both tables are walked in order.
static bool grow(ValueSet *set, int64_t values) {
    ValueSet old = *set;
    set->slot_bits = 64 - __builtin_clzll((uint64_t)slots_for(values) - 1);
    if (!(set->slots = memory_alloc(table_bytes(set)))) {
        *set = old;
        return false;
    }
    fill_elements(set->slots, &(uint64_t){0}, sizeof *set->slots, 1LL << set->slot_bits);
    const uint64_t mask = (1ULL << set->slot_bits) - 1;
    // Moving the full slots to the front first spares a branch that cannot be predicted.
    for (int64_t i = 0, kept = 0; kept < old.count; i++) {
        old.slots[kept] = old.slots[i];
        kept += old.slots[i] != 0;
    }
    for (int64_t i = 0; i < old.count; i++) {
        uint64_t at = old.slots[i] >> (64 - set->slot_bits);
        while (set->slots[at]) at = (at + 1) & mask;
        set->slots[at] = old.slots[i];
    }
    value_set_free(&old);
    return true;
}

typedef struct Lookup {
    const ValueSet *set;
    int32_t *numbers;
    const char *elements;
    atomic_bool missed_some;
} Lookup;

static void find_task(void *context, int64_t begin, int64_t end) {
    Lookup *job = context;
    ValueSet set = *job->set;
    for (; begin < end; begin += PROBE_BLOCK) {
        if (FOR_CPU(probe_block)(&set, job->numbers + begin, job->elements + begin * dtype_size(set.dtype),
                                 min_i64(PROBE_BLOCK, end - begin), PROBE_FIND) &&
            !job->missed_some) {
            job->missed_some = true;
        }
    }
}

static bool misses_some(const ValueSet *set, int32_t *numbers, const void *elements, int64_t count) {
    Lookup job = {set, numbers, elements};
    parallel_for(count, FIND_GRAIN, find_task, &job);
    return job.missed_some;
}

void value_set_find(const ValueSet *set, int32_t *numbers, const void *elements, int64_t count) {
    misses_some(set, numbers, elements, count);
}

static bool any_is_missing(const int32_t *numbers, int64_t count) {
    int32_t signs = 0;
    for (int64_t i = 0; i < count; i++) signs |= numbers[i];
    return signs < 0;
}

bool value_set_add(ValueSet *set, int32_t *numbers, const void *elements, int64_t count) {
    const size_t bytes = dtype_size(set->dtype);
    if (!set->slots && !grow(set, max_i64(min_i64(count, 2 * PROBE_BLOCK), 1))) return false;
    // Elements before `looked_up` have their numbers already, unless they are missing.
    int64_t looked_up = 0, added = PROBE_BLOCK;
    for (int64_t done = 0; done < count;) {
        const char *next = (const char *)elements + done * bytes;
        if (done >= looked_up && added * RARE_SHARE < PROBE_BLOCK) {
            looked_up = min_i64(done + max_i64(done, 4 * FIND_GRAIN), count);
            if (!misses_some(set, numbers + done, next, looked_up - done)) {
                done = looked_up;
                continue;
            }
        }
        const int64_t block = min_i64(PROBE_BLOCK, count - done);
        if (slots_for(set->count + block) > 1LL << set->slot_bits) {
            // While most elements are new, many more are likely to be.
            const int64_t expected = (set->count + block) * (4 * added > 3 * PROBE_BLOCK ? 8 : 2);
            if (!grow(set, min_i64(expected, set->count + count - done))) return false;
        }
        const Probe probe = done < looked_up ? PROBE_ADD_MISSING : PROBE_ADD;
        const bool has_work = probe == PROBE_ADD || any_is_missing(numbers + done, block);
        added = has_work ? FOR_CPU(probe_block)(set, numbers + done, next, block, probe) : 0;
        done += block;
    }
    return true;
}
