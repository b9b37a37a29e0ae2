// `_core.TraceCache`, the base of functions and concrete functions: it answers a call like an earlier one without
// running any Python.
//
// A call's key spells out its containers and Python values, and the dtype and shape of each leaf: a tensor, an array or
// a variable. Any other object is known by its address. `_trace_cache.py` decides whether that is enough, and then
// stores, under the key's hash, a tuple of
//   the key, as bytes;
//   the graph;
//   the source of each of its arguments: a tensor, or a leaf's position followed by 8 bits for the dtype that it gets;
//   the results: their structure with positions for tensors, or a function that packs a list of them;
//   and what keeps the addresses in the key valid.
#include "core/graph.h"
#include "python/arrays.h"

#include <structmember.h>

// Larger calls go to Python.
enum { MAX_WORDS = 4096, MAX_LEAVES = 1024, MAX_DEPTH = 16, DTYPE_BITS = 8 };

enum { KEY_TENSOR, KEY_VARIABLE, KEY_ADDRESS, KEY_INT, KEY_FLOAT, KEY_STR, KEY_BYTES, KEY_SEQUENCE, KEY_DICT };

typedef struct Key {
    size_t n_words;
    int n_leaves;
    uint64_t words[MAX_WORDS];
    PyObject *leaves[MAX_LEAVES];
} Key;

// Too large for a small stack. The GIL guards it, so it is read before any Python code can run.
static Key scratch_key;

typedef struct PyTraceCache {
    PyObject ob_base;
    PyObject *attributes, *weak_references;
    PyObject *entries;
    PyObject *methods;   // Of a function that binds: the function for each instance, by the instance's address.
    PyObject *instance;  // Of a bound one.
} PyTraceCache;

static PyTypeObject *cache_type;
static bool runs_eagerly;

// Each `add_` function is false, with no exception, if the key cannot describe the value.
static inline bool add_word(Key *key, uint64_t word) {
    if (key->n_words == MAX_WORDS) return false;
    key->words[key->n_words++] = word;
    return true;
}

static inline bool add_tag(Key *key, unsigned tag, uint64_t detail) { return add_word(key, detail << 4 | tag); }

static inline bool add_address(Key *key, void *object) {
    return add_tag(key, KEY_ADDRESS, 0) && add_word(key, (uintptr_t)object);
}

static inline bool add_leaf(Key *key, PyObject *leaf, unsigned tag, DType dtype, int rank, const int64_t *dims) {
    if (key->n_leaves == MAX_LEAVES || dtype == DT_INVALID) return false;
    key->leaves[key->n_leaves++] = leaf;
    bool ok = add_tag(key, tag, (uint64_t)(rank + 1) << DTYPE_BITS | dtype);
    for (int i = 0; ok && i < rank; i++) ok = add_word(key, (uint64_t)dims[i]);
    return ok;
}

// A trace may rely on which of its variables are the same one.
static bool add_variable(Key *key, PyVariable *variable) {
    if (!variable->handle || tensor_is_symbolic(variable->handle)) return false;
    int first = 0;
    while (first < key->n_leaves && key->leaves[first] != (PyObject *)variable) first++;
    const Shape *shape = &variable->shape;
    return add_leaf(key, (PyObject *)variable, KEY_VARIABLE, variable->dtype, shape->rank, shape->dims) &&
           add_word(key, (uint64_t)first << 1 | variable->is_trainable) && add_word(key, (uintptr_t)Py_TYPE(variable));
}

static bool add_text(Key *key, unsigned tag, const char *text, Py_ssize_t length) {
    if (!text) PyErr_Clear();
    const size_t n_words = (size_t)length / 8 + 1;
    if (!text || !add_tag(key, tag, (uint64_t)length) || n_words > MAX_WORDS - key->n_words) return false;
    key->words[key->n_words + n_words - 1] = 0;
    memcpy(key->words + key->n_words, text, (size_t)length);
    key->n_words += n_words;
    return true;
}

static bool add_python_value(Key *key, PyObject *value) {
    if (PyUnicode_CheckExact(value)) {
        Py_ssize_t length = 0;
        const char *text = PyUnicode_AsUTF8AndSize(value, &length);
        return add_text(key, KEY_STR, text, length);
    }
    if (PyLong_CheckExact(value)) {
        int overflows;
        const long long number = PyLong_AsLongLongAndOverflow(value, &overflows);
        return !overflows && add_tag(key, KEY_INT, 0) && add_word(key, (uint64_t)number);
    }
    if (PyFloat_CheckExact(value)) {
        const union {
            double number;
            uint64_t bits;
        } both = {PyFloat_AS_DOUBLE(value)};
        return add_tag(key, KEY_FLOAT, 0) && add_word(key, both.bits);
    }
    if (PyBytes_CheckExact(value)) return add_text(key, KEY_BYTES, PyBytes_AS_STRING(value), PyBytes_GET_SIZE(value));
    bool is_singleton = value == Py_None || PyBool_Check(value);
    if (Py_IS_TYPE(value, Py_TYPE(dtype_objects[DT_FLOAT32]))) {
        for (int i = 0; i < DT_COUNT; i++) is_singleton |= value == dtype_objects[i];
    }
    return is_singleton && add_address(key, value);
}

