#include "core/encode/lookup.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "core/base/sizes.h"

static uint32_t find_number(const mc_category_codes *lookup, double number) {
    double key = number + 0.0; /* makes 0 of -0 */
    return mc_string_table_find(&lookup->numbers, &key, sizeof key);
}

static mc_status put_number(mc_category_codes *lookup, double number, size_t position, mc_error *error) {
    double key = number + 0.0;
    return mc_string_table_put(&lookup->numbers, &key, sizeof key, (uint32_t)position, error);
}

static mc_scalar scalar_of(const json_t *category) {
    if (json_is_string(category))
        return (mc_scalar){MC_SCALAR_TEXT, 0, json_string_value(category), json_string_length(category)};
    double number = json_is_boolean(category) ? json_is_true(category) : json_number_value(category);
    return (mc_scalar){MC_SCALAR_NUMBER, number, NULL, 0};
}

static mc_status add_category(mc_category_codes *lookup, size_t position, mc_error *error) {
    const json_t *category = json_array_get(lookup->categories, position);
    if (!json_is_string(category) && !json_is_number(category) && !json_is_boolean(category))
        return mc_fail(error, MC_INVALID, "a category must be a string, a number or a boolean");
    mc_scalar value = scalar_of(category);
    size_t before = lookup->texts.count + lookup->numbers.count;
    if (value.kind == MC_SCALAR_TEXT)
        MC_TRY(mc_string_table_put(&lookup->texts, value.text, value.length, (uint32_t)position, error));
    else
        MC_TRY(put_number(lookup, value.number, position, error));
    if (lookup->texts.count + lookup->numbers.count == before)
        return mc_fail(error, MC_INVALID, "the category %s is listed twice", mc_scalar_format(&value).text);
    return MC_OK;
}

/* A binary tensor holds 0.1 as a float, which must still find the category 0.1. */
static mc_status add_rounded_fractions(mc_category_codes *lookup, mc_error *error) {
    for (size_t i = 0; i < json_array_size(lookup->categories); i++) {
        double number = json_real_value(json_array_get(lookup->categories, i));
        if (number != floor(number) && find_number(lookup, (float)number) == MC_ABSENT)
            MC_TRY(put_number(lookup, (float)number, i, error));
    }
    return MC_OK;
}

static mc_status read_code(const json_t *value, double *code, mc_error *error) {
    if (!json_is_number(value) && !json_is_null(value))
        return mc_fail(error, MC_INVALID, "a code must be a number or null");
    *code = json_is_null(value) ? NAN : json_number_value(value);
    return MC_OK;
}

mc_status mc_category_codes_read(mc_category_codes *lookup, json_t *entry, mc_error *error) {
    const json_t *codes = mc_entry_get(entry, "codes"), *unknown = json_object_get(entry, "unknown");
    lookup->categories = json_incref(mc_entry_get(entry, "categories"));
    size_t count = json_array_size(lookup->categories);
    if (!json_is_array(lookup->categories) || (codes && json_array_size(codes) != count))
        return mc_fail(error, MC_INVALID,
                       "\"categories\" must be a list, and \"codes\" one of the same length");
    lookup->codes = calloc(count + 1, sizeof *lookup->codes);
    if (!lookup->codes)
        return mc_fail_memory(error);
    for (size_t i = 0; i < count; i++) {
        MC_TRY(add_category(lookup, i, error));
        lookup->codes[i] = (double)i;
        if (codes)
            MC_TRY(read_code(json_array_get(codes, i), &lookup->codes[i], error));
    }
    lookup->accepts_unknown = unknown != NULL;
    if (unknown)
        MC_TRY(read_code(unknown, &lookup->unknown, error));
    lookup->missing = NAN;
    MC_TRY(mc_entry_number(entry, "missing", &lookup->missing, error));
    MC_TRY(mc_entry_size(entry, "buckets", 1 << 24, &lookup->buckets, error));
    return add_rounded_fractions(lookup, error);
}

void mc_category_codes_free(mc_category_codes *lookup) {
    json_decref(lookup->categories);
    mc_string_table_free(&lookup->texts);
    mc_string_table_free(&lookup->numbers);
    free(lookup->codes);
}

static uint32_t find_text(const mc_category_codes *lookup, const char *text, size_t length) {
    return text ? mc_string_table_find(&lookup->texts, text, length) : MC_ABSENT;
}

/* A number finds a category that is a string by its own spelling, or else by Python's. */
static uint32_t find_spelling(const mc_category_codes *lookup, const mc_scalar *value) {
    uint32_t position = find_text(lookup, value->text, value->length);
    if (position != MC_ABSENT || lookup->texts.count == 0)
        return position;
    char text[32];
    if (value->text && (value->text[0] == 't' || value->text[0] == 'f'))
        snprintf(text, sizeof text, "%s", value->number ? "True" : "False");
    else
        snprintf(text, sizeof text, "%.15g", value->number);
    return find_text(lookup, text, strlen(text));
}

static uint32_t find(const mc_category_codes *lookup, const mc_scalar *value) {
    double number;
    if (value->kind == MC_SCALAR_NUMBER) {
        uint32_t position = find_number(lookup, value->number);
        return position != MC_ABSENT ? position : find_spelling(lookup, value);
    }
    uint32_t position = find_text(lookup, value->text, value->length);
    if (position == MC_ABSENT && mc_scalar_number(value, &number))
        return find_number(lookup, number);
    return position;
}

static mc_status refuse(const mc_category_codes *lookup, const mc_scalar *value, mc_error *error) {
    enum { SHOWN = 12 };
    size_t count = json_array_size(lookup->categories);
    mc_error_set(error, MC_INVALID, "%s is not a category that the model knows; it knows",
                 mc_scalar_format(value).text);
    for (size_t i = 0; i < mc_size_min(count, SHOWN); i++) {
        mc_scalar known = scalar_of(json_array_get(lookup->categories, i));
        mc_error_set(error, MC_INVALID, "%s%s %s", error->message, i ? "," : "",
                     mc_scalar_format(&known).text);
    }
    if (count > SHOWN)
        mc_error_set(error, MC_INVALID, "%s and %zu more", error->message, count - SHOWN);
    return MC_INVALID;
}

static bool is_utf8(const char *text, size_t length) {
    return utf8proc_decompose((const uint8_t *)text, (utf8proc_ssize_t)length, NULL, 0, 0) >= 0;
}

mc_status mc_category_code(const mc_category_codes *lookup, const mc_scalar *value, double *code,
                           mc_error *error) {
    uint32_t position = find(lookup, value);
    if (position != MC_ABSENT || value->kind == MC_SCALAR_MISSING) {
        *code = position != MC_ABSENT ? lookup->codes[position] : lookup->missing;
        return MC_OK;
    }
    if (value->kind == MC_SCALAR_TEXT && !is_utf8(value->text, value->length))
        return mc_fail(error, MC_INVALID, "the text is not UTF-8");
    double number;
    bool is_number = mc_scalar_number(value, &number);
    bool needs_number = lookup->buckets || (lookup->numbers.count && !lookup->texts.count);
    if (!lookup->accepts_unknown || (needs_number && !is_number))
        return refuse(lookup, value, error);
    if (lookup->buckets && (number != floor(number) || (lookup->buckets > 1 && fabs(number) >= 0x1p53)))
        return mc_fail(error, MC_INVALID, "%s is not a whole number below 2^53",
                       mc_scalar_format(value).text);
    *code = lookup->unknown;
    if (lookup->buckets)
        *code += floor(number - floor(number / (double)lookup->buckets) * (double)lookup->buckets);
    return MC_OK;
}
