// `_core.Tape` and `_core.Accumulator`, the bases of GradientTape and ForwardAccumulator.
#include "autodiff/accumulator.h"
#include "autodiff/tape.h"
#include "graph/fused_walk.h"
#include "python/box.h"

typedef struct PyRecorder {
    PyHolder holder;
    union {
        Recorder recorder;
        Tape tape;
        Accumulator accumulator;
    };
    bool is_recording;
    bool is_spent;  // Its one walk has begun.
    int n_walks;    // Under way: a gradient may call Python, or let other threads run.
} PyRecorder;

static PyTypeObject *tape_type;

// While it is in a thread's stack, the stack holds a reference.
static PyObject *start_recording(PyRecorder *self, PyObject *unused) {
    if (self->is_recording) return raise_error(ERROR_VALUE, "the %s is already recording", Py_TYPE(self)->tp_name);
    if (self->is_spent && self->n_walks) return raise_error(ERROR_RUNTIME, "the tape is computing its gradient");
    self->is_recording = true;
    self->is_spent = false;
    self->recorder.owner = Py_NewRef(self);
    push_recorder(&self->recorder);
    return Py_NewRef(self);
}

static PyObject *stop_recording(PyRecorder *self, PyObject *const *exception, Py_ssize_t count) {
    if (!self->is_recording) Py_RETURN_NONE;
    if (!remove_recorder(&self->recorder))
        return raise_error(ERROR_VALUE, "recording began in another thread or trace");
    self->is_recording = false;
    Py_DECREF(self);
    Py_RETURN_NONE;
}

static PyObject *get_is_recording(PyRecorder *self, void *unused) { return PyBool_FromLong(self->is_recording); }

static PyObject *get_is_spent(PyRecorder *self, void *unused) { return PyBool_FromLong(self->is_spent); }

static bool watch_variable(PyRecorder *self, PyObject *variable) {
    const size_t n_before = self->tape.slots.count;
    Tensor *handle = variable_handle(variable);
    if (!handle || !is_differentiable(((PyVariable *)variable)->dtype)) return handle != NULL;
    if (!tape_watch(&self->tape, handle)) return raise_status();
    return self->tape.slots.count == n_before || holder_add_variable(&self->holder, variable);
}

static bool watch_if_trainable(PyHolder *self, PyObject *variable) {
    return !((PyVariable *)variable)->is_trainable || watch_variable((PyRecorder *)self, variable);
}

static PyObject *tape_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    PyRecorder *self = (PyRecorder *)type->tp_alloc(type, 0);
    if (!self) return NULL;
    tape_initialize(&self->tape);
    self->holder.meet_variable = watch_if_trainable;
    return (PyObject *)self;
}

// Freeing a box runs Python, which must not find the record half gone.
static void clear_record(PyRecorder *self) {
    self->n_walks++;
    tape_clear(&self->tape);
    self->n_walks--;
    Py_CLEAR(self->holder.held);
}

// What `py_function` keeps for its gradient may lead back to the tape.
static int tape_traverse(PyRecorder *self, visitproc visit, void *arg) {
    for (size_t i = 0; self->holder.held && !self->n_walks && i < self->tape.n_entries; i++) {
        const Node *node = self->tape.entries[i].node;
        for (int j = 0; node && node->op->flags & OP_CALLS_BACK && j < node->n_in; j++) {
            const int result = visit_box(node->in[j], visit, arg);
            if (result) return result;
        }
    }
    return tape_type->tp_base->tp_traverse((PyObject *)self, visit, arg);
}

static void tape_dealloc(PyRecorder *self) {
    PyObject_GC_UnTrack(self);
    clear_record(self);
    holder_free((PyObject *)self);
}

static PyObject *ignore_variables(PyRecorder *self, PyObject *unused) {
    self->holder.meet_variable = NULL;
    Py_RETURN_NONE;
}

static bool record_nothing(Recorder *recorder, const Node *node) { return true; }

static PyObject *ignore_ops(PyRecorder *self, PyObject *unused) {
    self->recorder.record = record_nothing;
    Py_RETURN_NONE;
}

