#include "graph/plan.h"

#include <string.h>

#include "base/memory.h"
#include "core/shape_rule.h"
#include "graph/control.h"
#include "ops/elementwise/engine.h"

enum {
    UNWRITTEN = 0xA5,
    PLAN_POOL_BYTES = 4 * PLAN_BYTES,
    MAX_GAPS_SEARCHED = 64,
    MAX_SMALL_BYTES = 256,
    WORK_OF_A_NODE = 64,
    COSTLY_FACTOR = 16
};

// What is known of a value only while planning.
typedef struct Lifetime {
    int root;      // The value whose memory it is in: itself, unless it is a view that only points.
    int64_t end;   // Of a root: the last instruction that needs the memory.
    size_t bytes;  // Of a root in the arena: the size of its place, or 0 once another value has taken that over.
    bool escapes;  // Something may keep it, so it should be a tensor of its own.
} Lifetime;

typedef struct Planner {
    Scope *s;
    Plan *plan;
    Schedule schedule;
    Lifetime *lifetimes;
    struct Gap {
        size_t offset, bytes;
    } *gaps;
    int n_gaps;
    char *pool;  // Room for more of the plan's small arrays.
    size_t pool_bytes;
} Planner;

// Zeros that last as long as the plan. A kernel may read a whole PLAN_BYTES from wherever its own begin.
static void *lasting(Planner *p, size_t bytes) {
    bytes = (bytes + 15) & ~(size_t)15;
    if (p->s->has_failed) return NULL;
    if (!p->pool || bytes > p->pool_bytes) {
        p->pool_bytes = (size_t)max_i64((int64_t)bytes, PLAN_POOL_BYTES);
        Tensor *block = scope_own(p->s, tensor_new(DT_UINT8, 1, &(int64_t){(int64_t)p->pool_bytes + PLAN_BYTES}));
        if (!block || !scope_check(p->s, tensor_array_append(&p->plan->blocks, block))) return NULL;
        p->pool = block->data;
    }
    p->pool += bytes;
    p->pool_bytes -= bytes;
    return memset(p->pool - bytes, 0, bytes);
}
#define LASTING(p, Type, count) ((Type *)lasting(p, (size_t)(count) * sizeof(Type)))

// Most ops fill little of their PLAN_BYTES, so only what was written is kept.
static void *keep_plan(Planner *p, const unsigned char *plan) {
    unsigned char unwritten[64];
    memset(unwritten, UNWRITTEN, sizeof unwritten);
    size_t bytes = PLAN_BYTES;
    while (bytes && memcmp(plan + bytes - sizeof unwritten, unwritten, sizeof unwritten) == 0)
        bytes -= sizeof unwritten;
    char *kept = lasting(p, bytes + 48);
    return kept ? memcpy(kept + -(uintptr_t)kept % 64, plan, bytes) : NULL;
}

bool is_plannable(const Node *node) {
    bool is_plain = !(node->op->flags & OP_CALLS_BACK);
    for (int i = 0; i < node->n_in + node->n_out; i++) {
        const Tensor *x = i < node->n_in ? node->in[i] : node->out[i - node->n_in];
        is_plain &= has_known_shape(x) && !dtype_in(x->dtype, OBJECT_TYPES);
    }
    return is_plain;
}

// Recursive: as deep as branches and loops are nested.
static void plan_children(Planner *p, Instruction *step) {
    const Subgraphs *subgraphs = subgraphs_of(step->node->attrs);
    step->action = step->node->op == OP(Case) ? DO_CASE : DO_WHILE;
    step->first_child = p->plan->n_children;
    for (int i = 0; !p->s->has_failed && i < subgraphs->count; i++) {
        Plan *child = plan_graph(subgraphs->graphs[i], step->action == DO_CASE ? PLAN_BRANCH : PLAN_BODY);
        if (!scope_check(p->s, child)) return;
        p->plan->children[p->plan->n_children++] = child;
        p->plan->work += step->action == DO_CASE ? child->work : LONG_RUN;
    }
}

