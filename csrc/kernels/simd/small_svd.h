// The SVD of small real matrices, several at a time, where LAPACK spends most of its time setting up.
#pragma once

#include "base/cpu.h"
#include "kernels/svd.h"

// The limits on the shorter and the longer side.
enum { SMALL_SVD_MAX_VALUES = 8, SMALL_SVD_MAX_LENGTH = 32 };

// Decomposes matrices [begin, end) of a batch whose bases have min(m, n) columns. It declines those that are not finite
// or nearly lack full rank, marks each of them with a negative first singular value, and then returns false.
typedef bool SmallSvd(const Svd *svd, int64_t begin, int64_t end);

DECLARE_PER_ISA(SmallSvd, small_svd);
