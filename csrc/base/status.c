#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local Status status;

Status *thread_status(void) { return &status; }

void record_error(ErrorKind kind, const char *format, ...) {
    char message[sizeof status.message];  // The arguments may quote the previous message.
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    status.kind = kind;
    status.op_name = NULL;
    memcpy(status.message, message, sizeof message);
}
