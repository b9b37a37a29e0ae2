// Folding constants, merging repeated work and dropping what does nothing. Constants pass through as eager tensors.
#include <string.h>

#include "core/formula.h"
#include "core/schema.h"
#include "core/shape_rule.h"
#include "graph/control.h"
#include "graph/executor.h"
#include "graph/passes.h"
#include "graph/replay.h"
#include "ops/elementwise/engine.h"

enum {
    MAX_GROWN_CONSTANT = 1024,   // The most elements that a constant may have if it is larger than its inputs.
    MAX_MERGED_CONSTANT = 1024,  // In bytes.
};

typedef struct Simplifier {
    Replay replay;
    Graph *graph;
    IdMap nodes_by_hash;
    IdMap constants_by_hash;
    TensorArray constants;
    IdMap broadcasts;  // From the result of a BroadcastTo to its node.
    uint64_t n_effects;
} Simplifier;

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9E3779B97F4A7C15ULL;
    return (hash ^ hash >> 29) | 1ULL << 63;
}

// The first constant that was met with this value, so that nodes which read equal constants are seen to be equal.
static Tensor *merged_constant(Scope *s, Simplifier *p, Tensor *x) {
    if (!x->data || tensor_bytes(x) > MAX_MERGED_CONSTANT) return x;
    uint64_t hash = mix(x->dtype, (uint64_t)x->rank);
    for (size_t i = 0; i < tensor_bytes(x); i++) hash = mix(hash, ((uint8_t *)x->data)[i]);
    const int64_t position = id_map_get(&p->constants_by_hash, hash);
    Tensor *other = position == ABSENT ? NULL : p->constants.items[position];
    if (other && other->dtype == x->dtype && same_shape(other, x) && memcmp(other->data, x->data, tensor_bytes(x)) == 0)
        return other;
    scope_check(s, tensor_array_append(&p->constants, x) &&
                       id_map_set(&p->constants_by_hash, hash, (int64_t)p->constants.count - 1));
    return x;
}

size_t attr_bytes(AttrKind kind, const Attr *value, const void **bytes) {
    const bool is_list = kind == ATTR_INTS || kind == ATTR_SHAPE;
    *bytes = is_list && value->ints.count > 0 ? (const void *)value->ints.values
             : kind == ATTR_STRING            ? (const void *)value->text
                                              : value;
    if (is_list && value->ints.count < 0) *bytes = &value->ints.count;
    if (is_list) return value->ints.count < 0 ? sizeof(int) : (size_t)value->ints.count * sizeof(int64_t);
    return kind == ATTR_STRING ? (value->text ? strlen(value->text) : 0) : sizeof(int64_t);
}

static uint64_t hash_node(const Simplifier *p, const Node *node) {
    uint64_t hash = mix((uintptr_t)node->op, reads_variables(node) ? p->n_effects : 0);
    for (int i = 0; i < node->n_in; i++) hash = mix(hash, tensor_id(node->in[i]));
    for (int i = 0; i < node->op->schema->n_attrs; i++) {
        const void *bytes;
        const size_t count = attr_bytes(node->op->schema->attrs[i].kind, &node->attrs[i], &bytes);
        for (size_t j = 0; j < count; j++) hash = mix(hash, ((const uint8_t *)bytes)[j]);
    }
    return hash;
}

static bool is_same_work(const Node *a, const Node *b) {
    bool is_same = a->op == b->op && a->n_in == b->n_in && a->n_out == b->n_out;
    for (int i = 0; is_same && i < a->n_in; i++) is_same = a->in[i] == b->in[i];
    for (int i = 0; is_same && i < a->op->schema->n_attrs; i++) {
        const AttrKind kind = a->op->schema->attrs[i].kind;
        const void *of_a, *of_b;
        const size_t count = attr_bytes(kind, &a->attrs[i], &of_a);
        is_same = count == attr_bytes(kind, &b->attrs[i], &of_b) && (!count || memcmp(of_a, of_b, count) == 0);
    }
    return is_same;
}

