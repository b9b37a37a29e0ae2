#include "base/stack.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <ucontext.h>

#include "base/memory.h"
#include "base/status.h"

enum {
    RESERVE_BYTES = 48 << 10,
    KERNEL_BYTES = 1 << 20,
    SPARE_BYTES = KERNEL_BYTES + (512 << 10),
    MAX_ROOMY_BYTES = 4 << 20,
};

uintptr_t roomy_stack_start, roomy_stack_bytes;

// The lowest address of the stack that this thread is on. Zero until it is needed.
static _Thread_local uintptr_t stack_floor;

// A stack that is not the thread's own, such as a coroutine's, comes out as huge.
static uintptr_t bytes_left(void) {
    pthread_attr_t attributes;
    if (!stack_floor && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *lowest;
        size_t bytes;
        if (pthread_attr_getstack(&attributes, &lowest, &bytes) == 0) stack_floor = (uintptr_t)lowest;
        pthread_attr_destroy(&attributes);
    }
    if (!stack_floor) stack_floor = 1;
    return (uintptr_t)__builtin_frame_address(0) - stack_floor;
}

bool check_stack_closely(void) {
    return bytes_left() >= RESERVE_BYTES || fail(ERROR_RECURSION, "the nesting is too deep for this thread's stack");
}

typedef struct Errand {
    bool (*function)(void *);
    void *argument;
    bool result;
} Errand;

// `makecontext` passes no pointers.
static _Thread_local Errand *next_errand;

static void run_errand(void) {
    Errand *errand = next_errand;
    errand->result = errand->function(errand->argument);
}

__attribute__((noinline)) static bool call_on_spare_stack(bool (*function)(void *), void *argument) {
    ucontext_t caller, callee;
    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = memory_alloc(SPARE_BYTES), .ss_size = SPARE_BYTES};
    if (!callee.uc_stack.ss_sp) return false;
    callee.uc_link = &caller;
    makecontext(&callee, run_errand, 0);
    Errand errand = {function, argument};
    const uintptr_t own_floor = stack_floor;
    next_errand = &errand;
    stack_floor = (uintptr_t)callee.uc_stack.ss_sp;
    swapcontext(&caller, &callee);
    stack_floor = own_floor;
    next_errand = NULL;
    memory_free(callee.uc_stack.ss_sp, SPARE_BYTES);
    return errand.result;
}

bool call_with_kernel_stack(bool (*function)(void *), void *argument) {
    const bool has_room = is_on_roomy_stack() || bytes_left() >= KERNEL_BYTES;
    return has_room ? function(argument) : call_on_spare_stack(function, argument);
}

// Asking the thread library about the main thread would read /proc. The program's name is at the top of its stack.
__attribute__((constructor)) static void find_roomy_stack(void) {
    struct rlimit limit;
    const uintptr_t top = getauxval(AT_EXECFN);
    if (!top || getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur / 2 < KERNEL_BYTES) return;
    roomy_stack_bytes = limit.rlim_cur / 2 < MAX_ROOMY_BYTES ? limit.rlim_cur / 2 : MAX_ROOMY_BYTES;
    roomy_stack_start = top - roomy_stack_bytes;
}
