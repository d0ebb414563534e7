/* Text as an array of code points, each of which remembers its place in the caller's text. */
#pragma once

#include "core/base/buffer.h"
#include "core/text/tokenizer.h"

typedef struct {
    int32_t code;
    uint32_t origin; /* the index of the caller's code point that this came from */
} mc_char;

/* A view of characters that something else owns. */
typedef struct {
    const mc_char *at;
    size_t count;
} mc_chars;

static inline mc_chars mc_chars_of(const mc_buffer *buffer) {
    return (mc_chars){MC_ITEMS(buffer, mc_char), MC_LENGTH(buffer, mc_char)};
}

static inline mc_chars mc_chars_slice(mc_chars text, size_t start, size_t end) {
    if (start == end)
        return (mc_chars){0};
    return (mc_chars){text.at + start, end - start};
}

static inline void mc_chars_push(mc_buffer *chars, int32_t code, uint32_t origin) {
    MC_PUSH(chars, mc_char, code, origin);
}

static inline void mc_chars_append(mc_buffer *chars, mc_chars text) {
    mc_buffer_append(chars, text.at, text.count * sizeof *text.at);
}

/* Appends the code points of `text`, which may not exceed MC_MAX_TEXT_BYTES. */
mc_status mc_chars_decode(mc_utf8 text, mc_buffer *chars, mc_error *error);
/* Appends `text` as UTF-8. */
void mc_chars_encode(mc_chars text, mc_buffer *utf8);
bool mc_chars_match(mc_chars text, size_t start, mc_chars pattern);

/* One character of a rewritten text, in the form from which `tokenizers` derives offsets. A `change` of 1
 * inserts it, 0 puts it in place of the next old character, and -n also removes the n after that one. */
typedef struct {
    int32_t code, change;
} mc_edit;

/* Appends to `chars` the text that an array of mc_edit makes of `old`. */
void mc_chars_apply_edits(mc_chars old, const mc_buffer *edits, mc_buffer *chars);
