// Reference-counted things that tensor elements and attributes point to: strings, variables, callbacks.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct Object {
    atomic_long references;
    void (*destroy)(struct Object *);  // Also tells the kinds of object apart.
} Object;

// NULL is a valid, empty object.
static inline Object *object_retain(Object *object) {
    if (object) atomic_fetch_add_explicit(&object->references, 1, memory_order_relaxed);
    return object;
}

void object_destroy(Object *object);

static inline void object_release(Object *object) {
    if (object && atomic_fetch_sub_explicit(&object->references, 1, memory_order_acq_rel) == 1) object_destroy(object);
}

// An element of a string tensor is a `String *`, with NULL for the empty string.
typedef struct String {
    Object object;
    size_t length;
    char bytes[];
} String;

// Stores a new string in `*out`. With `bytes` NULL the caller fills it.
bool string_new(String **out, const char *bytes, size_t length);

static inline size_t string_length(const String *string) { return string ? string->length : 0; }
static inline const char *string_bytes(const String *string) { return string ? string->bytes : ""; }
