#include "core/encode/entry.h"

#include <stdlib.h>
#include <string.h>

json_t *mc_entry_get(const json_t *entry, const char *key) {
    json_t *value = json_object_get(entry, key);
    return json_is_null(value) ? NULL : value;
}

/* The position of the word, or -1. */
static int find_word(const char *words, const char *word) {
    for (int position = 0;; position++) {
        size_t length = strcspn(words, "|");
        if (length == strlen(word) && memcmp(words, word, length) == 0)
            return position;
        if (!words[length])
            return -1;
        words += length + 1;
    }
}

mc_status mc_entry_check(json_t *entry, const char *keys, mc_error *error) {
    if (!json_is_object(entry))
        return mc_fail(error, MC_INVALID, "expected an object, with keys among %s", keys);
    const char *key;
    json_t *value;
    json_object_foreach(entry, key, value) {
        if (find_word(keys, key) < 0)
            return mc_fail(error, MC_INVALID, "the key \"%.80s\" is unknown; the keys here are %s", key,
                           keys);
    }
    return MC_OK;
}

mc_status mc_entry_require(const json_t *entry, const char *key, mc_error *error) {
    return mc_entry_get(entry, key) ? MC_OK : mc_fail(error, MC_INVALID, "the key \"%s\" is missing", key);
}

mc_status mc_entry_flag(const json_t *entry, const char *key, bool *flag, mc_error *error) {
    const json_t *value = mc_entry_get(entry, key);
    if (value && !json_is_boolean(value))
        return mc_fail(error, MC_INVALID, "\"%s\" must be true or false", key);
    if (value)
        *flag = json_is_true(value);
    return MC_OK;
}

mc_status mc_entry_number(const json_t *entry, const char *key, double *number, mc_error *error) {
    const json_t *value = mc_entry_get(entry, key);
    if (value && !json_is_number(value))
        return mc_fail(error, MC_INVALID, "\"%s\" must be a number", key);
    if (value)
        *number = json_number_value(value);
    return MC_OK;
}

mc_status mc_entry_size(const json_t *entry, const char *key, size_t most, size_t *size, mc_error *error) {
    const json_t *value = mc_entry_get(entry, key);
    json_int_t number = json_integer_value(value);
    if (value && (number < 1 || (size_t)number > most))
        return mc_fail(error, MC_INVALID, "\"%s\" must be a whole number from 1 to %zu", key, most);
    if (value)
        *size = (size_t)number;
    return MC_OK;
}

mc_status mc_entry_text(const json_t *entry, const char *key, const char **text, mc_error *error) {
    const json_t *value = mc_entry_get(entry, key);
    if (value && !json_is_string(value))
        return mc_fail(error, MC_INVALID, "\"%s\" must be a string", key);
    if (value)
        *text = json_string_value(value);
    return MC_OK;
}

mc_status mc_entry_choice(const json_t *entry, const char *key, const char *choices, int *choice,
                          mc_error *error) {
    const json_t *value = mc_entry_get(entry, key);
    if (!value)
        return MC_OK;
    int found = json_is_string(value) ? find_word(choices, json_string_value(value)) : -1;
    if (found < 0)
        return mc_fail(error, MC_INVALID, "\"%s\" must be one of %s", key, choices);
    *choice = found;
    return MC_OK;
}

static mc_status allocate(mc_numbers *numbers, size_t count, mc_error *error) {
    *numbers = (mc_numbers){calloc(count + 1, sizeof(double)), count};
    return numbers->values ? MC_OK : mc_fail_memory(error);
}

static bool copy_numbers(const json_t *list, double *values) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (!json_is_number(json_array_get(list, i)))
            return false;
        values[i] = json_number_value(json_array_get(list, i));
    }
    return json_is_array(list);
}

mc_status mc_entry_list(const json_t *entry, const char *key, mc_numbers *list, mc_error *error) {
    const json_t *value = mc_entry_get(entry, key);
    MC_TRY(allocate(list, json_array_size(value), error));
    if (!copy_numbers(value, list->values))
        return mc_fail(error, MC_INVALID, "\"%s\" must be a list of numbers", key);
    return MC_OK;
}

mc_status mc_entry_matrix(const json_t *entry, const char *key, size_t width, mc_numbers *matrix,
                          mc_error *error) {
    const json_t *rows = mc_entry_get(entry, key);
    size_t count = json_array_size(rows);
    bool fits = count > 0;
    for (size_t i = 0; i < count; i++)
        fits &= json_array_size(json_array_get(rows, i)) == width;
    if (fits)
        MC_TRY(allocate(matrix, count * width, error));
    for (size_t i = 0; fits && i < count; i++)
        fits = copy_numbers(json_array_get(rows, i), matrix->values + i * width);
    if (!fits)
        return mc_fail(error, MC_INVALID, "\"%s\" must be a list of lists, each of %zu numbers", key, width);
    return MC_OK;
}

mc_status mc_entry_each(const json_t *entry, const char *key, size_t width, double initial, mc_numbers *each,
                        mc_error *error) {
    if (!json_is_array(mc_entry_get(entry, key))) {
        MC_TRY(allocate(each, 1, error));
        each->values[0] = initial;
        return mc_entry_number(entry, key, each->values, error);
    }
    MC_TRY(mc_entry_list(entry, key, each, error));
    if (each->count != width && each->count != 1)
        return mc_fail(error, MC_INVALID, "\"%s\" has %zu numbers, and needs 1 or %zu", key, each->count,
                       width);
    return MC_OK;
}
