#include "server/api/multipart.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { MAX_BOUNDARY_BYTES = 70, MAX_HEADER_BYTES = 8192 };

bool mc_is_multipart(const char *content_type) {
    const char *wanted = "multipart/form-data";
    return content_type && strncasecmp(content_type, wanted, strlen(wanted)) == 0;
}

/* Finds `; key=value` or `; key="value"` in a header's line. Returns the value's length, or -1 for none. */
static int find_attribute(const char *line, const char *key, const char **value) {
    for (const char *at = line + strcspn(line, ";\r"); *at == ';'; at += strcspn(at, ";\r")) {
        const char *name = at + 1 + strspn(at + 1, " \t");
        at = name + strcspn(name, "=;\r");
        if (*at != '=')
            continue;
        bool matches = (size_t)(at - name) == strlen(key) && strncasecmp(name, key, strlen(key)) == 0;
        bool is_quoted = at[1] == '"';
        *value = at + 1 + is_quoted;
        at = *value + strcspn(*value, is_quoted ? "\"\r" : "; \t\r");
        if (matches)
            return (int)(at - *value);
    }
    return -1;
}

mc_status mc_multipart_open(mc_multipart *form, const char *content_type, const char *body, size_t size,
                            mc_error *error) {
    const char *boundary;
    int length = find_attribute(content_type, "boundary", &boundary);
    if (length <= 0 || length > MAX_BOUNDARY_BYTES)
        return mc_fail(error, MC_INVALID,
                       "Content-Type needs a boundary of 1 to %d characters; let the client's library write "
                       "that header",
                       MAX_BOUNDARY_BYTES);
    snprintf(form->delimiter, sizeof form->delimiter, "\r\n--%.*s", length, boundary);
    const char *opening = form->delimiter + strlen("\r\n"); /* the first may start the body */
    const char *first = memmem(body, size, opening, strlen(opening));
    if (!first)
        return mc_fail(error, MC_INVALID, "the body does not have the boundary that Content-Type names");
    form->at = first + strlen(opening);
    form->end = body + size;
    return MC_OK;
}

static void read_disposition(const char *headers, mc_form_part *part) {
    const char *line = strcasestr(headers, "\r\nContent-Disposition:"), *value;
    if (!line)
        return;
    line += strlen("\r\n");
    int length = find_attribute(line, "name", &value);
    if (length > 0)
        snprintf(part->name, sizeof part->name, "%.*s", length, value);
    part->is_file =
        find_attribute(line, "filename", &value) >= 0 || find_attribute(line, "filename*", &value) >= 0;
}

mc_status mc_multipart_next(mc_multipart *form, mc_form_part *part, mc_error *error) {
    *part = (mc_form_part){0};
    size_t left = (size_t)(form->end - form->at);
    if (left >= 2 && memcmp(form->at, "--", 2) == 0)
        return MC_OK;
    const char *next = memmem(form->at, left, form->delimiter, strlen(form->delimiter));
    if (!next)
        return mc_fail(error, MC_INVALID, "the multipart body ends before its closing boundary");
    /* An empty part may share its blank line with the next delimiter. */
    const char *blank = memmem(form->at, (size_t)(next - form->at) + 2, "\r\n\r\n", 4);
    if (!blank || blank - form->at >= MAX_HEADER_BYTES)
        return mc_fail(error, MC_INVALID, "a part's headers must end with a blank line, within %d bytes",
                       MAX_HEADER_BYTES);
    char headers[MAX_HEADER_BYTES];
    memcpy(headers, form->at, (size_t)(blank - form->at));
    headers[blank - form->at] = '\0';
    read_disposition(headers, part);
    part->data = blank + 4 < next ? blank + 4 : next;
    part->size = (size_t)(next - part->data);
    form->at = next + strlen(form->delimiter);
    return MC_OK;
}