static void choose_action(Planner *p, Instruction *step) {
    const Node *node = step->node;
    const OpDef *op = node->op;
    step->action = DO_EXECUTE;
    p->plan->work += WORK_OF_A_NODE;
    if (op == OP(Case) || op == OP(While)) {
        plan_children(p, step);
        return;
    }
    Tensor **out = SCOPE_ARRAY(p->s, Tensor *, node->n_out);
    _Alignas(64) unsigned char plan[PLAN_BYTES];
    memset(plan, UNWRITTEN, sizeof plan);
    Call call;
    if (!out || !is_plannable(node)) return;
    if (!scope_check(p->s, infer(&(Node){op, node->attrs, node->in, out, node->n_in, node->n_out}, &call, plan)))
        return;
    int64_t written = (op->flags & OP_STATEFUL) != 0, read = 0;
    for (int i = 0; i < node->n_out; i++) written += scope_own(p->s, out[i]) ? out[i]->count : 0;
    for (int i = 0; i < node->n_in; i++) read += node->in[i]->count;
    if (p->s->has_failed || call.lacks_a_value || (call.view_offset == UNKNOWN && !op->kernel)) return;

    step->action = call.view_offset != UNKNOWN ? DO_VIEW : written ? DO_KERNEL : DO_NOTHING;
    if (step->action == DO_VIEW) step->view_offset = call.view_offset;
    if (step->action != DO_KERNEL) return;
    p->plan->work += min_i64(read + written, LONG_RUN) * (op->flags & OP_COSTLY ? COSTLY_FACTOR : 1);
    if (op->plan) op->plan(&call);
    step->plan = keep_plan(p, plan);
    const Map *map = op->kernel == elementwise_kernel ? step->plan : NULL;
    if (map && map->walk == WALK_FLAT && map->count <= map->grain) step->action = DO_STEP;
}

static void list_instruction(Planner *p, size_t index) {
    const Node *node = p->schedule.nodes[index];
    int *operands = LASTING(p, int, node->n_in + node->n_out);
    if (!operands) return;
    for (int i = 0; i < node->n_in + node->n_out; i++) {
        operands[i] = (int)number_of(&p->schedule, i < node->n_in ? node->in[i] : node->out[i - node->n_in]);
        if (i >= node->n_in) p->plan->values[operands[i]].like = node->out[i - node->n_in];
    }
    Instruction *step = &p->plan->instructions[index];
    *step = (Instruction){.n_in = node->n_in,
                          .n_out = node->n_out,
                          .recycled = ABSENT,
                          .in = operands,
                          .out = operands + node->n_in,
                          .node = node};
    p->plan->most_operands = (int)max_i64(p->plan->most_operands, node->n_in + node->n_out);
    choose_action(p, step);
}

static bool makes_own_outputs(const Instruction *step) {
    return step->action >= DO_EXECUTE && step->action <= DO_WHILE;
}

// Copying such a value costs no more than allocating it.
static bool is_small(const Tensor *x) {
    return has_known_shape(x) && !dtype_in(x->dtype, OBJECT_TYPES) && tensor_bytes(x) <= MAX_SMALL_BYTES;
}

static bool is_resident(const Plan *plan, int variable) {
    return plan->kind == PLAN_BODY && variable >= 0 && variable < (int)plan->graph->inputs.count &&
           plan->values[variable].home == HOME_ARENA;
}

static void find_escapes(Planner *p) {
    Plan *plan = p->plan;
    // A loop only looks at its condition.
    for (int i = plan->kind == PLAN_BODY; plan->kind != PLAN_BLOCK && i < plan->n_results; i++) {
        if (is_resident(plan, i - 1)) continue;
        plan->taken[plan->n_taken++] = i;
        if (plan->results[i] != ABSENT) p->lifetimes[plan->results[i]].escapes = true;
    }
    for (int i = plan->n_instructions - 1; i >= 0; i--) {
        const Instruction *step = &plan->instructions[i];
        for (int j = 0; makes_own_outputs(step) && j < step->n_in; j++) {
            p->lifetimes[step->in[j]].escapes |= step->action != DO_EXECUTE || !is_small(step->node->in[j]);
        }
        if (step->action == DO_VIEW) p->lifetimes[step->in[0]].escapes |= p->lifetimes[step->out[0]].escapes;
    }
}

static void take_gap(Planner *p, int number);

// Its next value must be a kernel's, and so not another variable that is about to be replaced.
static void place_residents(Planner *p) {
    const Plan *plan = p->plan;
    for (int i = 0; plan->kind == PLAN_BODY && i < plan->n_instructions; i++) {
        const Instruction *step = &plan->instructions[i];
        for (int j = 0; step->action <= DO_KERNEL && step->n_out == 1 && j < (int)p->schedule.n_inputs; j++) {
            if (plan->results[j + 1] != step->out[0] || !is_small(plan->values[j].like)) continue;
            plan->values[j].home = HOME_ARENA;
            take_gap(p, j);
            p->lifetimes[j].bytes = 0;
        }
    }
}

