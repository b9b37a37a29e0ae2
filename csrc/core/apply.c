#include "core/apply.h"

#include <string.h>

#include "core/callback.h"
#include "core/graph.h"
#include "core/schema.h"

// Elements read and written from which a kernel takes long enough (tens of microseconds) to be worth the handover.
enum { LONG_WORK_ELEMENTS = 1 << 18, COSTLY_FACTOR = 16 };

_Thread_local Mode thread_mode;
LongWorkHooks long_work;

void push_recorder(Recorder *recorder) {
    recorder->outer = thread_mode.recorder;
    thread_mode.recorder = recorder;
}

bool remove_recorder(Recorder *recorder) {
    for (Recorder **link = &thread_mode.recorder; *link; link = &(*link)->outer) {
        if (*link == recorder) {
            *link = recorder->outer;
            return true;
        }
    }
    return false;
}

__attribute__((noinline)) static bool check_inputs(const Node *node, bool needs_values) {
    const Schema *schema = node->op->schema;
    const int n_in = node->n_in;
    if (n_in != schema->n_inputs) {
        const bool may_lack_one = schema->last_input_is_optional || schema->list_input != NONE;
        if (n_in < schema->n_inputs - may_lack_one || (n_in > schema->n_inputs && schema->list_input == NONE)) {
            return fail(ERROR_INVALID_ARGUMENT, "got %d inputs, but takes %d", n_in, schema->n_inputs);
        }
    }
    uint8_t bound[MAX_TYPE_VARIABLES] = {DT_INVALID};
    for (int i = 0; i < n_in; i++) {
        const Tensor *input = node->in[i];
        const InputSpec *spec = &schema->inputs[input_position(schema, i, n_in)];
        if (!dtype_in(input->dtype, spec->allowed)) {
            return fail(ERROR_INVALID_DTYPE, "`%s` cannot have dtype %s", spec->name, dtype_name(input->dtype));
        }
        if (spec->type_variable != NONE) {
            const DType expected = bound[spec->type_variable];
            if (expected != DT_INVALID && expected != input->dtype) {
                return fail(ERROR_INVALID_DTYPE, "`%s` has dtype %s, but must match an earlier input of dtype %s",
                            spec->name, dtype_name(input->dtype), dtype_name(expected));
            }
            bound[spec->type_variable] = input->dtype;
        }
        if (needs_values && input->storage >= STORAGE_NONE) {
            if (tensor_is_symbolic(input)) return refuse_foreign_tensor(input);
            if (i > 0 || !(node->op->flags & OP_SHAPE_ONLY)) {
                return fail(ERROR_INTERNAL, "a gradient read `%s`, whose value it did not ask to keep", spec->name);
            }
        }
    }
    return true;
}

// True for most calls. The rest are left to `check_inputs`.
static inline bool has_plain_inputs(const Node *node) {
    const Schema *schema = node->op->schema;
    if (schema->list_input != NONE ||
        (node->n_in != schema->n_inputs && node->n_in != schema->n_inputs - schema->last_input_is_optional))
        return false;
    for (int i = 0; i < node->n_in; i++) {
        const Tensor *input = node->in[i];
        const InputSpec *spec = &schema->inputs[i];
        if (!dtype_in(input->dtype, spec->allowed) || input->dtype != node->in[spec->first_alike]->dtype ||
            input->storage >= STORAGE_NONE)
            return false;
    }
    return true;
}

static bool abandon(const Node *node) {
    for (int i = 0; i < node->n_out; i++) {
        tensor_release(node->out[i]);
        node->out[i] = NULL;
    }
    if (!thread_status()->op_name) thread_status()->op_name = node->op->name;
    return false;
}

static inline bool run_shape_rule(const Node *node, Call *call, void *plan, bool is_symbolic, unsigned donated) {
    *call = (Call){node->op,
                   node->in,
                   node->out,
                   node->attrs,
                   node->n_in,
                   node->n_out,
                   plan,
                   .is_symbolic = is_symbolic,
                   .donated = donated,
                   .view_offset = UNKNOWN};
    if (node->n_out == 1) {
        node->out[0] = NULL;
    } else {
        for (int i = 0; i < node->n_out; i++) node->out[i] = NULL;
    }
    return (has_plain_inputs(node) || check_inputs(node, !is_symbolic)) && node->op->shape(call);
}

