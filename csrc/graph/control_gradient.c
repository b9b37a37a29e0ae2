// The gradient of a branch is a branch, and that of a loop is a loop. Each sum of gradients is passed into the new
// graph and out again, so a gradient of a part still costs only that part.
#include "autodiff/tape.h"
#include "graph/control.h"
#include "graph/replay.h"
#include "ops/lists.h"

static bool is_in(const IdMap *set, const Tensor *tensor) {
    return tensor->id && id_map_get(set, tensor->id) != ABSENT;
}

static void include(Scope *s, IdMap *set, Tensor *tensor) {
    if (is_differentiable(tensor->dtype)) scope_check(s, id_map_set(set, tensor_id(tensor), 0));
}

// Grows a set by what depends on it differentiably or, backwards, by what it so depends on.
static void spread(Scope *s, IdMap *set, const Graph *graph, bool is_backward) {
    for (size_t i = 0; i < graph->n_nodes; i++) {
        const Node *node = graph->nodes[is_backward ? graph->n_nodes - 1 - i : i];
        Tensor *const *from = is_backward ? node->out : node->in, *const *to = is_backward ? node->in : node->out;
        const int n_from = is_backward ? node->n_out : node->n_in, n_to = node->n_in + node->n_out - n_from;
        bool is_reached = false;
        for (int j = 0; node->op->gradient && j < n_from; j++) is_reached |= is_in(set, from[j]);
        for (int j = 0; is_reached && j < n_to; j++) include(s, set, to[j]);
    }
}

// The same through any number of passes of a loop.
static void spread_over_passes(Scope *s, IdMap *set, const Graph *body, bool is_backward) {
    for (size_t before = SIZE_MAX; before != set->count;) {
        spread(s, set, body, is_backward);
        before = set->count;
        for (size_t i = 0; i < body->inputs.count; i++) {
            Tensor *ends[] = {body->inputs.items[i], body->outputs.items[i + 1]};
            if (is_in(set, ends[!is_backward])) include(s, set, ends[is_backward]);
        }
    }
}

// The attributes of some read of a captured variable, which tell its dtype and shape. NULL if there is none.
// Recursive: as deep as branches and loops are nested.
static const Attr *find_read(const Graph *graph, const Tensor *handle) {
    for (size_t i = 0; i < graph->n_nodes; i++) {
        const Node *node = graph->nodes[i];
        if (node->op->flags & OP_READS_VARIABLE && node->in[0] == handle) return node->attrs;
        const Subgraphs *nested = node->op->flags & OP_HAS_GRAPHS ? subgraphs_of(node->attrs) : NULL;
        for (int j = 0; nested && j < nested->count; j++) {
            Tensor *const *given = node->in + first_capture(nested, node->n_in, j);
            for (size_t k = 0; k < nested->graphs[j]->n_captures; k++) {
                const Attr *attrs =
                    given[k] == handle ? find_read(nested->graphs[j], nested->graphs[j]->captures[k].inner) : NULL;
                if (attrs) return attrs;
            }
        }
    }
    return NULL;
}

// Takes the sum so far out of the total of a captured input, or gives zeros. NULL if a variable is never read.
static Tensor *take_total(Scope *s, const Backward *b, int input, const Graph *graph, const Tensor *inner) {
    Gradient *total = b->totals[input];
    Tensor *sum = gradient_dense(s, total), *like = b->in[input];
    total->dense = NULL;
    if (sum) return scope_own(s, sum);
    if (like->dtype != DT_RESOURCE) return zeros_like(s, like);
    const Attr *read = find_read(graph, inner);
    return read ? zeros_like(s, CALL_WITH(s, ReadVariableOp, read, like)) : NULL;
}

// One graph of the op being differentiated.
typedef struct Forward {
    Graph *graph;
    Tensor *const *captured;  // What the node gave it.
    Tensor *saved, *saved_gradient;
    size_t n_saved;  // How many values it saved before this gradient asked for more.
    Tensor *pass;    // Of a loop: the number of the pass, in the backward body.
    Mode outside;    // That in which the node was applied.
} Forward;

