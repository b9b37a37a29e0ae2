// One job runs at a time. Each thread starts on its own stretch of the chunks, so that it meets the data it had in
// the previous op, and then helps with the others'. Jobs go forwards and backwards in turn, so each begins with what
// is still in the cache. The caller waits only for workers that have taken a chunk: one that is asleep or descheduled
// costs nothing.
//
// Passing a cache line between cores can take as long as a small job's work. So all that a worker needs to start, and
// all that the caller needs to know that it has finished, is in one line.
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
    SPINS_PER_CHECK = 16,
    MIN_PATIENCE = 2000,  // In nanoseconds.
    MAX_PATIENCE = 40000,
    ONE_CHUNK = 1 << 16,
};

typedef struct Stretch {
    // ONE_CHUNK for each chunk that is left, plus one for each thread at work on the stretch. Only such a thread may
    // read the other fields, and the next job sets them only when this is zero.
    _Alignas(2 * CACHE_LINE) atomic_llong state;
    RangeTask task;
    void *context;
    int64_t count, grain;
    int64_t origin, direction;  // With `n` chunks left, the next is `origin + n * direction`.
    atomic_int caller_cpu;      // Any thread may read it.
} Stretch;

static struct {
    _Alignas(2 * CACHE_LINE) atomic_bool is_busy;
    bool is_backward;
    int64_t last_alarm;
    _Alignas(2 * CACHE_LINE) atomic_int sleepers;
    atomic_int alarms;  // Sleepers wait for it to change.
    atomic_int workers;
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

static int64_t state_of(const Stretch *stretch) { return atomic_load_explicit(&stretch->state, memory_order_acquire); }

// False if it is too soon. Workers that are asleep again before they could have finished spinning have no CPU of their
// own, and waking them for each of many short jobs would take longer than the jobs.
static bool wake_workers(void) {
    if (!atomic_load(&pool.sleepers)) return true;
    const int64_t now = monotonic_nanoseconds();
    if (now - pool.last_alarm < SPIN_NANOSECONDS) return false;
    pool.last_alarm = now;
    atomic_fetch_add(&pool.alarms, 1);
    syscall(SYS_futex, &pool.alarms, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
    return true;
}

static void run_stretch(Stretch *stretch, long long state, bool should_wake) {
    bool has_joined = false;
    while (state >= ONE_CHUNK) {
        const long long next_state = state - ONE_CHUNK + !has_joined;
        if (!atomic_compare_exchange_weak(&stretch->state, &state, next_state)) continue;
        has_joined = true;
        should_wake = should_wake && !wake_workers();
        const int64_t begin = (stretch->origin + state / ONE_CHUNK * stretch->direction) * stretch->grain;
        stretch->task(stretch->context, begin, min_i64(begin + stretch->grain, stretch->count));
        state = next_state;
    }
    if (has_joined) atomic_fetch_sub_explicit(&stretch->state, 1, memory_order_release);
}

// Returns when to start helping the others. Data in another core's cache is several times slower to reach, in this op
// and again in the next, so a thread helps only those that are well behind it.
static int64_t run_own_stretch(Stretch *own, int64_t state) {
    const int64_t start = monotonic_nanoseconds();
    run_stretch(own, state, own == pool.stretches);
    const int64_t end = monotonic_nanoseconds();
    return end + min_i64(end - start + MIN_PATIENCE, MAX_PATIENCE) / 2;
}

// Returns the state of a stretch once it has chunks, or zero at the deadline.
static int64_t spin_for_chunks(const Stretch *stretch, int64_t deadline) {
    do {
        for (int spin = 0; spin < SPINS_PER_CHECK; spin++) {
            const int64_t state = state_of(stretch);
            if (state >= ONE_CHUNK) return state;
            relax();
        }
    } while (monotonic_nanoseconds() < deadline);
    return 0;
}

static void sleep_until_called(const Stretch *own) {
    const int alarms = atomic_load(&pool.alarms);
    atomic_fetch_add(&pool.sleepers, 1);
    if (atomic_load(&own->state) < ONE_CHUNK)
        syscall(SYS_futex, &pool.alarms, FUTEX_WAIT_PRIVATE, alarms, NULL, NULL, 0);
    atomic_fetch_sub(&pool.sleepers, 1);
}

// The system may wake a worker on the caller's own CPU. Spinning there would stop the very thread that it waits for.
static bool is_in_the_way(const Stretch *own) {
    return atomic_load_explicit(&own->caller_cpu, memory_order_relaxed) == sched_getcpu();
}

static void *work(void *own_stretch) {
    Stretch *own = own_stretch;
    const int thread = (int)(own - pool.stretches);
    for (;;) {
        const bool spins = thread < pool_size() && !is_in_the_way(own);
        int64_t state = spin_for_chunks(own, spins ? monotonic_nanoseconds() + SPIN_NANOSECONDS : 0);
        if (!state) {
            sleep_until_called(own);
            continue;
        }
        while (state) {
            const int64_t helping_time = run_own_stretch(own, state);
            state = is_in_the_way(own) ? 0 : spin_for_chunks(own, helping_time);
        }
        for (int i = 1, threads = pool.workers + 1; i < threads; i++) {
            Stretch *other = &pool.stretches[(thread + i) % threads];
            run_stretch(other, state_of(other), false);
        }
    }
    return NULL;
}

// A stretch that nobody has started on is taken over at once.
static void finish_stretch(Stretch *stretch, int64_t helping_time) {
    int64_t state = state_of(stretch);
    while (state >= ONE_CHUNK && state % ONE_CHUNK && monotonic_nanoseconds() < helping_time) state = state_of(stretch);
    run_stretch(stretch, state, false);
}

static void share_out(int64_t count, int64_t grain, RangeTask task, void *context, int size) {
    while (pool.workers + 1 < size && start_thread(work, &pool.stretches[pool.workers + 1])) pool.workers++;
    const int64_t chunks = ceil_div(count, grain);
    const int threads = (int)min_i64(min_i64(size, pool.workers + 1), chunks);
    const int cpu = sched_getcpu();
    pool.is_backward = !pool.is_backward;
    int64_t state = 0;
    for (int64_t i = threads - 1, end = chunks, first; i >= 0; i--, end = first) {
        Stretch *stretch = &pool.stretches[i];
        first = i ? chunks * i / threads : 0;
        atomic_store_explicit(&stretch->caller_cpu, cpu, memory_order_relaxed);
        stretch->task = task;
        stretch->context = context;
        stretch->count = count;
        stretch->grain = grain;
        stretch->origin = pool.is_backward ? first - 1 : end;
        stretch->direction = pool.is_backward ? 1 : -1;
        atomic_store_explicit(&stretch->state, state = (end - first) * ONE_CHUNK, memory_order_release);
    }

    const int64_t helping_time = run_own_stretch(&pool.stretches[0], state);
    for (int i = 1; i < threads; i++) finish_stretch(&pool.stretches[i], helping_time);
    for (int i = 0; i < threads; i++) {
        for (int spins = 0; state_of(&pool.stretches[i]); spins++) {
            if (spins < 64 * SPINS_PER_CHECK) {
                relax();
            } else {
                sched_yield();  // The worker may be waiting for this very CPU.
            }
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
