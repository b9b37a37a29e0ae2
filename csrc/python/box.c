#include "python/box.h"

#include "base/memory.h"

typedef struct Box {
    Object object;
    size_t length;
    PyObject *content;
} Box;

static void destroy_box(Object *box) {
    void *state = enter_python();
    Py_DECREF(((Box *)box)->content);
    leave_python(state);
    memory_free(box, sizeof(Box));
}

static PyObject *box_object(PyObject *module, PyObject *content) {
    Tensor *tensor = tensor_new(DT_STRING, 0, NULL);
    Box *box = tensor ? memory_alloc(sizeof *box) : NULL;
    if (!box) {
        tensor_release(tensor);
        return raise_status();
    }
    *box = (Box){{1, destroy_box}, 0, Py_NewRef(content)};
    *(Box **)tensor->data = box;
    return wrap_tensor(tensor);
}

static const Box *box_in(const Tensor *tensor) {
    const Box *box = tensor->dtype == DT_STRING && tensor->count == 1 && tensor->data ? *(Box **)tensor->data : NULL;
    return box && box->object.destroy == destroy_box ? box : NULL;
}

static PyObject *unbox_object(PyObject *module, PyObject *value) {
    const Box *box = is_tensor(value) ? box_in(tensor_of(value)) : NULL;
    return box ? Py_NewRef(box->content) : raise_error(ERROR_VALUE, "it is no box");
}

int visit_box(const Tensor *tensor, visitproc visit, void *arg) {
    const Box *box = box_in(tensor);
    if (box && tensor_is_exclusive(tensor) && box->object.references == 1) Py_VISIT(box->content);
    return 0;
}

PyMethodDef box_functions[] = {
    METHOD("box_object", box_object, METH_O, NULL), METHOD("unbox_object", unbox_object, METH_O, NULL), {NULL}};
