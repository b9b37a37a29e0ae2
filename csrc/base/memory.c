// Small blocks come from per-thread free lists. Large ones come from a shared cache, since fresh pages cost more than
// most kernels. That cache never holds more than was recently in use at once, and empties within seconds of idling.
#include "base/memory.h"

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/status.h"
#include "base/system.h"

enum {
    ALIGNMENT = 64,
    MAX_SMALL_BYTES = 32 << 10,
    SMALL_CLASSES = 37,
    LIST_BYTES = 128 << 10,  // The most that one free list holds.
    MIN_MAPPED_BYTES = 128 << 10,
    HUGE_PAGE = 2 << 20,
    CACHE_SLOTS = 128,
    IDLE_CACHE_BYTES = 8 << 20,  // Not worth a thread to give back.
};

// A sanitizer or a heap profiler has to see every block at its true size. The free lists then have no room, so only
// the slow paths look at this.
static bool uses_caches;

static void *out_of_memory(size_t bytes) {
    record_error(ERROR_RESOURCE_EXHAUSTED, "out of memory for %zu bytes", bytes);
    return NULL;
}

static void *aligned_block(size_t bytes) {
    void *block;
    return posix_memalign(&block, ALIGNMENT, bytes) == 0 ? block : NULL;
}

static void *uncached_block(size_t bytes) {
    void *block = aligned_block(bytes);
    return block ? block : out_of_memory(bytes);
}

// Sizes are rounded up to steps of 64 bytes until 1 KiB, and to four steps for each doubling after it.
static inline size_t rounded_size(size_t bytes, unsigned *size_class) {
    if (bytes <= 1024) {
        *size_class = (unsigned)(bytes + !bytes + 63) / 64;
        return (size_t)*size_class * 64;
    }
    const unsigned step_bits = 61 - (unsigned)__builtin_clzll(bytes - 1);
    const size_t steps = ((bytes - 1) >> step_bits) + 1;
    *size_class = 16 + 4 * (step_bits - 8) + (unsigned)steps - 4;
    return steps << step_bits;
}

typedef struct FreeList {
    void **first;
    size_t room;  // Bytes that it may still take. Zero until the thread has arranged to empty its lists at exit.
} FreeList;

static _Thread_local FreeList free_lists[SMALL_CLASSES];
static _Thread_local bool has_free_lists;
static pthread_key_t thread_exit;

// Finding a shared library's thread-local variables takes a call, which the thread that loaded this one is spared.
static void *first_thread;
static FreeList first_thread_lists[SMALL_CLASSES];

static inline FreeList *own_list(unsigned size_class) {
    return __builtin_expect(__builtin_thread_pointer() == first_thread, true) ? &first_thread_lists[size_class]
                                                                              : &free_lists[size_class];
}

static void close_free_lists(void *unused) {
    for (FreeList *list = free_lists; list < free_lists + SMALL_CLASSES; list++) {
        while (list->first) {
            void **block = list->first;
            list->first = (void **)*block;
            free((void *)block);
        }
        list->room = 0;
    }
}

__attribute__((noinline)) static void *new_small_block(size_t bytes) {
    if (!uses_caches) return uncached_block(bytes);
    if (!has_free_lists && pthread_setspecific(thread_exit, free_lists) == 0) {
        has_free_lists = true;
        for (int i = 0; i < SMALL_CLASSES; i++) free_lists[i].room = LIST_BYTES;
    }
    unsigned size_class;
    return uncached_block(rounded_size(bytes, &size_class));
}

typedef struct CachedBlock {
    void *start;
    size_t bytes;
    bool is_stale;  // It has lain here since the last sweep.
} CachedBlock;

