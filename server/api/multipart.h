/* Walks a multipart/form-data body (RFC 7578) in place. libmicrohttpd's own reader copies each part, and
 * works only on a connection's thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "core/base/error.h"

typedef struct {
    char delimiter[80]; /* a line's end, two dashes and the boundary */
    const char *at, *end;
} mc_multipart;

typedef struct {
    char name[256]; /* empty if it has none */
    bool is_file;
    const char *data;
    size_t size;
} mc_form_part;

bool mc_is_multipart(const char *content_type);

mc_status mc_multipart_open(mc_multipart *form, const char *content_type, const char *body, size_t size,
                            mc_error *error);
/* Sets `part->data` to NULL after the last one. */
mc_status mc_multipart_next(mc_multipart *form, mc_form_part *part, mc_error *error);
