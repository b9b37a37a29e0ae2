// Lists of tensors, from Python and back.
#include "base/memory.h"
#include "python/bindings.h"

bool tensor_list_new(TensorList *list, Py_ssize_t count) {
    list->items = (Tensor **)memory_alloc((size_t)count * sizeof(Tensor *));
    list->count = list->items ? count : 0;
    for (Py_ssize_t i = 0; i < list->count; i++) list->items[i] = NULL;
    return list->items || raise_status();
}

bool tensor_list_parse(TensorList *list, PyObject *sequence, bool allows_none) {
    *list = (TensorList){0};
    if (!PyList_Check(sequence) && !PyTuple_Check(sequence)) {
        return raise_error(ERROR_TYPE, "expected a list of tensors, but got %.80R", sequence);
    }
    if (!tensor_list_new(list, PySequence_Fast_GET_SIZE(sequence))) return false;
    for (Py_ssize_t i = 0; i < list->count; i++) {
        PyObject *item = PySequence_Fast_GET_ITEM(sequence, i);
        if (is_tensor(item)) {
            list->items[i] = tensor_retain(tensor_of(item));
        } else if (is_variable(item)) {
            if (!variable_handle(item)) return false;
            list->items[i] = tensor_retain(variable_handle(item));
        } else if (item != Py_None || !allows_none) {
            return raise_error(ERROR_TYPE, "expected a tensor at position %zd, but got %.80R", i, item);
        }
    }
    return true;
}

void tensor_list_free(TensorList *list) {
    for (Py_ssize_t i = 0; i < list->count; i++) tensor_release(list->items[i]);
    memory_free((void *)list->items, (size_t)list->count * sizeof(Tensor *));
    *list = (TensorList){0};
}

PyObject *share_tensors(Tensor *const *tensors, Py_ssize_t count) {
    PyObject *list = PyList_New(count);
    for (Py_ssize_t i = 0; list && i < count; i++) {
        Tensor *kept = tensors[i] ? tensor_keep(tensors[i]) : NULL;
        PyObject *item = !tensors[i] ? Py_NewRef(Py_None) : kept ? wrap_tensor(kept) : raise_status();
        fill_item(&list, i, item);
    }
    return list;
}
