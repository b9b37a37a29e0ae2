// A function in Python, as an op's attribute. Only the thread that entered the core may call it.
#pragma once

#include "core/op.h"

typedef struct Callback {
    Object object;

    // Stores a new reference, or NULL for None, in each of `out`. Inputs may be NULL too.
    bool (*call)(struct Callback *, Tensor *const *in, int n_in, Tensor **out, int n_out);

    // Has the thread's recorders and graphs keep the function alive, which holding the Callback does not.
    bool (*share)(struct Callback *);
} Callback;

static inline bool callback_share(Callback *callback) { return callback->share(callback); }
