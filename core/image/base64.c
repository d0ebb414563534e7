#include "core/image/base64.h"

#include <nettle/base64.h>
#include <strings.h>

static mc_status skip_data_url_prefix(const char **text, size_t *length, mc_error *error) {
    static const char scheme[] = "data:", encoding[] = ";base64,";
    if (*length < strlen(scheme) || strncasecmp(*text, scheme, strlen(scheme)) != 0)
        return MC_OK;
    const char *comma = memchr(*text, ',', *length);
    size_t prefix = comma ? (size_t)(comma + 1 - *text) : 0;
    if (prefix < strlen(encoding) ||
        strncasecmp(*text + prefix - strlen(encoding), encoding, strlen(encoding)) != 0)
        return mc_fail(error, MC_INVALID, "a data URL must have ';base64,' before its data");
    *text += prefix;
    *length -= prefix;
    return MC_OK;
}

/* GnuTLS's own decoder is not used because it stops, without an error, at the first '-'. */
mc_status mc_base64_decode(const char *text, size_t length, mc_buffer *file, mc_error *error) {
    MC_TRY(skip_data_url_prefix(&text, &length, error));
    size_t size = BASE64_DECODE_LENGTH(length);
    char *end = mc_buffer_reserve(file, size);
    if (!end)
        return mc_fail_memory(error);
    struct base64_decode_ctx decoder;
    base64_decode_init(&decoder);
    if (!base64_decode_update(&decoder, &size, (uint8_t *)end, length, text) ||
        !base64_decode_final(&decoder))
        return mc_fail(
            error, MC_INVALID,
            "the text is not base64, which has only A-Z, a-z, 0-9, + and /, padded with = to a multiple "
            "of 4 characters");
    file->size += size;
    return MC_OK;
}
