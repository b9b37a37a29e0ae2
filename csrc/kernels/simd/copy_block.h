// The inner loops of every copy. They run on one thread and expect what they read and write to fit the cache.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/cpu.h"

// Strides count bytes. Axes are listed outermost first, by their order in the output.
typedef struct CopyAxis {
    int64_t size, out_stride, in_stride;
} CopyAxis;

enum { LINE_BYTES = 64, MAX_COPY_RANK = 64, MAX_INTERLEAVED = 4 };

typedef struct BlockCopier {
    // Copies `unit` bytes for each position along the axes, none of which is empty. With `stream`, long runs bypass
    // the cache, and the thread must call `finish_streaming` before another reads them.
    void (*copy)(char *out, const char *in, const CopyAxis *axes, int rank, size_t unit, bool stream);

    // Unit `i * ways + way` of the packed side is unit `i` of `parts[way]`. See `can_interleave`.
    void (*interleave)(char *packed, const char *const *parts, int ways, int64_t count, size_t unit);
    void (*deinterleave)(char *const *parts, const char *packed, int ways, int64_t count, size_t unit);
} BlockCopier;

DECLARE_PER_ISA(const BlockCopier, block_copier);

static inline bool is_word_size(size_t bytes) { return bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8; }

static inline bool can_interleave(int64_t ways, size_t unit) {
    return ways >= 2 && ways <= MAX_INTERLEAVED && is_word_size(unit);
}

static inline void finish_streaming(bool stream) {
#ifdef __x86_64__
    if (stream) __builtin_ia32_sfence();
#endif
}
