#include "server/api/gzip.h"

#include <stdlib.h>
#include <strings.h>
#include <zlib.h>

#include "core/base/sizes.h"

enum { BLOCK_BYTES = 32 << 10 };
/* zlib's ways to ask for its largest window with a gzip or a zlib header, and with no header. */
enum { ANY_HEADER = MAX_WBITS + 32, NO_HEADER = -MAX_WBITS, MEMORY_LEVEL = 8 };

bool mc_gzip_is_named(const char *content_encoding) {
    return strcasecmp(content_encoding, "gzip") == 0 || strcasecmp(content_encoding, "x-gzip") == 0 ||
           strcasecmp(content_encoding, "deflate") == 0;
}

bool mc_gzip_is_accepted(const char *accept_encoding) {
    const char *at = accept_encoding ? strcasestr(accept_encoding, "gzip") : NULL;
    if (!at)
        return false;
    at += strlen("gzip");
    at += strspn(at, "; \t");
    return strncasecmp(at, "q=", strlen("q=")) != 0 || strtod(at + strlen("q="), NULL) > 0;
}

static mc_status inflate_all(mc_inference *inference, z_stream *stream, const mc_buffer *compressed) {
    const unsigned char *end = (const unsigned char *)compressed->data + compressed->size;
    stream->next_in = (unsigned char *)compressed->data;
    for (;;) {
        unsigned char block[BLOCK_BYTES];
        stream->avail_in = (unsigned)mc_size_min((size_t)(end - stream->next_in), UINT_MAX);
        stream->next_out = block;
        stream->avail_out = sizeof block;
        int result = inflate(stream, Z_NO_FLUSH);
        if (result == Z_MEM_ERROR)
            return mc_refuse_memory(&inference->problem);
        if (result != Z_OK && result != Z_STREAM_END)
            return mc_refuse(&inference->problem, MC_PROBLEM_BAD_REQUEST,
                             "the body can't be uncompressed as Content-Encoding says: %s",
                             stream->msg ? stream->msg : "it is cut short");
        if (stream->avail_out < sizeof block)
            MC_TRY(mc_inference_receive(inference, (const char *)block, sizeof block - stream->avail_out));
        if (result == Z_STREAM_END && stream->next_in == end)
            return MC_OK;
        if (result == Z_STREAM_END) /* gzip files may be joined */
            inflateReset(stream);
    }
}

mc_status mc_gzip_inflate_body(mc_inference *inference) {
    if (inference->body.size == 0)
        return MC_OK;
    z_stream stream = {0};
    if (inflateInit2(&stream, ANY_HEADER) != Z_OK)
        return mc_refuse_memory(&inference->problem);
    /* The compressed body keeps its share of the budget, while the new one is received beside it. */
    mc_buffer compressed = inference->body;
    size_t compressed_share = inference->held_bytes;
    inference->body = (mc_buffer){0};
    inference->held_bytes = inference->declared_bytes = 0;
    inference->is_compressed = false;
    mc_status status = inflate_all(inference, &stream, &compressed);
    inflateEnd(&stream);
    mc_budget_release_block(inference->budget, compressed.data, compressed.capacity);
    mc_budget_hold(inference->budget, &compressed_share, 0, &inference->problem);
    return status;
}

static void deflate_block(z_stream *stream, const char *bytes, size_t size, int flush, mc_buffer *out) {
    stream->next_in = (unsigned char *)bytes;
    stream->avail_in = (unsigned)size;
    do {
        stream->next_out = (unsigned char *)mc_buffer_reserve(out, BLOCK_BYTES);
        if (!stream->next_out)
            return;
        stream->avail_out = BLOCK_BYTES;
        deflate(stream, flush);
        out->size += BLOCK_BYTES - stream->avail_out;
    } while (stream->avail_out == 0);
}

/* It is done in place, as an answer may take much of the budget: output waits until its room has been read.
 */
void mc_gzip_segment(mc_segment *segment, bool is_first, bool is_last) {
    static const unsigned char header[] = {0x1f, 0x8b, Z_DEFLATED, 0, 0, 0, 0, 0, 0, 0xff};
    mc_buffer *bytes = &segment->bytes, waiting = {0};
    z_stream stream = {0};
    bytes->failed = bytes->failed || deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, NO_HEADER, MEMORY_LEVEL,
                                                  Z_DEFAULT_STRATEGY) != Z_OK;
    if (bytes->failed)
        return;
    segment->plain_bytes = bytes->size;
    segment->checksum = (uint32_t)crc32_z(0, (const unsigned char *)bytes->data, bytes->size);
    mc_buffer_append(&waiting, header, is_first ? sizeof header : 0);
    size_t written = 0;
    for (size_t read = 0; read < bytes->size && !waiting.failed;) {
        size_t size = mc_size_min(BLOCK_BYTES, bytes->size - read);
        deflate_block(&stream, bytes->data + read, size, Z_NO_FLUSH, &waiting);
        read += size;
        if (waiting.failed || waiting.size > read - written)
            continue;
        memcpy(bytes->data + written, waiting.data, waiting.size);
        written += waiting.size;
        waiting.size = 0;
    }
    deflate_block(&stream, "", 0, is_last ? Z_FINISH : Z_SYNC_FLUSH, &waiting);
    deflateEnd(&stream);
    bytes->size = written;
    bytes->failed = waiting.failed;
    mc_buffer_append(bytes, waiting.data, waiting.size);
    mc_buffer_free(&waiting);
    /* The budget counts only what is sent, so the rest must go back. */
    char *smaller = bytes->failed ? NULL : realloc(bytes->data, bytes->size + 1);
    if (smaller)
        *bytes = (mc_buffer){.data = smaller, .size = bytes->size, .capacity = bytes->size + 1};
}

void mc_gzip_finish(mc_segment *segments, size_t count) {
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "as gzip's trailer is");
    uint32_t checksum = 0, size = 0;
    for (size_t i = 0; i < count; i++) {
        checksum = (uint32_t)crc32_combine(checksum, segments[i].checksum, (z_off_t)segments[i].plain_bytes);
        size += (uint32_t)segments[i].plain_bytes;
    }
    const uint32_t trailer[] = {checksum, size};
    mc_buffer_append(&segments[count - 1].bytes, trailer, sizeof trailer);
}
