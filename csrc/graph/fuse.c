// Choosing what to fuse. A node joins the open groups whose results it reads row by row. Any other reader closes a
// group, and the group's node goes just before that reader, so no cycle can form.
#include <stdlib.h>

#include "graph/fused.h"
#include "graph/passes.h"
#include "graph/schedule.h"

enum {
    BLOCK_BYTES = 8 << 10,       // Of a group's largest value.
    MAX_ROW_BYTES = 64 << 10,    // Longer rows would not stay in the cache.
    MIN_FUSED_BYTES = 32 << 10,  // Smaller values stay there anyway.
    MIN_REDUCTION = 16,          // By how much a block that is reduced away must shrink.
    MAX_MEMBERS = 256,
};

// A node. The fields from `axes` on describe its group, if it is the group's root.
typedef struct Member {
    Split split;
    bool is_splittable, is_view, is_emitted;
    int parent, next;  // `next` links the members of a group in a ring.
    int axes, size;
    int64_t largest_bytes;
} Member;

typedef struct Fuser {
    Scope *s;
    Schedule schedule;
    Member *members;
    int *producers;         // For each value, its node or ABSENT.
    int *reads;             // For each value, how many are still to come.
    Tensor **values;        // For each value, what it is in the new graph.
    Tensor **inner_values;  // For each value, what it is in the Fused graph being traced.
} Fuser;

static int root_of(Fuser *f, int node) {
    while (f->members[node].parent != node) node = f->members[node].parent = f->members[f->members[node].parent].parent;
    return node;
}

static int64_t number_in(const Fuser *f, int node, int input) {
    return number_of(&f->schedule, f->schedule.nodes[node]->in[input]);
}

// The root of the group that computes an input, if it is still open, or ABSENT.
static int open_source(Fuser *f, int node, int input) {
    const int producer = f->producers[number_in(f, node, input)];
    return producer == ABSENT || f->members[producer].is_emitted ? ABSENT : root_of(f, producer);
}

static int64_t count_rows(const Fuser *f, int node, int axes) {
    return dims_product(rows_of(f->schedule.nodes[node], &f->members[node].split)->dims, 0, axes);
}

// Applies a node to `in`, and stores its outputs in `values`.
static void apply_node(Fuser *f, int index, Tensor *const *in, Tensor **values) {
    const Node *node = f->schedule.nodes[index];
    scope_apply(f->s, node->op, node->attrs, in, node->n_in,
                values + (node->n_out ? number_of(&f->schedule, node->out[0]) : 0), node->n_out);
}

static void emit_alone(Fuser *f, int index) {
    Tensor **in = SCOPE_ARRAY(f->s, Tensor *, f->schedule.nodes[index]->n_in);
    for (int i = 0; in && i < f->schedule.nodes[index]->n_in; i++) in[i] = f->values[number_in(f, index, i)];
    apply_node(f, index, in, f->values);
}

static void trace_member(Fuser *f, int index, TensorArray *arguments) {
    Tensor *in[MAX_ARGUMENTS];
    for (int i = 0; !f->s->has_failed && i < f->schedule.nodes[index]->n_in; i++) {
        const int64_t number = number_in(f, index, i);
        Tensor **inner = &f->inner_values[number];
        const bool is_split = f->members[index].split.inputs >> i & 1;
        if (is_split && (!*inner || (*inner)->graph_id != thread_mode.graph->id)) {
            *inner = add_input_like(f->s, f->values[number]);
            scope_check(f->s, tensor_array_append(arguments, f->values[number]));
        }
        in[i] = is_split ? *inner : f->values[number];
        f->reads[number]--;
    }
    apply_node(f, index, in, f->inner_values);
}

