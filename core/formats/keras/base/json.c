#include "core/formats/keras/base/json.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Python writes Infinity and NaN, which JSON lacks. The first becomes a number too large for a float, and the
 * second a string, which is refused wherever a number matters. */
static void replace_non_finite(char *text) {
    static const char infinity[8] = "1e308   ", not_a_number[3] = "\"?\"";
    bool quoted = false;
    for (; *text; text++) {
        if (quoted && *text == '\\' && text[1]) {
            text++;
        } else if (*text == '"') {
            quoted = !quoted;
        } else if (!quoted && !strncmp(text, "Infinity", sizeof infinity)) {
            memcpy(text, infinity, sizeof infinity);
        } else if (!quoted && !strncmp(text, "NaN", sizeof not_a_number)) {
            memcpy(text, not_a_number, sizeof not_a_number);
            quoted = true;
        }
    }
}

/* What a wrapper such as {"class_name": "__tuple__", ...} holds, or NULL. */
static json_t *wrapped(json_t *value) {
    if (!mc_keras_among(mc_keras_json_text(value, "class_name", ""),
                        "__tuple__ __tensor__ __numpy__ __bytes__ TensorShape"))
        return NULL;
    json_t *config = json_object_get(value, "config");
    if (json_is_object(config))
        return json_object_get(config, "value");
    return config ? config : json_object_get(value, "items");
}

/* Recurses no deeper than jansson has already. */
static void unwrap_members(json_t *value) {
    json_object_del(value, "shared_object_id");
    for (size_t i = 0; i < json_array_size(value); i++) {
        unwrap_members(json_array_get(value, i));
        json_t *content = wrapped(json_array_get(value, i));
        if (content)
            json_array_set(value, i, content);
    }
    for (void *member = json_object_iter(value); member; member = json_object_iter_next(value, member)) {
        unwrap_members(json_object_iter_value(member));
        json_t *content = wrapped(json_object_iter_value(member));
        if (content)
            json_object_iter_set(value, member, content);
    }
}

mc_status mc_keras_json_parse(mc_buffer *text, json_t **document, mc_error *error) {
    if (text->size == 0)
        return mc_fail(error, MC_INVALID, "the model's config is empty; save the model again");
    replace_non_finite(text->data);
    json_error_t reason;
    *document = json_loadb(text->data, text->size, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &reason);
    if (!*document)
        return mc_fail(error, MC_INVALID,
                       "the model's config is not valid JSON (%s, at byte %d); save the model again",
                       reason.text, reason.position);
    unwrap_members(*document);
    return MC_OK;
}

json_t *mc_keras_json_get(const json_t *object, const char *key) {
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

const char *mc_keras_json_text(const json_t *object, const char *key, const char *fallback) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : fallback;
}

bool mc_keras_json_truth(const json_t *value) {
    return json_is_true(value) || json_number_value(value) != 0 || json_string_length(value) ||
           json_array_size(value) || json_object_size(value);
}

size_t mc_keras_json_count(const json_t *list) {
    return json_is_array(list) ? json_array_size(list) : list && !json_is_null(list);
}

json_t *mc_keras_json_item(json_t *list, size_t index) {
    if (index >= mc_keras_json_count(list))
        return NULL;
    return json_is_array(list) ? json_array_get(list, index) : list;
}

static int compare_keys(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char **mc_keras_json_sorted_keys(json_t *object) {
    const char **keys = calloc(json_object_size(object) + 1, sizeof *keys);
    if (!keys)
        return NULL;
    size_t count = 0;
    for (void *member = json_object_iter(object); member; member = json_object_iter_next(object, member))
        keys[count++] = json_object_iter_key(member);
    qsort(keys, count, sizeof *keys, compare_keys);
    return keys;
}

static bool append_leaves(json_t *leaves, json_t *value, bool (*is_leaf)(json_t *value)) {
    if (is_leaf(value))
        return json_array_append(leaves, value) == 0;
    const char **keys = mc_keras_json_sorted_keys(value);
    bool appended = keys != NULL;
    for (size_t i = 0; appended && i < json_object_size(value); i++)
        appended = append_leaves(leaves, json_object_get(value, keys[i]), is_leaf);
    for (size_t i = 0; appended && i < json_array_size(value); i++)
        appended = append_leaves(leaves, json_array_get(value, i), is_leaf);
    free(keys);
    return appended;
}

json_t *mc_keras_json_flatten(json_t *structure, bool (*is_leaf)(json_t *value)) {
    json_t *leaves = json_array();
    if (!leaves || !structure || append_leaves(leaves, structure, is_leaf))
        return leaves;
    json_decref(leaves);
    return NULL;
}

bool mc_keras_among(const char *word, const char *words) {
    while (words && *words) {
        size_t length = strcspn(words, " ");
        if (!strncmp(word, words, length) && !word[length])
            return true;
        words += length + strspn(words + length, " ");
    }
    return false;
}

mc_keras_name mc_keras_snake_case(const char *name) {
    mc_keras_name snake = {{0}};
    const unsigned char *letters = (const unsigned char *)name;
    for (size_t i = 0, length = 0; letters[i] && length + 2 < sizeof snake.text; i++) {
        if (i > 0 && isupper(letters[i]) && (islower(letters[i - 1]) || islower(letters[i + 1])))
            snake.text[length++] = '_';
        snake.text[length++] = (char)tolower(letters[i]);
    }
    return snake;
}
