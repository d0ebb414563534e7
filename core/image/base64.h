/* A file sent as text. Thread-safe. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

/* Appends the bytes of padded, standard base64 to `file`. White space is skipped, and so is the start of a
 * data URL, such as "data:image/png;base64,". */
mc_status mc_base64_decode(const char *text, size_t length, mc_buffer *file, mc_error *error);
