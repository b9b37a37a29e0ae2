#include "graph/expression.h"

#include "base/memory.h"
#include "base/pool.h"
#include "base/stack.h"
#include "core/apply.h"
#include "core/schema.h"
#include "kernels/copy.h"
#include "kernels/layout.h"
#include "ops/elementwise/engine.h"

enum { LONG_RUN_ELEMENTS = 1 << 17 };  // Enough to let other threads run meanwhile.
enum { BLOCK_BYTES = 4096, MAX_BLOCKS = 8, MAX_OPERAND_TERMS = 15, MAX_TERMS = MAX_OPERANDS * MAX_OPERAND_TERMS + 1 };

bool suits_expressions(const OpDef *op, DType dtype) {
    if (op->shape != elementwise_shape || op->plan != elementwise_plan || op->kernel != elementwise_kernel ||
        op->schema->n_attrs || op->flags & (OP_STATEFUL | OP_CHECKS))
        return false;
    const Elementwise *function = op->family;
    bool suits = dtype_in(dtype, function->undefined ? FLOAT_TYPES : FLOAT_TYPES | INTEGER_TYPES);
    for (int i = 0; i < op->schema->n_inputs; i++)
        suits &= dtype_in(dtype, op->schema->inputs[i].allowed) && op->schema->inputs[i].first_alike == 0;
    if (!suits) return false;
    Step step;
    elementwise_step(&step, op, NULL, (DType[]){dtype, dtype, dtype}, op->schema->n_inputs);
    return step.loop && step.out_dtype == dtype;
}

bool expression_may_grow(const Expression *e) {
    return e->n_terms <= MAX_OPERAND_TERMS && e->n_blocks + MAX_OPERANDS - 1 <= MAX_BLOCKS;
}

static void destroy_expression(Object *object) {
    Expression *e = (Expression *)object;
    for (int i = 0; i < MAX_OPERANDS; i++) {
        tensor_release(e->in[i]);
        object_release((Object *)e->sources[i]);
    }
    tensor_release(e->out);
    memory_free(e, sizeof *e);
}

Expression *expression_new(const Node *node, Expression *const *sources) {
    Expression *e = memory_alloc(sizeof *e);
    if (!e) return NULL;
    const DType dtype = node->out[0]->dtype;
    *e = (Expression){
        {1, destroy_expression}, .out = tensor_retain(node->out[0]), .n_terms = 1, .n_blocks = 1, .has_user = true};
    elementwise_step(&e->step, node->op, NULL, (DType[]){dtype, dtype, dtype}, node->n_in);
    for (int i = 0, n_sources = 0; i < node->n_in; i++) {
        if (!sources[i]) {
            e->in[i] = tensor_retain(node->in[i]);
            continue;
        }
        e->sources[i] = (Expression *)object_retain(&sources[i]->object);
        e->n_terms += sources[i]->n_terms;
        e->n_blocks = (int)max_i64(e->n_blocks, n_sources++ + sources[i]->n_blocks);
    }
    return e;
}

static bool is_kept(const Expression *e) { return e->out && e->out->references > 1 + e->has_user; }

void expression_leave(Expression *e) {
    if (!e->is_computed && !is_kept(e)) {
        tensor_release(e->out);
        e->out = NULL;
    }
    e->has_user = false;
    object_release(&e->object);
}

// One op of a run.
typedef struct Term {
    Expression *expression;
    const Tensor *in[MAX_OPERANDS];  // NULL for an operand that an earlier term gives.
    int8_t earlier[MAX_OPERANDS];
    uint8_t scalars, block;
    Tensor *out;  // NULL if the result stays in its block.
} Term;

typedef struct Run {
    const Tensor *out;
    int64_t count, element_bytes, cost;
    bool is_streamed;
    int n_terms;
    Term terms[MAX_TERMS];
} Run;

// Lists the tree, operands first. Its result may use `block`, and its other terms those after that too.
// Recursive: at most MAX_OPERAND_TERMS deep.
static int8_t list_terms(Run *run, Expression *e, int block, bool is_wanted) {
    Term term = {e, .block = (uint8_t)block, .out = is_wanted ? tensor_retain(e->out) : NULL};
    for (int i = 0; i < e->step.n_in; i++) {
        Expression *source = e->sources[i];
        if (source && !source->is_computed) {
            term.earlier[i] = list_terms(run, source, block++, is_kept(source));
            continue;
        }
        term.in[i] = source ? source->out : e->in[i];
        term.scalars |= (uint8_t)((term.in[i]->count == 1) << i);
    }
    run->cost += e->step.cost;
    run->terms[run->n_terms] = term;
    return (int8_t)run->n_terms++;
}

