#include <string.h>

#include "base/memory.h"
#include "base/system.h"
#include "core/shape_rule.h"
#include "graph/control.h"
#include "graph/plan.h"
#include "ops/elementwise/engine.h"
#include "ops/lists.h"

enum {
    MAX_KEPT_ARENA = 1 << 20,  // A larger one goes back to the allocator between runs.
    SHORT_PASSES = 64,         // How many passes of a short body run between two looks for signals.
};

// The state of one run of a plan, kept for the next. Between runs, every owned value is NULL.
struct Frame {
    const Plan *plan;
    size_t bytes;
    char *arena;
    Tensor **operands;  // Room for those of one instruction.
    Tensor **results;   // Of a branch or a body.
    Frame **children;   // Made on first use.
    Tensor *values[];
};

static bool has_header(const Value *value) { return value->home >= HOME_ARENA; }

// Recursive: as deep as branches and loops are nested.
void frame_free(Frame *frame) {
    if (!frame) return;
    const Plan *plan = frame->plan;
    for (int i = 0; i < plan->n_values; i++) {
        if (has_header(&plan->values[i])) tensor_release(frame->values[i]);
    }
    for (int i = 0; i < plan->n_children; i++) frame_free(frame->children[i]);
    memory_free(frame->arena, plan->arena_bytes);
    memory_free(frame, frame->bytes);
}

static Frame *frame_new(const Plan *plan) {
    const size_t bytes =
        sizeof(Frame) +
        (size_t)(plan->n_values + plan->most_operands + plan->n_results + plan->n_children) * sizeof(void *);
    Frame *frame = memory_alloc(bytes);
    if (!frame) return NULL;
    memset(frame, 0, bytes);
    Tensor **operands = frame->values + plan->n_values, **results = operands + plan->most_operands;
    *frame = (Frame){plan, bytes, NULL, operands, results, (Frame **)(results + plan->n_results)};
    for (int i = 0; i < plan->n_values; i++) {
        Tensor *like = plan->values[i].like;
        if (plan->values[i].home == HOME_CONSTANT) frame->values[i] = like;
        if (!has_header(&plan->values[i])) continue;
        frame->values[i] = tensor_new_header(STORAGE_BORROWED, like->dtype, like->rank, like->dims);
        if (frame->values[i]) continue;
        frame_free(frame);
        return NULL;
    }
    return frame;
}

// Makes the frame, and its arena, unless they are there.
static bool prepare_frame(Frame **slot, const Plan *plan) {
    if (!*slot) *slot = frame_new(plan);
    Frame *frame = *slot;
    if (!frame || frame->arena) return frame != NULL;
    frame->arena = memory_alloc(plan->arena_bytes);
    for (int i = 0; frame->arena && i < plan->n_values; i++) {
        if (plan->values[i].home == HOME_ARENA) frame->values[i]->data = frame->arena + plan->values[i].offset;
    }
    return frame->arena != NULL;
}

static void drop_large_arenas(Frame *frame) {
    if (!frame) return;
    for (int i = 0; i < frame->plan->n_children; i++) drop_large_arenas(frame->children[i]);
    if (frame->plan->arena_bytes <= MAX_KEPT_ARENA) return;
    memory_free(frame->arena, frame->plan->arena_bytes);
    frame->arena = NULL;
}

static inline void release_values(Frame *frame, const Instruction *step) {
    for (int i = 0; i < step->n_released; i++) {
        tensor_release(frame->values[step->released[i]]);
        frame->values[step->released[i]] = NULL;
    }
}

static bool abandon_run(Frame *frame) {
    for (int i = 0; i < frame->plan->n_values; i++) {
        if (frame->plan->values[i].home != HOME_OWNED) continue;
        tensor_release(frame->values[i]);
        frame->values[i] = NULL;
    }
    return false;
}

