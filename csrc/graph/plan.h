// What the planner tells the executor. Values have the numbers that the graph's schedule gives them.
#pragma once

#include "graph/executor.h"
#include "kernels/elementwise/map.h"

// Where a value lives during a run.
typedef enum Home {
    HOME_CONSTANT,
    HOME_BORROWED,  // It is the caller's.
    HOME_OWNED,     // It is a tensor like any other, of which the frame holds one reference until its last use.
    HOME_ARENA,     // It has a header in the frame, and a place in the frame's arena.
    HOME_POINTER,   // It has a header in the frame, which is pointed at other memory during the run.
} Home;

typedef struct Value {
    Tensor *like;  // Its symbol in the graph, or the constant.
    Home home;
    size_t offset;  // Into the arena.
} Value;

typedef enum Action {
    DO_BARE_STEP,  // Calls one elementwise loop, and has nothing to allocate, convert or release.
    DO_STEP,
    DO_KERNEL,  // Calls the op's kernel on a ready plan.
    DO_VIEW,
    DO_EXECUTE,  // Runs the shape rule too.
    DO_CASE,
    DO_WHILE,
    DO_NOTHING,  // Its outputs are empty.
} Action;

typedef struct Instruction {
    Action action;
    int operands[MAX_OPERANDS + 1];  // Of a step: three inputs, repeated if it has fewer, and the output.
    int n_in, n_out, n_released;
    bool allocates;  // Some output is owned, and the executor has to make it.
    int recycled;    // An owned value, dead by now, that may become output 0; or ABSENT.
    unsigned donated;
    const int *in, *out;
    const int *released;  // The owned values that it is the last to need.
    const Node *node;
    union {
        void *plan;  // Of a kernel or a step.
        int64_t view_offset;
        int first_child;  // Of a Case or a While.
    };
} Instruction;

// A small loop variable stays in the body's arena, where its next value is computed or else copied.
typedef struct Carry {
    int to, from;
    size_t bytes;
} Carry;

typedef struct Frame Frame;

enum { N_SPARE_FRAMES = 32, MAX_TIGHT_STEPS = 96 };

struct Plan {
    Object object;
    Graph *graph;
    PlanKind kind;
    int n_values, n_instructions, n_results, n_children, most_operands;
    Value *values;
    Instruction *instructions;
    int *results;        // ABSENT for an output that is None.
    bool *is_moved;      // For each result: whether it takes the frame's reference.
    Instruction start;   // Only its `released` matter: what is handed in and never read.
    Instruction finish;  // Likewise: the results that were not moved.
    int *taken;          // The positions of the results that leave as tensors.
    int n_taken, n_carries;
    Carry *carries;
    Plan **children;
    size_t arena_bytes;
    bool is_tight;       // Of a body: it is nothing but bare steps on operands that stay in one place for a whole loop.
    int64_t work;        // Roughly how many elements a run touches.
    TensorArray blocks;  // The memory that all of the above is in.
    _Atomic(Frame *) spare_frames[N_SPARE_FRAMES];
};

// A run of this much work is long enough to let other threads run, and to look for signals after.
enum { LONG_RUN = 1 << 16 };

void frame_free(Frame *frame);
