#include "cli/features.h"

#include <stdio.h>

#include "cli/commands.h"
#include "core/base/sizes.h"

enum { MAX_FEATURES = 40, MAX_CATEGORIES = 8, MAX_NAME_WIDTH = 32, CATEGORY_DIGITS = 15 };

static long long integer_at(const json_t *feature, const char *key) {
    return json_integer_value(json_object_get(feature, key));
}

/* Prints the items' names, or the items themselves. */
static mc_status print_some(const json_t *list, mc_error *error) {
    size_t count = json_array_size(list);
    for (size_t i = 0; i < mc_size_min(count, MAX_CATEGORIES); i++) {
        const json_t *item = json_array_get(list, i);
        const char *text = json_string_value(json_is_object(item) ? json_object_get(item, "name") : item);
        fputs(i ? ", " : " ", stdout);
        if (text)
            mc_print_text(stdout, text);
        else
            MC_TRY(mc_print_json(item, CATEGORY_DIGITS, error));
    }
    if (count > MAX_CATEGORIES)
        printf(" and %zu more", count - MAX_CATEGORIES);
    return MC_OK;
}

static mc_status print_list(const char *before, const json_t *feature, const char *key, mc_error *error) {
    const json_t *list = json_object_get(feature, key);
    if (!json_is_array(list))
        return MC_OK;
    fputs(before, stdout);
    return mc_print_json(list, CATEGORY_DIGITS, error);
}

static mc_status print_details(const json_t *feature, mc_error *error) {
    const json_t *categories = json_object_get(feature, "categories"),
                 *rows = json_object_get(feature, "rows");
    const char *kind = json_string_value(json_object_get(feature, "kind"));
    const char *resize = json_string_value(json_object_get(feature, "resize"));
    fputs(kind, stdout);
    if (strcmp(kind, "tensor") == 0)
        MC_TRY(print_list(" ", feature, "shape", error));
    if (categories || json_object_get(feature, "columns")) {
        putchar(':');
        MC_TRY(print_some(categories ? categories : json_object_get(feature, "columns"), error));
    }
    if (json_is_true(json_object_get(feature, "accepts_unknown")))
        fputs(", or another", stdout);
    if (integer_at(feature, "max_tokens"))
        printf(" of up to %lld tokens", integer_at(feature, "max_tokens"));
    if (resize) {
        printf(" file, resized by %s", resize);
        MC_TRY(print_list(" to ", feature, "size", error));
        if (integer_at(feature, "shorter_side"))
            printf(" to a shorter side of %lld", integer_at(feature, "shorter_side"));
        MC_TRY(print_list(", cropped to ", feature, "crop", error));
    }
    if (json_is_integer(rows))
        printf("; %lld values", integer_at(feature, "rows"));
    else if (rows)
        fputs("; any number of values", stdout);
    if (json_is_true(json_object_get(feature, "optional")))
        fputs("; may be absent", stdout);
    else if (json_is_true(json_object_get(feature, "nullable")))
        fputs("; may be null", stdout);
    return MC_OK;
}

mc_status mc_print_features(const mc_encoder *encoder, mc_error *error) {
    const mc_encoder_info *info = mc_encoder_describe(encoder);
    if (info->feature_count == 1 && info->features->port && info->features->kind != MC_FEATURE_IMAGE)
        return MC_OK;
    json_t *features = mc_encoder_features_json(encoder);
    if (!features)
        return mc_fail_memory(error);
    size_t shown = mc_size_min(info->feature_count, MAX_FEATURES), width = 0;
    for (size_t i = 0; i < shown; i++)
        width = mc_size_max(width, strnlen(info->features[i].name, MAX_NAME_WIDTH));
    printf("\nWhat it takes\n");
    mc_status status = MC_OK;
    for (size_t i = 0; i < shown && status == MC_OK; i++) {
        printf("  ");
        mc_print_text(stdout, info->features[i].name);
        printf("%*s", (int)(width + 2 - strnlen(info->features[i].name, MAX_NAME_WIDTH)), "");
        status = print_details(json_array_get(features, i), error);
        putchar('\n');
    }
    if (status == MC_OK && shown < info->feature_count)
        printf("  and %zu more, which --json lists\n", info->feature_count - shown);
    json_decref(features);
    return status;
}
