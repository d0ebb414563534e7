/* The bytes of a file or of standard input, gunzipped if need be, through a window. Not thread-safe. */
#pragma once

#include <zlib.h>

#include "core/base/decode.h"

/* The longest line, or row of an array. */
enum { MC_MAX_ROW_BYTES = 64 << 20 };

typedef struct {
    size_t offset; /* in the window */
    size_t lines;  /* read so far */
} mc_position;

typedef struct {
    gzFile file;
    int descriptor;
    size_t file_bytes;  /* 0 unless it is a regular file */
    mc_buffer window;   /* a NUL follows its bytes */
    mc_decoder decoder; /* open once the file is known to be text */
    mc_position at;
    bool holding; /* while set, nothing leaves the window, so `at` may be set back to an earlier value */
    bool ended;   /* the window reaches the file's end */
} mc_source;

/* "-" is standard input. Close the source even after a failure. */
mc_status mc_source_open(mc_source *source, const char *path, mc_error *error);
void mc_source_close(mc_source *source);

/* From here on the bytes are text in `encoding` (NULL for UTF-8), and the window has them as UTF-8. A
 * byte-order mark is skipped. */
mc_status mc_source_start_text(mc_source *source, const char *encoding, mc_error *error);

/* The unread bytes. They stay in place until the next call that may fail. */
static inline const char *mc_source_bytes(const mc_source *source) {
    return source->window.data + source->at.offset;
}

static inline size_t mc_source_left(const mc_source *source) {
    return source->window.size - source->at.offset;
}

/* Reads until `bytes` are unread, or the file ends. */
mc_status mc_source_need(mc_source *source, size_t bytes, mc_error *error);

/* Text that need not end with a NUL. */
typedef struct {
    const char *text;
    size_t length;
} mc_text;

/* Reads a line, which LF, CRLF or CR ends; that end, or a NUL, follows the text. At the file's end the text
 * is NULL. */
mc_status mc_source_line(mc_source *source, mc_text *line, mc_error *error);

/* Goes back to the start of `line`, which must be the last that was read. */
void mc_source_unread(mc_source *source, mc_text line);

/* The share of the file that has been read, or -1 when its size is unknown. */
double mc_source_progress(const mc_source *source);
