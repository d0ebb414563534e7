/* Reads a data frame in JSON, by rows ("split", as pandas calls it) or by columns. */
#include "core/base/index.h"
#include "core/encode/features.h"
#include "server/api/inputs/private.h"

typedef struct {
    mc_inputs *inputs;
    mc_json_span columns, data; /* of a split frame */
    mc_raw *fields;             /* of one by columns: [count][features], once the first column is found */
    bool is_one_record;
} frame;

static mc_json cursor_at(const mc_inputs *inputs, const char *at, mc_error *error) {
    mc_json json = inputs->json;
    json.at = at;
    json.error = error;
    return json;
}

static mc_status read_split_member(mc_json *json, const char *key, void *context) {
    frame *found = context;
    bool is_data = strcmp(key, "data") == 0;
    if (!is_data && strcmp(key, "columns") != 0) {
        if (strcmp(key, "index") == 0)
            return mc_json_check(json);
        return mc_json_fail(json, MC_JSON_BAD_VALUE,
                            "dataframe_split may have columns, data and index, but not '%s'", key);
    }
    mc_json_span *span = is_data ? &found->data : &found->columns;
    if (span->begin)
        return mc_json_fail(json, MC_JSON_BAD_VALUE, "dataframe_split has '%s' twice", key);
    if (mc_json_peek(json) != '[')
        return mc_json_unexpected(json, MC_JSON_BAD_VALUE, "a list");
    return mc_json_skip(json, span);
}

/* Turns each name, which pandas also writes as a number, into its text. */
static mc_status read_names(mc_inputs *inputs, mc_raw *names, size_t count) {
    mc_buffer spare = {0};
    mc_status status = MC_OK;
    for (mc_raw *name = names; name < names + count && status == MC_OK; name++) {
        if (*name->data != '"')
            continue;
        mc_error error;
        mc_json json = cursor_at(inputs, name->data, &error);
        const char *text;
        status =
            mc_problem_adopt_json(inputs->problem, mc_json_string(&json, &spare, &text, &name->size), &json);
        char *copy = status == MC_OK ? mc_inputs_allocate(inputs, name->size, 1) : NULL;
        if (copy)
            name->data = memcpy(copy, text, name->size);
        else
            status = MC_INVALID;
    }
    mc_buffer_free(&spare);
    return status;
}

static mc_status read_row(mc_json *json, const size_t *features, size_t width, mc_raw *fields) {
    if (mc_json_peek(json) != '[')
        return mc_json_unexpected(json, MC_JSON_BAD_SHAPE, "a row, as a list");
    for (size_t column = 0;; column++) {
        bool more;
        MC_TRY(mc_json_next(json, ']', column, &more));
        if (more != (column < width))
            return mc_json_fail(json, MC_JSON_BAD_SHAPE, "a row has %s values than the %zu columns",
                                more ? "more" : "fewer", width);
        if (!more)
            return MC_OK;
        mc_json_span value;
        MC_TRY(features[column] == MC_NOT_FOUND ? mc_json_check(json) : mc_json_skip(json, &value));
        if (features[column] != MC_NOT_FOUND)
            fields[features[column]] = mc_raw_json(value);
    }
}

mc_status mc_inputs_from_split(mc_inputs *inputs, mc_json_span span) {
    mc_error error;
    mc_json json = cursor_at(inputs, span.begin, &error);
    frame found = {.inputs = inputs};
    MC_TRY(mc_problem_adopt_json(inputs->problem, mc_json_object(&json, read_split_member, &found), &json));
    if (!found.data.begin)
        return mc_refuse(inputs->problem, MC_PROBLEM_BAD_REQUEST, "dataframe_split has no data");
    mc_raw *names = NULL;
    size_t width = 0, *features = NULL;
    if (found.columns.begin) {
        MC_TRY(mc_inputs_list_json(inputs, found.columns, &names, &width));
        MC_TRY(read_names(inputs, names, width));
        MC_TRY(mc_inputs_match_columns(inputs, names, width, &features));
    }
    MC_TRY(mc_inputs_from_json(inputs, found.data, "data", true));
    if (!features)
        return MC_OK;
    mc_raw *rows = inputs->raw, *fields;
    MC_TRY(mc_inputs_from_records(inputs, inputs->count, &fields));
    size_t feature_count = mc_encoder_describe(inputs->encoder)->feature_count;
    for (size_t i = 0; i < inputs->count; i++) {
        json.at = rows[i].data;
        MC_TRY(mc_problem_adopt_json(inputs->problem,
                                     read_row(&json, features, width, fields + i * feature_count), &json));
    }
    return MC_OK;
}

static mc_status read_column(mc_json *json, const char *name, size_t length, frame *found) {
    mc_inputs *inputs = found->inputs;
    const mc_encoder_info *takes = mc_encoder_describe(inputs->encoder);
    size_t feature = mc_encoder_find(inputs->encoder, name, length), count;
    if (feature == MC_NOT_FOUND)
        return mc_json_check(json);
    mc_json_span span;
    MC_TRY(mc_json_skip(json, &span));
    found->is_one_record |= *span.begin != '[';
    if (found->is_one_record)
        return MC_OK;
    mc_raw *values;
    MC_TRY(mc_inputs_list_json(inputs, span, &values, &count));
    if (!found->fields)
        MC_TRY(mc_inputs_from_records(inputs, count, &found->fields));
    name = takes->features[feature].name;
    if (found->fields[feature].kind != MC_RAW_ABSENT)
        return mc_json_fail(json, MC_JSON_BAD_VALUE, "the column '%s' is there twice", name);
    if (count != inputs->count)
        return mc_json_fail(json, MC_JSON_BAD_SHAPE,
                            "the column '%s' has %zu values, and those before it %zu", name, count,
                            inputs->count);
    for (size_t i = 0; i < count; i++)
        found->fields[i * takes->feature_count + feature] = values[i];
    return MC_OK;
}

static mc_status read_columns(mc_json *json, mc_buffer *spare, frame *found) {
    for (size_t count = 0;; count++) {
        bool more;
        MC_TRY(mc_json_next(json, '}', count, &more));
        if (!more)
            return MC_OK;
        const char *name;
        size_t length;
        MC_TRY(mc_json_key(json, spare, &name, &length));
        MC_TRY(read_column(json, name, length, found));
    }
}

mc_status mc_inputs_from_json_columns(mc_inputs *inputs, mc_json_span span) {
    mc_error error;
    mc_json json = cursor_at(inputs, span.begin, &error);
    mc_buffer spare = {0};
    frame found = {.inputs = inputs};
    inputs->key = "inputs";
    mc_status status = mc_problem_adopt_json(inputs->problem, read_columns(&json, &spare, &found), &json);
    mc_buffer_free(&spare);
    MC_TRY(status);
    return found.fields && !found.is_one_record ? MC_OK : mc_inputs_from_json(inputs, span, "inputs", false);
}
