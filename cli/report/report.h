/* Lays out the result of `evaluate`, the object that --json prints, for people. A failure fails the buffer.
 */
#pragma once

#include <jansson.h>

#include "core/base/buffer.h"

void mc_report_text(json_t *result, mc_buffer *out);
/* One HTML page that loads nothing else, and has no script. */
void mc_report_page(json_t *result, mc_buffer *out);
