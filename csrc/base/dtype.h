// Element types. The numbers are TensorFlow's, since users see them as `as_datatype_enum`.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum DType {
    DT_INVALID = 0,
    DT_FLOAT32 = 1,
    DT_FLOAT64 = 2,
    DT_INT32 = 3,
    DT_UINT8 = 4,
    DT_INT16 = 5,
    DT_INT8 = 6,
    DT_STRING = 7,
    DT_COMPLEX64 = 8,
    DT_INT64 = 9,
    DT_BOOL = 10,  // One byte, always 0 or 1.
    DT_BFLOAT16 = 14,
    DT_UINT16 = 17,
    DT_COMPLEX128 = 18,
    DT_FLOAT16 = 19,
    DT_RESOURCE = 20,
    DT_VARIANT = 21,
    DT_UINT32 = 22,
    DT_UINT64 = 23,
    DT_COUNT
} DType;

enum { MAX_ELEMENT_BYTES = 16 };

typedef uint32_t DTypeSet;
#define DTYPE_BIT(dtype) (1u << (dtype))
#define SIGNED_TYPES (DTYPE_BIT(DT_INT8) | DTYPE_BIT(DT_INT16) | DTYPE_BIT(DT_INT32) | DTYPE_BIT(DT_INT64))
#define UNSIGNED_TYPES (DTYPE_BIT(DT_UINT8) | DTYPE_BIT(DT_UINT16) | DTYPE_BIT(DT_UINT32) | DTYPE_BIT(DT_UINT64))
#define INTEGER_TYPES (SIGNED_TYPES | UNSIGNED_TYPES)
#define INDEX_TYPES (DTYPE_BIT(DT_INT32) | DTYPE_BIT(DT_INT64))
#define HALF_TYPES (DTYPE_BIT(DT_FLOAT16) | DTYPE_BIT(DT_BFLOAT16))
#define FLOAT_TYPES (HALF_TYPES | DTYPE_BIT(DT_FLOAT32) | DTYPE_BIT(DT_FLOAT64))
#define COMPLEX_TYPES (DTYPE_BIT(DT_COMPLEX64) | DTYPE_BIT(DT_COMPLEX128))
#define INEXACT_TYPES (FLOAT_TYPES | COMPLEX_TYPES)
#define REAL_TYPES (INTEGER_TYPES | FLOAT_TYPES)
#define NUMBER_TYPES (REAL_TYPES | COMPLEX_TYPES)
#define OBJECT_TYPES (DTYPE_BIT(DT_STRING) | DTYPE_BIT(DT_RESOURCE) | DTYPE_BIT(DT_VARIANT))
#define ALL_TYPES (NUMBER_TYPES | OBJECT_TYPES | DTYPE_BIT(DT_BOOL))

extern const uint8_t dtype_sizes[DT_COUNT];

static inline bool dtype_in(DType dtype, DTypeSet set) { return (set >> dtype) & 1; }
static inline size_t dtype_size(DType dtype) { return dtype_sizes[dtype]; }

// The dtype that arithmetic is done in: float32 for the 16-bit floats.
static inline DType dtype_widened(DType dtype) { return dtype_in(dtype, HALF_TYPES) ? DT_FLOAT32 : dtype; }

// The dtype of a complex number's parts; any other dtype is its own.
static inline DType dtype_real_part(DType dtype) {
    if (dtype == DT_COMPLEX64) return DT_FLOAT32;
    return dtype == DT_COMPLEX128 ? DT_FLOAT64 : dtype;
}

const char *dtype_name(DType dtype);

// DT_INVALID if no dtype has this name.
DType dtype_from_name(const char *name);

// Runs the statement with T as the type of float32 or float64.
#define WITH_FLOAT_TYPE(dtype, ...) \
    if ((dtype) == DT_FLOAT32) {    \
        typedef float T;            \
        __VA_ARGS__;                \
    } else {                        \
        typedef double T;           \
        __VA_ARGS__;                \
    }