// Adds the node, unless an equal one is there, and returns its outputs.
static Tensor *const *add_once(Scope *s, Simplifier *p, const Node *node) {
    Tensor **in = SCOPE_ARRAY(s, Tensor *, node->n_in), **out = SCOPE_ARRAY(s, Tensor *, node->n_out);
    for (int i = 0; !s->has_failed && i < node->n_in; i++) {
        in[i] = graph_capture(p->graph, merged_constant(s, p, node->in[i]));
        scope_check(s, in[i]);
    }
    if (s->has_failed) return NULL;
    const Node inside = {node->op, node->attrs, in, out, node->n_in, node->n_out};
    p->n_effects += has_effects(node);
    const uint64_t hash = hash_node(p, &inside);
    const int64_t earlier = has_effects(node) ? ABSENT : id_map_get(&p->nodes_by_hash, hash);
    if (earlier != ABSENT && is_same_work(p->graph->nodes[earlier], &inside)) return p->graph->nodes[earlier]->out;
    const int64_t position = (int64_t)p->graph->n_nodes;
    scope_apply(s, node->op, node->attrs, in, node->n_in, out, node->n_out);
    scope_check(s, !s->has_failed && id_map_set(&p->nodes_by_hash, hash, position) &&
                       (node->op != OP(BroadcastTo) || id_map_set(&p->broadcasts, tensor_id(out[0]), position)));
    return out;
}

// The outputs if the inputs are constants, unless they would be large or the op fails, which a run must then show.
static Tensor *const *folded(Scope *s, const Node *node, Tensor *const *inferred) {
    if (node->op->flags & OP_STATEFUL) return NULL;
    int64_t room = MAX_GROWN_CONSTANT;
    for (int i = 0; i < node->n_in; i++) {
        if (tensor_is_symbolic(node->in[i])) return NULL;
        if (node->in[i]->data) room = max_i64(room, node->in[i]->count);
    }
    for (int i = 0; i < node->n_out; i++) {
        if (!has_known_shape(inferred[i]) || inferred[i]->count > room || inferred[i]->dtype == DT_VARIANT) return NULL;
    }
    Tensor **out = SCOPE_ARRAY(s, Tensor *, node->n_out);
    if (!out || !execute_nested(&(Node){node->op, node->attrs, node->in, out, node->n_in, node->n_out}, 0)) return NULL;
    for (int i = 0; i < node->n_out; i++) scope_own(s, out[i]);
    return out;
}

static Tensor *const *simplified(Scope *s, Simplifier *p, const Node *node);

// Recursive: a rewrite is simplified in turn, and graphs are nested as deep as the user's blocks.
static Tensor *emit(Scope *s, Simplifier *p, const OpDef *op, const Attr *attrs, Tensor *const *in, int n_in) {
    Tensor *const *out =
        s->has_failed ? NULL : simplified(s, p, &(Node){op, attrs ? attrs : op->schema->defaults, in, NULL, n_in, 1});
    return s->has_failed ? NULL : out[0];
}

static Tensor *emit_broadcast(Scope *s, Simplifier *p, Tensor *x, Tensor *like) {
    return emit(s, p, OP(BroadcastTo), NULL, INPUTS(x, shape_of(s, like)));
}

// The one value that fills the output, if the op is of that kind.
static Tensor *filler_of(Scope *s, const Node *node, DType dtype) {
    const OpDef *op = node->op;
    if (dtype_in(dtype, OBJECT_TYPES)) return NULL;
    if (op == OP(Zeros) || op == OP(ZerosLike) || op == OP(ZerosLikeAs)) return scalar_of(s, dtype, 0);
    if (op == OP(Ones) || op == OP(OnesLike) || op == OP(OnesLikeAs)) return scalar_of(s, dtype, 1);
    return op == OP(Fill) && node->in[1]->rank == 0 ? node->in[1] : NULL;
}

static Tensor *before_broadcast(const Simplifier *p, Tensor *x) {
    const int64_t position = x->id ? id_map_get(&p->broadcasts, x->id) : ABSENT;
    Tensor *source = position == ABSENT ? x : p->graph->nodes[position]->in[0];
    return !has_known_shape(source) ? x : known_value(source) ? known_value(source) : source;
}

static bool is_one(const Tensor *x) {
    if (!x->data || x->count != 1) return false;
    return x->dtype == DT_FLOAT32 ? *(float *)x->data == 1 : x->dtype == DT_FLOAT64 && *(double *)x->data == 1;
}

