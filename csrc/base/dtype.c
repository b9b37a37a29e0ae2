#include "base/dtype.h"

#include <string.h>

#define DTYPES(X)                              \
    X(DT_BOOL, "bool", 1)                      \
    X(DT_INT8, "int8", 1)                      \
    X(DT_INT16, "int16", 2)                    \
    X(DT_INT32, "int32", 4)                    \
    X(DT_INT64, "int64", 8)                    \
    X(DT_UINT8, "uint8", 1)                    \
    X(DT_UINT16, "uint16", 2)                  \
    X(DT_UINT32, "uint32", 4)                  \
    X(DT_UINT64, "uint64", 8)                  \
    X(DT_FLOAT16, "float16", 2)                \
    X(DT_BFLOAT16, "bfloat16", 2)              \
    X(DT_FLOAT32, "float32", 4)                \
    X(DT_FLOAT64, "float64", 8)                \
    X(DT_COMPLEX64, "complex64", 8)            \
    X(DT_COMPLEX128, "complex128", 16)         \
    X(DT_STRING, "string", sizeof(void *))     \
    X(DT_RESOURCE, "resource", sizeof(void *)) \
    X(DT_VARIANT, "variant", sizeof(void *))

#define SIZE_ENTRY(dtype, name, size) [dtype] = (size),
#define NAME_ENTRY(dtype, name, size) [dtype] = (name),
const uint8_t dtype_sizes[DT_COUNT] = {DTYPES(SIZE_ENTRY)};
static const char *const names[DT_COUNT] = {DTYPES(NAME_ENTRY)};

const char *dtype_name(DType dtype) { return names[dtype] ? names[dtype] : "invalid"; }

DType dtype_from_name(const char *name) {
    for (int dtype = 0; dtype < DT_COUNT; dtype++) {
        if (names[dtype] && strcmp(names[dtype], name) == 0) return (DType)dtype;
    }
    return DT_INVALID;
}