// Recursive: at most MAX_DEPTH deep.
static bool add_value(Key *key, PyObject *value, int depth) {
    if (is_tensor(value)) {
        const Tensor *tensor = tensor_of(value);
        return !tensor_is_symbolic(tensor) &&
               add_leaf(key, value, KEY_TENSOR, tensor->dtype, tensor->rank, tensor->dims);
    }
    if (PyTuple_Check(value) || PyList_CheckExact(value)) {
        const Py_ssize_t count = PySequence_Fast_GET_SIZE(value);
        bool ok = depth < MAX_DEPTH && add_tag(key, KEY_SEQUENCE, (uint64_t)count) &&
                  add_word(key, (uintptr_t)Py_TYPE(value));
        for (Py_ssize_t i = 0; ok && i < count; i++) ok = add_value(key, PySequence_Fast_GET_ITEM(value, i), depth + 1);
        return ok;
    }
    if (PyDict_CheckExact(value)) {
        bool ok = depth < MAX_DEPTH && add_tag(key, KEY_DICT, (uint64_t)PyDict_GET_SIZE(value));
        PyObject *name, *item;
        for (Py_ssize_t next = 0; ok && PyDict_Next(value, &next, &name, &item);) {
            ok = add_python_value(key, name) && add_value(key, item, depth + 1);
        }
        return ok;
    }
    if (PyArray_CheckExact(value)) {
        PyArrayObject *array = (PyArrayObject *)value;
        const DType dtype = dtype_of_descr(PyArray_DESCR(array));
        return add_leaf(key, value, KEY_TENSOR, dtype, PyArray_NDIM(array), PyArray_DIMS(array));
    }
    if (PyLong_CheckExact(value) || PyUnicode_CheckExact(value) || PyBytes_CheckExact(value))
        return add_python_value(key, value);
    if (add_python_value(key, value)) return true;
    if (is_variable(value)) return add_variable(key, (PyVariable *)value);
    if (!PyArray_IsScalar(value, Number) && !PyArray_IsScalar(value, Bool)) return add_address(key, value);
    PyArray_Descr *descr = PyArray_DescrFromScalar(value);
    const bool ok = descr && add_leaf(key, value, KEY_TENSOR, dtype_of_descr(descr), 0, NULL);
    Py_XDECREF(descr);
    return ok;
}

// The key's hash, or -1 if the call has no key.
static inline long make_key(Key *key, PyObject *args, PyObject *keywords) {
    key->n_words = 0;
    key->n_leaves = 0;
    if (!add_value(key, args, 0) || (keywords && PyDict_GET_SIZE(keywords) && !add_value(key, keywords, 0))) return -1;
    uint64_t hash = 0;
    for (size_t i = 0; i < key->n_words; i++) hash = ((hash << 29 | hash >> 35) ^ key->words[i]) * 0x9E3779B97F4A7C15;
    return (long)(hash >> 34);  // An int of one digit is the cheapest to make and to look up.
}

// Recursive: as deep as a structure that Python has walked.
static PyObject *fill_template(PyObject *template, const TensorList *results) {
    if (template == Py_None) return Py_NewRef(Py_None);
    if (PyLong_CheckExact(template)) {
        const size_t position = (size_t)PyLong_AsSsize_t(template);
        if (position >= (size_t)results->count || !results->items[position])
            return raise_error(ERROR_FAILED_PRECONDITION, "the function's graph has been changed or dismantled");
        Tensor *kept = tensor_keep(results->items[position]);
        return kept ? wrap_tensor(kept) : raise_status();
    }
    if (!check_stack()) return raise_status();
    if (PyDict_CheckExact(template)) {
        PyObject *dict = PyDict_Copy(template), *name, *part;
        for (Py_ssize_t next = 0; dict && PyDict_Next(template, &next, &name, &part);) {
            PyObject *item = fill_template(part, results);
            if (!item || PyDict_SetItem(dict, name, item) < 0) Py_CLEAR(dict);
            Py_XDECREF(item);
        }
        return dict;
    }
    const Py_ssize_t count = PySequence_Fast_GET_SIZE(template);
    PyObject *sequence = PyList_CheckExact(template)    ? PyList_New(count)
                         : PyTuple_CheckExact(template) ? PyTuple_New(count)
                                                        : Py_TYPE(template)->tp_alloc(Py_TYPE(template), count);
    for (Py_ssize_t i = 0; sequence && i < count; i++) {
        fill_item(&sequence, i, fill_template(PySequence_Fast_GET_ITEM(template, i), results));
    }
    return sequence;
}

