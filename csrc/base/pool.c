// One job runs at a time. Each thread starts on its own stretch of the chunks, so that it meets the data it had in
// the previous op, and then helps with the others'. Jobs go forwards and backwards in turn, so each begins with what
// is still in the cache. The caller waits only for workers that have joined: one that is
// asleep or descheduled costs nothing.
#include "base/pool.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/shape.h"
#include "base/system.h"

enum {
    MAX_THREADS = 256,
    CACHE_LINE = 64,
    SPIN_NANOSECONDS = 200000,  // Long enough to bridge the Python between two ops.
    SPINS_PER_CHECK = 64,
    MIN_PATIENCE = 2000,  // In nanoseconds.
    MAX_PATIENCE = 40000,
    IS_OPEN = 1 << 30,
};

typedef struct Stretch {
    _Alignas(CACHE_LINE) atomic_llong next_chunk;
    int64_t first_chunk, end_chunk;
} Stretch;

static struct {
    _Alignas(CACHE_LINE) atomic_int job_number;  // Workers wait for it to change.
    atomic_int members;                          // IS_OPEN while workers may join, plus how many are in the job.
    RangeTask task;
    void *context;
    int64_t count, grain;
    int threads;
    bool is_backward, had_sleepers;

    _Alignas(CACHE_LINE) atomic_bool is_busy;
    atomic_int sleepers;
    int workers;
    Stretch stretches[MAX_THREADS];
} pool;

static atomic_int requested_size, automatic_size;

static void relax(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    __asm__ volatile("yield");
#endif
}

static bool has_chunks(const Stretch *stretch) {
    return atomic_load_explicit(&stretch->next_chunk, memory_order_relaxed) < stretch->end_chunk;
}

static void run_stretch(Stretch *stretch) {
    while (has_chunks(stretch)) {
        int64_t chunk = atomic_fetch_add_explicit(&stretch->next_chunk, 1, memory_order_relaxed);
        if (chunk >= stretch->end_chunk) break;
        if (pool.is_backward) chunk = stretch->first_chunk + stretch->end_chunk - 1 - chunk;
        pool.task(pool.context, chunk * pool.grain, min_i64((chunk + 1) * pool.grain, pool.count));
    }
}

// Data in another core's cache is several times slower to reach, in this op and again in the next. So a thread helps
// only those that are well behind it.
static void run_chunks(int thread) {
    const int64_t start = monotonic_nanoseconds();
    run_stretch(&pool.stretches[thread]);
    const int64_t end = monotonic_nanoseconds();
    const int64_t deadline = pool.had_sleepers ? 0 : end + min_i64(end - start + MIN_PATIENCE, MAX_PATIENCE) / 2;
    for (int i = 1; i < pool.threads; i++) {
        Stretch *stretch = &pool.stretches[(thread + i) % pool.threads];
        while (has_chunks(stretch) && monotonic_nanoseconds() < deadline) relax();
        run_stretch(stretch);
    }
}

static int wait_for_job(int last_job, bool should_spin) {
    const int64_t deadline = should_spin ? monotonic_nanoseconds() + SPIN_NANOSECONDS : 0;
    for (;;) {
        for (int spin = 0; spin < SPINS_PER_CHECK; spin++) {
            const int job = atomic_load_explicit(&pool.job_number, memory_order_acquire);
            if (job != last_job) return job;
            relax();
        }
        if (monotonic_nanoseconds() < deadline) continue;
        atomic_fetch_add(&pool.sleepers, 1);
        syscall(SYS_futex, &pool.job_number, FUTEX_WAIT_PRIVATE, last_job, NULL, NULL, 0);
        atomic_fetch_sub(&pool.sleepers, 1);
    }
}

static void *work(void *own_stretch) {
    const int thread = (int)((Stretch *)own_stretch - pool.stretches);
    for (int job = 0;;) {
        job = wait_for_job(job, thread < pool_size());
        int members = atomic_load(&pool.members);
        while (members & IS_OPEN && !atomic_compare_exchange_weak(&pool.members, &members, members + 1)) relax();
        if (!(members & IS_OPEN)) continue;
        if (thread < pool.threads) run_chunks(thread);
        atomic_fetch_sub_explicit(&pool.members, 1, memory_order_release);
    }
    return NULL;
}

static void share_out(int64_t count, int64_t grain, RangeTask task, void *context, int size) {
    while (pool.workers + 1 < size && start_thread(work, &pool.stretches[pool.workers + 1])) pool.workers++;
    const int64_t chunks = ceil_div(count, grain);
    pool.task = task;
    pool.context = context;
    pool.count = count;
    pool.grain = grain;
    pool.had_sleepers = atomic_load_explicit(&pool.sleepers, memory_order_relaxed);
    pool.is_backward = !pool.is_backward;
    pool.threads = (int)min_i64(min_i64(size, pool.workers + 1), chunks);
    for (int i = 0; i < pool.threads; i++) {
        atomic_store_explicit(&pool.stretches[i].next_chunk, chunks * i / pool.threads, memory_order_relaxed);
        pool.stretches[i].first_chunk = chunks * i / pool.threads;
        pool.stretches[i].end_chunk = chunks * (i + 1) / pool.threads;
    }
    atomic_store_explicit(&pool.members, IS_OPEN, memory_order_release);
    atomic_fetch_add(&pool.job_number, 1);
    if (atomic_load(&pool.sleepers)) syscall(SYS_futex, &pool.job_number, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);

    run_chunks(0);
    atomic_fetch_sub(&pool.members, IS_OPEN);
    for (int spins = 0; atomic_load_explicit(&pool.members, memory_order_acquire); spins++) {
        if (spins < 16 * SPINS_PER_CHECK) {
            relax();
        } else {
            sched_yield();  // The worker may be waiting for this very CPU.
        }
    }
}

void pool_run(int64_t count, int64_t grain, RangeTask task, void *context) {
    const int size = pool_size();
    if (size > 1 && !atomic_exchange_explicit(&pool.is_busy, true, memory_order_acquire)) {
        share_out(count, grain, task, context, size);
        atomic_store_explicit(&pool.is_busy, false, memory_order_release);
        return;
    }
    for (int64_t begin = 0; begin < count; begin += grain) task(context, begin, min_i64(begin + grain, count));
}

int pool_size(void) {
    if (!requested_size && !automatic_size) automatic_size = usable_cpus();
    const int requested = requested_size;
    return (int)min_i64(requested ? requested : automatic_size, MAX_THREADS);
}

void pool_set_size(int threads) { requested_size = threads; }

// A forked child has none of the workers, and may be given other CPUs.
static void forget_workers(void) {
    memset(&pool, 0, sizeof pool);
    automatic_size = 0;
}

__attribute__((constructor)) static void watch_for_forks(void) { pthread_atfork(NULL, NULL, forget_workers); }
