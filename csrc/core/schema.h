// An op's signature, parsed.
#pragma once

#include "core/op.h"

enum { NONE = -1, MAX_LIST_LENGTH = 1 << 24 };

typedef struct InputSpec {
    const char *name;
    DTypeSet allowed;
    int type_variable;  // Inputs with the same one, unless it is NONE, have the same dtype.
    int first_alike;    // The first input with that variable, which may be this one.
    bool is_alone;      // No other input, or item of a list, has it.
} InputSpec;

#define ATTR_KINDS(X)        \
    X(ATTR_BOOL, "bool")     \
    X(ATTR_INT, "int")       \
    X(ATTR_FLOAT, "float")   \
    X(ATTR_INTS, "ints")     \
    X(ATTR_SHAPE, "shape")   \
    X(ATTR_STRING, "string") \
    X(ATTR_TENSOR, "tensor") \
    X(ATTR_OBJECT, "object") \
    X(ATTR_TYPE, "type")     \
    X(ATTR_CHOICE, "choice")

typedef enum AttrKind {
#define X(kind, name) kind,
    ATTR_KINDS(X)
#undef X
        ATTR_KIND_COUNT
} AttrKind;

extern const char *const attr_kind_names[ATTR_KIND_COUNT];

typedef struct AttrSpec {
    const char *name;
    AttrKind kind;
    bool is_required;
    DTypeSet allowed;     // Of a type.
    const char *choices;  // Of a choice: "A|B".
} AttrSpec;

struct Schema {
    int n_inputs, n_attrs, n_outputs;
    int list_input;   // The position of the input that is a list, or NONE.
    int list_output;  // Likewise.
    int length_attr;  // The attribute that holds the output list's length, or NONE if that is the input list's.
    bool last_input_is_optional;
    bool attrs_hold_memory;
    InputSpec inputs[MAX_ARGUMENTS];
    AttrSpec attrs[MAX_ATTRS];
    Attr defaults[MAX_ATTRS];
    const char *outputs[MAX_ARGUMENTS];
    const char *type_variables[MAX_TYPE_VARIABLES];
    const char *length_name;
};

// The result lives as long as the process.
const Schema *parse_signature(const char *signature);

// The position of `choice` in "A|B|C", or NONE.
int find_choice(const char *choices, const char *choice);

// Which of `declared` inputs or outputs the flattened one at `index`, of `count`, belongs to.
static inline int declared_position(int index, int count, int declared, int list) {
    if (list == NONE || index < list) return index;
    const int position = index - (count - declared);
    return position > list ? position : list;
}

static inline int input_position(const Schema *schema, int index, int n_in) {
    return declared_position(index, n_in, schema->n_inputs, schema->list_input);
}

// How many outputs a call has.
bool count_outputs(const Schema *schema, const Attr *attrs, int n_in, int *n_out);