static void emit_fused(Fuser *f, const int *nodes, int count, Blocking blocking) {
    int64_t numbers[MAX_MEMBERS * MAX_ARGUMENTS];
    int n_outputs = 0;
    TensorArray arguments = {0};
    Graph *graph = begin_graph(f->s);
    if (!graph) return;
    for (int i = 0; i < count; i++) trace_member(f, nodes[i], &arguments);
    for (int i = 0; i < count; i++) {
        const Node *node = f->schedule.nodes[nodes[i]];
        for (int j = 0; j < node->n_out; j++) {
            const int64_t number = number_of(&f->schedule, node->out[j]);
            if (f->reads[number]) add_output(f->s, f->inner_values[numbers[n_outputs++] = number]);
        }
    }
    graph_end(graph);
    Tensor **out = apply_fused(f->s, graph, blocking, arguments.items);
    for (int i = 0; out && i < n_outputs; i++) f->values[numbers[i]] = out[i];
    for (size_t i = 0; i < graph->inputs.count; i++) scope_own(f->s, tensor_retain(graph->inputs.items[i]));
    tensor_array_clear(&arguments);
    graph_release(graph);
}

// False if the group would gain nothing.
static bool choose_blocking(const Fuser *f, int root, const int *nodes, int count, Blocking *blocking) {
    const Member *group = &f->members[root];
    if (count < 2 || group->largest_bytes < MIN_FUSED_BYTES) return false;
    const int64_t rows = count_rows(f, root, group->axes);
    int64_t block_rows = max_i64(1, BLOCK_BYTES / (group->largest_bytes / rows)), bytes = 0;
    int n_kernels = 0;
    for (int i = 0; i < count; i++) {
        const Member *member = &f->members[nodes[i]];
        const Node *node = f->schedule.nodes[nodes[i]];
        if (member->is_view) continue;
        n_kernels++;
        bytes += (int64_t)(tensor_bytes(node->in[0]) + tensor_bytes(node->out[0])) / 2;
        block_rows = max_i64(block_rows, member->split.min_rows / (count_rows(f, nodes[i], member->split.axes) / rows));
        if (member->split.combine)
            block_rows = max_i64(block_rows, MIN_REDUCTION * node->out[0]->count / (node->in[0]->count / rows));
    }
    if (block_rows > 16) block_rows -= block_rows % 16;
    *blocking = (Blocking){group->axes, rows, block_rows, bytes / rows};
    return n_kernels > 1 && rows >= 2 * block_rows;
}

