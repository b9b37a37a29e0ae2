#include "graph/fused.h"

#include <string.h>

#include "base/memory.h"
#include "base/pool.h"
#include "core/formula.h"
#include "core/schema.h"
#include "core/shape_rule.h"
#include "graph/executor.h"
#include "graph/replay.h"

// How many leading axes of `out` an input that broadcasts to it has in full, and how many it lacks altogether.
static int axes_in_common(const Tensor *x, const Tensor *out) {
    int axes = 0;
    while (x->rank == out->rank && axes < out->rank && x->dims[axes] == out->dims[axes]) axes++;
    return axes;
}

static int axes_lacked(const Tensor *x, const Tensor *out) {
    int axes = out->rank - x->rank;
    while (axes < out->rank && x->dims[axes - out->rank + x->rank] == 1) axes++;
    return axes;
}

static void split_broadcast(const Node *node, int n_operands, Split *split) {
    split->axes = (int)node->out[0]->rank;
    for (int i = 0; i < n_operands; i++) {
        const int common = axes_in_common(node->in[i], node->out[0]), lacked = axes_lacked(node->in[i], node->out[0]);
        split->axes = (int)min_i64(split->axes, max_i64(common, lacked));
        split->inputs |= (unsigned)(common > lacked) << i;
    }
}

static void split_view(const Tensor *x, const Tensor *out, Split *split) {
    *split = (Split){.inputs = 1};
    while (split->axes < min_i64(x->rank, out->rank) && x->dims[split->axes] == out->dims[split->axes]) split->axes++;
}

bool find_split(const Node *node, Split *split, bool *is_view) {
    if (node->op->flags & (OP_STATEFUL | OP_CHECKS | OP_HAS_GRAPHS) || node->n_in > MAX_ARGUMENTS ||
        node->n_out > MAX_ARGUMENTS)
        return false;
    Tensor *inferred[MAX_ARGUMENTS];
    _Alignas(64) char plan[PLAN_BYTES];
    Call call;
    if (!is_plannable(node) ||
        !infer(&(Node){node->op, node->attrs, node->in, inferred, node->n_in, node->n_out}, &call, plan))
        return false;
    *split = (Split){0};
    *is_view = call.view_offset != UNKNOWN;
    if (call.lacks_a_value) {
        split->axes = 0;
    } else if (*is_view) {
        if (node->in[0]->count == node->out[0]->count) split_view(node->in[0], node->out[0], split);
    } else if (node->op->flags & OP_ELEMENTWISE || node->op == OP(BroadcastTo)) {
        split->takes_shape = node->op == OP(BroadcastTo);
        split_broadcast(node, node->n_in - split->takes_shape, split);
    } else if (!node->op->split || !node->op->split(&call, split)) {
        split->axes = 0;
    }
    for (int i = 0; i < node->n_out; i++) tensor_release(inferred[i]);
    return split->axes > 0 && node->out[0]->count > 0;
}

typedef struct Fusion {
    Object object;
    Blocking blocking;
    Plan *plans[2];  // For a whole block, and for the last one if it is shorter.
    size_t n_outputs;
    const OpDef *combines[];  // For each output: what joins the blocks' results, if the rows are reduced away.
} Fusion;

static size_t fusion_bytes(size_t n_outputs) { return sizeof(Fusion) + n_outputs * sizeof(OpDef *); }

static void destroy_fusion(Object *object) {
    Fusion *fusion = (Fusion *)object;
    plan_release(fusion->plans[0]);
    plan_release(fusion->plans[1]);
    memory_free(fusion, fusion_bytes(fusion->n_outputs));
}

typedef struct BlockTracer {
    Replay replay;
    Fusion *fusion;
    int64_t rows;
} BlockTracer;

// A block keeps the rank, so that the ops' axes still hold.
static void block_shape(const BlockTracer *t, const Tensor *whole, Shape *shape) {
    shape_copy(shape, whole);
    for (int i = 0; i < t->fusion->blocking.axes; i++) shape->dims[i] = i + 1 < t->fusion->blocking.axes ? 1 : t->rows;
}

static bool visit_for_block(Replay *replay, const Node *original, const Node *node, unsigned donated) {
    const BlockTracer *t = (BlockTracer *)replay;
    Split split;
    bool is_view;
    if (!find_split(original, &split, &is_view)) return false;  // It was split before, so memory has run out.
    Scope s;
    scope_open(&s);
    Tensor *out[MAX_ARGUMENTS];
    if ((is_view || split.takes_shape) && !split.combine) {
        Shape shape;
        block_shape(t, original->out[0], &shape);
        out[0] = scope_call(&s, is_view ? OP(Reshape) : node->op, NULL,
                            INPUTS(node->in[0], int_vector(&s, shape.rank, shape.dims)));
    } else {
        scope_apply(&s, node->op, node->attrs, node->in, node->n_in, out, node->n_out);
    }
    if (split.is_average)
        out[0] = mul(&s, out[0], scalar_like(&s, (double)t->rows / (double)t->fusion->blocking.rows, out[0]));
    for (size_t i = 0; split.combine && i < t->fusion->n_outputs; i++) {
        if (replay->schedule->results.items[i] == original->out[0]) t->fusion->combines[i] = split.combine;
    }
    return finish_visit(&s, node, out);
}

