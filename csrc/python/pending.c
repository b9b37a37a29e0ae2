// Eager arithmetic on large tensors. A result that goes straight into the next operator stays pending, and the
// expression's last op computes it all in one pass. `tensor_of` computes whatever else is asked for.
#include "autodiff/tape.h"
#include "graph/expression.h"
#include "python/bindings.h"

#include <frameobject.h>

// While values fit in the cache, an op broadcasts faster alone.
enum { MIN_BROADCAST_ELEMENTS = 1 << 21 };

// A pending result keeps its operands alive, so there are never more than these.
enum { MAX_PENDING = 8, KNOWN_PLACES = 1024 };
static PyTensor *pending_tensors[MAX_PENDING];

void drop_pending(PyTensor *self) {
    if (!self->pending) return;
    for (int i = 0; i < MAX_PENDING; i++) {
        if (pending_tensors[i] == self) pending_tensors[i] = NULL;
    }
    expression_leave(self->pending);
    self->pending = NULL;
}

static int n_unlocked;  // How many are being computed without the GIL, perhaps along with some of those above.

// Two threads must not compute one result at once. So the GIL is kept if another thread may hold the tensor.
void finish_pending(PyTensor *self, bool may_unlock) {
    may_unlock &= Py_REFCNT(self) == 1;
    n_unlocked += may_unlock;
    expression_compute(self->pending, may_unlock);
    n_unlocked -= may_unlock;
    drop_pending(self);
}

static void keep_pending(PyTensor *self) {
    static unsigned next;
    for (int tries = 0; tries < MAX_PENDING && pending_tensors[next % MAX_PENDING]; tries++) next++;
    PyTensor **place = &pending_tensors[next++ % MAX_PENDING];
    if (*place && n_unlocked) {
        finish_pending(self, true);
        return;
    }
    if (*place) finish_pending(*place, false);
    *place = self;
}

// Asks `_intermediates.py` about the running instruction, and remembers its answers. -1 on failure.
static int result_is_intermediate(void) {
    static struct Place {
        PyCodeObject *code;  // Kept alive, so that no other code takes its address.
        int position, answer;
    } known[KNOWN_PLACES];
    PyFrameObject *frame = PyEval_GetFrame();
    if (!frame) return false;
    PyCodeObject *code = PyFrame_GetCode(frame);
    Py_DECREF(code);
#if PY_VERSION_HEX >= 0x030B0000
    const int position = PyFrame_GetLasti(frame);
#else
    const int position = 2 * frame->f_lasti;
#endif
    struct Place *place = &known[((uintptr_t)code / 16 + (unsigned)position / 2) % KNOWN_PLACES];
    if (place->code == code && place->position == position) return place->answer;
    PyObject *ask = import_name("tfcompat._intermediates", "is_intermediate");
    PyObject *answer = ask ? PyObject_CallFunction(ask, "Oi", code, position) : NULL;
    Py_XDECREF(ask);
    if (!answer) return -1;
    const bool is_intermediate = answer == Py_True;
    PyCodeObject *replaced = place->code;
    *place = (struct Place){(PyCodeObject *)Py_NewRef(code), position, is_intermediate};
    Py_XDECREF(replaced);
    Py_DECREF(answer);
    return is_intermediate;
}

static Expression *pending_of(PyObject *value) { return is_tensor(value) ? ((PyTensor *)value)->pending : NULL; }

// Finds the dtype that all operands share, and the shape of the result. False unless there are such, and it is large.
static bool survey_operands(PyObject *const *args, int count, DType *dtype, Shape *shape) {
    *dtype = DT_INVALID;
    shape->rank = 0;
    int64_t fewest = INT64_MAX;
    for (int i = 0; i < count; i++) {
        if (PyFloat_CheckExact(args[i]) || PyLong_CheckExact(args[i])) continue;
        const Tensor *x = is_tensor(args[i]) ? header_of(args[i]) : NULL;
        const PyVariable *variable = !x && is_variable(args[i]) ? (PyVariable *)args[i] : NULL;
        if (x ? !x->data : !variable) return false;
        const DType own = x ? x->dtype : variable->dtype;
        const int rank = x ? (int)x->rank : variable->shape.rank;
        const int64_t *dims = x ? x->dims : variable->shape.dims;
        bool fits = (!*dtype || own == *dtype) && rank != UNKNOWN;
        for (int axis = 0; axis < rank; axis++) fits &= dims[axis] > 0;
        if (!fits || !broadcast_shape(shape, rank, dims)) return false;
        *dtype = own;
        const int64_t elements = dims_product(dims, 0, rank);
        if (elements > 1) fewest = min_i64(fewest, elements);
    }
    const int64_t elements = dims_product(shape->dims, 0, shape->rank);
    return elements >= (fewest < elements ? MIN_BROADCAST_ELEMENTS : MIN_PENDING_ELEMENTS);
}

// A forward accumulator computes with each result at once.
static bool only_tapes_record(void) {
    const Recorder *recorder = thread_mode.recorder;
    while (recorder && is_tape(recorder)) recorder = recorder->outer;
    return !recorder;
}

static PyObject *new_pending(const OpDef *op, PyObject *const *args, int count, DType dtype, const Shape *shape) {
    Tensor *in[MAX_OPERANDS] = {NULL}, *out = NULL;
    Expression *sources[MAX_OPERANDS];
    bool ok = true;
    for (int i = 0; ok && i < count; i++) {
        in[i] = pending_of(args[i]) ? tensor_retain(header_of(args[i])) : to_tensor(args[i], (Conversion){dtype});
        ok = in[i] != NULL;
    }
    for (int i = 0; i < count; i++) sources[i] = pending_of(args[i]);
    const Node node = {op, op->schema->defaults, in, &out, count, 1};
    Expression *e = ok && (out = tensor_new(dtype, shape->rank, shape->dims)) ? expression_new(&node, sources) : NULL;
    if (ok && !(e && record(&node))) ok = raise_status();
    for (int i = 0; i < count; i++) tensor_release(in[i]);
    PyTensor *self = ok ? (PyTensor *)wrap_tensor(tensor_retain(out)) : NULL;
    if (self) self->pending = e;
    if (!self) object_release((Object *)e);
    tensor_release(out);
    return (PyObject *)self;
}

bool call_on_large_operands(const OpDef *op, PyObject *const *args, int count, PyObject **result) {
    DType dtype = DT_INVALID;
    Shape shape;
    const bool may_wait = op->flags & OP_ELEMENTWISE && survey_operands(args, count, &dtype, &shape);
    const int is_intermediate = may_wait ? result_is_intermediate() : false;
    *result = NULL;
    if (is_intermediate < 0) return true;
    bool joins = is_intermediate;
    for (int i = 0; may_wait && i < count; i++) joins |= pending_of(args[i]) != NULL;
    joins = joins && suits_expressions(op, dtype) && only_tapes_record();
    for (int i = 0; i < count; i++) {
        // One that has a name may be read again, by another thread too.
        const Expression *e = pending_of(args[i]);
        if (e && !(joins && Py_REFCNT(args[i]) == 1 && expression_may_grow(e) &&
                   e->out->count == dims_product(shape.dims, 0, shape.rank)))
            finish_pending((PyTensor *)args[i], Py_REFCNT(args[i]) == 1);
    }
    if (!joins || !(*result = new_pending(op, args, count, dtype, &shape))) return joins;
    is_intermediate ? keep_pending((PyTensor *)*result) : finish_pending((PyTensor *)*result, true);
    return true;
}
