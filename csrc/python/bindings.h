// What the files of the binding layer share. Here, a function that fails sets a Python exception.
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "core/apply.h"
#include "core/schema.h"

// A table entry for a function of any of CPython's calling conventions.
#define METHOD(name, function, flags, doc) {name, (PyCFunction)(void (*)(void))(function), flags, doc}

// Stores a new reference in a new list or tuple. After NULL, which stands for an exception, `*sequence` is NULL too.
static inline void fill_item(PyObject **sequence, Py_ssize_t index, PyObject *item) {
    PySequence_Fast_ITEMS(*sequence)[index] = item;
    if (!item) Py_CLEAR(*sequence);
}

// errors.c

// Raises the error that the core recorded. Returns NULL.
void *raise_status(void);

// Clears the exception, if there is one. False, leaving it, if it is not about the input: an interrupt, or a lack of
// memory.
bool clear_input_error(void);

// Raises an error with a message in the format of `PyUnicode_FromFormat`, in the place of any other input error.
// Returns NULL.
void *raise_error(ErrorKind kind, const char *format, ...) __attribute__((cold));

// Checks the number of arguments of a METH_FASTCALL function.
bool check_count(const char *function, Py_ssize_t count, Py_ssize_t least, Py_ssize_t most);

// A new reference to `module.name`.
PyObject *import_name(const char *module, const char *name);

// dtypes.c

bool load_dtypes(void);
extern PyObject *dtype_objects[DT_COUNT];

// Reads anything that `as_dtype` takes. None gives DT_INVALID.
bool parse_dtype(PyObject *object, DType *dtype);

// tensor_type.c

typedef struct PyTensor {
    PyObject ob_base;
    Tensor *tensor;
    PyObject *attributes;
    PyObject *weak_references;
    struct Expression *pending;  // Set while the elements have yet to be computed.
} PyTensor;

extern PyTypeObject *tensor_type, *shape_type;
bool add_tensor_type(PyObject *module);

static inline bool is_tensor(PyObject *object) { return Py_IS_TYPE(object, tensor_type); }

// pending.c: computes the elements, or gives up doing so.
void finish_pending(PyTensor *self, bool may_unlock) __attribute__((cold));
void drop_pending(PyTensor *self);

// The tensor, for all but its elements.
static inline Tensor *header_of(PyObject *object) { return ((PyTensor *)object)->tensor; }

static inline Tensor *tensor_of(PyObject *object) {
    if (((PyTensor *)object)->pending) finish_pending((PyTensor *)object, false);
    return header_of(object);
}

enum { MIN_PENDING_ELEMENTS = 1 << 15 };

// Applies an eager op to `count` inputs as part of an expression, and gives its result or NULL. False if the op has to
// be applied as usual, and then no input is pending.
bool call_on_large_operands(const OpDef *op, PyObject *const *args, int count, PyObject **result);

// The `graph_id` of an eager tensor that Python has held outside any trace. That tells a graph's real captures from the
// constants that were made while tracing it.
#define SEEN_OUTSIDE_TRACES UINT64_MAX

// Takes over the reference. A NULL tensor means that an exception is set.
PyObject *wrap_tensor(Tensor *tensor);

// A tuple with None for each unknown size, or None for an unknown rank.
PyObject *dims_tuple(int rank, const int64_t *dims);

// A Python bool, int, float, complex or bytes.
PyObject *first_element(const Tensor *tensor);

// variable_type.c

typedef struct PyVariable {
    PyObject ob_base;
    Tensor *handle;
    DType dtype;
    bool is_trainable;
    Shape shape;  // That which all its values fit.
} PyVariable;

extern PyTypeObject *variable_type;
bool add_variable_type(PyObject *module);

static inline bool is_variable(PyObject *object) { return PyType_IsSubtype(Py_TYPE(object), variable_type); }

// Borrowed. It fails for a variable that has not been initialised.
Tensor *variable_handle(PyObject *variable);
Tensor *read_variable(PyObject *variable);

// operators.c, indexing.c

// Adds a type with the slots of `spec`, and with the operators, indexing and number conversions of tensors.
PyTypeObject *new_operand_type(PyObject *module, PyType_Spec *spec);
PyObject *get_item(PyObject *self, PyObject *key);
PyObject *get_row(PyObject *self, Py_ssize_t index);

// convert.c, python_values.c

typedef struct Conversion {
    DType dtype;       // Required, unless DT_INVALID.
    DType hint;        // Used if the value can take it.
    bool may_borrow;   // The value outlives the tensor, which may read an array in place.
    bool is_constant;  // Lists may not hold tensors.
    uint8_t depth;     // How many lists with tensors in them the value is inside.
} Conversion;

// A new reference.
Tensor *to_tensor(PyObject *value, Conversion how);

// Converts scalars and nested sequences of them. If it meets a tensor, it sets `*holds_tensors` and no exception.
Tensor *tensor_from_python(PyObject *value, DType dtype, bool *holds_tensors);

// For a tuple of lists, tuples or arrays: their int64 row splits, or None if one is something else; and, given a dtype
// or None as well, a constant of all their items in turn.
PyObject *splits_of_rows(PyObject *module, PyObject *rows);
PyObject *join_rows(PyObject *module, PyObject *args);

