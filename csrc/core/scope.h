// Composing ops in C. A scope owns every tensor made through it and remembers the first error. After an error each
// call returns NULL and accepts NULL, so a rule reads like its formula and checks nothing.
#pragma once

#include "core/op.h"

struct Scope {
    bool has_failed;
    size_t count, capacity;
    Tensor **owned;
    Tensor *first_owned[16];
    size_t n_words;
    void *words[16];  // Where the first small arrays go.
};

void scope_open(Scope *s);

// Releases the scope's tensors. False if anything in it failed.
bool scope_close(Scope *s);

// Takes over a reference. NULL, from a call that recorded an error, fails the scope.
Tensor *scope_own(Scope *s, Tensor *tensor);

// An array of zeros that lasts as long as the scope. NULL if the scope has failed.
void *scope_array(Scope *s, size_t bytes);
#define SCOPE_ARRAY(s, Type, count) ((Type *)scope_array(s, (size_t)(count) * sizeof(Type)))

// Fails the scope if a call that records its own error has failed.
static inline bool scope_check(Scope *s, bool has_succeeded) {
    s->has_failed |= !has_succeeded;
    return !s->has_failed;
}

// Records an error and fails the scope, unless it has failed already.
#define scope_fail(s, ...) ((s)->has_failed = (s)->has_failed || !fail(__VA_ARGS__))

// Applies an op. `attrs` NULL means the defaults. On failure every `out[i]` is NULL.
void scope_apply(Scope *s, const OpDef *op, const Attr *attrs, Tensor *const *in, int n_in, Tensor **out, int n_out);

// The same for an op with one output.
Tensor *scope_call(Scope *s, const OpDef *op, const Attr *attrs, Tensor *const *in, int n_in);

// `CALL(s, Neg, x)` and `CALL_WITH(s, Sum, ATTRS({.i = true}), x, axes)`. Attributes left out of ATTRS are zero.
#define ATTRS(...) ((const Attr[MAX_ATTRS]){__VA_ARGS__})
#define INPUTS(...) (Tensor *[]){__VA_ARGS__}, (int)(sizeof((Tensor *[]){__VA_ARGS__}) / sizeof(Tensor *))
#define CALL_WITH(s, Name, attrs, ...) scope_call(s, OP(Name), attrs, INPUTS(__VA_ARGS__))
#define CALL(s, Name, ...) CALL_WITH(s, Name, NULL, __VA_ARGS__)
