#include "kernels/random.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/id_map.h"
#include "base/pool.h"
#include "base/system.h"
#include "kernels/simd/random.h"

void draw_elements(const Draw *draw, int64_t count) {
    const bool is_normal =
        draw->distribution == DISTRIBUTION_NORMAL || draw->distribution == DISTRIBUTION_TRUNCATED_NORMAL;
    const int64_t grain = is_drawn_by_trials(draw->distribution) ? 1024 : is_normal ? 4096 : 8192;
    parallel_for(count, grain, FOR_CPU(random_loops)->draw, (void *)draw);
}

Philox philox_from_seeds(const int64_t seeds[2]) {
    uint64_t block[2];
    FOR_CPU(random_loops)->block(block, &(Philox){0x02461E293EC8F720, (uint64_t)seeds[0], (uint64_t)seeds[1]});
    return (Philox){.key = block[0], .stream = block[1]};
}

static uint64_t unseeded_key;
static _Atomic uint64_t next_unseeded_stream;

static pthread_mutex_t streams_lock = PTHREAD_MUTEX_INITIALIZER;
static IdMap positions;  // By stream.
static uint64_t blocks_of_forgotten_streams;

Philox philox_unseeded(void) {
    return (Philox){unseeded_key, 0, atomic_fetch_add_explicit(&next_unseeded_stream, 1, memory_order_relaxed)};
}

bool philox_advance(Philox *philox, uint64_t id, uint64_t blocks, bool is_passing) {
    enum { MANY_STREAMS = 120000 };  // Their table takes 4 MiB.
    id += id == 0;
    pthread_mutex_lock(&streams_lock);
    const int64_t found = id_map_get(&positions, id);
    bool ok = true;
    if (found == ABSENT && is_passing && positions.count >= MANY_STREAMS) {
        philox->position = (1ULL << 63) + blocks_of_forgotten_streams;
        blocks_of_forgotten_streams += blocks;
    } else {
        philox->position = found == ABSENT ? 0 : (uint64_t)found;
        ok = id_map_set(&positions, id, (int64_t)(philox->position + blocks));
    }
    pthread_mutex_unlock(&streams_lock);
    return ok;
}

void philox_rewind_streams(void) {
    pthread_mutex_lock(&streams_lock);
    id_map_clear(&positions);
    blocks_of_forgotten_streams = 0;
    pthread_mutex_unlock(&streams_lock);
}

static void reseed(void) {
    // The fallback is for a sandbox without `getrandom`.
    uint64_t entropy[2] = {(uint64_t)monotonic_nanoseconds(), (uint64_t)getpid() << 32};
    __attribute__((unused)) const ssize_t filled = getrandom(entropy, sizeof entropy, GRND_NONBLOCK);
    unseeded_key = entropy[0];
    next_unseeded_stream = entropy[1];
}

static void lock_streams(void) { pthread_mutex_lock(&streams_lock); }
static void unlock_streams(void) { pthread_mutex_unlock(&streams_lock); }

static void reseed_in_child(void) {
    unlock_streams();
    reseed();
}

__attribute__((constructor)) static void seed_and_watch_for_forks(void) {
    reseed();
    pthread_atfork(lock_streams, unlock_streams, reseed_in_child);
}
