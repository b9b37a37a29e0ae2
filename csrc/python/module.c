// The extension module, `tfcompat._core`. `_core.pyi` describes what it offers.
#define DEFINES_NUMPY_API
#include "base/cpu.h"
#include "base/pool.h"
#include "python/arrays.h"
#include "python/box.h"

// Set while this thread has let go of the GIL.
static _Thread_local PyThreadState *saved_state;

static void *release_gil(void) { return saved_state ? NULL : (saved_state = PyEval_SaveThread()); }

static void reclaim_gil(void *state) {
    if (!state) return;
    PyEval_RestoreThread(state);
    saved_state = NULL;
}

void *enter_python(void) {
    void *state = saved_state;
    reclaim_gil(state);
    return state;
}

void leave_python(void *state) {
    if (state) release_gil();
}

static bool check_signals(void) {
    reclaim_gil(release_gil());  // Under a tape a loop runs with the GIL, and other threads must get their turn.
    void *state = enter_python();
    const bool ok = PyErr_CheckSignals() == 0;
    leave_python(state);
    return ok || fail(ERROR_IN_CALLBACK, "a signal's handler raised");
}

static PyObject *get_pool_size(PyObject *module, PyObject *unused) { return PyLong_FromLong(pool_size()); }

static PyObject *set_pool_size(PyObject *module, PyObject *value) {
    const Py_ssize_t threads = PyNumber_AsSsize_t(value, NULL);
    if (PyErr_Occurred()) return NULL;
    if (threads < 0) return raise_error(ERROR_VALUE, "the number of threads cannot be %zd", threads);
    pool_set_size((int)min_i64(threads, INT_MAX));
    Py_RETURN_NONE;
}

static PyObject *instruction_sets(PyObject *module, PyObject *unused) {
    int count = 0;
    while (count < ISA_COUNT && isa_is_supported((Isa)count)) count++;
    PyObject *all = Py_BuildValue("sss", isa_name(ISA_BASELINE), isa_name(ISA_AVX2), isa_name(ISA_AVX512));
    if (all) Py_SETREF(all, PyTuple_GetSlice(all, 0, count));
    return all;
}

static PyObject *active_instruction_set(PyObject *module, PyObject *unused) {
    return PyUnicode_FromString(isa_name(active_isa));
}

static PyMethodDef setting_functions[] = {METHOD("pool_size", get_pool_size, METH_NOARGS, NULL),
                                          METHOD("set_pool_size", set_pool_size, METH_O, NULL),
                                          METHOD("instruction_sets", instruction_sets, METH_NOARGS, NULL),
                                          METHOD("active_instruction_set", active_instruction_set, METH_NOARGS, NULL),
                                          {NULL}};

static bool fill_module(PyObject *module) {
    PyMethodDef *const tables[] = {box_functions,     convert_functions,  dlpack_functions,
                                   execute_functions, indexing_functions, NULL};
    for (PyMethodDef *const *table = tables; *table; table++) {
        if (PyModule_AddFunctions(module, *table) < 0) return false;
    }
    return load_dtypes() && add_tensor_type(module) && add_variable_type(module) && add_ops(module) &&
           add_recorder_types(module) && add_callback_type(module) && add_mode_switches(module) &&
           add_direct_type(module) && add_graph_type(module) && add_tracing_functions(module) &&
           add_trace_cache(module);
}

PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "tfcompat._core", NULL, -1, setting_functions};
    if (PyArray_ImportNumPyAPI() < 0) return NULL;
    if (!isa_select(getenv("TFCOMPAT_ISA")))
        return PyErr_Format(PyExc_ImportError, "TFCOMPAT_ISA: %s", thread_status()->message);
    if (!registry_initialize()) return PyErr_Format(PyExc_ImportError, "%s", thread_status()->message);
    long_work = (LongWorkHooks){release_gil, reclaim_gil, check_signals};
    PyObject *module = PyModule_Create(&definition);
    if (module && !fill_module(module)) Py_CLEAR(module);
    return module;
}