// Where elements [begin, end) of an operand are, once it has been broadcast into `room` if need be.
static inline const void *operand_from(const Run *run, const Tensor *x, int64_t begin, int64_t end, char *room) {
    if (x->count == run->count) return (const char *)x->data + begin * run->element_bytes;
    if (x->count == 1) return x->data;
    Layout layout;
    layout_broadcast(&layout, x->rank, x->dims, run->out->rank, run->out->dims);
    layout_read_range(room, x->data, &layout, (size_t)run->element_bytes, begin, end);
    return room;
}

static void run_blocks(void *context, int64_t begin, int64_t end) {
    const Run *run = context;
    _Alignas(LINE_BYTES) char blocks[MAX_BLOCKS][BLOCK_BYTES], expanded[MAX_OPERANDS][BLOCK_BYTES];
    char *results[MAX_TERMS];
    for (int64_t block = begin; block < end; block++) {
        const int64_t offset = block * BLOCK_BYTES,
                      bytes = min_i64(BLOCK_BYTES, run->count * run->element_bytes - offset);
        const int64_t count = bytes / run->element_bytes, first = offset / run->element_bytes;
        for (int at = 0; at < run->n_terms; at++) {
            const Term *term = &run->terms[at];
            const Step *step = &term->expression->step;
            const void *in[MAX_OPERANDS];
            for (int i = 0; i < step->n_in; i++)
                in[i] = term->in[i] ? operand_from(run, term->in[i], first, first + count, expanded[i])
                                    : results[term->earlier[i]];
            char *out = term->out ? (char *)term->out->data + offset : NULL;
            results[at] = out && !run->is_streamed ? out : blocks[term->block];
            step_run(step, results[at], in, term->scalars, count);
            if (out && run->is_streamed) copy_rows(out, 0, results[at], 0, 1, bytes, true);
        }
    }
    finish_streaming(run->is_streamed);
}

// As the op itself would, which has quicker ways to broadcast.
static bool run_single_term(const Run *run) {
    Map map;
    map.step = run->terms[0].expression->step;
    Extent extents[MAX_OPERANDS];
    const void *in[MAX_OPERANDS];
    for (int i = 0; i < map.step.n_in; i++) {
        const Tensor *x = run->terms[0].in[i];
        extents[i] = (Extent){x->rank, x->dims, x->count};
        in[i] = x->data;
    }
    map_plan(&map, &(Extent){run->out->rank, run->out->dims, run->count}, extents);
    return map_run(&map, run->out->data, in);
}

static bool run_terms(void *context) {
    const Run *run = context;
    if (run->n_terms == 1) return run_single_term(run);
    // Values that stay in the cache cost about half of what a step says.
    const int64_t grain = grain_for_bytes(run->cost * BLOCK_BYTES / run->element_bytes / 2);
    parallel_for(ceil_div(run->count * run->element_bytes, BLOCK_BYTES), grain, run_blocks, context);
    return true;
}

// How many different vectors are read or written.
static int64_t count_streams(const Run *run) {
    const Tensor *read[MAX_TERMS * MAX_OPERANDS];
    int n_read = 0, n_written = 0;
    for (const Term *term = run->terms; term < run->terms + run->n_terms; term++) {
        n_written += term->out != NULL;
        for (int i = 0; i < MAX_OPERANDS; i++) {
            bool is_new = term->in[i] && term->in[i]->count == run->count;
            for (int j = 0; j < n_read; j++) is_new &= read[j] != term->in[i];
            if (is_new) read[n_read++] = term->in[i];
        }
    }
    return n_read + n_written;
}

void expression_compute(Expression *e, bool may_unlock) {
    if (e->is_computed) return;
    Run run;
    run.out = e->out;
    run.count = e->out->count;
    run.element_bytes = (int64_t)dtype_size(e->out->dtype);
    run.cost = run.n_terms = 0;
    list_terms(&run, e, 0, true);
    run.is_streamed = count_streams(&run) * run.count * run.element_bytes >= MIN_STREAMED_BYTES / 2 * 3;
    object_retain(&e->object);
    void *lock_state = may_unlock && run.count * run.n_terms >= LONG_RUN_ELEMENTS ? long_work.begin() : NULL;
    if (!call_with_kernel_stack(run_terms, &run)) run_terms(&run);
    if (lock_state) long_work.end(lock_state);
    for (int i = 0; i < run.n_terms; i++) {
        run.terms[i].expression->is_computed |= run.terms[i].out != NULL;
        tensor_release(run.terms[i].out);
    }
    object_release(&e->object);
}
