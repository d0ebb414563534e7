#include "core/base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/sizes.h"

char *mc_buffer_reserve(mc_buffer *buffer, size_t bytes) {
    if (buffer->failed)
        return NULL;
    size_t needed = mc_size_add(buffer->size + 1, bytes);
    if (needed > buffer->capacity) {
        size_t capacity = mc_size_max(needed, buffer->capacity + buffer->capacity / 2 + 64);
        char *data = needed < SIZE_MAX ? realloc(buffer->data, capacity) : NULL;
        if (!data) {
            buffer->failed = true;
            return NULL;
        }
        buffer->data = data;
        buffer->capacity = capacity;
    }
    return buffer->data + buffer->size;
}

void mc_buffer_append(mc_buffer *buffer, const void *bytes, size_t size) {
    char *end = mc_buffer_reserve(buffer, size);
    if (!end)
        return;
    if (size)
        memcpy(end, bytes, size);
    end[size] = '\0';
    buffer->size += size;
}

void mc_buffer_printf(mc_buffer *buffer, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        buffer->failed = true;
        return;
    }
    mc_buffer_append(buffer, text, (size_t)length);
    free(text);
}

void mc_buffer_free(mc_buffer *buffer) {
    free(buffer->data);
    *buffer = (mc_buffer){0};
}