// A plan may hand back an argument, a constant or one tensor twice, which a later tape must not take for the same.
static inline bool make_distinct(TensorList *results) {
    for (Py_ssize_t i = 0; i < results->count; i++) {
        Tensor *result = results->items[i];
        if (!result || (result->references == 1 && !result->id)) continue;
        results->items[i] = tensor_view(result, result->rank, result->dims, 0);
        tensor_release(result);
        if (!results->items[i]) return raise_status();
    }
    return true;
}

static PyObject *pack(PyObject *template, TensorList *results) {
    if (!thread_mode.graph && !thread_mode.recorder && !make_distinct(results)) return NULL;
    if (!PyCallable_Check(template)) return fill_template(template, results);
    return PyObject_CallFunction(template, "(N)", share_tensors(results->items, results->count));
}

// A new reference.
static inline Tensor *argument_from(PyObject *source, PyObject *const *leaves) {
    if (is_tensor(source)) return tensor_retain(tensor_of(source));
    const long code = PyLong_AsLong(source);
    PyObject *leaf = leaves[code >> DTYPE_BITS];
    const DType dtype = (DType)(code & ((1 << DTYPE_BITS) - 1));
    if (is_tensor(leaf)) return tensor_retain(tensor_of(leaf));
    if (dtype != DT_RESOURCE) return to_tensor(leaf, (Conversion){dtype, .may_borrow = true});
    return announce_variable(leaf) ? tensor_retain(((PyVariable *)leaf)->handle) : NULL;
}

// The entry and the leaves are held, since other threads may empty the cache or the call's lists meanwhile.
static PyObject *run_entry(PyObject *entry, const Key *key) {
    Py_INCREF(entry);
    PyObject *sources = PyTuple_GET_ITEM(entry, 2), *packed = NULL;
    const int n_leaves = key->n_leaves;
    PyObject *leaves[n_leaves + 1];
    for (int i = 0; i < n_leaves; i++) leaves[i] = Py_NewRef(key->leaves[i]);
    Tensor *arguments[PyTuple_GET_SIZE(sources) + 1];
    Py_ssize_t count = 0;
    for (; count < PyTuple_GET_SIZE(sources); count++) {
        arguments[count] = argument_from(PyTuple_GET_ITEM(sources, count), leaves);
        if (!arguments[count]) break;
    }
    TensorList results = {0};
    if (count == PyTuple_GET_SIZE(sources) && run_graph(PyTuple_GET_ITEM(entry, 1), arguments, count, &results)) {
        packed = pack(PyTuple_GET_ITEM(entry, 3), &results);
    }
    tensor_list_free(&results);
    while (count) tensor_release(arguments[--count]);
    for (int i = 0; i < n_leaves; i++) Py_DECREF(leaves[i]);
    Py_DECREF(entry);
    return packed;
}

// False if there is no entry.
static bool call_cached(PyObject *entries, PyObject *args, PyObject *keywords, PyObject **result) {
    Key *key = &scratch_key;
    const long hash = make_key(key, args, keywords);
    if (hash < 0) return false;
    PyObject *number = PyLong_FromLong(hash);
    *result = NULL;
    if (!number) return true;
    PyObject *entry = PyDict_GetItemWithError(entries, number);
    Py_DECREF(number);
    if (!entry) return false;
    PyObject *known = PyTuple_GET_ITEM(entry, 0);
    const size_t bytes = key->n_words * sizeof *key->words;
    if ((size_t)PyBytes_GET_SIZE(known) != bytes || memcmp(PyBytes_AS_STRING(known), key->words, bytes) != 0)
        return false;
    if (PyTuple_GET_SIZE(PyTuple_GET_ITEM(entry, 2)) > MAX_LEAVES) return false;
    *result = run_entry(entry, key);
    return true;
}

static PyObject *cache_call(PyTraceCache *self, PyObject *args, PyObject *keywords) {
    PyObject *result;
    if (!check_stack()) return raise_status();
    if (!runs_eagerly && !thread_mode.graph && call_cached(self->entries, args, keywords, &result)) return result;
    return PyObject_CallMethod((PyObject *)self, "_call_uncached", "ON", args,
                               keywords ? Py_NewRef(keywords) : PyDict_New());
}