static void place_arguments(Planner *p) {
    const Plan *plan = p->plan;
    const Home home = plan->kind == PLAN_BODY ? HOME_OWNED : plan->kind == PLAN_BLOCK ? HOME_POINTER : HOME_BORROWED;
    for (size_t i = 0; i < p->schedule.n_inputs; i++) plan->values[i] = (Value){plan->graph->inputs.items[i], home};
    for (size_t i = 0; i < p->schedule.n_captures; i++) {
        const Capture capture = plan->graph->captures[i];
        Value *value = &plan->values[p->schedule.n_inputs + i];
        *value = (Value){capture.inner, plan->kind == PLAN_BRANCH ? HOME_OWNED : HOME_BORROWED};
        if (!tensor_is_symbolic(capture.outer)) *value = (Value){capture.outer, HOME_CONSTANT};
    }
    place_residents(p);
}

static void find_lifetimes(Planner *p) {
    for (int i = 0; i < p->plan->n_values; i++) {
        p->lifetimes[i].root = i;
        p->lifetimes[i].end = p->schedule.last_uses[i];
    }
    for (int i = 0; i < p->plan->n_instructions; i++) {
        const Instruction *step = &p->plan->instructions[i];
        for (int j = 0; j < step->n_out; j++)
            p->lifetimes[step->out[j]].end = max_i64(p->lifetimes[step->out[j]].end, i);
        Lifetime *view = step->action == DO_VIEW ? &p->lifetimes[step->out[0]] : NULL;
        if (!view || view->escapes) continue;
        view->root = p->lifetimes[step->in[0]].root;
        p->lifetimes[view->root].end = max_i64(p->lifetimes[view->root].end, view->end);
    }
}

// The root of an input whose memory output 0 may be written over, or ABSENT.
static int overwritable_input(const Planner *p, int index, Home home) {
    const Instruction *step = &p->plan->instructions[index];
    const Node *node = step->node;
    for (int i = 0; i < step->n_in && i < MAX_ARGUMENTS && step->action <= DO_KERNEL; i++) {
        const int root = p->lifetimes[step->in[i]].root;
        const Value *value = &p->plan->values[root];
        bool is_free = node->op->overwrites >> i & 1 && value->home == home && p->lifetimes[root].end == index &&
                       value->like->dtype == node->out[0]->dtype && value->like->count == node->out[0]->count &&
                       node->in[i]->count == node->out[0]->count &&
                       (home != HOME_OWNED || same_shape(value->like, node->out[0]));
        is_free &= !is_resident(p->plan, root) || p->plan->results[root + 1] == step->out[0];
        for (int j = 0; j < step->n_in; j++) {
            is_free &= j == i || p->lifetimes[step->in[j]].root != root ||
                       (step->in[j] == step->in[i] && node->op->flags & OP_ELEMENTWISE);
        }
        if (is_free) return root;
    }
    return ABSENT;
}

// The loop variable that a result replaces, if its last use is over, so that a pass need not allocate.
static int spent_variable(Planner *p, int index, Home home) {
    const Plan *plan = p->plan;
    const Instruction *step = &plan->instructions[index];
    for (int i = 0; plan->kind == PLAN_BODY && step->action <= DO_KERNEL && i < (int)p->schedule.n_inputs; i++) {
        if (plan->results[i + 1] != step->out[0] || p->lifetimes[i].end >= index || plan->values[i].home != home ||
            !same_shape(plan->values[i].like, step->node->out[0]))
            continue;
        p->lifetimes[i].end = index;
        return i;
    }
    return ABSENT;
}

static void take_gap(Planner *p, int number) {
    Value *value = &p->plan->values[number];
    const size_t bytes = (tensor_bytes(value->like) + 63) & ~(size_t)63;
    int best = ABSENT;
    for (int i = p->n_gaps - 1; i >= 0 && i >= p->n_gaps - MAX_GAPS_SEARCHED; i--) {
        if (p->gaps[i].bytes >= bytes && (best == ABSENT || p->gaps[i].bytes < p->gaps[best].bytes)) best = i;
    }
    const bool is_reused = best != ABSENT && p->gaps[best].bytes <= 4 * bytes;
    value->offset = is_reused ? p->gaps[best].offset : p->plan->arena_bytes;
    p->lifetimes[number].bytes = is_reused ? p->gaps[best].bytes : bytes;
    if (is_reused) {
        p->gaps[best] = p->gaps[--p->n_gaps];
    } else if (__builtin_add_overflow(p->plan->arena_bytes, bytes, &p->plan->arena_bytes)) {
        p->plan->arena_bytes = SIZE_MAX;
    }
}

