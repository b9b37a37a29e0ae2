#include <string.h>

#include "core/schema.h"

static OpDef *first_op;

void register_op(OpDef *op) {
    op->next = first_op;
    first_op = op;
}

bool registry_initialize(void) {
    for (OpDef *op = first_op; op; op = op->next) {
        if (!op->schema) op->schema = parse_signature(op->signature);
        if (!op->schema) return false;
    }
    return true;
}

const OpDef *registered_ops(void) { return first_op; }

const OpDef *find_op(const char *name) {
    const OpDef *op = first_op;
    while (op && strcmp(op->name, name) != 0) op = op->next;
    return op;
}
