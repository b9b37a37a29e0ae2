// Branches and loops. The last output of each is a list of the values that its graph saves for gradients: for a loop,
// a list for each such value, with an item for each pass.
//
//   Case:  index, captures                -> results, saved
//   While: condition, variables, captures -> variables, passes, saved
#pragma once

#include "graph/schedule.h"
#include "graph/subgraphs.h"

// These return the node's outputs, or NULL. Outside a trace they step through the graphs.
Tensor **apply_case(Scope *s, Tensor *index, Graph *const *branches, int count);
Tensor **apply_while(Scope *s, Tensor *condition, Tensor *const *variables, Graph *body);

static inline bool uses_saved(const Schedule *schedule, const Node *node) {
    return is_used(schedule, node->out[node->n_out - 1]);
}

// Checks that it is one element of an allowed dtype, as far as that is known.
bool check_control(const Tensor *control, DTypeSet allowed);

// Reads the eager index of a Case, or the condition of a While.
bool read_branch(const Tensor *index, int count, int *branch);

static inline bool read_condition(const Tensor *condition, bool *holds) {
    *holds = condition->count == 1 && *(bool *)condition->data;
    return condition->count == 1 || check_control(condition, DTYPE_BIT(DT_BOOL));
}

// Runs a Case or a While op by op, through `apply`.
bool step_through(const Node *node, bool with_saved);

// Whether the user has called off the work of this thread. For each pass of a loop, but for the very shortest.
bool may_go_on(void);

void case_gradient(Scope *s, const Backward *b);
void while_gradient(Scope *s, const Backward *b);
