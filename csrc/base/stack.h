// Room on the C stack, which is small in some threads and runs out under deep nesting in any.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// The upper part of the main thread's stack, where nothing more needs to be checked.
extern uintptr_t roomy_stack_start, roomy_stack_bytes;

static inline bool is_on_roomy_stack(void) {
    return __builtin_expect((uintptr_t)__builtin_frame_address(0) - roomy_stack_start < roomy_stack_bytes, true);
}

bool check_stack_closely(void);

// For each level of a recursion whose depth is the user's. Fails unless there is room for anything but a kernel.
static inline bool check_stack(void) { return is_on_roomy_stack() || check_stack_closely(); }

// Calls `function` with the 1 MiB that a kernel may use: on a spare stack, if the thread has less left.
bool call_with_kernel_stack(bool (*function)(void *), void *argument);
