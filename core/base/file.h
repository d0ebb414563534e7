/* Reading a whole file. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

/* Appends the file to `contents`, which the caller frees even on failure. A NUL follows the bytes. */
mc_status mc_file_read(const char *path, size_t max_bytes, mc_buffer *contents, mc_error *error);
