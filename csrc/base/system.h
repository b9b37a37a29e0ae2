// What the operating system gives this process.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The CPUs that affinity and cgroup quotas leave it, at least 1.
int usable_cpus(void);

// The machine's memory and swap, in bytes.
size_t total_memory(void);

int64_t monotonic_nanoseconds(void);

// The same clock, which is quicker to read but moves only every few milliseconds.
int64_t coarse_nanoseconds(void);

// Starts a detached thread that takes no signals.
bool start_thread(void *(*run)(void *), void *argument);
