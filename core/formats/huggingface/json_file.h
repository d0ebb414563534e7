/* The JSON files of a folder. */
#pragma once

#include <jansson.h>

#include "core/base/folder.h"

/* Reads a member that holds a JSON object. Release it with json_decref. */
mc_status mc_hf_read_json(mc_folder *folder, const char *name, json_t **object, mc_error *error);

/* The value of a key, or NULL if it is absent or null. `key` may be NULL. */
json_t *mc_hf_setting(const json_t *object, const char *key);

/* A size that is one whole number, a list of two, or {"height": _, "width": _}. */
bool mc_hf_two_sizes(const json_t *value, int64_t sizes[2]);

/* Whether `word` is among the words of `list`, which spaces separate. */
bool mc_hf_is_listed(const char *list, const char *word);

enum { MC_HF_MAX_SIZE = 1 << 24 };
