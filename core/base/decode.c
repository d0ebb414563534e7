#include "core/base/decode.h"

#include <errno.h>
#include <stdint.h>

mc_status mc_decoder_open(mc_decoder *decoder, const char *encoding, mc_error *error) {
    const char *name = encoding ? encoding : "UTF-8";
    /* After a slash iconv takes options, such as //IGNORE, that drop characters. */
    bool has_options = strchr(name, '/') != NULL;
    iconv_t converter = has_options ? NULL : iconv_open("UTF-8", name);
    if (!has_options && (intptr_t)converter == -1 && errno == ENOMEM)
        return mc_fail_memory(error);
    if (has_options || (intptr_t)converter == -1)
        return mc_fail(error, MC_INVALID, "{@encoding} \"%.60s\" is unknown; `iconv --list` has the names",
                       name);
    *decoder = (mc_decoder){.encoding = name, .from_utf8 = !encoding, .converter = converter};
    return MC_OK;
}

void mc_decoder_close(mc_decoder *decoder) {
    if (decoder->encoding)
        iconv_close(decoder->converter);
    mc_buffer_free(&decoder->pending);
}

static bool is_ascii(const char *bytes, size_t size) {
    unsigned char bits = 0;
    for (size_t i = 0; i < size; i++)
        bits |= (unsigned char)bytes[i];
    return bits < 0x80;
}

mc_status mc_decode(mc_decoder *decoder, mc_buffer *text, size_t start, bool last, mc_error *error) {
    mc_buffer *pending = &decoder->pending;
    /* ASCII is UTF-8 already, and iconv would take longer than parsing its numbers does. */
    if (decoder->from_utf8 && pending->size == 0 && is_ascii(text->data + start, text->size - start))
        return MC_OK;
    mc_buffer_append(pending, text->data + start, text->size - start);
    text->size = start;
    char *in = pending->data;
    int cause = E2BIG;
    while (cause == E2BIG) {
        const size_t longest_character = 16;
        size_t room = pending->size + longest_character;
        char *out = pending->failed ? NULL : mc_buffer_reserve(text, room);
        if (!out)
            return mc_fail_memory(error);
        cause = iconv(decoder->converter, &in, &pending->size, &out, &room) == (size_t)-1 ? errno : 0;
        if (cause == 0 && last && iconv(decoder->converter, NULL, NULL, &out, &room) == (size_t)-1)
            cause = errno; /* some encodings hold a letter back, in case an accent follows */
        *out = '\0';
        text->size = (size_t)(out - text->data);
    }
    if (pending->size)
        memmove(pending->data, in, pending->size);
    decoder->stuck = cause == EILSEQ || (cause == EINVAL && last);
    return MC_OK;
}

mc_status mc_decoder_refuse(const mc_decoder *decoder, size_t line, mc_error *error) {
    return mc_fail(error, MC_INVALID,
                   "line %zu is not %s text; save it as UTF-8, or give its encoding to {@encoding}, such as "
                   "windows-1252 or UTF-16",
                   line, decoder->encoding);
}
