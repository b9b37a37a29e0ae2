// The nodes of a graph that have to run, and how long each value lives. Making one is what prunes a graph.
#pragma once

#include "core/graph.h"

// Values are numbered: the inputs, the captures, and then the outputs of `nodes`.
typedef struct Schedule {
    const Graph *graph;
    TensorArray results;
    size_t n_inputs, n_captures;
    Node **nodes;
    size_t n_nodes;
    IdMap numbers;
    int64_t *last_uses;  // For each value: the last node that reads it, `n_nodes` for a result, or ABSENT.
} Schedule;

// For the outputs, followed if asked by the saved values, and for all effects. Clear it even if this fails.
bool schedule_graph(Schedule *schedule, const Graph *graph, bool with_saved);

// For some of the graph's tensors alone.
bool schedule_tensors(Schedule *schedule, const Graph *graph, Tensor *const *tensors, size_t count);

void schedule_clear(Schedule *schedule);

static inline int64_t number_of(const Schedule *schedule, const Tensor *tensor) {
    return id_map_get(&schedule->numbers, tensor->id);
}
static inline bool is_used(const Schedule *schedule, const Tensor *tensor) {
    return schedule->last_uses[number_of(schedule, tensor)] != ABSENT;
}

// The inputs of node `index` that it reads once, and is the last to read.
unsigned dying_inputs(const Schedule *schedule, size_t index);
