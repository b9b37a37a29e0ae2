#include "ops/variables.h"

#include <pthread.h>

#include "base/memory.h"
#include "core/apply.h"
#include "core/gradient.h"
#include "core/schema.h"
#include "core/shape_rule.h"

typedef struct Variable {
    Object object;
    pthread_mutex_t *lock;  // Guards `value`. It is never held while waiting for the interpreter.
    Tensor *value;
    DType dtype;
    Shape shape;
} Variable;

// Variables share a fixed set of locks, so that a fork can take them all.
enum { N_LOCKS = 64 };
static struct {
    _Alignas(64) pthread_mutex_t mutex;
} locks[N_LOCKS];

static void lock_all(void) {
    for (int i = 0; i < N_LOCKS; i++) pthread_mutex_lock(&locks[i].mutex);
}

static void unlock_all(void) {
    for (int i = 0; i < N_LOCKS; i++) pthread_mutex_unlock(&locks[i].mutex);
}

// A fork takes locks in the reverse of the order of registration, and an update takes the allocator's and the pool's
// while it holds one of these. So they are registered on first use, after those.
static void initialize_locks(void) {
    for (int i = 0; i < N_LOCKS; i++) pthread_mutex_init(&locks[i].mutex, NULL);
    pthread_atfork(lock_all, unlock_all, unlock_all);
}

static void destroy_variable(Object *object) {
    tensor_release(((Variable *)object)->value);
    memory_free(object, sizeof(Variable));
}

static bool check_value(DType dtype, int rank, const int64_t *dims, const Tensor *value) {
    if (value->dtype != dtype) {
        return fail(ERROR_INVALID_DTYPE, "dtypes %s and %s, of a variable and its value, differ", dtype_name(dtype),
                    dtype_name(value->dtype));
    }
    return may_have_shape(value, rank, dims) ||
           fail(ERROR_SHAPE_MISMATCH, "a value of shape %s does not fit a variable of shape %s", SHAPE_TEXT(value),
                DIMS_TEXT(rank, dims));
}

Tensor *variable_new(Tensor *value, const Shape *shape) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static atomic_uint count;
    pthread_once(&once, initialize_locks);
    if (!check_value(value->dtype, shape->rank, shape->dims, value)) return NULL;
    Tensor *handle = tensor_new(DT_RESOURCE, 0, NULL);
    Variable *variable = handle ? memory_alloc(sizeof *variable) : NULL;
    if (!variable) {
        tensor_release(handle);
        return NULL;
    }
    *variable =
        (Variable){{1, destroy_variable}, &locks[count++ % N_LOCKS].mutex, tensor_retain(value), value->dtype, *shape};
    *(Variable **)handle->data = variable;
    return handle;
}

static Variable *variable_of(const Tensor *handle) { return *(Variable **)handle->data; }

static bool check_variable(const Variable *variable) {
    return (variable && variable->object.destroy == destroy_variable) ||
           fail(ERROR_FAILED_PRECONDITION, "the handle is not that of a variable");
}

// `*variable` is NULL if tracing does not know it.
static bool read_handle(Call *c, Variable **variable) {
    if (!require_rank(c->in[0], "resource", 0, 0)) return false;
    Variable *const *known = (Variable *const *)read_value(c, 0);
    *variable = known ? *known : NULL;
    return !known || check_variable(*known);
}

static bool read_variable_shape(Call *c) {
    Variable *variable;
    const Attr shape = c->attrs[1];
    if (!read_handle(c, &variable)) return false;
    return !c->is_symbolic || set_output(c, 0, (DType)c->attrs[0].i, shape.ints.count, shape.ints.values);
}

// The result shares the value's buffer, which keeps updates from writing there while it lives.
static bool read_variable_kernel(Call *c) {
    Variable *variable = variable_of(c->in[0]);
    pthread_mutex_lock(variable->lock);
    c->out[0] = tensor_view(variable->value, variable->value->rank, variable->value->dims, 0);
    pthread_mutex_unlock(variable->lock);
    return c->out[0] && check_value((DType)c->attrs[0].i, c->attrs[1].ints.count, c->attrs[1].ints.values, c->out[0]);
}

static void read_variable_gradient(Scope *s, const Backward *b) { give(s, b, 0, b->grad[0]); }

DEFINE_OP(ReadVariableOp, .signature = "resource: resource; dtype: type(any), shape: shape=unknown -> value",
          .flags = OP_STATEFUL | OP_READS_VARIABLE, .shape = read_variable_shape, .kernel = read_variable_kernel,
          .gradient = read_variable_gradient);