static PyObject *cache_bind(PyTraceCache *self, PyObject *instance, PyObject *owner) {
    if (!instance || instance == Py_None || !self->methods) return Py_NewRef(self);
    PyObject *address = PyLong_FromVoidPtr(instance);
    if (!address) return NULL;
    PyObject *method = Py_XNewRef(PyDict_GetItem(self->methods, address));
    Py_DECREF(address);
    if (!method) method = PyObject_CallMethod((PyObject *)self, "_for_instance", "(O)", instance);
    if (!method || !PyObject_TypeCheck(method, cache_type)) return method;
    PyTraceCache *bound = (PyTraceCache *)Py_TYPE(method)->tp_alloc(Py_TYPE(method), 0);
    if (bound) {
        bound->attributes = Py_XNewRef(((PyTraceCache *)method)->attributes);
        bound->entries = Py_NewRef(((PyTraceCache *)method)->entries);
        bound->instance = Py_NewRef(instance);
    }
    Py_DECREF(method);
    return (PyObject *)bound;
}

static PyObject *cache_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    PyTraceCache *self = (PyTraceCache *)type->tp_alloc(type, 0);
    if (self) self->entries = PyDict_New();
    if (self && !self->entries) Py_CLEAR(self);
    return (PyObject *)self;
}

// The dicts can break any cycle, so there is no need to clear this.
static int cache_traverse(PyTraceCache *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(self->attributes);
    Py_VISIT(self->entries);
    Py_VISIT(self->methods);
    Py_VISIT(self->instance);
    return 0;
}

static void cache_dealloc(PyTraceCache *self) {
    PyTypeObject *type = Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    if (self->weak_references) PyObject_ClearWeakRefs((PyObject *)self);
    Py_XDECREF(self->attributes);
    Py_XDECREF(self->entries);
    Py_XDECREF(self->methods);
    Py_XDECREF(self->instance);
    type->tp_free(self);
    Py_DECREF(type);
}

static PyObject *call_key(PyObject *module, PyObject *call) {
    PyObject *args, *keywords;
    if (!PyArg_ParseTuple(call, "O!O!", &PyTuple_Type, &args, &PyDict_Type, &keywords)) return NULL;
    const long hash = make_key(&scratch_key, args, keywords);
    if (hash < 0) Py_RETURN_NONE;
    const size_t bytes = scratch_key.n_words * sizeof *scratch_key.words;
    return Py_BuildValue("lN", hash, PyBytes_FromStringAndSize((char *)scratch_key.words, (Py_ssize_t)bytes));
}

static PyObject *is_spelt_out(PyObject *module, PyObject *value) {
    scratch_key.n_words = 0;
    return PyBool_FromLong(add_python_value(&scratch_key, value));
}

static PyObject *pack_results(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    TensorList results = {0};
    const bool ok = check_count("pack_results", count, 2, 2) && tensor_list_parse(&results, args[1], false);
    PyObject *packed = ok ? pack(args[0], &results) : NULL;
    tensor_list_free(&results);
    return packed;
}

static PyObject *functions_run_eagerly(PyObject *module, PyObject *unused) { return PyBool_FromLong(runs_eagerly); }

static PyObject *run_functions_eagerly(PyObject *module, PyObject *value) {
    runs_eagerly = value == Py_True;
    Py_RETURN_NONE;
}

bool add_trace_cache(PyObject *module) {
    static PyMethodDef functions[] = {METHOD("call_key", call_key, METH_VARARGS, NULL),
                                      METHOD("is_spelt_out", is_spelt_out, METH_O, NULL),
                                      METHOD("pack_results", pack_results, METH_FASTCALL, NULL),
                                      METHOD("functions_run_eagerly", functions_run_eagerly, METH_NOARGS, NULL),
                                      METHOD("run_functions_eagerly", run_functions_eagerly, METH_O, NULL),
                                      {NULL}};
    static PyMemberDef members[] = {
        {"__dictoffset__", T_PYSSIZET, offsetof(PyTraceCache, attributes), READONLY},
        {"__weaklistoffset__", T_PYSSIZET, offsetof(PyTraceCache, weak_references), READONLY},
        {"_entries", T_OBJECT, offsetof(PyTraceCache, entries), READONLY},
        {"_methods", T_OBJECT, offsetof(PyTraceCache, methods), 0},
        {"_instance", T_OBJECT, offsetof(PyTraceCache, instance), READONLY},
        {NULL}};
    static PyGetSetDef properties[] = {{"__dict__", PyObject_GenericGetDict}, {NULL}};
    static PyType_Slot slots[] = {{Py_tp_new, (void *)cache_new},
                                  {Py_tp_dealloc, (void *)cache_dealloc},
                                  {Py_tp_traverse, (void *)cache_traverse},
                                  {Py_tp_call, (void *)cache_call},
                                  {Py_tp_descr_get, (void *)cache_bind},
                                  {Py_tp_members, members},
                                  {Py_tp_getset, properties},
                                  {0, NULL}};
    static PyType_Spec spec = {"tfcompat._core.TraceCache", sizeof(PyTraceCache), 0,
                               Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots};
    cache_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return cache_type && PyModule_AddType(module, cache_type) == 0 && PyModule_AddFunctions(module, functions) == 0;
}
