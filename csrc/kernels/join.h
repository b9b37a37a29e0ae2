// Putting matrices with equally many rows side by side, and cutting them apart. Both run over the pool.
#pragma once

#include <stdint.h>

// A contiguous matrix whose rows are bytes [start, start + bytes) of the whole's rows. Parts are listed in order.
typedef struct Part {
    char *data;
    int64_t start, bytes;
} Part;

// The whole is not empty.
void join_parts(void *whole, int64_t rows, const Part *parts, int count);
void split_parts(void *whole, int64_t rows, const Part *parts, int count);
