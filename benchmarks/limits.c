// The machine's limits: the time of a bare loop that moves a given number of bytes, and the peak rate of arithmetic.
// It shares no code with the product. The benchmark compiles it for the processor that it runs on.
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { LINE = 64, STEP = 1024, MAX_THREADS = 256, CHAINS = 12, HUGE_PAGE = 2 << 20 };
typedef float Vector __attribute__((vector_size(__BIGGEST_ALIGNMENT__)));

typedef struct Trial {
    void (*work)(const struct Trial *, int thread);
    char *source, *target;
    int64_t read, written;
    int threads, passes, bypasses_cache;
    _Alignas(LINE) atomic_int started;
    _Alignas(LINE) atomic_int finished;
    _Alignas(LINE) atomic_int joined;
} Trial;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static inline void put(char *target, Vector value, int bypasses_cache) {
#ifdef __AVX512F__
    if (bypasses_cache) return _mm512_stream_ps((float *)target, value);
#elif defined __AVX__
    if (bypasses_cache) return _mm256_stream_ps((float *)target, value);
#endif
    *(Vector *)target = value;
}

// Reads and writes this thread's share, in turns of about a kilobyte.
static void stream(const Trial *trial, int thread) {
    const int64_t reads = trial->read / trial->threads / STEP, writes = trial->written / trial->threads / STEP;
    const char *source = trial->source + thread * reads * STEP;
    char *target = trial->target + thread * writes * STEP;
    const int bypasses_cache = trial->bypasses_cache;
    Vector sums[8] = {0};
    for (int64_t read = 0, written = 0; read < reads || written < writes;) {
        if (read < reads && read * writes <= written * reads) {
            const Vector *from = (const Vector *)(source + STEP * read++);
            for (size_t i = 0; i < STEP / sizeof(Vector); i += 8) {
                for (size_t j = 0; j < 8; j++) sums[j] += from[i + j];
            }
        } else {
            char *to = target + STEP * written++;
            for (size_t i = 0; i < STEP; i += sizeof(Vector)) put(to + i, sums[0], bypasses_cache);
        }
    }
    volatile Vector kept = sums[0] + sums[1] + sums[2] + sums[3] + sums[4] + sums[5] + sums[6] + sums[7];
    (void)kept;
}

static void multiply_add(const Trial *trial, int thread) {
    volatile float seed = 0.5F;
    const Vector factor = (Vector){0} + seed;
    Vector chains[CHAINS];
    for (int i = 0; i < CHAINS; i++) chains[i] = factor * (float)(i + thread);
    for (int64_t step = 0; step < trial->read; step++) {
        for (int i = 0; i < CHAINS; i++) chains[i] = chains[i] * factor + factor;
    }
    for (int i = 0; i < CHAINS; i++) seed = chains[i][0];
}

static void *help(void *context) {
    Trial *trial = context;
    const int thread = ++trial->joined;
    for (int pass = 1; pass <= trial->passes; pass++) {
        while (trial->started < pass) continue;
        trial->work(trial, thread);
        trial->finished++;
    }
    return NULL;
}

// The mean time of a pass in the best of some rounds. Each pass is handed out and awaited, as an op must be.
static double best_seconds(Trial *trial, int rounds, int passes) {
    pthread_t helpers[MAX_THREADS];
    trial->passes = rounds * passes;
    for (int i = 1; i < trial->threads; i++) {
        if (pthread_create(&helpers[i], NULL, help, trial)) abort();
    }
    double best = 1e9;
    for (int round = 0; round < rounds; round++) {
        const double start = now();
        for (int i = 0; i < passes; i++) {
            const int pass = ++trial->started;
            trial->work(trial, 0);
            while (trial->finished < pass * (trial->threads - 1)) continue;
        }
        const double seconds = (now() - start) / passes;
        if (seconds < best) best = seconds;
    }
    for (int i = 1; i < trial->threads; i++) pthread_join(helpers[i], NULL);
    return best;
}

double stream_seconds(int64_t read, int64_t written, int threads, int bypasses_cache) {
    static char *memory;
    static int64_t capacity;
    const int64_t gap = (read / HUGE_PAGE + 1) * HUGE_PAGE + STEP + 2 * LINE;
    if (gap + written > capacity) {
        free(memory);
        capacity = ((gap + written) / HUGE_PAGE + 1) * HUGE_PAGE;
        memory = aligned_alloc(HUGE_PAGE, capacity);
        if (!memory) abort();
        madvise(memory, capacity, MADV_HUGEPAGE);
        memset(memory, 0x3C, capacity);
    }
    Trial trial = {stream, memory, memory + gap, read, written, threads, .bypasses_cache = bypasses_cache};
    return best_seconds(&trial, 6, (int)(1 + (16 << 20) / (read + written + STEP)));
}

// In float32 operations a second.
double peak_flops(int threads) {
    Trial trial = {multiply_add, .read = 1 << 20, .threads = threads};
    const size_t lanes = sizeof(Vector) / sizeof(float);
    return 2.0 * CHAINS * (double)lanes * (double)trial.read * threads / best_seconds(&trial, 30, 1);
}