static struct {
    pthread_mutex_t lock;
    CachedBlock blocks[CACHE_SLOTS];  // Oldest first.
    int count;
    size_t cached_bytes, used_bytes, peak_used_bytes, machine_bytes;
    bool has_sweeper;
} cache = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void *new_large_block(size_t bytes) {
    if (bytes < MIN_MAPPED_BYTES) return aligned_block(bytes);
    const size_t slack = bytes >= HUGE_PAGE ? HUGE_PAGE : 0;
    char *mapped = mmap(NULL, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return NULL;
    if (!slack) return mapped;
    const size_t before = -(uintptr_t)mapped % HUGE_PAGE;
    if (before) munmap(mapped, before);
    munmap(mapped + before + bytes, slack - before);
    madvise(mapped + before, bytes, MADV_HUGEPAGE);
    return mapped + before;
}

static void *take_cached(int slot) {
    const CachedBlock block = cache.blocks[slot];
    cache.cached_bytes -= block.bytes;
    cache.count--;
    memmove(&cache.blocks[slot], &cache.blocks[slot + 1], (size_t)(cache.count - slot) * sizeof block);
    return block.start;
}

static void release_oldest(void) {
    const size_t bytes = cache.blocks[0].bytes;
    if (bytes < MIN_MAPPED_BYTES) {
        free(take_cached(0));
    } else {
        munmap(take_cached(0), bytes);
    }
}

static void *sweep_cache(void *unused) {
    for (bool goes_on = true; goes_on;) {
        sleep(1);
        pthread_mutex_lock(&cache.lock);
        while (cache.count && cache.blocks[0].is_stale) release_oldest();
        for (int i = 0; i < cache.count; i++) cache.blocks[i].is_stale = true;
        goes_on = cache.has_sweeper = cache.cached_bytes > IDLE_CACHE_BYTES;
        if (!goes_on) cache.peak_used_bytes = cache.used_bytes;
        pthread_mutex_unlock(&cache.lock);
    }
    return NULL;
}

__attribute__((noinline)) static void *alloc_large(size_t asked) {
    if (asked > cache.machine_bytes) return out_of_memory(asked);
    if (!uses_caches) return uncached_block(asked);
    unsigned size_class;
    const size_t bytes = rounded_size(asked, &size_class);
    void *block = NULL;
    pthread_mutex_lock(&cache.lock);
    for (int slot = cache.count - 1; slot >= 0 && !block; slot--) {
        if (cache.blocks[slot].bytes == bytes) block = take_cached(slot);
    }
    if (!block) {
        // Fresh pages may raise the process's peak by at most half of what it has needed anyway.
        const size_t allowed = cache.peak_used_bytes / 2 * 3 + IDLE_CACHE_BYTES;
        while (cache.count && cache.cached_bytes + cache.used_bytes + bytes > allowed) release_oldest();
        while (!(block = new_large_block(bytes)) && cache.count) release_oldest();
    }
    if (block) cache.used_bytes += bytes;
    if (cache.used_bytes > cache.peak_used_bytes) cache.peak_used_bytes = cache.used_bytes;
    pthread_mutex_unlock(&cache.lock);
    return block ? block : out_of_memory(asked);
}

__attribute__((noinline)) static void free_large(void *block, size_t bytes) {
    if (!uses_caches) {
        free(block);
        return;
    }
    pthread_mutex_lock(&cache.lock);
    if (cache.count == CACHE_SLOTS) release_oldest();
    cache.blocks[cache.count++] = (CachedBlock){block, bytes, false};
    cache.used_bytes -= bytes;
    cache.cached_bytes += bytes;
    while (cache.cached_bytes > cache.machine_bytes / 8) release_oldest();
    if (!cache.has_sweeper && cache.cached_bytes > IDLE_CACHE_BYTES)
        cache.has_sweeper = start_thread(sweep_cache, NULL);
    pthread_mutex_unlock(&cache.lock);
}

void *memory_alloc(size_t bytes) {
    if (bytes > MAX_SMALL_BYTES) return alloc_large(bytes);
    unsigned size_class;
    const size_t rounded = rounded_size(bytes, &size_class);
    FreeList *list = own_list(size_class);
    void **block = list->first;
    if (!block) return new_small_block(bytes);
    list->first = (void **)*block;
    list->room += rounded;
    return (void *)block;
}

void memory_free(void *block, size_t bytes) {
    if (!block) return;
    unsigned size_class;
    bytes = rounded_size(bytes, &size_class);
    if (bytes > MAX_SMALL_BYTES) {
        free_large(block, bytes);
        return;
    }
    FreeList *list = own_list(size_class);
    if (list->room < bytes) {
        free(block);
        return;
    }
    *(void **)block = (void *)list->first;
    list->first = (void **)block;
    list->room -= bytes;
}

bool array_grow(void *array_address, size_t *capacity, size_t count, size_t item_bytes) {
    void **array = (void **)array_address;
    const size_t grown = count < 8 ? 16 : 2 * count;
    void *moved = reallocarray(*array, grown, item_bytes);
    if (!moved) return out_of_memory(grown * item_bytes) != NULL;
    *array = moved;
    *capacity = grown;
    return true;
}

static void lock_cache(void) { pthread_mutex_lock(&cache.lock); }
static void unlock_cache(void) { pthread_mutex_unlock(&cache.lock); }

// Writing to inherited pages would copy them, so a child is better off with fresh ones.
static void empty_cache_in_child(void) {
    while (cache.count) release_oldest();
    cache.has_sweeper = false;
    if (first_thread != __builtin_thread_pointer()) first_thread = NULL;
    unlock_cache();
}

// This runs before other constructors, so that a fork takes this lock last, as everything else does.
__attribute__((constructor(101))) static void initialize_memory(void) {
    cache.machine_bytes = total_memory();
    first_thread = __builtin_thread_pointer();
#ifndef TFCOMPAT_NO_CACHES
    uses_caches = !getenv("TFCOMPAT_NO_CACHES");
#endif
    for (int i = 0; uses_caches && i < SMALL_CLASSES; i++) first_thread_lists[i].room = LIST_BYTES;
    pthread_key_create(&thread_exit, close_free_lists);
    pthread_atfork(lock_cache, unlock_cache, empty_cache_in_child);
}