static PyObject *watch(PyRecorder *self, PyObject *value) {
    if (self->is_spent) Py_RETURN_NONE;
    const bool ok = is_tensor(value) ? tape_watch(&self->tape, tensor_of(value)) || raise_status()
                    : is_variable(value)
                        ? watch_variable(self, value)
                        : raise_error(ERROR_VALUE, "%.80R is not a tensor or a variable", value) != NULL;
    return ok ? Py_NewRef(Py_None) : NULL;
}

static PyObject *reset(PyRecorder *self, PyObject *unused) {
    if (self->n_walks) return raise_error(ERROR_RUNTIME, "the tape is computing a gradient");
    clear_record(self);
    Py_CLEAR(self->holder.variables);
    Py_RETURN_NONE;
}

static PyObject *wrap_rows(const Gradient *total) {
    Scope s;
    scope_open(&s);
    const int count = (int)total->n_rows;
    Tensor **values = SCOPE_ARRAY(&s, Tensor *, count + 1), **indices = SCOPE_ARRAY(&s, Tensor *, count + 1);
    DType size_dtype = DT_INT32;
    for (int i = 0; i < total->like->rank; i++) size_dtype = total->like->dims[i] > INT32_MAX ? DT_INT64 : size_dtype;
    // This refuses a size that does not fit.
    Tensor *shape = CALL_WITH(&s, Shape, ATTRS({.i = size_dtype}), total->like);
    Tensor *parts[] = {total->rows[0].values, total->rows[0].indices, shape};
    if (count > 1 && !s.has_failed) {
        DType index_dtype = DT_INT32;
        for (int i = 0; i < count; i++)
            index_dtype = total->rows[i].indices->dtype == DT_INT64 ? DT_INT64 : index_dtype;
        for (int i = 0; i < count; i++) {
            values[i] = total->rows[i].values;
            indices[i] = cast_to(&s, total->rows[i].indices, index_dtype);
        }
        values[count] = indices[count] = int_scalar(&s, 0);
        parts[0] = scope_call(&s, OP(ConcatV2), NULL, values, count + 1);
        parts[1] = scope_call(&s, OP(ConcatV2), NULL, indices, count + 1);
    }
    PyObject *list = s.has_failed ? raise_status() : share_tensors(parts, 3);
    scope_close(&s);
    PyObject *slices_type = list ? import_name("tfcompat._indexed_slices", "IndexedSlices") : NULL;
    PyObject *slices = slices_type ? PyObject_Vectorcall(slices_type, PySequence_Fast_ITEMS(list), 3, NULL) : NULL;
    Py_XDECREF(slices_type);
    Py_XDECREF(list);
    return slices;
}

PyObject *compute_gradients(PyObject *const *args, bool (*run)(void *, Walk *), void *context) {
    TensorList targets = {0}, sources = {0}, weights = {0};
    bool ok = tensor_list_parse(&targets, args[0], true) && tensor_list_parse(&sources, args[1], true) &&
              (args[2] == Py_None || tensor_list_parse(&weights, args[2], true));
    if (ok && args[2] != Py_None && weights.count != targets.count) {
        ok = raise_error(ERROR_VALUE, "%zd targets were given %zd gradients", targets.count, weights.count);
    }
    Scope s;
    scope_open(&s);
    Gradient *totals = SCOPE_ARRAY(&s, Gradient, sources.count);
    Walk walk = {targets.items, weights.items, targets.count, sources.items, totals, sources.count};
    PyObject *list = ok && ((totals && run(context, &walk)) || raise_status()) ? PyList_New(sources.count) : NULL;
    for (Py_ssize_t i = 0; totals && i < sources.count; i++) {
        if (list) {
            PyObject *item = totals[i].n_rows  ? wrap_rows(&totals[i])
                             : totals[i].dense ? wrap_tensor(tensor_retain(totals[i].dense))
                                               : Py_NewRef(Py_None);
            fill_item(&list, i, item);
        }
        gradient_clear(&totals[i]);
    }
    scope_close(&s);
    tensor_list_free(&targets);
    tensor_list_free(&sources);
    tensor_list_free(&weights);
    return list;
}

static bool walk_tape(void *recorder, Walk *walk) {
    PyRecorder *self = recorder;
    walk->is_last = self->is_spent;
    return fastest_walk(&self->tape, walk);
}

