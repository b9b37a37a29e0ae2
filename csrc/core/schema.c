// The parser of signatures. It cuts up one copy of the text, into which the names then point.
#include "core/schema.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEFAULT_INTS = 8 };

#define X(kind, name) name,
const char *const attr_kind_names[ATTR_KIND_COUNT] = {ATTR_KINDS(X)};
#undef X

typedef struct ParsedSignature {
    Schema schema;
    DTypeSet variable_sets[MAX_TYPE_VARIABLES];
    int64_t default_ints[MAX_ATTRS][MAX_DEFAULT_INTS];
    char text[];
} ParsedSignature;

static char *trimmed(char *text) {
    text += strspn(text, " ");
    for (size_t length = strlen(text); length && text[length - 1] == ' ';) text[--length] = '\0';
    return text;
}

// Ends `text` at `separator` and returns what follows it, or NULL if there is none.
static char *cut(char *text, const char *separator) {
    char *found = text ? strstr(text, separator) : NULL;
    if (!found) return NULL;
    *found = '\0';
    return trimmed(found + strlen(separator));
}

// Zero if a part is not known.
static DTypeSet parse_set(char *text) {
    static const struct {
        const char *name;
        DTypeSet set;
    } groups[] = {{"any", ALL_TYPES},         {"number", NUMBER_TYPES}, {"real", REAL_TYPES},
                  {"inexact", INEXACT_TYPES}, {"float", FLOAT_TYPES},   {"complex", COMPLEX_TYPES},
                  {"int", INTEGER_TYPES},     {"signed", SIGNED_TYPES}, {"index", INDEX_TYPES}};
    DTypeSet set = 0;
    for (char *rest; text; text = rest) {
        rest = cut(text, "|");
        DTypeSet part = 0;
        for (size_t i = 0; i < sizeof groups / sizeof *groups && !part; i++) {
            if (strcmp(groups[i].name, text) == 0) part = groups[i].set;
        }
        if (!part) part = DTYPE_BIT(dtype_from_name(text)) & ALL_TYPES;
        if (!part) return 0;
        set |= part;
    }
    return set;
}

int find_choice(const char *choices, const char *choice) {
    for (int position = 0;; position++) {
        const size_t length = strcspn(choices, "|");
        if (length == strlen(choice) && strncmp(choices, choice, length) == 0) return position;
        if (!choices[length]) return NONE;
        choices += length + 1;
    }
}

static bool parse_input(ParsedSignature *parsed, char *name, char *type) {
    Schema *schema = &parsed->schema;
    if (!type || schema->n_inputs == MAX_ARGUMENTS || schema->last_input_is_optional) return false;
    schema->last_input_is_optional = cut(name, "?") != NULL;
    char *element_type = cut(type, "*");
    if (element_type) {
        if (schema->list_input != NONE) return false;
        schema->list_input = schema->n_inputs;
        schema->length_name = type;
        type = element_type;
    }
    char *set = cut(type, "=");
    int variable = 0;
    while (variable < MAX_TYPE_VARIABLES && schema->type_variables[variable] &&
           strcmp(schema->type_variables[variable], type) != 0) {
        variable++;
    }
    if (variable == MAX_TYPE_VARIABLES) return false;
    if (set) {
        schema->type_variables[variable] = type;
        parsed->variable_sets[variable] = parse_set(set);
    }
    InputSpec *input = &schema->inputs[schema->n_inputs++];
    *input = schema->type_variables[variable] ? (InputSpec){name, parsed->variable_sets[variable], variable}
                                              : (InputSpec){name, parse_set(type), NONE};
    input->first_alike = schema->n_inputs - 1;
    input->is_alone = schema->list_input != input->first_alike;
    for (int i = schema->n_inputs - 2; i >= 0; i--) {
        if (input->type_variable == NONE || schema->inputs[i].type_variable != input->type_variable) continue;
        input->first_alike = i;
        input->is_alone = schema->inputs[i].is_alone = false;
    }
    return input->allowed != 0 && !(schema->last_input_is_optional && schema->list_input != NONE);
}

