#include "core/data/source.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_BYTES = 128 << 10 };

mc_status mc_source_open(mc_source *source, const char *path, mc_error *error) {
    bool standard = strcmp(path, "-") == 0;
    *source = (mc_source){.descriptor = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC)};
    if (source->descriptor < 0)
        return mc_fail(error, MC_IO, "can't open it: %s", strerror(errno));
    struct stat facts;
    if (fstat(source->descriptor, &facts) == 0 && S_ISREG(facts.st_mode) &&
        lseek(source->descriptor, 0, SEEK_CUR) == 0)
        source->file_bytes = (size_t)facts.st_size;
    source->file = gzdopen(source->descriptor, "rb");
    if (!source->file) {
        close(source->descriptor);
        return mc_fail_memory(error);
    }
    gzbuffer(source->file, READ_BYTES / 2); /* larger reads then bypass zlib's own buffer */
    return mc_source_need(source, 1, error);
}

static mc_status decode_from(mc_source *source, size_t start, mc_error *error) {
    MC_TRY(mc_decode(&source->decoder, &source->window, start, source->ended, error));
    source->ended |= source->decoder.stuck; /* mc_source_line reports it, on reaching that line */
    return MC_OK;
}

mc_status mc_source_start_text(mc_source *source, const char *encoding, mc_error *error) {
    MC_TRY(mc_decoder_open(&source->decoder, encoding, error));
    MC_TRY(decode_from(source, source->at.offset, error));
    source->at.offset += mc_byte_order_mark(mc_source_bytes(source));
    return MC_OK;
}

void mc_source_close(mc_source *source) {
    if (source->file)
        gzclose(source->file);
    mc_buffer_free(&source->window);
    mc_decoder_close(&source->decoder);
}

static mc_status read_more(mc_source *source, mc_error *error) {
    mc_buffer *window = &source->window;
    if (!source->holding && source->at.offset > 0) {
        memmove(window->data, mc_source_bytes(source), mc_source_left(source));
        window->size -= source->at.offset;
        source->at.offset = 0;
    }
    char *room = mc_buffer_reserve(window, READ_BYTES);
    if (!room)
        return mc_fail_memory(error);
    int got = gzread(source->file, room, READ_BYTES), cause = errno, code;
    window->size += got > 0 ? (size_t)got : 0;
    window->data[window->size] = '\0';
    gzerror(source->file, &code);
    if (code == Z_ERRNO)
        return mc_fail(error, MC_IO, "can't read it: %s", strerror(cause));
    if (code == Z_MEM_ERROR)
        return mc_fail_memory(error);
    if (code != Z_OK)
        return mc_fail(error, MC_INVALID, "the gzip data is %s",
                       code == Z_BUF_ERROR ? "cut short" : "damaged");
    source->ended = got < READ_BYTES;
    return source->decoder.encoding ? decode_from(source, (size_t)(room - window->data), error) : MC_OK;
}

mc_status mc_source_need(mc_source *source, size_t bytes, mc_error *error) {
    while (mc_source_left(source) < bytes && !source->ended)
        MC_TRY(read_more(source, error));
    return MC_OK;
}

mc_status mc_source_line(mc_source *source, mc_text *line, mc_error *error) {
    size_t length = 0;
    for (;;) {
        length += strcspn(mc_source_bytes(source) + length, "\r\n");
        if (length > MC_MAX_ROW_BYTES)
            return mc_fail(error, MC_TOO_LARGE, "line %zu is longer than %d MiB", source->at.lines + 1,
                           MC_MAX_ROW_BYTES >> 20);
        if (length + 2 <= mc_source_left(source) || source->ended)
            break;
        MC_TRY(read_more(source, error));
    }
    const char *text = mc_source_bytes(source);
    size_t left = mc_source_left(source);
    bool has_nul = length < left && text[length] == '\0';
    if (has_nul || (length == left && source->decoder.stuck))
        return mc_decoder_refuse(&source->decoder, source->at.lines + 1, error);
    *line = (mc_text){left ? text : NULL, length};
    source->at.offset += length + (length < left) + (text[length] == '\r' && text[length + 1] == '\n');
    source->at.lines += left > 0;
    return MC_OK;
}

void mc_source_unread(mc_source *source, mc_text line) {
    source->at.offset = (size_t)(line.text - source->window.data);
    source->at.lines--;
}

double mc_source_progress(const mc_source *source) {
    return source->file_bytes ? (double)gzoffset(source->file) / (double)source->file_bytes : -1;
}