// Takes the targets, the sources, the targets' gradients or None, and whether to keep the record.
static PyObject *gradient(PyRecorder *self, PyObject *const *args, Py_ssize_t count) {
    if (!check_count("_gradient", count, 4, 4)) return NULL;
    const bool is_last = args[3] != Py_True;
    if (self->is_spent || (is_last && self->n_walks)) {
        return raise_error(ERROR_RUNTIME, "a tape gives one set of gradients, unless it is made with persistent=True");
    }
    if (is_last) {
        PyObject *stopped = stop_recording(self, NULL, 0);
        if (!stopped) return NULL;
        Py_DECREF(stopped);
        self->is_spent = true;
    }
    self->n_walks++;
    PyObject *gradients = compute_gradients(args, walk_tape, self);
    self->n_walks--;
    if (is_last) clear_record(self);
    return gradients;
}

static PyObject *accumulator_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    PyRecorder *self = (PyRecorder *)type->tp_alloc(type, 0);
    if (self) accumulator_initialize(&self->accumulator);
    return (PyObject *)self;
}

static void accumulator_dealloc(PyRecorder *self) {
    PyObject_GC_UnTrack(self);
    accumulator_clear(&self->accumulator);
    holder_free((PyObject *)self);
}

static PyObject *set_tangent(PyRecorder *self, PyObject *args) {
    PyObject *primal, *tangent;
    if (!PyArg_ParseTuple(args, "O!O!", tensor_type, &primal, tensor_type, &tangent)) return NULL;
    return accumulator_set(&self->accumulator, tensor_of(primal), tensor_of(tangent)) ? Py_NewRef(Py_None)
                                                                                      : raise_status();
}

static PyObject *get_tangent(PyRecorder *self, PyObject *primal) {
    if (!is_tensor(primal)) return raise_error(ERROR_TYPE, "%.80R is not a tensor or a variable", primal);
    Tensor *tangent = accumulator_tangent(&self->accumulator, tensor_of(primal));
    return tangent ? wrap_tensor(tensor_retain(tangent)) : Py_NewRef(Py_None);
}

#define CONTEXT_METHODS \
    METHOD("__enter__", start_recording, METH_NOARGS, NULL), METHOD("__exit__", stop_recording, METH_FASTCALL, NULL)

bool add_recorder_types(PyObject *module) {
    static PyGetSetDef properties[] = {
        {"_is_recording", (getter)get_is_recording}, {"_is_spent", (getter)get_is_spent}, {NULL}};
    static PyMethodDef tape_methods[] = {CONTEXT_METHODS,
                                         METHOD("_ignore_variables", ignore_variables, METH_NOARGS, NULL),
                                         METHOD("_ignore_ops", ignore_ops, METH_NOARGS, NULL),
                                         METHOD("_watch", watch, METH_O, NULL),
                                         METHOD("_reset", reset, METH_NOARGS, NULL),
                                         METHOD("_gradient", gradient, METH_FASTCALL, NULL),
                                         {NULL}};
    static PyMethodDef accumulator_methods[] = {CONTEXT_METHODS,
                                                METHOD("_set_tangent", set_tangent, METH_VARARGS, NULL),
                                                METHOD("_tangent", get_tangent, METH_O, NULL),
                                                {NULL}};
    PyType_Slot tape_slots[] = {{Py_tp_new, (void *)tape_new},
                                {Py_tp_dealloc, (void *)tape_dealloc},
                                {Py_tp_traverse, (void *)tape_traverse},
                                {Py_tp_methods, tape_methods},
                                {Py_tp_getset, properties},
                                {0, NULL}};
    PyType_Slot accumulator_slots[] = {{Py_tp_new, (void *)accumulator_new},
                                       {Py_tp_dealloc, (void *)accumulator_dealloc},
                                       {Py_tp_methods, accumulator_methods},
                                       {0, NULL}};
    PyType_Spec tape = {"tfcompat._core.Tape", sizeof(PyRecorder), 0, Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
                        tape_slots};
    PyType_Spec accumulator = {"tfcompat._core.Accumulator", sizeof(PyRecorder), 0, Py_TPFLAGS_BASETYPE,
                               accumulator_slots};
    tape_type = new_holder_type(module, &tape);
    return tape_type && new_holder_type(module, &accumulator);
}
