/* Tells a model file's format from its bytes, since extensions often lie. */
#pragma once

#include "core/base/error.h"

#include <stddef.h>

typedef enum { MC_FORMAT_ONNX, MC_FORMAT_ZIP, MC_FORMAT_HDF5 } mc_format;

/* Refuses, with the way out, each kind of file that people mistake for a model that mcdrop can read. ONNX has
 * no signature, so it is the answer for whatever is not recognised. Thread-safe. */
mc_status mc_format_sniff(const void *bytes, size_t size, mc_format *format, mc_error *error);

/* The ways out that several refusals share. Each continues a sentence. */
#define MC_LFS_SIGNATURE "version https://git-lfs"
#define MC_ADVICE_LFS                                                                                        \
    "this is a Git LFS pointer, not the model itself; run `git lfs install && git lfs pull` in its "         \
    "repository"
#define MC_ADVICE_SAVE_KERAS "save the whole model with model.save(\"model.keras\")"
#define MC_ADVICE_EXPORT_TORCH "write it with mcdrop.save in Python, or export it to ONNX with its dropout"