static Forward forward_of(const Backward *b, int index) {
    const Subgraphs *subgraphs = subgraphs_of(b->attrs);
    Graph *graph = subgraphs->graphs[index];
    return (Forward){graph,
                     b->in + first_capture(subgraphs, b->n_in, index),
                     b->out[b->n_out - 1],
                     b->grad[b->n_out - 1],
                     graph->saved.count,
                     NULL,
                     thread_mode};
}

// Saved value `position`, or its gradient, which is like `like`. A loop finds the list for it before it begins.
static Tensor *saved_item(Scope *s, const Forward *f, size_t position, Tensor *like, bool is_gradient) {
    Tensor *list = is_gradient ? f->saved_gradient : f->saved, *index = int_scalar(s, (int64_t)position);
    if (f->pass) {
        const Mode inside = thread_mode;
        thread_mode = f->outside;
        list = is_gradient ? list_item_or_zeros(s, list, index, f->saved) : list_item(s, list, index, f->saved);
        thread_mode = inside;
        index = f->pass;
    }
    return is_gradient ? list_item_or_zeros(s, list, index, like) : list_item(s, list, index, like);
}

static bool is_read_for_value(const Graph *graph, const Tensor *tensor) {
    for (size_t i = 0; i < graph->n_nodes; i++) {
        const Node *node = graph->nodes[i];
        for (int j = (node->op->flags & OP_SHAPE_ONLY) != 0; j < node->n_in; j++) {
            if (node->in[j] == tensor) return true;
        }
    }
    for (size_t i = 0; i < graph->outputs.count; i++) {
        if (graph->outputs.items[i] == tensor) return true;
    }
    return false;
}

// What stands, in the graph being traced, for a capture of the backward pass.
static Tensor *resolve(Scope *s, const Forward *f, const Graph *backward, Capture capture) {
    Tensor *x = capture.outer;
    if (x->graph_id != f->graph->id) return x;
    for (size_t i = 0; i < f->graph->n_captures; i++) {
        if (f->graph->captures[i].inner == x) return f->captured[i];
    }
    if (known_value(x) && !is_differentiable(x->dtype)) return x->known;
    if (has_known_shape(x) && !is_read_for_value(backward, capture.inner)) {
        return scope_own(s, tensor_new_header(STORAGE_NONE, x->dtype, x->rank, x->dims));
    }
    size_t position = 0;
    while (position < f->graph->saved.count && f->graph->saved.items[position] != x) position++;
    if (position == f->graph->saved.count) scope_check(s, tensor_array_append(&f->graph->saved, x));
    return saved_item(s, f, position, x, false);
}

// Walks back from the outputs that have a weight. Each source's result is its gradient added to its start, if any.
static void walk_graph(Scope *s, const Forward *f, Tensor *const *weights, Tensor *const *sources,
                       Tensor *const *starts, size_t count) {
    const size_t n_outputs = f->graph->outputs.count, n_targets = n_outputs + (f->saved_gradient ? f->n_saved : 0);
    Tensor **targets = SCOPE_ARRAY(s, Tensor *, n_targets), **all_weights = SCOPE_ARRAY(s, Tensor *, n_targets);
    Gradient *totals = SCOPE_ARRAY(s, Gradient, count);
    if (!totals) return;
    for (size_t i = 0; i < n_targets; i++) {
        Tensor *target = i < n_outputs ? f->graph->outputs.items[i] : f->graph->saved.items[i - n_outputs];
        if (i < n_outputs) all_weights[i] = weights[i];
        if (i >= n_outputs && is_differentiable(target->dtype))
            all_weights[i] = saved_item(s, f, i - n_outputs, target, true);
        targets[i] = all_weights[i] ? target : NULL;
    }
    for (size_t i = 0; i < count; i++) totals[i].dense = starts[i] ? tensor_retain(starts[i]) : NULL;
    const Walk walk = {targets, all_weights, n_targets, sources, totals, count, .has_exact_weights = true};
    scope_check(s, !s->has_failed && walk_nodes(f->graph->nodes, f->graph->n_nodes, &walk));
    for (size_t i = 0; i < count; i++) {
        Tensor *sum = gradient_dense(s, &totals[i]);
        add_output(s, sum || !sources[i] || sources[i]->dtype == DT_RESOURCE ? sum : zeros_like(s, sources[i]));
        gradient_clear(&totals[i]);
    }
}