// Raises the error for lists that are nested beyond MAX_RANK. Returns NULL.
void *refuse_depth(void);

// Whether `value` is a sequence to convert item by item, as strings, arrays and mappings are not.
bool is_plain_sequence(PyObject *value);

// attrs.c

// Attribute values, with room for the lists that they point to.
typedef struct ParsedAttrs {
    Attr values[MAX_ATTRS];
    int n_ints;
    int64_t ints[4 * MAX_RANK];
} ParsedAttrs;

// Reads `count` values in schema order. The rest, and any None, take their defaults. Tensors, texts and objects are
// borrowed from `values`.
bool parse_attrs(const OpDef *op, PyObject *const *values, Py_ssize_t count, ParsedAttrs *attrs);
PyObject *attrs_tuple(const OpDef *op, const Attr *attrs);

// call.c

// Converts the arguments (inputs, attributes, name), applies the op and wraps its outputs.
PyObject *call_op(const OpDef *op, PyObject *const *args, Py_ssize_t count);

// Applies an op to tensors on behalf of Python code. `name` may be NULL.
bool apply_for_python(const Node *node, PyObject *name);

// The same for an op with one output. `attrs` NULL means the defaults.
Tensor *apply_single(const OpDef *op, const Attr *attrs, Tensor *const *in, int n_in);

// The dtype of a tensor or a variable, else DT_INVALID.
static inline DType operand_dtype(PyObject *value) {
    if (is_tensor(value)) return header_of(value)->dtype;
    if (PyFloat_CheckExact(value) || PyLong_CheckExact(value) || PyList_CheckExact(value)) return DT_INVALID;
    return is_variable(value) ? ((PyVariable *)value)->dtype : DT_INVALID;
}

// execute.c

// Whether any thread has set an op observer, and how this thread's is told about an op.
extern bool has_op_observers;
bool notify_observer(const Node *node, PyObject *name);

// tensor_list.c

// The tensors of a Python sequence, each a reference of its own or NULL.
typedef struct TensorList {
    Tensor **items;
    Py_ssize_t count;
} TensorList;

// All NULL.
bool tensor_list_new(TensorList *list, Py_ssize_t count);

// Reads a list or tuple of tensors, and of variables, which give their handles. None gives NULL if `allows_none`. Free
// the list even if this fails.
bool tensor_list_parse(TensorList *list, PyObject *sequence, bool allows_none);
void tensor_list_free(TensorList *list);

// A list of tensors that the caller keeps. NULL ones become None.
PyObject *share_tensors(Tensor *const *tensors, Py_ssize_t count);

// holder.c

// The base of tapes, accumulators and graphs: what `Recorder.owner` and `Graph.owner` point to. It keeps alive, in
// sight of the cycle collector, the Python objects that its records refer to.
typedef struct PyHolder {
    PyObject ob_base;
    PyObject *held;                                                // By address.
    PyObject *variables;                                           // Those that it has met, by address and in order.
    bool (*meet_variable)(struct PyHolder *, PyObject *variable);  // Optional: called when one is about to be used.
} PyHolder;

// Adds a type whose objects begin with a PyHolder.
PyTypeObject *new_holder_type(PyObject *module, PyType_Spec *spec);

// The last step of such a type's deallocator.
void holder_free(PyObject *self);

bool holder_add_variable(PyHolder *holder, PyObject *variable);

// Has this thread's active recorders and graphs keep an object alive.
bool share_with_holders(PyObject *object);

// Tells them that a variable is about to be used.
bool announce_variable(PyObject *variable);

// recorders.c

bool add_recorder_types(PyObject *module);

// Reads three arguments (targets, sources, and the targets' gradients or None), has `run` do the walk, and returns a
// tensor, IndexedSlices or None for each source.
typedef struct Walk Walk;
PyObject *compute_gradients(PyObject *const *args, bool (*run)(void *, Walk *), void *context);

// callback.c

// The object for an attribute, borrowed from a `_core.Callback`; NULL for anything else.
Object *callback_of(PyObject *owner);
bool add_callback_type(PyObject *module);

// module.c: takes the GIL in code that may or may not have released it through `long_work`.
void *enter_python(void);
void leave_python(void *state);

// Reads a tuple with None for each unknown size, or None.
bool parse_dims(PyObject *dims, Shape *shape);

// graph_type.c, graph_calls.c

bool add_graph_type(PyObject *module);

// `Graph.run`. The arguments may be borrowed. Free the results even if this fails.
bool run_graph(PyObject *graph, Tensor *const *arguments, Py_ssize_t count, TensorList *results);

bool add_direct_type(PyObject *module);
bool add_mode_switches(PyObject *module);
bool add_ops(PyObject *module);

extern PyMethodDef convert_functions[], dlpack_functions[], execute_functions[], indexing_functions[];

// tracing.c, trace_cache.c

// Tells the Python side of the graph being traced that an op is about to be added. Returns 1 if it is to run now
// instead, 0 if not, and -1 on failure.
int announce_op(const Node *node, PyObject *name);

// Shows it the Python objects of an op's inputs and result, so that it can hand out those very objects later.
bool note_tensor_objects(PyObject *const *inputs, int count, PyObject *result);

bool add_tracing_functions(PyObject *module);
bool add_trace_cache(PyObject *module);
