// Random choices: of classes by their logits, and of an order.
#pragma once

#include "kernels/random.h"

typedef struct ClassDraw {
    Philox philox;
    DType logits_dtype, out_dtype;
    const void *logits;  // [rows, classes]
    void *out;           // [rows, samples], of int32 or int64. A row with no finite logit gets `classes`.
    int64_t rows, classes, samples;
} ClassDraw;

// False if memory ran out.
bool draw_classes(const ClassDraw *draw);

// Shuffles in place at most UINT32_MAX items of 4 or 8 bytes. It takes one word for each item but the last.
void shuffle_items(const Philox *philox, void *items, int64_t count, size_t item_bytes);
