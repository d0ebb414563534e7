#include "core/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void mc_error_set(mc_error *error, mc_status status, const char *format, ...) {
    char text[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(error->message, text, strlen(text) + 1);
    error->status = status;
}
