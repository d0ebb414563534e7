/* The trie is a double array in the layout of the darts-clone library: 32-bit little-endian units. */
#include "core/text/charsmap.h"

#include <endian.h>
#include <gnutls/gnutls.h>
#include <utf8proc.h>

enum { UNIT_BYTES = 4, MAX_REPLACEMENT_CHARS = 64 };

static uint32_t read_unit(const char *bytes) {
    uint32_t unit;
    memcpy(&unit, bytes, sizeof unit);
    return le32toh(unit);
}

mc_status mc_charsmap_load(mc_charsmap *map, const char *base64, mc_error *error) {
    gnutls_datum_t encoded = {(unsigned char *)base64, (unsigned)strlen(base64)}, decoded;
    if (gnutls_base64_decode2(&encoded, &decoded) < 0)
        return mc_fail(error, MC_INVALID, "the tokenizer's precompiled_charsmap is not base64");
    mc_buffer_append(&map->bytes, decoded.data, decoded.size);
    gnutls_free(decoded.data);
    if (map->bytes.failed)
        return mc_fail_memory(error);
    if (map->bytes.size < UNIT_BYTES || read_unit(map->bytes.data) > map->bytes.size - UNIT_BYTES)
        return mc_fail(error, MC_INVALID, "the tokenizer's precompiled_charsmap is cut short");
    map->unit_count = read_unit(map->bytes.data) / UNIT_BYTES;
    return MC_OK;
}

/* Outside the trie is a unit that matches no byte. */
static uint32_t unit_at(const mc_charsmap *map, size_t node) {
    return node < map->unit_count ? read_unit(map->bytes.data + UNIT_BYTES * (1 + node)) : 0;
}

static uint32_t children_offset(uint32_t unit) {
    return unit & 0x200 ? unit >> 10 << 8 : unit >> 10;
}

/* The replacement of the shortest prefix of `key` that has one, or NULL. */
static const char *find(const mc_charsmap *map, mc_chars key) {
    const uint32_t label_bits = 0x800000FF, has_value_bit = 0x100, value_bits = 0x7FFFFFFF;
    size_t node = children_offset(unit_at(map, 0));
    for (size_t i = 0; i < key.count; i++) {
        uint8_t bytes[4];
        utf8proc_ssize_t size = utf8proc_encode_char(key.at[i].code, bytes);
        for (int b = 0; b < size; b++) {
            node ^= bytes[b];
            uint32_t unit = unit_at(map, node);
            if (!bytes[b] || (unit & label_bits) != bytes[b])
                return NULL;
            node ^= children_offset(unit);
            if (unit & has_value_bit) {
                size_t offset = UNIT_BYTES * (1 + map->unit_count) + (unit_at(map, node) & value_bits);
                return offset < map->bytes.size ? map->bytes.data + offset : NULL;
            }
        }
    }
    return NULL;
}

static bool replace(const mc_charsmap *map, mc_chars old, mc_buffer *edits) {
    const uint8_t *replacement = (const uint8_t *)find(map, old);
    if (!replacement)
        return false;
    size_t count = 0;
    for (; *replacement && count < MAX_REPLACEMENT_CHARS; count++) {
        int32_t code;
        utf8proc_ssize_t size = utf8proc_iterate(replacement, -1, &code);
        if (size < 0)
            break;
        MC_PUSH(edits, mc_edit, code, count >= old.count);
        replacement += size;
    }
    /* A removal at the very start goes unrecorded in `tokenizers`, which shifts the offsets after it. */
    if (count < old.count && edits->size)
        MC_ITEMS(edits, mc_edit)[MC_LENGTH(edits, mc_edit) - 1].change -= (int32_t)(old.count - count);
    return true;
}

static bool is_short(mc_chars grapheme) {
    uint8_t unused[4];
    utf8proc_ssize_t bytes = 0;
    for (size_t i = 0; i < grapheme.count; i++)
        bytes += utf8proc_encode_char(grapheme.at[i].code, unused);
    return bytes < 6;
}

/* As in `tokenizers`, a short grapheme cluster is looked up whole, and any other one character by character.
 */
void mc_charsmap_apply(const mc_charsmap *map, mc_chars text, mc_buffer *out) {
    mc_buffer edits = {0};
    for (size_t start = 0, end; start < text.count; start = end) {
        int32_t state = 0;
        for (end = start + 1; end < text.count; end++)
            if (utf8proc_grapheme_break_stateful(text.at[end - 1].code, text.at[end].code, &state))
                break;
        mc_chars grapheme = mc_chars_slice(text, start, end);
        if (grapheme.count > 1 && is_short(grapheme) && replace(map, grapheme, &edits))
            continue;
        for (size_t i = start; i < end; i++)
            if (!replace(map, mc_chars_slice(text, i, i + 1), &edits))
                MC_PUSH(&edits, mc_edit, text.at[i].code, 0);
    }
    mc_chars_apply_edits(text, &edits, out);
    mc_buffer_free(&edits);
}
