/* Compressed bodies and answers, through zlib. */
#pragma once

#include "server/api/inference.h"

/* Whether a Content-Encoding is one that mc_gzip_inflate_body undoes. */
bool mc_gzip_is_named(const char *content_encoding);
/* Whether an Accept-Encoding, which may be NULL, allows gzip. */
bool mc_gzip_is_accepted(const char *accept_encoding);

/* Replaces the body with its contents, which are held to the size limit and the budget as they grow. */
mc_status mc_gzip_inflate_body(mc_inference *inference);

/* Segments are compressed apart, on any threads, and together they are one gzip stream. */
void mc_gzip_segment(mc_segment *segment, bool is_first, bool is_last);
/* Ends the stream, once every segment is compressed. */
void mc_gzip_finish(mc_segment *segments, size_t count);
