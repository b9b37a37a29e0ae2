#include "graph/function.h"

#include "core/shape_rule.h"
#include "graph/passes.h"

// With this many elements among the arguments, one run of an exact plan pays for making it.
enum { WORTH_PLANNING = 1 << 17 };

static void clear_planned(struct Planned *planned) {
    graph_release(planned->optimized);
    plan_release(planned->plan);
    *planned = (struct Planned){0};
}

void function_clear(Function *function) {
    clear_planned(&function->general);
    for (int i = 0; i < N_EXACT_PLANS; i++) clear_planned(&function->exact[i]);
}

bool check_arguments(const Graph *graph, Tensor *const *arguments, size_t count) {
    if (count != graph->inputs.count)
        return fail(ERROR_TYPE, "the graph takes %zu tensors, not %zu", graph->inputs.count, count);
    for (size_t i = 0; i < count; i++) {
        const Tensor *x = arguments[i], *input = graph->inputs.items[i];
        if (!x || (x->dtype == input->dtype && may_have_shape(x, input->rank, input->dims))) continue;
        return fail(x->dtype == input->dtype ? ERROR_SHAPE_MISMATCH : ERROR_INVALID_DTYPE,
                    "argument %zu has dtype %s and shape %s, not %s and %s", i, dtype_name(x->dtype), SHAPE_TEXT(x),
                    dtype_name(input->dtype), SHAPE_TEXT(input));
    }
    return true;
}

static bool make_plan(struct Planned *planned, const Graph *graph, Tensor *const *arguments) {
    for (size_t i = 0; i < graph->n_captures; i++) {
        if (tensor_is_symbolic(graph->captures[i].outer)) return refuse_foreign_tensor(graph->captures[i].outer);
    }
    struct Planned made = {optimize(graph, arguments)};
    made.plan = made.optimized ? plan_graph(made.optimized, PLAN_FUNCTION) : NULL;
    if (!made.plan) {
        clear_planned(&made);
        return false;
    }
    clear_planned(planned);
    *planned = made;
    return true;
}

static bool is_exact_for(const Graph *graph, Tensor *const *arguments) {
    bool is_exact = true;
    for (size_t i = 0; is_exact && i < graph->inputs.count; i++)
        is_exact = same_shape(graph->inputs.items[i], arguments[i]);
    return is_exact;
}

// Makes a plan for shapes that recur or are large. If that fails, say in a branch that these shapes never take, the
// general plan decides.
static Plan *exact_plan(Function *function, const Graph *graph, Tensor *const *arguments) {
    for (int i = 0; i < N_EXACT_PLANS; i++) {
        if (function->exact[i].plan && is_exact_for(function->exact[i].optimized, arguments))
            return function->exact[i].plan;
    }
    uint64_t hash = 0;
    int64_t elements = 0;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        elements += arguments[i]->count;
        for (int j = 0; j <= arguments[i]->rank; j++)
            hash = (hash + (j ? (uint64_t)arguments[i]->dims[j - 1] : i + 1)) * 0x9E3779B97F4A7C15ULL;
    }
    bool is_worth_it = elements >= WORTH_PLANNING;
    for (int i = 0; i < N_EXACT_PLANS; i++) {
        if (function->recent_shapes[i] == ~hash) return NULL;
        is_worth_it |= function->recent_shapes[i] == hash;
    }
    struct Planned *planned = &function->exact[function->n_exact % N_EXACT_PLANS];
    if (is_worth_it && make_plan(planned, graph, arguments)) {
        function->n_exact++;
        return planned->plan;
    }
    function->recent_shapes[function->n_recent++ % N_EXACT_PLANS] = is_worth_it ? ~hash : hash;
    return NULL;
}

Graph *function_optimized(Function *function, const Graph *graph) {
    return function->general.plan || make_plan(&function->general, graph, NULL) ? function->general.optimized : NULL;
}

bool function_run(Function *function, const Graph *graph, Tensor *const *arguments, Tensor **results, double *seconds) {
    Plan *plan = seconds || is_exact_for(graph, arguments) ? NULL : exact_plan(function, graph, arguments);
    if (!plan && !function_optimized(function, graph)) return false;
    // Another thread may replace the plan while it runs.
    plan = (Plan *)object_retain((Object *)(plan ? plan : function->general.plan));
    const bool ok = plan_run(plan, arguments, results, seconds);
    plan_release(plan);
    return ok;
}
