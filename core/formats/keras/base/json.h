/* The JSON that Keras writes. Thread-safe. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

#include <jansson.h>

/* Parses `text`, which it may rewrite, and evens out the spellings: every number is a real, and a tuple,
 * shape or literal tensor is a plain array. The caller releases the document. */
mc_status mc_keras_json_parse(mc_buffer *text, json_t **document, mc_error *error);

/* The member, or NULL if it is missing or null, or `object` is not an object. */
json_t *mc_keras_json_get(const json_t *object, const char *key);
/* The member if it is a string, and otherwise `fallback`. */
const char *mc_keras_json_text(const json_t *object, const char *key, const char *fallback);
/* Python's truth. */
bool mc_keras_json_truth(const json_t *value);
/* Python code often takes one item in place of a list. These see a list either way, and NULL as empty. */
size_t mc_keras_json_count(const json_t *list);
json_t *mc_keras_json_item(json_t *list, size_t index);

/* A new array of the leaves of nested lists and dicts in Keras's order, which is that of the sorted keys.
 * NULL has no leaves. Returns NULL when out of memory. */
json_t *mc_keras_json_flatten(json_t *structure, bool (*is_leaf)(json_t *value));
/* The keys of an object in that order, in an array from malloc. NULL when out of memory. */
const char **mc_keras_json_sorted_keys(json_t *object);

/* Whether `word` is among `words`, which spaces separate. NULL is an empty list. */
bool mc_keras_among(const char *word, const char *words);

/* Keras's own snake case, in which "ReLU" is "re_lu" and "Conv2D" is "conv2d". */
typedef struct {
    char text[256];
} mc_keras_name;
mc_keras_name mc_keras_snake_case(const char *name);
