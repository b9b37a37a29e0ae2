#include "python/bindings.h"
bool add_graph_type(PyObject *module) { return PyModule_AddObjectRef(module, "Graph", Py_None) == 0; }