// Makes the owned outputs. The inputs must have been looked up already, since one of them may become an output.
static inline bool allocate_outputs(Frame *frame, const Instruction *step) {
    Tensor **values = frame->values;
    int i = 0;
    // A loop variable may be gone already, as the output of its last reader.
    if (step->recycled != ABSENT && values[step->recycled] && tensor_is_exclusive(values[step->recycled])) {
        values[step->out[i++]] = values[step->recycled];
        values[step->recycled] = NULL;
        atomic_store_explicit(&values[step->out[0]]->id, 0, memory_order_relaxed);
    }
    for (; i < step->n_out; i++) {
        const Tensor *like = step->node->out[i];
        if (!values[step->out[i]] && !(values[step->out[i]] = tensor_new(like->dtype, like->rank, like->dims)))
            return false;
    }
    return true;
}

static inline void find_operands(Tensor *const *values, const Instruction *step, const void **in) {
    for (int i = 0; i < MAX_OPERANDS; i++) in[i] = values[step->operands[i]]->data;
}

static bool run_step(Frame *frame, const Instruction *step) {
    const Map *map = step->plan;
    const void *in[MAX_OPERANDS];
    find_operands(frame->values, step, in);
    if (step->allocates && !allocate_outputs(frame, step)) return false;
    return step_run(&map->step, frame->values[step->out[0]]->data, in, map->scalars, map->count) ||
           elementwise_fail(step->node->op, &map->step);
}

static inline Tensor **gather_inputs(Frame *frame, const Instruction *step) {
    for (int i = 0; i < step->n_in; i++) frame->operands[i] = frame->values[step->in[i]];
    return frame->operands;
}

static bool run_kernel(Frame *frame, const Instruction *step) {
    Tensor **in = gather_inputs(frame, step);
    if (step->allocates && !allocate_outputs(frame, step)) return false;
    Call call = {step->node->op,
                 in,
                 &frame->values[step->n_out ? step->out[0] : 0],
                 step->node->attrs,
                 step->n_in,
                 step->n_out,
                 step->plan,
                 .view_offset = UNKNOWN};
    return step->action == DO_NOTHING || call_kernel(&call);
}

static bool run_view(Frame *frame, const Instruction *step) {
    Tensor *source = frame->values[step->in[0]], **view = &frame->values[step->out[0]];
    if (*view) {
        (*view)->data = (char *)source->data + (size_t)step->view_offset * dtype_size(source->dtype);
    } else {
        *view = tensor_view(source, step->node->out[0]->rank, step->node->out[0]->dims, step->view_offset);
    }
    return *view != NULL;
}

// Later kernels were planned for the static shapes, so nothing else may get through.
static bool run_whole_op(Frame *frame, const Instruction *step) {
    const Node *node = step->node;
    Tensor **out = &frame->values[step->n_out ? step->out[0] : 0];
    if (!execute(&(Node){node->op, node->attrs, gather_inputs(frame, step), out, step->n_in, step->n_out},
                 step->donated))
        return false;
    for (int i = 0; i < step->n_out; i++) {
        if (out[i] && out[i]->dtype == node->out[i]->dtype && is_known_to_fit(out[i], node->out[i])) continue;
        return fail(ERROR_SHAPE_MISMATCH, "output %d lacks the dtype %s or the shape %s that it was traced with", i,
                    dtype_name(node->out[i]->dtype), SHAPE_TEXT(node->out[i]));
    }
    return true;
}

static bool run_case(Frame *frame, const Instruction *step);
static bool run_while(Frame *frame, const Instruction *step);

static bool fail_at(Frame *frame, const Instruction *step) {
    if (step->action == DO_BARE_STEP) elementwise_fail(step->node->op, &((const Map *)step->plan)->step);
    if (!thread_status()->op_name) thread_status()->op_name = step->node->op->name;
    return abandon_run(frame);
}

__attribute__((always_inline)) static inline bool run_instruction(Frame *frame, const Instruction *step) {
    static bool (*const runners[])(Frame *, const Instruction *) = {
        [DO_STEP] = run_step,        [DO_KERNEL] = run_kernel, [DO_NOTHING] = run_kernel, [DO_VIEW] = run_view,
        [DO_EXECUTE] = run_whole_op, [DO_CASE] = run_case,     [DO_WHILE] = run_while};
    if (__builtin_expect(step->action == DO_BARE_STEP, true)) {
        const Map *map = step->plan;
        const void *in[MAX_OPERANDS];
        find_operands(frame->values, step, in);
        return map->step.loop(frame->values[step->operands[MAX_OPERANDS]]->data, in, map->scalars, map->count) ||
               fail_at(frame, step);
    }
    if (!runners[step->action](frame, step)) return fail_at(frame, step);
    release_values(frame, step);
    return true;
}

