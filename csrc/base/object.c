#include "base/object.h"

#include <stdlib.h>
#include <string.h>

#include "base/status.h"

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
