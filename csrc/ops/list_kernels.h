// What the ops on lists share. In each call, input 0 is the list.
#pragma once

#include "ops/lists.h"

// For an op whose kernel makes a list.
bool set_list_output(Call *c);

// Reads and checks element `index` of input 1.
bool read_position(const Call *c, int64_t index, bool may_be_past_end, int64_t *position);

// These two are for ops whose first attributes are the items' dtype and static shape.
bool check_item(const Call *c, const Tensor *item, int64_t position);

// New zeros. Where the static shape is not fully known, they have the shape of the first item that is there.
Tensor *unwritten_item(const Call *c);

// Replaces `*item`, which may be NULL, with its sum with `term`.
bool add_to_item(Tensor **item, Tensor *term);