__attribute__((always_inline)) static inline bool run_instructions(Frame *frame) {
    const Plan *plan = frame->plan;
    release_values(frame, &plan->start);
    for (const Instruction *step = plan->instructions, *end = step + plan->n_instructions; step < end; step++) {
        if (!run_instruction(frame, step)) return false;
    }
    return true;
}

static inline void carry_variables(const Frame *frame) {
    for (const Carry *carry = frame->plan->carries, *end = carry + frame->plan->n_carries; carry < end; carry++) {
        memcpy(frame->values[carry->to]->data, frame->values[carry->from]->data, carry->bytes);
    }
}

// Stores references to the results that leave as tensors. Of one that is listed twice, the last mention is moved.
static inline bool take_results(Frame *frame, Tensor **results) {
    const Plan *plan = frame->plan;
    for (int j = 0; j < plan->n_taken; j++) {
        const int i = plan->taken[j], number = plan->results[i];
        Tensor *value = number == ABSENT ? NULL : frame->values[number];
        const bool is_moved = plan->is_moved[i] && value->storage != STORAGE_BORROWED;
        results[i] = is_moved || !value ? value : tensor_keep(value);
        if (plan->is_moved[i]) frame->values[number] = NULL;
        if (plan->is_moved[i] && !is_moved) tensor_release(value);
        if (results[i] || !value) continue;
        while (j--) tensor_release(results[plan->taken[j]]);
        return abandon_run(frame);
    }
    carry_variables(frame);
    release_values(frame, &plan->finish);
    return true;
}

// Takes over `count` references.
static Tensor *list_of(Tensor **items, int count) {
    TensorArray array = {0};
    const bool has_room = ARRAY_RESERVE(array.items, array.capacity, (size_t)count);
    for (int i = 0; i < count; i++) {
        if (has_room) array.items[array.count++] = items[i];
        if (!has_room) tensor_release(items[i]);
    }
    return !has_room ? NULL : count ? list_from_items(&array) : tensor_new(DT_VARIANT, 0, NULL);
}

// Here and in loops, the parent lets go of its dead inputs before the child runs, so that the child may overwrite them.
static bool run_case(Frame *frame, const Instruction *step) {
    const Subgraphs *branches = subgraphs_of(step->node->attrs);
    int branch;
    if (!check_stack() || !read_branch(frame->values[step->in[0]], branches->count, &branch)) return false;
    const Plan *plan = frame->plan->children[step->first_child + branch];
    if (!prepare_frame(&frame->children[step->first_child + branch], plan)) return false;
    Frame *child = frame->children[step->first_child + branch];
    const int *captured = step->in + first_capture(branches, step->n_in, branch), count = step->n_out - 1;
    for (size_t i = 0; i < plan->graph->n_captures; i++) {
        if (plan->values[i].home == HOME_OWNED) child->values[i] = tensor_retain(frame->values[captured[i]]);
    }
    release_values(frame, step);
    if (!run_instructions(child) || !take_results(child, child->results)) return false;
    for (int i = 0; i < count; i++) frame->values[step->out[i]] = child->results[i];
    return (frame->values[step->out[count]] = list_of(child->results + count, plan->n_results - count)) != NULL;
}

// Stores the values that the pass saved.
static inline bool keep_saved(Tensor **values, int count, TensorArray *saved) {
    bool ok = true;
    for (int i = 0; i < count; i++) {
        ok = ok && ARRAY_RESERVE(saved[i].items, saved[i].capacity, saved[i].count + 1);
        if (ok) saved[i].items[saved[i].count++] = values[i];
        if (!ok) tensor_release(values[i]);
    }
    return ok;
}

// A plan cannot tell how long a pass takes if sizes are unknown. So looks for signals grow rarer while passes are
// quick.
typedef struct Pace {
    int64_t passes_left, passes_per_look, time_of_look;
} Pace;

