#include "base/object.h"

#include <stdlib.h>
#include <string.h>

#include "base/stack.h"
#include "base/status.h"

// Objects may hold others to any depth. Where the stack could run out, each waits until the one before it has gone,
// in a list that runs through their counts.
void object_destroy(Object *object) {
    static _Thread_local Object *waiting;
    static _Thread_local bool is_destroying;
    if (is_on_roomy_stack()) {
        object->destroy(object);
        return;
    }
    atomic_init(&object->references, (intptr_t)waiting);
    waiting = object;
    if (is_destroying) return;
    is_destroying = true;
    while ((object = waiting)) {
        waiting = (Object *)atomic_load(&object->references);
        object->destroy(object);
    }
    is_destroying = false;
}

static void string_destroy(Object *string) { free(string); }

bool string_new(String **out, const char *bytes, size_t length) {
    *out = NULL;
    if (length == 0) return true;
    String *string = malloc(sizeof(String) + length);
    if (!string) return fail(ERROR_RESOURCE_EXHAUSTED, "out of memory for a string of %zu bytes", length);
    atomic_init(&string->object.references, 1);
    string->object.destroy = string_destroy;
    string->length = length;
    if (bytes) memcpy(string->bytes, bytes, length);
    *out = string;
    return true;
}
