// Ops that have no outputs.
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/shape_rule.h"
#include "kernels/cast.h"

DEFINE_OP(NoOp, .signature = " -> ", .shape = no_outputs);

typedef struct Message {
    size_t length;
    char bytes[sizeof((Status *)NULL)->message];
} Message;

static bool is_full(const Message *message) { return message->length + 1 >= sizeof message->bytes; }

__attribute__((format(printf, 2, 3))) static void append(Message *message, const char *format, ...) {
    if (is_full(message)) return;
    va_list arguments;
    va_start(arguments, format);
    message->length +=
        (size_t)vsnprintf(message->bytes + message->length, sizeof message->bytes - message->length, format, arguments);
    va_end(arguments);
}

static void append_element(Message *message, DType dtype, const void *element) {
    if (dtype == DT_STRING) {
        const String *string = *(String *const *)element;
        append(message, "%.*s", (int)min_i64((int64_t)string_length(string), sizeof message->bytes),
               string_bytes(string));
    } else if (dtype_in(dtype, OBJECT_TYPES)) {
        append(message, "<%s>", dtype_name(dtype));
    } else if (dtype_in(dtype, INEXACT_TYPES)) {
        double parts[2];
        cast_elements(DT_COMPLEX128, parts, dtype, element, 1);
        const int digits = dtype_real_part(dtype) == DT_FLOAT64 ? 15 : 7;
        append(message, "%.*g", digits, parts[0]);
        if (dtype_in(dtype, COMPLEX_TYPES)) append(message, "%+.*gj", digits, parts[1]);
    } else {
        int64_t value;
        cast_elements(DT_INT64, &value, dtype, element, 1);
        append(message, dtype == DT_UINT64 ? "%" PRIu64 : "%" PRId64, value);
    }
}

static bool assert_kernel(Call *c) {
    if (!memchr(c->in[0]->data, false, (size_t)c->in[0]->count)) return true;
    Message message = {0};
    for (int i = 1; i < c->n_in; i++) {
        const Tensor *data = c->in[i];
        const int64_t shown = c->attrs[0].i < 0 || data->rank == 0 ? data->count : min_i64(c->attrs[0].i, data->count);
        append(&message, " [");
        for (int64_t j = 0; j < shown && !is_full(&message); j++) {
            if (j) append(&message, " ");
            append_element(&message, data->dtype, (char *)data->data + (size_t)j * dtype_size(data->dtype));
        }
        append(&message, shown < data->count ? "...]" : "]");
    }
    return fail(ERROR_INVALID_ARGUMENT, "assertion failed:%s", message.bytes);
}

DEFINE_OP(Assert, .signature = "condition: bool, data: N*any; summarize: int=3 -> ", .flags = OP_STATEFUL | OP_CHECKS,
          .shape = no_outputs, .kernel = assert_kernel);