static bool look_for_signals(Pace *pace) {
    const int64_t now = coarse_nanoseconds();
    const int64_t passes = now == pace->time_of_look ? min_i64(4 * pace->passes_per_look, SHORT_PASSES) : 1;
    *pace = (Pace){passes, passes, now};
    return may_go_on();
}

// The variables that are not in the arena are in `body->results`, after the condition's place, and stay there. Returns
// how many passes ran, or -1 after releasing them.
static int64_t run_passes(Frame *body, int count, TensorArray *saved) {
    const Plan *plan = body->plan;
    Pace pace = {2, 1};
    const int n_saved = plan->n_results - count - 1, n_handed = plan->n_taken - n_saved;
    for (int64_t passes = 1;; passes++) {
        for (int i = 0; i < n_handed; i++) body->values[plan->taken[i] - 1] = body->results[plan->taken[i]];
        bool holds;
        if (!run_instructions(body)) return -1;
        if (!read_condition(body->values[plan->results[0]], &holds)) return abandon_run(body) - 1;
        if (!take_results(body, body->results)) return -1;
        const bool ok = keep_saved(body->results + count + 1, n_saved, saved);
        if (ok && !holds) return passes;
        if (ok && (--pace.passes_left || look_for_signals(&pace))) continue;
        for (int i = 0; i < n_handed; i++) tensor_release(body->results[plan->taken[i]]);
        return -1;
    }
}

// The same for a tight body, whose operands are looked up once.
__attribute__((noinline)) static int64_t run_tight_passes(Frame *body) {
    const Plan *plan = body->plan;
    struct Bound {
        Loop loop;
        void *out;
        const void *in[MAX_OPERANDS];
        int64_t count;
        unsigned scalars;
    } steps[MAX_TIGHT_STEPS], *const end = steps + plan->n_instructions;
    for (int i = 0; i < plan->n_instructions; i++) {
        const Instruction *step = &plan->instructions[i];
        const Map *map = step->plan;
        steps[i] = (struct Bound){map->step.loop, body->values[step->out[0]]->data, {NULL}, map->count, map->scalars};
        find_operands(body->values, step, steps[i].in);
    }
    const bool *condition = body->values[plan->results[0]]->data;
    for (int64_t passes = 1;; passes++) {
        for (const struct Bound *step = steps; step < end; step++) {
            if (!step->loop(step->out, step->in, step->scalars, step->count))
                return fail_at(body, &plan->instructions[step - steps]) - 1;
        }
        const bool holds = *condition;
        carry_variables(body);
        if (!holds) return passes;
        if (passes % SHORT_PASSES == 0 && !may_go_on()) return -1;
    }
}

static void hand_to_body(Frame *body, int index, bool is_variable, Tensor *value) {
    const Home home = body->plan->values[index].home;
    if (home == HOME_ARENA) memcpy(body->values[index]->data, value->data, tensor_bytes(value));
    if (home == HOME_ARENA || home == HOME_CONSTANT) return;
    *(is_variable ? &body->results[index + 1] : &body->values[index]) = tensor_retain(value);
}

static Tensor *last_value(Frame *body, int variable) {
    if (body->plan->values[variable].home == HOME_ARENA) return tensor_keep(body->values[variable]);
    Tensor *value = body->results[variable + 1];
    if (value->storage != STORAGE_BORROWED) return value;
    Tensor *kept = tensor_keep(value);
    tensor_release(value);
    return kept;
}

// Takes over the saved values, and stores the last two outputs of a While.
static bool finish_loop(Tensor **out, int64_t passes, TensorArray *saved, Tensor **lists, int n_saved) {
    bool ok = passes >= 0;
    for (int i = 0; i < n_saved; i++) {
        lists[i] = list_from_items(&saved[i]);
        ok &= lists[i] != NULL;
    }
    out[1] = list_of(lists, n_saved);
    return ok && out[1] && (out[0] = tensor_from_data(DT_INT64, 0, NULL, &passes));
}

