// Numbering distinct values in the order in which they first appear. The two zeros are equal, and no NaN equals
// another.
#pragma once

#include "base/dtype.h"

// A slot is 0 if empty, and otherwise holds a value's hash above its number plus one.
typedef struct ValueSet {
    DType dtype;   // From `dtype_for_sets`.
    void *values;  // By number. The caller provides room for all that it adds.
    int64_t count;
    uint64_t *slots;
    int slot_bits;
} ValueSet;

enum { NOT_IN_SET = -1, MAX_SET_ELEMENTS = INT32_MAX };

// The dtype that values of `dtype` are converted to, without loss, for a set.
static inline DType dtype_for_sets(DType dtype) {
    return dtype_size(dtype) < 4 && !dtype_in(dtype, HALF_TYPES) ? DT_INT32 : dtype_widened(dtype);
}

// Adds elements and writes the number of each. Start from a set with only its first two fields. False if memory ran
// out.
bool value_set_add(ValueSet *set, int32_t *numbers, const void *elements, int64_t count);

// Writes the number of each element, or NOT_IN_SET. `value_set_add` has been called.
void value_set_find(const ValueSet *set, int32_t *numbers, const void *elements, int64_t count);

void value_set_free(ValueSet *set);
