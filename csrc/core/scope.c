#include "core/scope.h"

#include <string.h>

#include "base/memory.h"
#include "core/apply.h"
#include "core/schema.h"

void scope_open(Scope *s) {
    s->has_failed = false;
    s->count = s->n_words = 0;
    s->capacity = sizeof s->first_owned / sizeof(Tensor *);
    s->owned = s->first_owned;
}

static void free_overflow(Scope *s) {
    if (s->owned != s->first_owned) memory_free((void *)s->owned, s->capacity * sizeof(Tensor *));
}

bool scope_close(Scope *s) {
    while (s->count) tensor_release(s->owned[--s->count]);
    free_overflow(s);
    return !s->has_failed;
}

static bool make_room(Scope *s) {
    Tensor **owned = (Tensor **)memory_alloc(2 * s->capacity * sizeof(Tensor *));
    if (!owned) return false;
    memcpy((void *)owned, (void *)s->owned, s->count * sizeof(Tensor *));
    free_overflow(s);
    s->owned = owned;
    s->capacity *= 2;
    return true;
}

Tensor *scope_own(Scope *s, Tensor *tensor) {
    if (!tensor || s->has_failed || (s->count == s->capacity && !make_room(s))) {
        s->has_failed = true;
        tensor_release(tensor);
        return NULL;
    }
    return s->owned[s->count++] = tensor;
}

void *scope_array(Scope *s, size_t bytes) {
    const size_t n_words = (bytes + sizeof(void *) - 1) / sizeof(void *);
    if (s->has_failed) return NULL;
    if (s->n_words + n_words <= sizeof s->words / sizeof(void *)) {
        void *array = (void *)(s->words + s->n_words);
        s->n_words += n_words;
        return memset(array, 0, bytes);
    }
    Tensor *block = scope_own(s, tensor_new(DT_UINT8, 1, &(int64_t){(int64_t)bytes}));
    return block ? memset(block->data, 0, bytes) : NULL;
}

void scope_apply(Scope *s, const OpDef *op, const Attr *attrs, Tensor *const *in, int n_in, Tensor **out, int n_out) {
    for (int i = 0; !s->has_failed && i < n_in; i++) {
        if (!in[i]) scope_fail(s, ERROR_INTERNAL, "input %d of %s is missing", i, op->name);
    }
    if (!s->has_failed && apply(&(Node){op, attrs ? attrs : op->schema->defaults, in, out, n_in, n_out}, 0)) {
        for (int i = 0; i < n_out; i++) scope_own(s, out[i]);
    } else {
        s->has_failed = true;
    }
    for (int i = 0; s->has_failed && out && i < n_out; i++) out[i] = NULL;
}

Tensor *scope_call(Scope *s, const OpDef *op, const Attr *attrs, Tensor *const *in, int n_in) {
    Tensor *out;
    scope_apply(s, op, attrs, in, n_in, &out, 1);
    return out;
}