bool infer(const Node *node, Call *call, void *plan) {
    return run_shape_rule(node, call, plan, true, 0) || abandon(node);
}

// A kernel that only moves data copies object pointers as bytes. They become references if it succeeds.
static void settle_moved_objects(const Call *call, bool has_succeeded) {
    for (int i = 0; i < call->n_out; i++) {
        Tensor *out = call->out[i];
        if (!out || !dtype_in(out->dtype, OBJECT_TYPES) || out->storage != STORAGE_INLINE) continue;
        if (has_succeeded) {
            tensor_retain_elements(out);
        } else {
            memset(out->data, 0, tensor_bytes(out));
        }
    }
}

static bool call_bare_kernel(void *call) { return ((Call *)call)->op->kernel(call); }

// The interpreter has to stay on the thread's own stack.
bool call_kernel_with_room(Call *call) {
    return call->op->flags & OP_CALLS_BACK ? call_bare_kernel(call) : call_with_kernel_stack(call_bare_kernel, call);
}

static inline bool run(const Node *node, unsigned donated, bool may_unlock) {
    const OpDef *op = node->op;
    _Alignas(64) char plan[PLAN_BYTES];
    Call call;
    if (!run_shape_rule(node, &call, plan, false, donated)) return abandon(node);
    if (call.view_offset != UNKNOWN || !op->kernel) return true;

    int64_t elements = !node->n_out ? 0 : node->out[0] ? node->out[0]->count : 1;
    for (int i = 1; i < node->n_out; i++) elements += node->out[i] ? node->out[i]->count : 1;
    if (elements == 0 && !(op->flags & OP_STATEFUL)) return true;
    SHORT_LOOP(i, node->n_in) elements += i || !(op->flags & OP_SHAPE_ONLY) ? node->in[i]->count : 0;
    const bool unlocks = elements >= LONG_WORK_ELEMENTS / COSTLY_FACTOR && may_unlock &&
                         (elements >= LONG_WORK_ELEMENTS || op->flags & OP_COSTLY);

    if (op->plan) op->plan(&call);
    void *lock_state = unlocks ? long_work.begin() : NULL;
    const bool has_succeeded = call_kernel(&call);
    if (op->flags & OP_MOVES_DATA) settle_moved_objects(&call, has_succeeded);
    if (unlocks) long_work.end(lock_state);
    return has_succeeded || abandon(node);
}

bool execute(const Node *node, unsigned donated) { return run(node, donated, true); }
bool execute_nested(const Node *node, unsigned donated) { return run(node, donated, false); }

// Outermost first: an accumulator computes with the op's outputs, which those outside it must know by then.
// Recursive: as deep as the user's `with` blocks.
static bool record_from_outermost(Recorder *recorder, const Node *node) {
    if (recorder->outer && !(check_stack() && record_from_outermost(recorder->outer, node))) return false;
    return recorder->record(recorder, node);
}

bool record(const Node *node) {
    if (!thread_mode.recorder || !node->op->gradient) return true;
    if (node->op->flags & OP_CALLS_BACK && !callback_share((Callback *)node->attrs[0].object)) return false;
    return record_from_outermost(thread_mode.recorder, node);
}

// Those of the donated inputs whose values no gradient reads.
static unsigned unread_by_gradients(const Node *node, unsigned donated) {
    if (!donated || node->op->schema->list_input != NONE) return 0;
    for (int i = 0; i < node->n_in; i++) donated &= ~(unsigned)node->op->needs[i];
    return donated;
}

bool apply(const Node *node, unsigned donated) {
    const Mode mode = thread_mode;
    if (!mode.graph && !mode.recorder) return run(node, donated, true);
    const bool is_done = mode.graph ? graph_add(mode.graph, node) : execute(node, unread_by_gradients(node, donated));
    return (is_done && record(node)) || abandon(node);
}