// Adds that walk to the graph being traced. It is first traced as if inside the forward graph, which shows what it
// reads of that.
static Tensor **backward_pass(Scope *s, const Forward *f, Tensor *const *weights, Tensor *const *sources,
                              Tensor *const *starts, size_t count) {
    Graph view_of_forward = {.id = f->graph->id};
    graph_begin(&view_of_forward);
    Graph *backward = begin_graph(s);
    if (backward) {
        walk_graph(s, f, weights, sources, starts, count);
        graph_end(backward);
    }
    graph_end(&view_of_forward);
    Tensor **captures = backward ? SCOPE_ARRAY(s, Tensor *, backward->n_captures) : NULL;
    for (size_t i = 0; captures && i < backward->n_captures; i++)
        captures[i] = resolve(s, f, backward, backward->captures[i]);
    Tensor **results = inline_graph(s, backward, NULL, captures);
    graph_release(backward);
    return results;
}

static void include_saved(Scope *s, IdMap *set, const Forward *f) {
    for (size_t i = 0; f->saved_gradient && i < f->n_saved; i++) include(s, set, f->graph->saved.items[i]);
}

// The sums that pass through the backward branches: one for each total that some branch adds to.
typedef struct Sums {
    int count;
    int *inputs;      // For each sum, an input with that total.
    Tensor **starts;  // For each sum.
    int *of_input;    // For each input, its sum's position plus one, or 0.
} Sums;

static void find_sums(Scope *s, const Backward *b, int branch, Sums *sums) {
    const Forward f = forward_of(b, branch);
    IdMap reached = {0};
    for (int i = 0; i < b->n_out - 1; i++) {
        if (b->grad[i]) include(s, &reached, f.graph->outputs.items[i]);
    }
    include_saved(s, &reached, &f);
    spread(s, &reached, f.graph, true);
    for (size_t i = 0; i < f.graph->n_captures; i++) {
        const int input = (int)(f.captured - b->in) + (int)i;
        const Tensor *inner = f.graph->captures[i].inner;
        if (!wants(b, input) || !is_in(&reached, inner)) continue;
        int sum = 0;
        while (sum < sums->count && b->totals[sums->inputs[sum]] != b->totals[input]) sum++;
        if (sum == sums->count && (sums->starts[sum] = take_total(s, b, input, f.graph, inner)))
            sums->inputs[sums->count++] = input;
        if (sum < sums->count) sums->of_input[input] = sum + 1;
    }
    id_map_clear(&reached);
}

static Graph *backward_branch(Scope *s, const Backward *b, int branch, const Sums *sums) {
    const Forward f = forward_of(b, branch);
    const size_t count = f.graph->n_captures;
    const int *sum_of = sums->of_input + (f.captured - b->in);
    Tensor **sources = SCOPE_ARRAY(s, Tensor *, count), **starts = SCOPE_ARRAY(s, Tensor *, count);
    Tensor **ends = SCOPE_ARRAY(s, Tensor *, sums->count);
    Graph *graph = begin_graph(s);
    if (!graph) return NULL;
    for (int i = 0; i < sums->count; i++) ends[i] = sums->starts[i];
    for (size_t i = 0; i < count; i++) {
        if (!sum_of[i]) continue;
        sources[i] = f.graph->captures[i].inner;
        starts[i] = ends[sum_of[i] - 1];
        ends[sum_of[i] - 1] = NULL;
    }
    Tensor **results = backward_pass(s, &f, b->grad, sources, starts, count);
    for (size_t i = 0; results && i < count; i++) {
        Tensor **end = sum_of[i] && results[i] ? &ends[sum_of[i] - 1] : NULL;
        if (end)
            *end = !*end                             ? results[i]
                   : results[i]->dtype == DT_VARIANT ? CALL(s, ListSum, *end, results[i])
                                                     : add(s, *end, results[i]);
    }
    for (int i = 0; i < sums->count; i++) add_output(s, fitted(s, ends[i], sums->starts[i]));
    graph_end(graph);
    return graph;
}

