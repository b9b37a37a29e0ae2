// Errors. A function that fails records why in its thread's status and returns false or NULL.
#pragma once

#include <stdbool.h>

// Each kind with the Python class that it raises: a name in `tfcompat.errors`, or a builtin.
#define ERROR_KINDS(X)                                              \
    X(ERROR_INVALID_ARGUMENT, "InvalidArgumentError")               \
    X(ERROR_INVALID_DTYPE, "InvalidDataTypeError")                  \
    X(ERROR_INVALID_SHAPE, "InvalidShapeError")                     \
    X(ERROR_SHAPE_MISMATCH, "ShapeMismatchError")                   \
    X(ERROR_INVALID_INDEXER, "InvalidIndexerError")                 \
    X(ERROR_GRAPH_MISMATCH, "GraphMismatchError")                   \
    X(ERROR_NOT_ALLOWED_IN_GRAPH, "OperatorNotAllowedInGraphError") \
    X(ERROR_CANCELLED, "CancelledError")                            \
    X(ERROR_FAILED_PRECONDITION, "FailedPreconditionError")         \
    X(ERROR_INTERNAL, "InternalError")                              \
    X(ERROR_NOT_FOUND, "NotFoundError")                             \
    X(ERROR_OUT_OF_RANGE, "OutOfRangeError")                        \
    X(ERROR_RESOURCE_EXHAUSTED, "ResourceExhaustedError")           \
    X(ERROR_UNIMPLEMENTED, "UnimplementedError")                    \
    X(ERROR_LOOKUP, "LookupError")                                  \
    X(ERROR_RECURSION, "RecursionError")                            \
    X(ERROR_RUNTIME, "RuntimeError")                                \
    X(ERROR_TYPE, "TypeError")                                      \
    X(ERROR_VALUE, "ValueError")

typedef enum ErrorKind {
#define X(kind, class_name) kind,
    ERROR_KINDS(X)
#undef X
        ERROR_IN_CALLBACK  // A callback into Python raised, and its exception is still set.
} ErrorKind;

typedef struct Status {
    ErrorKind kind;
    const char *op_name;  // The innermost op that failed, if any.
    char message[1024];
} Status;

Status *thread_status(void);

void record_error(ErrorKind kind, const char *format, ...) __attribute__((cold, format(printf, 2, 3)));

// Records an error and is false. The message gives the shapes or values at fault; the names of the op and of the
// function that the user called are added later. Pool workers must not use it: their status is never read.
#define fail(...) (record_error(__VA_ARGS__), false)
