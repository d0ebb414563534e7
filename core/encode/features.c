#include "core/encode/features.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/base/index.h"
#include "core/encode/scalar.h"

size_t mc_features_find(const mc_features *features, const char *name, size_t length) {
    uint32_t position = mc_string_table_find(&features->index, name, length);
    return position == MC_ABSENT ? MC_NOT_FOUND : position;
}

mc_status mc_features_add(mc_features *features, mc_feature feature, size_t *position, mc_error *error) {
    size_t count = features->count, length = strlen(feature.name);
    *position = mc_features_find(features, feature.name, length);
    if (*position != MC_NOT_FOUND) {
        mc_feature *known = &features->items[*position];
        if (known->optional)
            *known = (mc_feature){known->name, feature.kind, feature.optional, feature.port};
        return MC_OK;
    }
    if (count == MC_MAX_FEATURES)
        return mc_fail(error, MC_TOO_LARGE, "there are more than %d features", MC_MAX_FEATURES);
    if ((count & (count - 1)) == 0) { /* the capacity is the next power of two */
        mc_feature *items = reallocarray(features->items, count ? 2 * count : 1, sizeof *items);
        if (!items)
            return mc_fail_memory(error);
        features->items = items;
    }
    feature.name = strdup(feature.name);
    if (!feature.name)
        return mc_fail_memory(error);
    *position = features->count++;
    features->items[count] = feature;
    return mc_string_table_put(&features->index, feature.name, length, (uint32_t)count, error);
}

void mc_features_free(mc_features *features) {
    for (size_t i = 0; i < features->count; i++)
        free((char *)features->items[i].name);
    free(features->items);
    mc_string_table_free(&features->index);
    *features = (mc_features){0};
}

/* Clients mostly send the keys in the model's order, which needs no hashing. */
static size_t find_from(const mc_features *features, size_t expected, const char *key, size_t length) {
    size_t position = expected < features->count ? expected : 0;
    const char *name = features->items[position].name;
    if (strlen(name) == length && memcmp(name, key, length) == 0)
        return position;
    return mc_features_find(features, key, length);
}

mc_status mc_features_split(const mc_features *features, const mc_raw *object, mc_raw *fields,
                            mc_buffer *spare, mc_error *error) {
    mc_json json = mc_raw_open(object, error);
    memset(fields, 0, features->count * sizeof *fields);
    for (size_t count = 0, expected = 0;; count++) {
        bool more;
        MC_TRY(mc_json_next(&json, '}', count, &more));
        if (!more)
            return mc_json_close(&json);
        const char *key;
        size_t length;
        MC_TRY(mc_json_key(&json, spare, &key, &length));
        size_t position = find_from(features, expected, key, length);
        if (position == MC_NOT_FOUND) {
            MC_TRY(mc_json_check(&json));
            continue;
        }
        const char *name = features->items[position].name;
        if (fields[position].kind != MC_RAW_ABSENT)
            return mc_fail(error, MC_INVALID, "the record has the key '%.200s' twice", name);
        mc_json_span span;
        MC_TRY(mc_feature_blame(name, mc_json_skip(&json, &span), error));
        fields[position] = mc_raw_of_span(span);
        expected = position + 1;
    }
}

mc_status mc_object_get(const mc_raw *object, const char *name, mc_raw *member, mc_buffer *spare,
                        mc_error *error) {
    const mc_features one = {.items = &(mc_feature){.name = name}, .count = 1};
    return mc_features_split(&one, object, member, spare, error);
}

/* Lists them all, or with `fields`, those that are absent. Returns how many there are. */
static size_t list(const mc_features *features, const mc_raw *fields, mc_feature_list *names) {
    enum { SHOWN = 10, ENTRY_BYTES = 90 };
    size_t count = 0, length = 0;
    names->text[0] = '\0';
    for (size_t i = 0; i < features->count; i++) {
        if (features->items[i].optional || (fields && fields[i].kind != MC_RAW_ABSENT))
            continue;
        if (count < SHOWN)
            length += (size_t)snprintf(names->text + length, ENTRY_BYTES, "%s'%.80s'", count ? ", " : "",
                                       features->items[i].name);
        count++;
    }
    if (count > SHOWN)
        snprintf(names->text + length, ENTRY_BYTES, " and %zu more", count - SHOWN);
    return count;
}

mc_status mc_features_require(const mc_features *features, const mc_raw *fields, mc_error *error) {
    mc_feature_list names;
    size_t absent = list(features, fields, &names);
    if (absent == 0)
        return MC_OK;
    if (features->count == 1 && features->items->kind == MC_FEATURE_TENSOR)
        return mc_fail(
            error, MC_INVALID,
            "the record lacks the key %s. The model takes one tensor: send a list of numbers, or name its "
            "columns with {@features} to send records",
            names.text);
    return mc_fail(error, MC_INVALID, "the record lacks the %s %s", absent == 1 ? "key" : "keys", names.text);
}

mc_feature_list mc_features_list(const mc_features *features) {
    mc_feature_list names;
    list(features, NULL, &names);
    return names;
}

mc_status mc_feature_blame(const char *name, mc_status status, mc_error *error) {
    if (status == MC_OK || status == MC_NO_MEMORY)
        return status;
    return mc_fail(error, status, "'%.200s': %s", name, error->message);
}