static int compare_ints(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

static void close_group(Fuser *f, int root) {
    int nodes[MAX_MEMBERS], count = 0;
    for (int node = root; !f->members[node].is_emitted; node = f->members[node].next) {
        f->members[node].is_emitted = true;
        nodes[count++] = node;
    }
    qsort(nodes, (size_t)count, sizeof(int), compare_ints);
    Blocking blocking;
    if (choose_blocking(f, root, nodes, count, &blocking)) {
        emit_fused(f, nodes, count, blocking);
    } else {
        for (int i = 0; i < count; i++) emit_alone(f, nodes[i]);
    }
}

// Whether the node reads the group only row by row, and the two still have short rows when joined.
static bool may_join(Fuser *f, int node, int root) {
    const Member *own = &f->members[root_of(f, node)], *other = &f->members[root];
    if (!f->members[node].is_splittable || own->size + other->size > MAX_MEMBERS) return false;
    for (int i = 0; i < f->schedule.nodes[node]->n_in; i++) {
        if (open_source(f, node, i) != root) continue;
        if (!(f->members[node].split.inputs >> i & 1) || f->members[f->producers[number_in(f, node, i)]].split.combine)
            return false;
    }
    const int64_t rows = count_rows(f, node, (int)min_i64(own->axes, other->axes));
    return rows > 1 && max_i64(own->largest_bytes, other->largest_bytes) / rows <= MAX_ROW_BYTES;
}

static void join(Fuser *f, int root, int other_root) {
    Member *group = &f->members[root], *other = &f->members[other_root];
    const int after = group->next;
    other->parent = root;
    group->next = other->next;
    other->next = after;
    group->axes = (int)min_i64(group->axes, other->axes);
    group->size += other->size;
    group->largest_bytes = max_i64(group->largest_bytes, other->largest_bytes);
}

static void start_group(Fuser *f, int index) {
    const Node *node = f->schedule.nodes[index];
    Member *member = &f->members[index];
    *member = (Member){.parent = index, .next = index, .size = 1};
    const bool may_round_otherwise = node->op->split && f->schedule.graph->keeps_rounding;
    member->is_splittable = !may_round_otherwise && find_split(node, &member->split, &member->is_view);
    if (!member->is_splittable) return;
    member->axes = member->split.axes;
    member->largest_bytes = (int64_t)tensor_bytes(node->out[0]);
    for (int i = 0; i < node->n_in; i++) {
        if (member->split.inputs >> i & 1)
            member->largest_bytes = max_i64(member->largest_bytes, (int64_t)tensor_bytes(node->in[i]));
    }
}

static void close_groups_between(Fuser *f, int begin, int end) {
    for (int i = begin; i < end; i++) {
        if (!f->members[i].is_emitted) close_group(f, root_of(f, i));
    }
}

static void place_nodes(Fuser *f) {
    int first_open = 0;
    for (int index = 0; !f->s->has_failed && index < (int)f->schedule.n_nodes; index++) {
        const Node *node = f->schedule.nodes[index];
        start_group(f, index);
        for (int i = 0; i < node->n_in; i++) {
            const int source = open_source(f, index, i);
            if (source == ABSENT || source == root_of(f, index)) continue;
            if (may_join(f, index, source)) {
                join(f, root_of(f, index), source);
            } else {
                close_group(f, source);
            }
        }
        // What comes before an effect must have succeeded, and must have let go of the variables that it read.
        if (has_effects(node)) close_groups_between(f, first_open, index);
        if (has_effects(node)) first_open = index;
        if (!f->members[index].is_splittable) close_group(f, index);
    }
    if (!f->s->has_failed) close_groups_between(f, first_open, (int)f->schedule.n_nodes);
}

static void index_values(Fuser *f, const Graph *graph) {
    const Schedule *schedule = &f->schedule;
    for (size_t i = 0; i < schedule->numbers.count; i++) f->producers[i] = ABSENT;
    for (size_t i = 0; i < schedule->n_inputs; i++) f->values[i] = add_input_like(f->s, graph->inputs.items[i]);
    for (size_t i = 0; i < schedule->n_captures; i++) f->values[schedule->n_inputs + i] = graph->captures[i].outer;
    for (size_t i = 0; i < schedule->n_nodes; i++) {
        const Node *node = schedule->nodes[i];
        for (int j = 0; j < node->n_in; j++) f->reads[number_of(schedule, node->in[j])]++;
        for (int j = 0; j < node->n_out; j++) f->producers[number_of(schedule, node->out[j])] = (int)i;
    }
    for (size_t i = 0; i < schedule->results.count; i++) {
        if (schedule->results.items[i]) f->reads[number_of(schedule, schedule->results.items[i])]++;
    }
}

Graph *fuse(const Graph *graph) {
    Scope s;
    scope_open(&s);
    Fuser f = {&s};
    scope_check(&s, schedule_graph(&f.schedule, graph, true));
    const size_t n_values = f.schedule.numbers.count, n_results = f.schedule.results.count;
    f.members = SCOPE_ARRAY(&s, Member, f.schedule.n_nodes);
    f.producers = SCOPE_ARRAY(&s, int, n_values);
    f.reads = SCOPE_ARRAY(&s, int, n_values);
    f.values = SCOPE_ARRAY(&s, Tensor *, n_values);
    f.inner_values = SCOPE_ARRAY(&s, Tensor *, n_values);
    Tensor **results = SCOPE_ARRAY(&s, Tensor *, n_results);
    Graph *fused = begin_graph(&s);
    if (fused) {
        index_values(&f, graph);
        place_nodes(&f);
        for (size_t i = 0; i < n_results; i++) {
            if (f.schedule.results.items[i]) results[i] = f.values[number_of(&f.schedule, f.schedule.results.items[i])];
        }
        add_results_like(&s, graph, results, n_results);
        graph_end(fused);
    }
    schedule_clear(&f.schedule);
    if (scope_close(&s)) return fused;
    graph_release(fused);
    return NULL;
}
