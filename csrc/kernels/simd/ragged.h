// The inner loops of `kernels/ragged.h`. Each is a task over rows, whose context is the job of its name. An *item* is
// one entry along the ragged axis, and row i of the output is items [splits[i], splits[i + 1]).
#pragma once

#include "base/cpu.h"
#include "base/dtype.h"
#include "base/pool.h"

// For row i, the `splits[i + 1] - splits[i]` items of `data` from `starts[i]` on.
typedef struct RangeSource {
    const char *data, *end;
    const int64_t *starts, *splits;
} RangeSource;

// Each row is its ranges from all sources, `times` over. With a `step` other than 1 there is one range.
typedef struct RangeCopy {
    char *out;
    const int64_t *splits;
    int64_t item_bytes, times, step;
    const RangeSource *sources;
    int n_sources;
} RangeCopy;

// Cuts or pads each row of the input to `width` items.
typedef struct RowPadding {
    char *out;
    const char *in, *in_end, *element;
    const int64_t *splits;
    int64_t item_bytes, element_bytes, width;
} RowPadding;

// Row i counts from `starts[i * start_stride]` by `deltas[i * delta_stride]`: int32, int64, float32 or float64.
typedef struct RowCounting {
    void *out;
    const int64_t *splits;
    DType dtype;
    const void *starts, *deltas;
    int64_t start_stride, delta_stride;
} RowCounting;

// Running sums of items of `width` elements, in the same four dtypes.
typedef struct RowScan {
    void *out;
    const void *in;
    const int64_t *splits;
    DType dtype;
    int64_t width;
    bool is_exclusive, is_reversed;
} RowScan;

// Row i is cut as by Python's `row[begin:end:step]`. `starts` gets the place of its first item.
typedef struct RowSlicing {
    int64_t *starts;
    const int64_t *splits;
    int64_t begin, end, step;
} RowSlicing;

// How many of each row's bools are true.
typedef struct RowMask {
    const uint8_t *mask, *end;
    const int64_t *splits;
} RowMask;

// Writes entries [begin, end) of `lengths`.
typedef void (*MeasureTask)(const void *context, int64_t *lengths, int64_t begin, int64_t end);

typedef struct RaggedLoops {
    RangeTask copy, pad, count, scan;
    MeasureTask measure_slices, measure_mask;

    // The longest of `count` rows, or -1 unless the splits ascend from zero or more.
    int64_t (*longest)(const int64_t *splits, int64_t count);

    // The same, but any bound on the longest will do.
    int64_t (*length_bound)(const int64_t *splits, int64_t count);

    // Also gives all the bits that are set in any length.
    int64_t (*total)(const int64_t *lengths, int64_t count, int64_t *bits);

    // Sets `differs[i]` to whether int32 or int64 ids i and i + 1 differ.
    void (*compare_ids)(uint8_t *differs, const void *ids, int id_bytes, int64_t count);
} RaggedLoops;

DECLARE_PER_ISA(const RaggedLoops, ragged_loops);