// Gradients are full of broadcasts and of products with one. An elementwise op can do its work before the broadcast.
static Tensor *elementwise_rewritten(Scope *s, Simplifier *p, const Node *node, Tensor *like) {
    Tensor *in[MAX_ARGUMENTS];
    bool has_changed = false;
    for (int i = 0; i < node->n_in; i++) {
        if (!has_known_shape(node->in[i]) || node->in[i]->rank > like->rank) return NULL;
        in[i] = before_broadcast(p, node->in[i]);
        has_changed |= in[i] != node->in[i];
    }
    for (int i = 0; node->op == OP(Mul) && i < 2; i++) {
        if (is_one(in[i])) return emit_broadcast(s, p, in[!i], like);
    }
    // Some ops want operands of one shape.
    if (node->op->shape != elementwise_shape) return NULL;
    return has_changed ? emit_broadcast(s, p, emit(s, p, node->op, node->attrs, in, node->n_in), like) : NULL;
}

// Something cheaper that gives the node's one output, which is like `like`, or NULL.
static Tensor *rewritten(Scope *s, Simplifier *p, const Node *node, Tensor *like, bool is_view) {
    Tensor *x = node->n_in ? node->in[0] : NULL;
    if (node->op == OP(Identity) || node->op == OP(StopGradient) || (is_view && same_shape(x, like))) return x;
    if (node->op == OP(EnsureShape) && is_known_to_fit(x, like)) return x;
    if (!has_known_shape(like) || like->count == 0) return NULL;
    Tensor *filler = filler_of(s, node, like->dtype);
    if (filler) return emit_broadcast(s, p, filler, like);
    if (node->op == OP(BiasAdd) && !node->attrs[0].i && has_known_shape(x) && has_known_shape(node->in[1])) {
        return emit(s, p, OP(AddV2), NULL, node->in, 2);
    }
    return node->op->flags & OP_ELEMENTWISE ? elementwise_rewritten(s, p, node, like) : NULL;
}

static Tensor *const *simplified(Scope *s, Simplifier *p, const Node *given) {
    Tensor **in = SCOPE_ARRAY(s, Tensor *, given->n_in), **inferred = SCOPE_ARRAY(s, Tensor *, given->n_out);
    for (int i = 0; !s->has_failed && i < given->n_in; i++) {
        Tensor *x = given->in[i];
        const bool is_only_shape = i == 0 && given->op->flags & OP_SHAPE_ONLY && has_known_shape(x);
        in[i] = is_only_shape    ? scope_own(s, tensor_new_header(STORAGE_NONE, x->dtype, x->rank, x->dims))
                : known_value(x) ? known_value(x)
                                 : x;
    }
    const Node node = {given->op, given->attrs, in, inferred, given->n_in, given->n_out};
    _Alignas(64) char plan[PLAN_BYTES];
    Call call;
    if (s->has_failed || !scope_check(s, infer(&node, &call, plan))) return NULL;
    for (int i = 0; i < node.n_out; i++) scope_own(s, inferred[i]);
    if (s->has_failed) return NULL;
    // A shape rule that still lacks a value has checks left to do.
    const bool may_rewrite = node.n_out == 1 && !call.lacks_a_value;
    Tensor *replacement = may_rewrite ? rewritten(s, p, &node, inferred[0], call.view_offset != UNKNOWN) : NULL;
    if (replacement) return memcpy((void *)inferred, (void *)&replacement, sizeof(Tensor *));
    Tensor *const *constants = s->has_failed ? NULL : folded(s, &node, inferred);
    return constants ? constants : add_once(s, p, &node);
}

static bool visit(Replay *replay, const Node *original, const Node *node, unsigned donated);

static Tensor **replay_simplified(Scope *s, Simplifier *p, const Graph *graph, bool with_saved,
                                  Tensor *const *arguments, Tensor *const *captures) {
    const Schedule *outer = p->replay.schedule;
    Schedule schedule;
    scope_check(s, schedule_graph(&schedule, graph, with_saved) && !s->has_failed);
    p->replay.schedule = &schedule;
    Tensor **results = replay_in_scope(s, &p->replay, arguments, captures);
    p->replay.schedule = outer;
    schedule_clear(&schedule);
    return results;
}

