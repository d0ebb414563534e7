/* Bytes that grow at the end. Start from {0}. Not thread-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* After a failed allocation every later write is skipped, so a writer checks `failed` once, at the end.
 * `data` is NULL or comes from malloc, and has a NUL after `size` bytes following an append or a printf. */
typedef struct {
    char *data;
    size_t size, capacity;
    bool failed;
} mc_buffer;

/* Room for `bytes` more and a NUL, or NULL. The caller writes there, then adds to `size`. */
char *mc_buffer_reserve(mc_buffer *buffer, size_t bytes);
void mc_buffer_append(mc_buffer *buffer, const void *bytes, size_t size);
void mc_buffer_printf(mc_buffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));
void mc_buffer_free(mc_buffer *buffer);

/* Inline, so that a literal's length is a constant. */
static inline void mc_buffer_puts(mc_buffer *buffer, const char *text) {
    mc_buffer_append(buffer, text, strlen(text));
}

/* mc_buffer_append for a small item. It is inline, so that the item's size is a constant. */
static inline void mc_buffer_push(mc_buffer *buffer, const void *item, size_t size) {
    if (buffer->failed || buffer->size + size >= buffer->capacity) {
        mc_buffer_append(buffer, item, size);
        return;
    }
    char *end = buffer->data + buffer->size;
    buffer->size += size;
    memcpy(end, item, size);
    end[size] = '\0';
}

/* An mc_buffer serves as a growing array of one type. Check its `failed` at the end. */
#define MC_PUSH(buffer, type, ...)                                                                           \
    do {                                                                                                     \
        type pushed_ = {__VA_ARGS__};                                                                        \
        mc_buffer_push(buffer, &pushed_, sizeof pushed_);                                                    \
    } while (0)
#define MC_ITEMS(buffer, type) ((type *)(void *)(buffer)->data)
#define MC_LENGTH(buffer, type) ((buffer)->size / sizeof(type))