static bool whole_value_shape(Call *c) {
    Variable *v;
    return read_handle(c, &v) && (!v || check_value(v->dtype, v->shape.rank, v->shape.dims, c->in[1]));
}

static bool assign_kernel(Call *c) {
    Variable *variable = variable_of(c->in[0]);
    Tensor *value = tensor_keep(c->in[1]);
    if (!value) return false;
    pthread_mutex_lock(variable->lock);
    Tensor *old = variable->value;
    variable->value = value;
    pthread_mutex_unlock(variable->lock);
    tensor_release(old);
    return true;
}

DEFINE_OP(AssignVariableOp, .signature = "resource: resource, value: dtype=any -> ", .flags = OP_STATEFUL,
          .shape = whole_value_shape, .kernel = assign_kernel);

static bool part_shape(Call *c) {
    Variable *variable;
    return read_handle(c, &variable);
}

static inline bool change_value(Variable *variable, Tensor *(*change)(Tensor *, void *), void *context) {
    pthread_mutex_lock(variable->lock);
    Tensor *old = variable->value, *changed = change(old, context);
    if (changed) {
        variable->value = changed;
        tensor_release(old);
    }
    pthread_mutex_unlock(variable->lock);
    return changed != NULL;
}

bool variable_change(const Tensor *handle, Tensor *(*change)(Tensor *, void *), void *context) {
    return require_rank(handle, "resource", 0, 0) && check_variable(variable_of(handle)) &&
           change_value(variable_of(handle), change, context);
}

// The result of the op in `family` on the value and on the other inputs.
static Tensor *updated_value(Tensor *old, void *call) {
    const Call *c = call;
    const OpDef *op = c->op->family;
    Tensor *in[MAX_ARGUMENTS], *updated;
    in[0] = old;
    for (int i = 1; i < c->n_in; i++) in[i] = c->in[i];
    if (op->flags & OP_ELEMENTWISE && !check_value(old->dtype, old->rank, old->dims, in[1])) return NULL;
    return execute_nested(&(Node){op, c->attrs, in, &updated, c->n_in, 1}, 1) ? updated : NULL;
}

static bool update_kernel(Call *c) { return change_value(variable_of(c->in[0]), updated_value, c); }

#define DEFINE_UPDATE(Name, Applied, more_flags, rule, arguments)                                        \
    extern OpDef op_##Applied;                                                                           \
    DEFINE_OP(Name, .signature = arguments " -> ", .flags = OP_STATEFUL | (more_flags), .shape = (rule), \
              .kernel = update_kernel, .family = &op_##Applied)
#define WHOLE "resource: resource, value: dtype=number"
#define AT_COORDINATES "ref: resource, indices: Tindices=index, updates: T=any; bad_indices_policy: string="

DEFINE_UPDATE(AssignAddVariableOp, AddV2, 0, whole_value_shape, WHOLE);
DEFINE_UPDATE(AssignSubVariableOp, Sub, 0, whole_value_shape, WHOLE);
DEFINE_UPDATE(
    ResourceScatterRows, ScatterRows, OP_INTERNAL, part_shape,
    "resource: resource, indices: Tindices=index, updates: dtype=any; combine: {UPDATE|ADD|SUB|MUL|DIV|MIN|MAX}");
DEFINE_UPDATE(ResourceScatterNdUpdate, TensorScatterUpdate, 0, part_shape, AT_COORDINATES);
DEFINE_UPDATE(ResourceScatterNdAdd, TensorScatterAdd, 0, part_shape, AT_COORDINATES);
DEFINE_UPDATE(ResourceScatterNdSub, TensorScatterSub, 0, part_shape, AT_COORDINATES);
DEFINE_UPDATE(ResourceScatterNdMin, TensorScatterMin, 0, part_shape, AT_COORDINATES);
DEFINE_UPDATE(ResourceScatterNdMax, TensorScatterMax, 0, part_shape, AT_COORDINATES);
DEFINE_UPDATE(ResourceStridedSliceAssign, TensorStridedSliceUpdate, 0, part_shape,
              "ref: resource, begin: Index=index, end: Index, strides: Index, value: T=any; begin_mask: int=0, "
              "end_mask: int=0, ellipsis_mask: int=0, new_axis_mask: int=0, shrink_axis_mask: int=0");