static bool parse_default(const AttrSpec *spec, char *text, Attr *value, int64_t *ints) {
    switch (spec->kind) {
    case ATTR_BOOL:
        value->i = find_choice("false|true", text);
        return value->i != NONE;
    case ATTR_INT:
        value->i = strtoll(text, &text, 10);
        return !*text;
    case ATTR_FLOAT: {
        locale_t with_decimal_point = newlocale(LC_ALL_MASK, "C", NULL);
        value->f = strtod_l(text, &text, with_decimal_point);
        freelocale(with_decimal_point);
        return !*text;
    }
    case ATTR_INTS:
    case ATTR_SHAPE:
        value->ints.values = ints;
        value->ints.count = strcmp(text, "unknown") == 0 ? UNKNOWN : 0;
        for (text++; value->ints.count >= 0 && *text != ']';) {
            if (value->ints.count == MAX_DEFAULT_INTS) return false;
            ints[value->ints.count++] = strtoll(text, &text, 10);
        }
        return true;
    case ATTR_TYPE:
        value->i = dtype_from_name(text);
        return value->i != DT_INVALID || strcmp(text, "invalid") == 0;
    case ATTR_CHOICE:
        value->i = find_choice(spec->choices, text);
        return value->i != NONE;
    case ATTR_STRING:
        value->text = text;
        return true;
    default:
        return false;
    }
}

static bool parse_attr(ParsedSignature *parsed, char *name, char *kind) {
    Schema *schema = &parsed->schema;
    if (!kind || schema->n_attrs == MAX_ATTRS) return false;
    const int position = schema->n_attrs++;
    AttrSpec *spec = &schema->attrs[position];
    char *default_text = cut(kind, "=");
    char *set = cut(kind, "(");
    cut(set, ")");
    *spec = (AttrSpec){.name = name, .is_required = !default_text, .allowed = set ? parse_set(set) : ALL_TYPES};
    if (cut(kind, "}")) {
        spec->kind = ATTR_CHOICE;
        spec->choices = kind + 1;
    } else {
        while (spec->kind < ATTR_CHOICE && strcmp(attr_kind_names[spec->kind], kind) != 0) spec->kind++;
        if (spec->kind == ATTR_CHOICE || !spec->allowed) return false;
    }
    schema->attrs_hold_memory |= spec->kind >= ATTR_INTS && spec->kind <= ATTR_OBJECT;
    return !default_text ||
           parse_default(spec, default_text, &schema->defaults[position], parsed->default_ints[position]);
}

static bool parse_output(ParsedSignature *parsed, char *name, char *length) {
    Schema *schema = &parsed->schema;
    if (schema->n_outputs == MAX_ARGUMENTS) return false;
    schema->outputs[schema->n_outputs++] = name;
    if (!length) return true;
    if (!cut(length, "*")) return false;
    schema->list_output = schema->n_outputs - 1;
    for (int i = 0; i < schema->n_attrs; i++) {
        if (strcmp(schema->attrs[i].name, length) == 0) schema->length_attr = i;
    }
    return schema->length_attr != NONE || schema->list_input != NONE;
}

static bool parse_list(ParsedSignature *parsed, char *text, bool (*parse_item)(ParsedSignature *, char *, char *)) {
    for (char *rest; text && *(text = trimmed(text)); text = rest) {
        rest = cut(text, ",");
        if (!parse_item(parsed, text, cut(text, ":"))) return false;
    }
    return true;
}

const Schema *parse_signature(const char *signature) {
    const size_t text_bytes = strlen(signature) + 1;
    ParsedSignature *parsed = calloc(1, sizeof *parsed + text_bytes);
    if (parsed) {
        char *inputs = memcpy(parsed->text, signature, text_bytes);
        char *outputs = cut(inputs, "->");
        char *attrs = cut(inputs, ";");
        parsed->schema.list_input = parsed->schema.list_output = parsed->schema.length_attr = NONE;
        if (parse_list(parsed, inputs, parse_input) && parse_list(parsed, attrs, parse_attr) &&
            parse_list(parsed, outputs, parse_output)) {
            return &parsed->schema;
        }
    }
    free(parsed);
    record_error(ERROR_INTERNAL, "cannot parse the signature \"%s\"", signature);
    return NULL;
}

bool count_outputs(const Schema *schema, const Attr *attrs, int n_in, int *n_out) {
    *n_out = schema->n_outputs;
    if (schema->list_output == NONE) return true;
    const int64_t length = schema->length_attr == NONE ? n_in - schema->n_inputs + 1 : attrs[schema->length_attr].i;
    if (length < 0 || length > MAX_LIST_LENGTH) {
        return fail(ERROR_INVALID_SHAPE, "the number of outputs, %lld, is not from 0 to %d", (long long)length,
                    MAX_LIST_LENGTH);
    }
    *n_out += (int)length - 1;
    return true;
}