// The plan takes a block of each argument, and then the captures.
static Plan *plan_block(Scope *s, const Graph *graph, Fusion *fusion, int64_t rows) {
    const size_t n_inputs = graph->inputs.count;
    Tensor **inputs = SCOPE_ARRAY(s, Tensor *, n_inputs + graph->n_captures);
    Graph *block = begin_graph(s);
    if (!block) return NULL;
    Schedule schedule;
    scope_check(s, schedule_graph(&schedule, graph, false));
    BlockTracer tracer = {{&schedule, visit_for_block}, fusion, rows};
    for (size_t i = 0; !s->has_failed && i < n_inputs; i++) {
        Shape shape;
        block_shape(&tracer, graph->inputs.items[i], &shape);
        inputs[i] = graph_add_input(block, graph->inputs.items[i]->dtype, shape.rank, shape.dims);
        scope_check(s, inputs[i]);
    }
    for (size_t i = 0; !s->has_failed && i < graph->n_captures; i++) {
        const Tensor *inner = graph->captures[i].inner;
        inputs[n_inputs + i] = add_input_like(s, inner);
        if (known_value(inner)) inputs[n_inputs + i] = known_value(inner);
    }
    Tensor **results = replay_in_scope(s, &tracer.replay, inputs, inputs + n_inputs);
    for (size_t i = 0; results && i < graph->outputs.count; i++) add_output(s, results[i]);
    schedule_clear(&schedule);
    graph_end(block);
    Plan *plan = s->has_failed ? NULL : plan_graph(block, PLAN_BLOCK);
    scope_check(s, plan);
    graph_release(block);
    return plan;
}

Tensor **apply_fused(Scope *s, Graph *graph, Blocking blocking, Tensor *const *arguments) {
    Fusion *fusion = s->has_failed ? NULL : memory_alloc(fusion_bytes(graph->outputs.count));
    if (!scope_check(s, fusion)) return NULL;
    memset(fusion, 0, fusion_bytes(graph->outputs.count));
    *fusion = (Fusion){{1, destroy_fusion}, blocking, .n_outputs = graph->outputs.count};
    fusion->plans[0] = plan_block(s, graph, fusion, blocking.block_rows);
    if (blocking.rows % blocking.block_rows)
        fusion->plans[1] = plan_block(s, graph, fusion, blocking.rows % blocking.block_rows);
    Tensor **out = apply_to_graphs(s, OP(Fused), &graph, 1, &fusion->object, arguments, (int)graph->inputs.count,
                                   (int)graph->outputs.count);
    object_release(&fusion->object);
    return out;
}

static bool fused_shape(Call *c) {
    if (!check_subgraphs(c)) return false;
    Tensor *const *outputs = subgraphs_of(c->attrs)->graphs[0]->outputs.items;
    for (int i = 0; i < c->n_out; i++) {
        if (!set_output_like(c, i, outputs[i]->dtype, outputs[i])) return false;
    }
    return true;
}

typedef struct Job {
    const Fusion *fusion;
    Stream *streams;  // The inputs, then the outputs.
    int64_t n_whole_blocks;
    atomic_bool has_failed;
    Status *status;  // The caller's.
} Job;

static void run_blocks(void *context, int64_t begin, int64_t end) {
    Job *job = context;
    const int64_t border = min_i64(end, job->n_whole_blocks);
    const bool ok = (begin == border || plan_run_blocks(job->fusion->plans[0], job->streams, begin, border)) &&
                    (border == end || plan_run_blocks(job->fusion->plans[1], job->streams, border, end));
    if (!ok && !atomic_exchange(&job->has_failed, true)) *job->status = *thread_status();
}

static void combine_blocks(Scope *s, const OpDef *op, Tensor *parts, Tensor *out) {
    Tensor *in[] = {parts, int_scalar(s, 0)}, *combined;
    if (s->has_failed || !scope_check(s, execute_nested(&(Node){op, op->schema->defaults, in, &combined, 2, 1}, 0)))
        return;
    memcpy(out->data, combined->data, tensor_bytes(out));
    tensor_release(combined);
}

static bool fused_kernel(Call *c) {
    const Subgraphs *subgraphs = subgraphs_of(c->attrs);
    const Fusion *fusion = (const Fusion *)subgraphs->extra;
    const Blocking *b = &fusion->blocking;
    const int64_t n_blocks = ceil_div(b->rows, b->block_rows);
    const int n_split = (int)subgraphs->graphs[0]->inputs.count;
    Scope s;
    scope_open(&s);
    Status status;
    Job job = {fusion, SCOPE_ARRAY(&s, Stream, c->n_in + c->n_out), b->rows / b->block_rows, .status = &status};
    Tensor **parts = SCOPE_ARRAY(&s, Tensor *, c->n_out);
    for (int i = 0; !s.has_failed && i < c->n_in + c->n_out; i++) {
        const Tensor *x = i < c->n_in ? c->in[i] : c->out[i - c->n_in];
        const bool is_shared = i >= n_split && i < c->n_in;
        job.streams[i] = (Stream){x->data, is_shared ? 0 : tensor_bytes(x) / (size_t)b->rows * (size_t)b->block_rows};
        if (i < c->n_in || !fusion->combines[i - c->n_in]) continue;
        Tensor *part = parts[i - c->n_in] = scope_own(&s, tensor_new(x->dtype, 2, (int64_t[]){n_blocks, x->count}));
        if (part) job.streams[i] = (Stream){part->data, tensor_bytes(x)};
    }
    if (!s.has_failed) parallel_for_items(n_blocks, b->row_cost * b->block_rows, run_blocks, &job);
    if (!scope_check(&s, !job.has_failed) && job.has_failed) *thread_status() = status;
    for (int i = 0; !s.has_failed && i < c->n_out; i++) {
        if (parts[i]) combine_blocks(&s, fusion->combines[i], parts[i], c->out[i]);
    }
    return scope_close(&s);
}

DEFINE_OP(Fused, .signature = "inputs: N*any; graphs: object, n: int -> outputs: n*",
          .flags = OP_INTERNAL | OP_HAS_GRAPHS | OP_COSTLY, .shape = fused_shape, .kernel = fused_kernel);
