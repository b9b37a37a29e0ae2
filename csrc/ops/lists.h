// Lists of tensors, held by scalars of dtype variant. NULL is the empty list. A NULL item, or one past the end of a
// list of gradients, stands for zeros.
#pragma once

#include "core/graph.h"
#include "core/scope.h"

typedef struct List {
    Object object;
    TensorArray items;
} List;

// Checks that input `index` is a scalar.
bool check_list(Call *c, int index);

// The items of an eager list, which has been checked.
const TensorArray *list_items(const Tensor *list);

// A new list that takes over the items, and leaves `items` empty even if it fails.
Tensor *list_from_items(TensorArray *items);

// Makes output 0 a list with the items of input 0, which is not copied if it was donated, and returns them for the
// kernel to change. There are at least `count`.
TensorArray *list_for_writing(Call *c, int64_t count);

// Item `index`, which has the dtype and static shape of `like`.
Tensor *list_item(Scope *s, Tensor *list, Tensor *index, const Tensor *like);

// The same for a list of gradients: zeros of the shape of `like` where there is none.
Tensor *list_item_or_zeros(Scope *s, Tensor *list, Tensor *index, Tensor *like);
