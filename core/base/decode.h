/* Turns text in a named encoding into UTF-8, a piece at a time. Not thread-safe. */
#pragma once

#include <iconv.h>

#include "core/base/buffer.h"
#include "core/base/error.h"

/* Start from {0}. */
typedef struct {
    const char *encoding; /* borrowed; NULL until it is open */
    bool from_utf8;
    bool stuck; /* it met bytes that are not in the encoding, and decodes no further */
    iconv_t converter;
    mc_buffer pending; /* bytes not yet decoded, such as the first half of a character */
} mc_decoder;

/* `encoding` is a name that iconv knows, or NULL for UTF-8. Close the decoder even after a failure. */
mc_status mc_decoder_open(mc_decoder *decoder, const char *encoding, mc_error *error);
void mc_decoder_close(mc_decoder *decoder);

/* Replaces the bytes of `text` from `start` on with their UTF-8, up to the first that is not in the encoding,
 * and a NUL. `last` says that no piece follows. */
mc_status mc_decode(mc_decoder *decoder, mc_buffer *text, size_t start, bool last, mc_error *error);

/* The MC_INVALID error of a decoder that is stuck at this line. */
mc_status mc_decoder_refuse(const mc_decoder *decoder, size_t line, mc_error *error);

/* The length of the UTF-8 byte-order mark that the text begins with, or 0. */
static inline size_t mc_byte_order_mark(const char *text) {
    return strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}
