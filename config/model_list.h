/* Finds the models in a folder of them. Thread-safe. */
#pragma once

#include "core/base/names.h"

/* Whether the path is a folder that holds one model: a model folder, or one of Hugging Face's. */
bool mc_is_one_model(const char *path);

/* Adds each model's name and path, in the order of the names. A file's name is without its extension, so two
 * may be the same. Whatever is no model, or is hidden, is skipped. */
mc_status mc_models_list(const char *folder, mc_names *names, mc_names *paths, mc_error *error);