static void place_output(Planner *p, int index, int position) {
    Instruction *step = &p->plan->instructions[index];
    const int number = step->out[position];
    Value *value = &p->plan->values[number];
    Lifetime *lifetime = &p->lifetimes[number];
    const int owned_input = position == 0 ? overwritable_input(p, index, HOME_OWNED) : ABSENT;
    // An op that changes only a part has much to gain from its input's buffer.
    const bool follows_input = owned_input != ABSENT && !(step->node->op->flags & OP_ELEMENTWISE);
    if (makes_own_outputs(step) || lifetime->escapes || follows_input) {
        value->home = HOME_OWNED;
        step->allocates |= !makes_own_outputs(step) && step->action != DO_VIEW;
        if (position == 0) step->recycled = owned_input != ABSENT ? owned_input : spent_variable(p, index, HOME_OWNED);
    } else if (step->action == DO_VIEW ||
               (p->plan->kind == PLAN_BLOCK && p->schedule.last_uses[number] == p->plan->n_instructions)) {
        value->home = HOME_POINTER;
    } else {
        int input = position == 0 ? spent_variable(p, index, HOME_ARENA) : ABSENT;
        if (position == 0 && input == ABSENT) input = overwritable_input(p, index, HOME_ARENA);
        value->home = HOME_ARENA;
        if (input == ABSENT) take_gap(p, number);
        if (input == ABSENT) return;
        value->offset = p->plan->values[input].offset;
        lifetime->bytes = p->lifetimes[input].bytes;
        p->lifetimes[input].bytes = 0;
    }
}

static void place_values(Planner *p) {
    for (int i = 0; i < p->plan->n_instructions; i++) {
        Instruction *step = &p->plan->instructions[i];
        for (int j = 0; j < step->n_out; j++) place_output(p, i, j);
        for (int j = 0; j < step->n_in + step->n_out; j++) {
            const int root = p->lifetimes[step->in[j]].root;
            Lifetime *lifetime = &p->lifetimes[root];
            if (lifetime->end != i || !lifetime->bytes) continue;
            p->gaps[p->n_gaps++] = (struct Gap){p->plan->values[root].offset, lifetime->bytes};
            lifetime->bytes = 0;
        }
    }
}

static Instruction *releaser_of(const Planner *p, int number) {
    const int64_t end = p->lifetimes[number].end;
    if (p->plan->values[number].home != HOME_OWNED) return NULL;
    return end == ABSENT                    ? &p->plan->start
           : end == p->plan->n_instructions ? &p->plan->finish
                                            : &p->plan->instructions[end];
}

// Marks the values that are copied at the end of a pass, after the results have been taken.
static void plan_carries(Planner *p, bool *is_carried) {
    Plan *plan = p->plan;
    plan->carries = LASTING(p, Carry, p->schedule.n_inputs);
    for (int i = 0; plan->carries && i < (int)p->schedule.n_inputs; i++) {
        if (!is_resident(plan, i)) continue;
        const Value *next = &plan->values[plan->results[i + 1]];
        if (next->home == HOME_ARENA && next->offset == plan->values[i].offset) continue;
        plan->carries[plan->n_carries++] = (Carry){i, plan->results[i + 1], tensor_bytes(next->like)};
        is_carried[plan->results[i + 1]] = true;
    }
}

static void plan_releases(Planner *p) {
    Plan *plan = p->plan;
    bool *is_handed_out = SCOPE_ARRAY(p->s, bool, plan->n_values);
    int *released = LASTING(p, int, plan->n_values);
    bool *is_carried = SCOPE_ARRAY(p->s, bool, plan->n_values);
    if (p->s->has_failed) return;
    plan_carries(p, is_carried);
    for (int j = plan->n_taken - 1; j >= 0; j--) {
        const int i = plan->taken[j], number = plan->results[i];
        plan->is_moved[i] = number != ABSENT && plan->values[number].home == HOME_OWNED && !is_handed_out[number] &&
                            !is_carried[number];
        if (plan->is_moved[i]) is_handed_out[number] = true;
    }
    for (int i = 0; i < plan->n_values; i++) {
        if (releaser_of(p, i) && !is_handed_out[i]) releaser_of(p, i)->n_released++;
    }
    for (int i = -2; i < plan->n_instructions; i++) {
        Instruction *step = i == -2 ? &plan->start : i == -1 ? &plan->finish : &plan->instructions[i];
        step->released = released += step->n_released;
    }
    for (int i = 0; i < plan->n_values; i++) {
        if (releaser_of(p, i) && !is_handed_out[i]) *(int *)--releaser_of(p, i)->released = i;
    }
    for (int i = 0; i < plan->n_instructions; i++) {
        Instruction *step = &plan->instructions[i];
        for (unsigned dying = dying_inputs(&p->schedule, (size_t)i); dying; dying &= dying - 1) {
            if (releaser_of(p, step->in[__builtin_ctz(dying)]) == step) step->donated |= dying & -dying;
        }
    }
}

