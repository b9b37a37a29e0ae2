// Softmax along lanes of a float dtype, and the cross entropies built on it.
#pragma once

#include "base/dtype.h"
#include "kernels/reduce/lanes.h"

typedef enum SoftmaxKind {
    SOFTMAX,
    LOG_SOFTMAX,
    DENSE_CROSS_ENTROPY,   // The labels are like the logits, but of any real or bool dtype.
    SPARSE_CROSS_ENTROPY,  // The labels are int32 or int64, one for each lane, and lanes are rows.
} SoftmaxKind;

typedef struct Softmax {
    SoftmaxKind kind;
    DType dtype, label_dtype;
    Lanes lanes;  // Not empty.
    const void *logits, *labels;
    void *out;   // Like the logits and apart from them. For a cross entropy it is the gradient of the loss.
    void *loss;  // One for each lane.
} Softmax;

// False, with an error recorded, if a sparse label is out of range or memory ran out.
bool run_softmax(const Softmax *softmax);
