/* Reads a folder that Hugging Face's `transformers` saved. Nothing in it is ever run. */
#pragma once

#include "core/formats/import.h"

/* Reads the folder at import->path, and adds its files to the version. */
mc_status mc_huggingface_read(mc_import *import);

/* Adds advice to the error of a failed load, if `path` looks like a name on the hub or a file of a folder. */
void mc_huggingface_advise(const char *path, mc_error *error);