static void find_bare_steps(Plan *plan) {
    for (Instruction *step = plan->instructions; step < plan->instructions + plan->n_instructions; step++) {
        if (step->action != DO_STEP) continue;
        for (int i = 0; i < MAX_OPERANDS; i++) step->operands[i] = step->in[min_i64(i, step->n_in - 1)];
        step->operands[MAX_OPERANDS] = step->out[0];
        if (!step->allocates && !step->n_released && !((const Map *)step->plan)->step.converts)
            step->action = DO_BARE_STEP;
    }
}

static bool is_tight(const Plan *plan) {
    bool holds = plan->kind == PLAN_BODY && plan->n_taken == 0 && plan->n_instructions <= MAX_TIGHT_STEPS &&
                 plan->work < LONG_RUN;
    for (int i = 0; holds && i < plan->n_instructions; i++) holds = plan->instructions[i].action == DO_BARE_STEP;
    return holds && plan->values[plan->results[0]].like->count == 1;
}

static void destroy_plan(Object *object) {
    Plan *plan = (Plan *)object;
    for (int i = 0; i < N_SPARE_FRAMES; i++) frame_free(plan->spare_frames[i]);
    for (int i = 0; i < plan->n_children; i++) plan_release(plan->children[i]);
    tensor_array_clear(&plan->blocks);
    graph_release(plan->graph);
    memory_free(plan, sizeof *plan);
}

static void fill_plan(Planner *p) {
    Plan *plan = p->plan;
    const Schedule *schedule = &p->schedule;
    int n_children = 0;
    for (size_t i = 0; i < schedule->n_nodes; i++) {
        if (schedule->nodes[i]->op->flags & OP_HAS_GRAPHS) n_children += subgraphs_of(schedule->nodes[i]->attrs)->count;
    }
    plan->n_values = (int)schedule->numbers.count;
    plan->n_instructions = (int)schedule->n_nodes;
    plan->n_results = (int)schedule->results.count;
    plan->values = LASTING(p, Value, plan->n_values);
    plan->instructions = LASTING(p, Instruction, plan->n_instructions);
    plan->results = LASTING(p, int, plan->n_results);
    plan->taken = LASTING(p, int, plan->n_results);
    plan->is_moved = LASTING(p, bool, plan->n_results);
    plan->children = LASTING(p, Plan *, n_children);
    p->lifetimes = SCOPE_ARRAY(p->s, Lifetime, plan->n_values);
    p->gaps = SCOPE_ARRAY(p->s, struct Gap, plan->n_values);
    for (size_t i = 0; !p->s->has_failed && i < schedule->n_nodes; i++) list_instruction(p, i);
    if (p->s->has_failed) return;
    for (int i = 0; i < plan->n_results; i++) {
        plan->results[i] = schedule->results.items[i] ? (int)number_of(schedule, schedule->results.items[i]) : ABSENT;
    }
    place_arguments(p);
    find_escapes(p);
    find_lifetimes(p);
    place_values(p);
    plan_releases(p);
    if (p->s->has_failed) return;
    find_bare_steps(plan);
    plan->is_tight = is_tight(plan);
}

Plan *plan_graph(Graph *graph, PlanKind kind) {
    Plan *plan = memory_alloc(sizeof *plan);
    if (!plan) return NULL;
    *plan = (Plan){{1, destroy_plan}, (Graph *)object_retain(&graph->object), kind};
    Scope s;
    scope_open(&s);
    Planner planner = {&s, plan};
    if (scope_check(&s, schedule_graph(&planner.schedule, graph, true))) fill_plan(&planner);
    schedule_clear(&planner.schedule);
    if (scope_close(&s)) return plan;
    plan_release(plan);
    return NULL;
}
