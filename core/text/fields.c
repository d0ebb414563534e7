#include "core/text/fields.h"

#include <stdarg.h>

#include "core/base/sizes.h"

mc_status mc_fields_parse(mc_utf8 file, const char *what, json_t **object, mc_error *error) {
    if (file.size >= 3 && memcmp(file.data, "\xEF\xBB\xBF", 3) == 0) /* a byte-order mark */
        file = (mc_utf8){file.data + 3, file.size - 3};
    json_error_t fault;
    *object = json_loadb(file.data, file.size, JSON_ALLOW_NUL, &fault);
    if (!*object)
        return mc_fail(error, MC_INVALID, "%s is not valid JSON: %s, on line %d", what, fault.text,
                       fault.line);
    if (!json_is_object(*object)) {
        json_decref(*object);
        *object = NULL;
        return mc_fail(error, MC_INVALID, "%s is not a JSON object", what);
    }
    return MC_OK;
}

mc_status mc_fields_unpack(json_t *object, const char *what, mc_error *error, const char *format, ...) {
    json_error_t fault;
    va_list arguments;
    va_start(arguments, format);
    int failed = json_vunpack_ex(object, &fault, 0, format, arguments);
    va_end(arguments);
    if (!failed)
        return MC_OK;
    if (json_error_code(&fault) == json_error_end_of_input_expected)
        return mc_fail(error, MC_UNSUPPORTED, "the tokenizer's %s has an option that mcdrop lacks (%s)", what,
                       fault.text);
    return mc_fail(error, MC_INVALID, "the tokenizer's %s is malformed: %s", what, fault.text);
}

/* The depth of the recursion is within jansson's limit on nesting. */
static mc_status visit(json_t *stage, const char *list_key, mc_stage_reader *read, void *context,
                       size_t *count, mc_error *error) {
    const char *type;
    MC_TRY(mc_fields_unpack(stage, list_key, error, "{s:s}", "type", &type));
    if (strcmp(type, "Sequence") != 0) {
        if (++*count > MC_MAX_STAGES)
            return mc_fail(error, MC_TOO_LARGE, "the tokenizer has more than %d %s", MC_MAX_STAGES, list_key);
        return read(context, stage, type, error);
    }
    json_t *list = json_object_get(stage, list_key);
    if (!json_is_array(list))
        return mc_fail(error, MC_INVALID, "the tokenizer has a Sequence without a list of %s", list_key);
    for (size_t i = 0; i < json_array_size(list); i++)
        MC_TRY(visit(json_array_get(list, i), list_key, read, context, count, error));
    return MC_OK;
}

mc_status mc_fields_stages(json_t *stage, const char *list_key, mc_stage_reader *read, void *context,
                           mc_error *error) {
    size_t count = 0;
    return mc_fields_is_set(stage) ? visit(stage, list_key, read, context, &count, error) : MC_OK;
}

mc_status mc_fields_id(const json_t *value, const char *what, uint32_t *id, mc_error *error) {
    json_int_t number = json_integer_value(value);
    if (!json_is_integer(value) || number < 0 || number >= MC_MAX_TOKEN_IDS)
        return mc_fail(error, MC_INVALID, "the tokenizer needs a whole number from 0 to %d for \"%s\"",
                       MC_MAX_TOKEN_IDS - 1, what);
    *id = (uint32_t)number;
    return MC_OK;
}

mc_status mc_fields_vocabulary(json_t *object, mc_string_table *table, size_t *id_count, mc_error *error) {
    if (!json_object_size(object))
        return mc_fail(error, MC_INVALID, "the tokenizer has no vocabulary");
    const char *token;
    json_t *value;
    json_object_foreach(object, token, value) {
        uint32_t id;
        MC_TRY(mc_fields_id(value, token, &id, error));
        MC_TRY(mc_string_table_put(table, token, strlen(token), id, error));
        *id_count = mc_size_max(*id_count, (size_t)id + 1);
    }
    return MC_OK;
}
