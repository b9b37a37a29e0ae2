#include "core/node.h"

#include <string.h>

#include "base/memory.h"
#include "core/schema.h"

// One block: this, the attributes, the inputs and outputs, then the lists and texts of the attributes.
typedef struct OwnedNode {
    Node node;
    size_t bytes;
    Attr attrs[];
} OwnedNode;

static size_t payload_bytes(AttrKind kind, Attr value) {
    if (kind == ATTR_INTS || kind == ATTR_SHAPE) return (size_t)max_i64(value.ints.count, 0) * sizeof(int64_t);
    return kind == ATTR_STRING && value.text ? strlen(value.text) + 1 : 0;
}

static size_t padded(size_t bytes) { return (bytes + 7) & ~(size_t)7; }

static void own_attrs(const Schema *schema, Attr *attrs, char *payload) {
    for (int i = 0; i < schema->n_attrs; i++) {
        const AttrKind kind = schema->attrs[i].kind;
        const size_t bytes = payload_bytes(kind, attrs[i]);
        if (kind == ATTR_TENSOR) tensor_retain(attrs[i].tensor);
        if (kind == ATTR_OBJECT) object_retain(attrs[i].object);
        if (bytes && kind == ATTR_STRING) attrs[i].text = memcpy(payload, attrs[i].text, bytes);
        if (bytes && kind != ATTR_STRING) attrs[i].ints.values = memcpy(payload, attrs[i].ints.values, bytes);
        payload += padded(bytes);
    }
}

static Tensor *keep_if(bool is_needed, Tensor *tensor) {
    return is_needed ? tensor_keep(tensor) : tensor_without_value(tensor);
}

Node *node_copy(const Node *node, unsigned needs) {
    const Schema *schema = node->op->schema;
    const int n_in = node->n_in, n_out = node->n_out;
    size_t bytes =
        sizeof(OwnedNode) + (size_t)schema->n_attrs * sizeof(Attr) + (size_t)(n_in + n_out) * sizeof(Tensor *);
    for (int i = 0; schema->attrs_hold_memory && i < schema->n_attrs; i++) {
        bytes += padded(payload_bytes(schema->attrs[i].kind, node->attrs[i]));
    }
    OwnedNode *copy = memory_alloc(bytes);
    if (!copy) return NULL;
    Tensor **in = (Tensor **)(copy->attrs + schema->n_attrs), **out = in + n_in;
    copy->node = (Node){node->op, copy->attrs, in, out, n_in, n_out};
    copy->bytes = bytes;
    for (int i = 0; i < schema->n_attrs; i++) copy->attrs[i] = node->attrs[i];
    if (schema->attrs_hold_memory) own_attrs(schema, copy->attrs, (char *)(out + n_out));

    bool is_whole = true;
    for (int i = 0; i < n_in; i++) {
        const bool is_needed = needs & NEEDS_IN(input_position(schema, i, n_in));
        in[i] = keep_if(is_needed || !is_differentiable(node->in[i]->dtype), node->in[i]);
        is_whole &= in[i] != NULL;
    }
    for (int i = 0; i < n_out; i++) {
        out[i] = keep_if(needs & NEEDS_OUT(declared_position(i, n_out, schema->n_outputs, schema->list_output)),
                         node->out[i]);
        is_whole &= out[i] != NULL;
    }
    if (is_whole) return &copy->node;
    node_free(&copy->node);
    return NULL;
}

void node_free(Node *node) {
    if (!node) return;
    const Schema *schema = node->op->schema;
    for (int i = 0; i < node->n_in + node->n_out; i++) tensor_release(node->in[i]);
    for (int i = 0; schema->attrs_hold_memory && i < schema->n_attrs; i++) {
        if (schema->attrs[i].kind == ATTR_TENSOR) tensor_release(node->attrs[i].tensor);
        if (schema->attrs[i].kind == ATTR_OBJECT) object_release(node->attrs[i].object);
    }
    memory_free(node, ((OwnedNode *)node)->bytes);
}
