// The one way to use an op: `apply` runs it or, while tracing, adds it to the graph, and then tells the recorders.
#pragma once

#include "base/stack.h"
#include "core/node.h"

typedef struct Graph Graph;

// Something that sees each differentiable op: a tape or a forward accumulator.
typedef struct Recorder {
    bool (*record)(struct Recorder *, const Node *);
    struct Recorder *outer;
    void *owner;  // Its Python object, if it has one.
} Recorder;

// What `apply` does on this thread. Code may set it aside and restore it.
typedef struct Mode {
    Recorder *recorder;  // The innermost.
    Graph *graph;        // The one being traced.
} Mode;

extern _Thread_local Mode thread_mode;

void push_recorder(Recorder *recorder);

// Removes it, wherever it is in this thread's stack. False if it is not there.
bool remove_recorder(Recorder *recorder);

// Each of these borrows the node's inputs and stores new references in its outputs, or NULL on failure. Bit i of
// `donated` says that the caller will not read input i again, so that it may be overwritten if nobody else holds it.
bool apply(const Node *node, unsigned donated);

// Runs the op now, unseen by graphs and recorders.
bool execute(const Node *node, unsigned donated);

// `execute` for use inside a kernel or under a lock: it leaves the interpreter's lock as it is.
bool execute_nested(const Node *node, unsigned donated);

// Runs only the checks and the shape rule, giving symbolic outputs. `call` is left ready for the op's plan.
bool infer(const Node *node, Call *call, void *plan);

bool call_kernel_with_room(Call *call);

// Runs the op's kernel, on enough stack.
static inline bool call_kernel(Call *call) {
    return is_on_roomy_stack() ? call->op->kernel(call) : call_kernel_with_room(call);
}

// Tells the recorders about an op that has run.
bool record(const Node *node);

// How the interpreter lets its other threads run during long work. `end` takes what `begin` returned.
typedef struct LongWorkHooks {
    void *(*begin)(void);
    void (*end)(void *);
    bool (*check_signals)(void);  // False, with an error recorded, if the user has interrupted the work.
} LongWorkHooks;

extern LongWorkHooks long_work;