static bool run_while(Frame *frame, const Instruction *step) {
    const Plan *plan = frame->plan->children[step->first_child];
    const int count = step->n_out - 2, n_saved = plan->n_results - count - 1;
    bool holds;
    if (!check_stack() || !read_condition(frame->values[step->in[0]], &holds) ||
        !prepare_frame(&frame->children[step->first_child], plan))
        return false;
    Frame *body = frame->children[step->first_child];
    TensorArray *saved = memory_alloc((size_t)n_saved * sizeof *saved);
    if (!saved) return false;
    memset(saved, 0, (size_t)n_saved * sizeof *saved);
    for (int i = 0; i < step->n_in - 1; i++) hand_to_body(body, i, i < count, frame->values[step->in[i + 1]]);
    release_values(frame, step);
    const int64_t passes = !holds ? 0 : plan->is_tight ? run_tight_passes(body) : run_passes(body, count, saved);
    for (int i = count; i < step->n_in - 1; i++) {
        if (plan->values[i].home != HOME_CONSTANT) tensor_release(body->values[i]);
    }
    bool ok = finish_loop(&frame->values[step->out[count]], passes, saved, body->results + count + 1, n_saved);
    for (int i = 0; passes >= 0 && i < count; i++) ok &= (frame->values[step->out[i]] = last_value(body, i)) != NULL;
    memory_free(saved, (size_t)n_saved * sizeof *saved);
    return ok;
}

// Each thread has a place of its own among a plan's spare frames, as far as they go round.
static _Atomic(Frame *) *spare_of(Plan *plan) {
    static atomic_uint n_threads;
    static _Thread_local unsigned own;
    if (!own) own = ++n_threads;
    return &plan->spare_frames[own % N_SPARE_FRAMES];
}

static Frame *take_frame(Plan *plan) {
    Frame *frame = atomic_exchange(spare_of(plan), NULL);
    if (prepare_frame(&frame, plan)) return frame;
    frame_free(frame);
    return NULL;
}

static void return_frame(Plan *plan, Frame *frame) {
    drop_large_arenas(frame);
    frame_free(atomic_exchange(spare_of(plan), frame));
}

static bool run_timed(Frame *frame, double *seconds) {
    for (int i = 0; i < frame->plan->n_instructions; i++) {
        const int64_t start = monotonic_nanoseconds();
        if (!run_instruction(frame, &frame->plan->instructions[i])) return false;
        seconds[i] = (double)(monotonic_nanoseconds() - start) * 1e-9;
    }
    return true;
}

bool plan_run(Plan *plan, Tensor *const *arguments, Tensor **results, double *seconds) {
    Frame *frame = take_frame(plan);
    if (!frame) return false;
    for (size_t i = 0; i < plan->graph->inputs.count; i++) frame->values[i] = arguments[i];
    void *lock_state = plan->work >= LONG_RUN ? long_work.begin() : NULL;
    const bool ok = (seconds ? run_timed(frame, seconds) : run_instructions(frame)) && take_results(frame, results);
    if (lock_state) long_work.end(lock_state);
    return_frame(plan, frame);
    return ok;
}

bool plan_run_blocks(Plan *plan, const Stream *streams, int64_t begin, int64_t end) {
    Frame *frame = take_frame(plan);
    if (!frame) return false;
    const size_t n_inputs = plan->graph->inputs.count;
    const Stream *outputs = streams + n_inputs;
    bool ok = true;
    for (size_t block = (size_t)begin; ok && block < (size_t)end; block++) {
        for (size_t i = 0; i < n_inputs; i++) frame->values[i]->data = streams[i].data + block * streams[i].stride;
        for (int i = 0; i < plan->n_results; i++) {
            if (plan->values[plan->results[i]].home == HOME_POINTER)
                frame->values[plan->results[i]]->data = outputs[i].data + block * outputs[i].stride;
        }
        ok = run_instructions(frame);
        // A result that is a view or a constant is not where it belongs.
        for (int i = 0; ok && i < plan->n_results; i++) {
            const Tensor *result = frame->values[plan->results[i]];
            char *place = outputs[i].data + block * outputs[i].stride;
            if (result->data != place) memcpy(place, result->data, tensor_bytes(result));
        }
    }
    return_frame(plan, frame);
    return ok;
}
