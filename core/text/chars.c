#include "core/text/chars.h"

#include <assert.h>
#include <utf8proc.h>

#include "core/base/sizes.h"

mc_status mc_chars_decode(mc_utf8 text, mc_buffer *chars, mc_error *error) {
    if (text.size > MC_MAX_TEXT_BYTES)
        return mc_fail(error, MC_TOO_LARGE, "the text has %zu bytes, and the limit is %d", text.size,
                       MC_MAX_TEXT_BYTES);
    uint32_t origin = 0;
    for (size_t at = 0; at < text.size;) {
        int32_t code;
        utf8proc_ssize_t size =
            utf8proc_iterate((const uint8_t *)text.data + at, (utf8proc_ssize_t)(text.size - at), &code);
        if (size < 0)
            return mc_fail(error, MC_INVALID, "the text is not UTF-8, at byte %zu", at);
        mc_chars_push(chars, code, origin++);
        at += (size_t)size;
    }
    return chars->failed ? mc_fail_memory(error) : MC_OK;
}

void mc_chars_encode(mc_chars text, mc_buffer *utf8) {
    if (!mc_buffer_reserve(utf8, 4 * text.count))
        return;
    for (size_t i = 0; i < text.count; i++)
        utf8->size += (size_t)utf8proc_encode_char(text.at[i].code, (uint8_t *)utf8->data + utf8->size);
}

bool mc_chars_match(mc_chars text, size_t start, mc_chars pattern) {
    if (pattern.count > text.count - start)
        return false;
    for (size_t i = 0; i < pattern.count; i++)
        if (text.at[start + i].code != pattern.at[i].code)
            return false;
    return true;
}

void mc_chars_apply_edits(mc_chars old, const mc_buffer *edits, mc_buffer *chars) {
    chars->failed |= edits->failed;
    size_t next = 0; /* the first old character that is not yet replaced */
    for (size_t i = 0; i < MC_LENGTH(edits, mc_edit); i++) {
        assert(old.count > 0);
        mc_edit edit = MC_ITEMS(edits, mc_edit)[i];
        size_t source = next;
        if (edit.change > 0)
            source = mc_size_max(next, 1) - 1;
        else
            next += (size_t)(1 - edit.change);
        mc_chars_push(chars, edit.code, old.at[mc_size_min(source, old.count - 1)].origin);
    }
}