void case_gradient(Scope *s, const Backward *b) {
    const int count = subgraphs_of(b->attrs)->count;
    Sums sums = {0, SCOPE_ARRAY(s, int, b->n_in), SCOPE_ARRAY(s, Tensor *, b->n_in), SCOPE_ARRAY(s, int, b->n_in)};
    Graph **branches = SCOPE_ARRAY(s, Graph *, count);
    for (int i = 0; !s->has_failed && i < count; i++) find_sums(s, b, i, &sums);
    if (s->has_failed || !sums.count) return;
    for (int i = 0; i < count; i++) branches[i] = backward_branch(s, b, i, &sums);
    Tensor **results = apply_case(s, b->in[0], branches, count);
    for (int i = 0; results && i < sums.count; i++) give(s, b, sums.inputs[i], results[i]);
    for (int i = 0; i < count; i++) graph_release(branches[i]);
}

// What the body knows input `index + 1` of the node as: a variable or a capture.
static Tensor *inner_of(const Graph *body, size_t index) {
    return index < body->inputs.count ? body->inputs.items[index] : body->captures[index - body->inputs.count].inner;
}

// Sets the first value of each gradient that the backward loop has to carry.
static void find_carried(Scope *s, const Backward *b, const Forward *f, Tensor **firsts) {
    const Graph *body = f->graph;
    IdMap reached = {0}, varied = {0};
    for (int i = 0; i < b->n_in - 1; i++) {
        if (wants(b, i + 1)) include(s, &varied, inner_of(body, i));
        if (i < b->n_out - 2 && b->grad[i]) include(s, &reached, body->outputs.items[i + 1]);
    }
    include_saved(s, &reached, f);
    spread_over_passes(s, &reached, body, true);
    spread_over_passes(s, &varied, body, false);
    for (int i = 0; i < b->n_in - 1; i++) {
        const Tensor *inner = inner_of(body, i);
        const bool is_variable = i < b->n_out - 2;
        if (!is_in(&varied, inner) || !(is_in(&reached, inner) || (is_variable && b->grad[i]))) continue;
        firsts[i] = is_variable ? grad_or_zeros(s, b, i) : take_total(s, b, i + 1, body, inner);
    }
    id_map_clear(&reached);
    id_map_clear(&varied);
}

void while_gradient(Scope *s, const Backward *b) {
    Forward f = forward_of(b, 0);
    const int n_variables = b->n_out - 2, count = b->n_in - 1;
    Tensor **firsts = SCOPE_ARRAY(s, Tensor *, count), **carried = SCOPE_ARRAY(s, Tensor *, count + 1);
    Tensor **weights = SCOPE_ARRAY(s, Tensor *, n_variables + 1), **sources = SCOPE_ARRAY(s, Tensor *, count);
    Tensor **starts = SCOPE_ARRAY(s, Tensor *, count), *passes = b->out[n_variables], *zero = int_scalar(s, 0);
    if (!s->has_failed) find_carried(s, b, &f, firsts);
    Graph *body = begin_graph(s);
    if (!body) return;
    int n_carried = 0;
    carried[n_carried++] = passes;
    f.pass = sub(s, add_input_like(s, passes), int_scalar(s, 1));
    for (int i = 0; i < count; i++) {
        if (!firsts[i]) continue;
        carried[n_carried++] = firsts[i];
        sources[i] = inner_of(f.graph, i);
        *(i < n_variables ? &weights[i + 1] : &starts[i]) =
            add_input_like(s, sources[i]->dtype == DT_RESOURCE ? firsts[i] : sources[i]);
    }
    Tensor **results = backward_pass(s, &f, weights, sources, starts, count);
    add_output(s, CALL(s, Greater, f.pass, zero));
    add_output(s, f.pass);
    for (int i = 0; results && i < count; i++) {
        if (firsts[i]) add_output(s, results[i]);
    }
    graph_end(body);
    Tensor **lasts = apply_while(s, CALL(s, Greater, passes, zero), carried, body);
    for (int i = 0, position = 1; lasts && i < count; position += firsts[i++] != NULL) {
        if (firsts[i] && wants(b, i + 1)) give(s, b, i + 1, lasts[position]);
    }
    graph_release(body);
}
