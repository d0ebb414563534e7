#include "core/encode/token_spans.h"

/* A place in a text. Tokens come nearly in order, so moving it from one to the next takes linear time. */
typedef struct {
    mc_utf8 text;
    size_t byte, code_point;
} text_cursor;

static bool continues_character(const text_cursor *cursor) {
    return cursor->byte < cursor->text.size && (cursor->text.data[cursor->byte] & 0xC0) == 0x80;
}

static size_t byte_of(text_cursor *cursor, size_t code_point) {
    for (; cursor->code_point < code_point && cursor->byte < cursor->text.size; cursor->code_point++)
        for (cursor->byte++; continues_character(cursor);)
            cursor->byte++;
    for (; cursor->code_point > code_point; cursor->code_point--)
        for (cursor->byte--; continues_character(cursor);)
            cursor->byte--;
    return cursor->byte;
}

mc_status mc_token_spans_write(const mc_placed_tokens *placed, const mc_utf8 texts[2], mc_encoded *encoded,
                               mc_error *error) {
    text_cursor cursors[2] = {{.text = texts[0]}, {.text = texts[1]}};
    encoded->tokens.size = encoded->text.size = 0;
    for (size_t position = 0; position < placed->length; position++) {
        mc_token_span span = {.special = true};
        bool is_token = position >= placed->first && position - placed->first < placed->count;
        const mc_token *token = is_token ? &placed->tokens[position - placed->first] : NULL;
        if (token && !token->special) {
            text_cursor *cursor = &cursors[token->in_pair];
            size_t start = byte_of(cursor, token->start), end = byte_of(cursor, token->end);
            span = (mc_token_span){token->start, token->end, .text_start = (uint32_t)encoded->text.size};
            mc_buffer_append(&encoded->text, cursor->text.data + start, end > start ? end - start : 0);
            span.text_end = (uint32_t)encoded->text.size;
        }
        mc_buffer_append(&encoded->tokens, &span, sizeof span);
    }
    return encoded->tokens.failed || encoded->text.failed ? mc_fail_memory(error) : MC_OK;
}
