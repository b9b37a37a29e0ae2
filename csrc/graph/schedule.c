#include "graph/schedule.h"

#include <stdlib.h>

#include "base/memory.h"
#include "graph/subgraphs.h"

static bool add_number(IdMap *numbers, Tensor *tensor) {
    return !tensor || id_map_set(numbers, tensor_id(tensor), (int64_t)numbers->count);
}

// Lists the nodes that are needed, last first.
static bool find_needed_nodes(Schedule *schedule, bool with_effects) {
    const Graph *graph = schedule->graph;
    IdMap needed = {0};
    size_t capacity = 0;
    bool ok = ARRAY_RESERVE(schedule->nodes, capacity, graph->n_nodes);
    for (size_t i = 0; ok && i < schedule->results.count; i++) ok = add_number(&needed, schedule->results.items[i]);
    for (size_t i = graph->n_nodes; ok && i-- > 0;) {
        Node *node = graph->nodes[i];
        bool is_needed = with_effects && has_effects(node);
        for (int j = 0; j < node->n_out; j++)
            is_needed |= node->out[j]->id && id_map_get(&needed, node->out[j]->id) != ABSENT;
        if (is_needed) schedule->nodes[schedule->n_nodes++] = node;
        for (int j = 0; ok && is_needed && j < node->n_in; j++) ok = add_number(&needed, node->in[j]);
    }
    id_map_clear(&needed);
    return ok;
}

static bool number_values(Schedule *schedule) {
    const Graph *graph = schedule->graph;
    bool ok = true;
    for (size_t i = 0; ok && i < schedule->n_inputs; i++) ok = add_number(&schedule->numbers, graph->inputs.items[i]);
    for (size_t i = 0; ok && i < schedule->n_captures; i++)
        ok = add_number(&schedule->numbers, graph->captures[i].inner);
    for (size_t i = 0; i < schedule->n_nodes; i++) {
        for (int j = 0; ok && j < schedule->nodes[i]->n_out; j++)
            ok = add_number(&schedule->numbers, schedule->nodes[i]->out[j]);
    }
    return ok;
}

// Every pass that recurses into nested graphs comes through here.
static bool complete(Schedule *schedule, bool with_effects) {
    schedule->n_inputs = schedule->graph->inputs.count;
    schedule->n_captures = schedule->graph->n_captures;
    if (!check_stack() || !find_needed_nodes(schedule, with_effects)) return false;
    for (size_t i = 0, j = schedule->n_nodes; i + 1 < j; i++, j--) {
        Node *later = schedule->nodes[i];
        schedule->nodes[i] = schedule->nodes[j - 1];
        schedule->nodes[j - 1] = later;
    }
    size_t capacity = 0;
    if (!number_values(schedule) || !ARRAY_RESERVE(schedule->last_uses, capacity, schedule->numbers.count))
        return false;
    for (size_t i = 0; i < schedule->numbers.count; i++) schedule->last_uses[i] = ABSENT;
    for (size_t i = 0; i < schedule->n_nodes; i++) {
        for (int j = 0; j < schedule->nodes[i]->n_in; j++)
            schedule->last_uses[number_of(schedule, schedule->nodes[i]->in[j])] = (int64_t)i;
    }
    for (size_t i = 0; i < schedule->results.count; i++) {
        const Tensor *result = schedule->results.items[i];
        if (result) schedule->last_uses[number_of(schedule, result)] = (int64_t)schedule->n_nodes;
    }
    return true;
}

static bool add_results(Schedule *schedule, Tensor *const *tensors, size_t count) {
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = !tensors[i] || tensors[i]->graph_id == schedule->graph->id || refuse_foreign_tensor(tensors[i]);
        ok = ok && tensor_array_append(&schedule->results, tensors[i]);
    }
    return ok;
}

bool schedule_graph(Schedule *schedule, const Graph *graph, bool with_saved) {
    *schedule = (Schedule){graph};
    return add_results(schedule, graph->outputs.items, graph->outputs.count) &&
           add_results(schedule, graph->saved.items, with_saved ? graph->saved.count : 0) && complete(schedule, true);
}

bool schedule_tensors(Schedule *schedule, const Graph *graph, Tensor *const *tensors, size_t count) {
    *schedule = (Schedule){graph};
    return add_results(schedule, tensors, count) && complete(schedule, false);
}

void schedule_clear(Schedule *schedule) {
    tensor_array_clear(&schedule->results);
    free((void *)schedule->nodes);
    free(schedule->last_uses);
    id_map_clear(&schedule->numbers);
}

unsigned dying_inputs(const Schedule *schedule, size_t index) {
    const Node *node = schedule->nodes[index];
    unsigned dying = 0;
    for (int i = 0; node->n_in <= MAX_ARGUMENTS && i < node->n_in; i++) {
        int reads = 0;
        for (int j = 0; j < node->n_in; j++) reads += node->in[j] == node->in[i];
        dying |= (unsigned)(reads == 1 && schedule->last_uses[number_of(schedule, node->in[i])] == (int64_t)index) << i;
    }
    return dying;
}