void add_results_like(Scope *s, const Graph *graph, Tensor *const *results, size_t count) {
    for (size_t i = 0; !s->has_failed && i < count; i++) {
        Tensor *inner = results[i] ? graph_capture(thread_mode.graph, results[i]) : NULL;
        TensorArray *array = i < graph->outputs.count ? &thread_mode.graph->outputs : &thread_mode.graph->saved;
        scope_check(s, (inner || !results[i]) && tensor_array_append(array, inner));
    }
}

typedef struct Retrace {
    const Graph *graph;
    Tensor *const *arguments;  // Only their dtypes and shapes matter.
    Tensor *const *captures;
    bool with_saved;
    bool is_body;   // Its results after the first are its next arguments.
    bool must_fit;  // Give up unless those are known to fit them.
} Retrace;

// The optimised graph, nested in the one being traced. NULL on failure.
static Graph *retrace(Retrace how) {
    Scope s;
    scope_open(&s);
    const size_t n_inputs = how.graph->inputs.count;
    Tensor **inputs = SCOPE_ARRAY(&s, Tensor *, n_inputs);
    Simplifier p = {{NULL, visit}, begin_graph(&s)};
    for (size_t i = 0; inputs && i < n_inputs; i++) inputs[i] = add_input_like(&s, how.arguments[i]);
    const size_t n_results = how.graph->outputs.count + (how.with_saved ? how.graph->saved.count : 0);
    Tensor **results = replay_simplified(&s, &p, how.graph, how.with_saved, inputs, how.captures);
    for (size_t i = 0; results && how.is_body && i < n_inputs; i++) {
        if (how.must_fit && !s.has_failed && !is_known_to_fit(results[i + 1], inputs[i])) s.has_failed = true;
        results[i + 1] = fitted(&s, results[i + 1], inputs[i]);
    }
    add_results_like(&s, how.graph, results, n_results);
    if (p.graph) graph_end(p.graph);
    if (p.graph) p.graph->keeps_rounding = how.graph->keeps_rounding;
    Graph *fused = scope_close(&s) ? fuse(p.graph) : NULL;
    graph_release(p.graph);
    id_map_clear(&p.nodes_by_hash);
    id_map_clear(&p.constants_by_hash);
    id_map_clear(&p.broadcasts);
    tensor_array_clear(&p.constants);
    return fused;
}

// Only the last operand of an elementwise function, a divisor or an exponent, can make it fail.
static bool cannot_fail(const Node *node) {
    Tensor *last = known_value(node->in[node->n_in - 1]), *result = NULL;
    if (!((const Elementwise *)node->op->family)->undefined || dtype_in(node->out[0]->dtype, INEXACT_TYPES))
        return true;
    const bool is_defined =
        last &&
        execute_nested(&(Node){node->op, node->attrs, (Tensor *[]){last, last, last}, &result, node->n_in, 1}, 0);
    tensor_release(result);
    return is_defined;
}

// Whether it is quicker to run both branches and select than to branch.
static bool suits_selecting(const Node *node) {
    enum { MAX_NODES = 6, MAX_ELEMENTS = 32 };
    Graph *const *branches = subgraphs_of(node->attrs)->graphs;
    bool suits = subgraphs_of(node->attrs)->count == 2 && node->in[0]->dtype == DT_BOOL && node->in[0]->rank == 0;
    for (int i = 0; suits && i < node->n_out - 1; i++) {
        const Tensor *result = branches[0]->outputs.items[i];
        suits = same_shape(result, branches[1]->outputs.items[i]) && result->count <= MAX_ELEMENTS &&
                !dtype_in(result->dtype, OBJECT_TYPES);
    }
    for (int i = 0; suits && i < 2; i++) {
        suits = branches[i]->n_nodes <= MAX_NODES;
        for (size_t j = 0; suits && j < branches[i]->n_nodes; j++) {
            const Node *inner = branches[i]->nodes[j];
            suits = inner->op == OP(Identity) || (inner->op->flags & OP_ELEMENTWISE && is_plannable(inner) &&
                                                  inner->out[0]->count <= MAX_ELEMENTS && cannot_fail(inner));
        }
    }
    return suits;
}

