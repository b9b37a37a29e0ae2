// Buffers for tensors and scratch space: 64-byte aligned, and reused from a bounded cache.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Uninitialised memory, or NULL with ERROR_RESOURCE_EXHAUSTED recorded.
void *memory_alloc(size_t bytes);

// `bytes` is the size that was asked for. NULL is ignored.
void memory_free(void *block, size_t bytes);

// Makes room for `count` items in a growing array (freed with `free`). On failure the array is as it was.
bool array_grow(void *array_address, size_t *capacity, size_t count, size_t item_bytes);
#define ARRAY_RESERVE(array, capacity, count) \
    ((count) <= (capacity) || array_grow((void *)&(array), &(capacity), count, sizeof(__typeof__(*(array)))))
