#include "base/blas.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "base/status.h"

// The build renames the file and its SONAME, so that neither the dynamic linker nor threadpoolctl takes it for the copy
// of NumPy or SciPy.
#define LIBRARY "_openblas/libtfcompat_blas.so"

// OpenBLAS has a fixed table of buffers, and complains when more threads than that are inside it.
enum { MAX_CALLERS = 64 };

// It maps a buffer for each of them, and ends the process if it cannot. So each is first shown to fit.
enum { BUFFER_BYTES = 66 << 20, LIBRARY_BYTES = 32 << 20 };
static int n_buffers = 1;  // Guarded by the gate's lock.

static bool can_map(size_t bytes) {
    void *mapped = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return mapped != MAP_FAILED && munmap(mapped, bytes) == 0;
}

static bool add_buffer(void) {
    const bool fits = n_buffers < MAX_CALLERS && can_map(BUFFER_BYTES);
    n_buffers += fits;
    return fits;
}

static const char precision_letters[] = "sdcz";
static Blas routines[4];
static char library_path[PATH_MAX];
static atomic_bool is_loaded;

static pthread_mutex_t load_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool fork_holds_load_lock;
static bool is_half_loaded;

// Counts the threads inside OpenBLAS. One of them may hold its allocator's lock, which a child would never get back.
static struct Gate {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int callers, closers;
} gate = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

const Blas *blas_enter(DType dtype) {
    pthread_mutex_lock(&gate.lock);
    while (gate.closers > 0 || (gate.callers == n_buffers && !add_buffer()))
        pthread_cond_wait(&gate.changed, &gate.lock);
    gate.callers++;
    pthread_mutex_unlock(&gate.lock);
    return &routines[2 * dtype_in(dtype, COMPLEX_TYPES) + (dtype_real_part(dtype) == DT_FLOAT64)];
}

void blas_leave(void) {
    pthread_mutex_lock(&gate.lock);
    gate.callers--;
    pthread_cond_broadcast(&gate.changed);
    pthread_mutex_unlock(&gate.lock);
}

static void close_gate(void) {
    pthread_mutex_lock(&gate.lock);
    gate.closers++;
    while (gate.callers > 0) pthread_cond_wait(&gate.changed, &gate.lock);
    pthread_mutex_unlock(&gate.lock);
}

static void before_fork(void) {
    // OpenBLAS registers fork handlers as it loads, which before glibc 2.36 waits for this very fork. Hence the limit.
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += 5;
    fork_holds_load_lock = pthread_mutex_timedlock(&load_lock, &deadline) == 0;
    close_gate();
}

static void after_fork_in_parent(void) {
    pthread_mutex_lock(&gate.lock);
    gate.closers--;
    pthread_cond_broadcast(&gate.changed);
    pthread_mutex_unlock(&gate.lock);
    if (fork_holds_load_lock) pthread_mutex_unlock(&load_lock);
}

static void after_fork_in_child(void) {
    gate = (struct Gate){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    load_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    is_half_loaded |= !fork_holds_load_lock;
}

// Registering early makes `before_fork` run late: after the handlers that wait for work which may need the gate, and
// just before the allocator's. The path is resolved now because the working directory may change.
__attribute__((constructor(102))) static void initialize(void) {
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    Dl_info extension;
    if (!dladdr(routines, &extension) || !realpath(extension.dli_fname, library_path)) return;
    char *name = strrchr(library_path, '/') + 1;
    snprintf(name, sizeof library_path - (size_t)(name - library_path), LIBRARY);
}

static int binding_flags(void) {
    int flags = RTLD_NOW | RTLD_LOCAL;
#ifdef RTLD_DEEPBIND
    // Its calls to its own routines must not go to a copy that was loaded globally. Sanitizers refuse this flag.
    if (!dlsym(RTLD_DEFAULT, "__sanitizer_set_report_path")) flags |= RTLD_DEEPBIND;
#endif
    return flags;
}

// OpenBLAS starts a thread for each further CPU that the loading thread may use, and has no call to end them. Unlike
// the environment, affinity can be changed without other threads noticing.
static void *open_on_one_cpu(void) {
    enum { SETS = 8 };
    cpu_set_t allowed[SETS], one[SETS];
    CPU_ZERO_S(sizeof one, one);
    int cpu = sched_getcpu();
    CPU_SET_S((size_t)(cpu < 0 ? 0 : cpu), sizeof one, one);
    bool is_pinned = sched_getaffinity(0, sizeof allowed, allowed) == 0 && sched_setaffinity(0, sizeof one, one) == 0;
    void *library = dlopen(library_path, binding_flags());
    if (is_pinned) sched_setaffinity(0, sizeof allowed, allowed);
    return library;
}

static bool find_symbol(void *library, const char *symbol, void *function_address) {
    void *address = dlsym(library, symbol);
    memcpy(function_address, &address, sizeof address);
    return address || fail(ERROR_INTERNAL, "%s lacks %s", library_path, symbol);
}

static bool find_routine(void *library, char letter, const char *name, void *function_address) {
    char symbol[32];
    snprintf(symbol, sizeof symbol, "scipy_%c%s_", letter, name);
    return find_symbol(library, symbol, function_address);
}

static bool load(void) {
    if (is_half_loaded) return fail(ERROR_FAILED_PRECONDITION, "this process was forked while OpenBLAS was loading");
    if (!library_path[0]) return fail(ERROR_NOT_FOUND, "cannot find the folder that holds " LIBRARY);
    if (!can_map(LIBRARY_BYTES + BUFFER_BYTES)) return fail(ERROR_RESOURCE_EXHAUSTED, "out of memory for OpenBLAS");
    void *library = open_on_one_cpu();
    if (!library) return fail(ERROR_NOT_FOUND, "cannot load OpenBLAS: %s", dlerror());
    void (*set_threads)(int);
    if (!find_symbol(library, "scipy_openblas_set_num_threads", (void *)&set_threads)) return false;
    set_threads(1);  // In case the affinity could not be set.
    for (int i = 0; precision_letters[i]; i++) {
        char letter = precision_letters[i];
#define X(Type, field, name, letters) \
    if (strchr(letters, letter) && !find_routine(library, letter, name, (void *)&routines[i].field)) return false;
        BLAS_ROUTINES(X)
#undef X
    }
    routines[0].potrf("L", &(int){1}, &(float){1}, &(int){1}, &(int){0}, 1);  // Maps the first buffer.
    // OpenBLAS unmaps its buffers at exit, when a daemon thread may still be using one.
    atexit(close_gate);
    atomic_store_explicit(&is_loaded, true, memory_order_release);
    return true;
}

bool blas_load(void) {
    if (atomic_load_explicit(&is_loaded, memory_order_acquire)) return true;
    pthread_mutex_lock(&load_lock);
    bool succeeded = atomic_load_explicit(&is_loaded, memory_order_relaxed) || load();
    pthread_mutex_unlock(&load_lock);
    return succeeded;
}