static Tensor **inline_branch(Scope *s, Simplifier *p, const Node *node, int branch) {
    const Subgraphs *old = subgraphs_of(node->attrs);
    return replay_simplified(s, p, old->graphs[branch], false, NULL, node->in + first_capture(old, node->n_in, branch));
}

static Tensor **simplified_case(Scope *s, Simplifier *p, const Node *node, bool with_saved) {
    const Subgraphs *old = subgraphs_of(node->attrs);
    int known = UNKNOWN;
    if (known_value(node->in[0])) read_branch(known_value(node->in[0]), old->count, &known);
    if (!with_saved && (known != UNKNOWN || suits_selecting(node))) {
        Tensor **taken = inline_branch(s, p, node, known == UNKNOWN ? true : known);
        Tensor **other = known == UNKNOWN ? inline_branch(s, p, node, false) : taken;
        Tensor **out = SCOPE_ARRAY(s, Tensor *, node->n_out);
        for (int i = 0; out && i < node->n_out - 1; i++) {
            out[i] = taken[i] == other[i] ? taken[i]
                                          : emit(s, p, OP(SelectV2), NULL, INPUTS(node->in[0], taken[i], other[i]));
        }
        return out;
    }
    Graph **branches = SCOPE_ARRAY(s, Graph *, old->count);
    for (int i = 0; !s->has_failed && i < old->count; i++) {
        branches[i] =
            retrace((Retrace){old->graphs[i], NULL, node->in + first_capture(old, node->n_in, i), with_saved});
        scope_check(s, branches[i]);
    }
    Tensor **out = apply_case(s, node->in[0], branches, old->count);
    for (int i = 0; branches && i < old->count; i++) graph_release(branches[i]);
    return out;
}

// A wrong guess at a loop's shapes doubles the work on the loops inside it, so one graph gets only so many.
enum { MAX_WRONG_GUESSES = 64 };
static _Thread_local int n_wrong_guesses;

// The first values' shapes are tried as the invariants where they are more exact than those declared.
static Tensor **simplified_while(Scope *s, const Node *node, bool with_saved) {
    const Graph *old = subgraphs_of(node->attrs)->graphs[0];
    const size_t count = old->inputs.count;
    Tensor **firsts = SCOPE_ARRAY(s, Tensor *, count);
    bool is_more_exact = false;
    for (size_t i = 0; !s->has_failed && i < count; i++) {
        firsts[i] = fitted(s, node->in[i + 1], old->inputs.items[i]);
        is_more_exact |= firsts[i] && !is_known_to_fit(old->inputs.items[i], firsts[i]);
    }
    if (s->has_failed) return NULL;
    Tensor *const *captures = node->in + count + 1;
    const bool guesses = is_more_exact && n_wrong_guesses < MAX_WRONG_GUESSES;
    Graph *body = guesses ? retrace((Retrace){old, firsts, captures, with_saved, true, true}) : NULL;
    n_wrong_guesses += guesses && !body;
    if (!body) body = retrace((Retrace){old, old->inputs.items, captures, with_saved, true});
    scope_check(s, body);
    Tensor **out = apply_while(s, node->in[0], firsts, body);
    graph_release(body);
    return out;
}

static bool visit(Replay *replay, const Node *original, const Node *node, unsigned donated) {
    Simplifier *p = (Simplifier *)replay;
    Scope s;
    scope_open(&s);
    if (node->op->flags & OP_FORWARDS_INPUTS) return finish_visit(&s, node, node->in);
    if (node->op != OP(Case) && node->op != OP(While)) return finish_visit(&s, node, simplified(&s, p, node));
    const bool with_saved = uses_saved(replay->schedule, original);
    Tensor **out =
        node->op == OP(Case) ? simplified_case(&s, p, node, with_saved) : simplified_while(&s, node, with_saved);
    p->n_effects += has_effects(node);
    return finish_visit(&s, node, out);
}

Graph *optimize(const Graph *graph, Tensor *const *arguments) {
    const Mode mode = thread_mode;
    thread_mode = (Mode){0};
    n_wrong_guesses = 0;
    Graph *optimized = retrace((Retrace){graph, arguments ? arguments : graph->inputs.items});
    thread_mode = mode;
    return optimized;
}
