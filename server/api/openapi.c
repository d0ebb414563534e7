#include "server/api/openapi.h"

#include <float.h>

#include "config/embed.h"
#include "core/answer/statistics.h"
#include "core/json/print.h"

MC_EMBED(skeleton, "server/api/openapi.json");

/* Each function takes over the new values that it is given, and returns NULL if one of them is. */

static json_t *typed(const char *type) {
    return json_pack("{ss}", "type", type);
}

static json_t *reference(const char *name) {
    return json_pack("{ss+}", "$ref", "#/components/schemas/", name);
}

static json_t *described(json_t *schema, const char *text) {
    mc_json_put(&schema, "description", json_string(text));
    return schema;
}

static json_t *integer_from(json_int_t least, json_int_t most) {
    return json_pack("{sssIsI}", "type", "integer", "minimum", least, "maximum", most);
}

/* `most` is 0 for no bound. */
static json_t *list_of(json_t *item, size_t least, size_t most) {
    return json_pack("{sssosIso*}", "type", "array", "items", item, "minItems", (json_int_t)least, "maxItems",
                     most ? json_integer((json_int_t)most) : NULL);
}

static json_t *nest(json_t *item, const mc_shape *shape, size_t max_steps) {
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        int64_t size = shape->dims[axis];
        item = size == MC_OPEN ? list_of(item, 1, max_steps) : list_of(item, (size_t)size, (size_t)size);
    }
    return item;
}

static json_t *new_object(void) {
    return json_pack("{sss{}s[]sb}", "type", "object", "properties", "required", "additionalProperties",
                     false);
}

static void add_property(json_t **object, const char *name, json_t *schema, bool required) {
    if (json_object_set_new(json_object_get(*object, "properties"), name, schema) != 0 ||
        (required && json_array_append_new(json_object_get(*object, "required"), json_string(name)) != 0)) {
        json_decref(*object);
        *object = NULL;
    }
}

static json_t *value_schema(const mc_model_info *info) {
    if (info->token_count)
        return integer_from(0, (json_int_t)info->token_count - 1);
    return json_pack("{sssfsf}", "type", "number", "minimum", -(double)FLT_MAX, "maximum", (double)FLT_MAX);
}

static json_t *tensor_schema(const mc_model_info *info, size_t max_steps) {
    const mc_shape *shape = &info->input_shape;
    json_t *forms = json_pack("[o]", nest(value_schema(info), shape, max_steps));
    if (shape->rank > 1 && !mc_shape_is_open(shape))
        mc_json_push(&forms, nest(value_schema(info), &MC_SHAPE((int64_t)mc_shape_count(shape)), 0));
    return described(
        json_pack("{so}", "anyOf", forms),
        "One input. Axes of size 1 may also be left out, and a batch axis of size 1 may come first.");
}

/* `words` has bars between them. */
static json_t *words_schema(const char *words) {
    json_t *list = json_array();
    for (size_t length = 0; *words; words += length + (words[length] == '|')) {
        length = strcspn(words, "|");
        mc_json_push(&list, json_stringn(words, length));
    }
    return json_pack("{ssso}", "type", "string", "enum", list);
}

static json_t *parameter_schema(const mc_served *served, const mc_parameter *row) {
    if (row->id == MC_PARAMETER_MASKS && served->loaded.calibration)
        return words_schema("per-input");
    if (row->id == MC_PARAMETER_SAMPLES) {
        json_t *schema = integer_from((json_int_t)row->least, (json_int_t)served->limits->max_samples);
        mc_json_put(&schema, "default", json_integer((json_int_t)served->defaults.samples));
        return schema;
    }
    switch (row->type) {
    case MC_TAKES_WHOLE:
        return integer_from((json_int_t)row->least, (json_int_t)row->most);
    case MC_TAKES_POSITIVE:
        return json_pack("{sssi}", "type", "number", "exclusiveMinimum", 0);
    case MC_TAKES_SHARE:
        return json_pack("{sssisi}", "type", "number", "exclusiveMinimum", 0, "exclusiveMaximum", 1);
    case MC_TAKES_WORD:
        return words_schema(row->value);
    case MC_TAKES_SWITCH:
        break;
    }
    return typed("boolean");
}

/* Whether this model and its calibration can honour the parameter. */
static bool is_usable(mc_parameter_id id, mc_statistic_set offered) {
    if (id == MC_PARAMETER_COVERAGE)
        return mc_statistic_in(offered, MC_STATISTIC_PREDICTION_SET) ||
               mc_statistic_in(offered, MC_STATISTIC_INTERVAL);
    return id != MC_PARAMETER_MAX_ERROR || mc_statistic_in(offered, MC_STATISTIC_REFER);
}

static json_t *parameters_schema(const mc_served *served, mc_statistic_set offered) {
    json_t *object = new_object();
    for (const mc_parameter *row = mc_parameter_table; row < mc_parameter_table + MC_PARAMETER_COUNT; row++)
        if (is_usable(row->id, offered))
            add_property(&object, row->name, described(parameter_schema(served, row), row->help), false);
    return object;
}

static json_t *query_parameters(json_t *parameters) {
    json_t *list = json_array(), *schema;
    const char *name;
    json_object_foreach(json_object_get(parameters, "properties"), name, schema)
        mc_json_push(&list, json_pack("{sssssO}", "name", name, "in", "query", "schema", schema));
    return list;
}

static json_t *extended(const json_t *object, const char *name, json_t *schema, bool required) {
    json_t *copy = json_deep_copy(object);
    add_property(&copy, name, schema, required);
    return copy;
}

static json_t *statistic_schema(const mc_model_info *info, mc_statistic_id id) {
    int64_t size = info->output_size ? (int64_t)info->output_size : MC_OPEN;
    mc_shape shape = mc_statistic_shape(id, info->task, size, MC_OPEN);
    switch (mc_statistics[id].form) {
    case MC_FORM_WHOLE:
        return id == MC_STATISTIC_SAMPLES_USED ? typed("integer") : integer_from(0, size - 1);
    case MC_FORM_LABEL:
        return json_pack("{ssso}", "type", "string", "enum", mc_json_names(&info->classes));
    case MC_FORM_FLAG:
        return typed("boolean");
    case MC_FORM_SET:
        return list_of(integer_from(0, size - 1), 1, info->output_size);
    default: {
        json_t *schema = nest(typed("number"), &shape, 0);
        if (mc_statistics[id].is_spread)
            mc_json_put(&schema, "type", json_pack("[ss]", shape.rank ? "array" : "number", "null"));
        return schema;
    }
    }
}

static void add_prediction(json_t **object, const mc_model_info *info, mc_statistic_set offered) {
    json_t *deterministic = new_object();
    for (mc_statistic_id id = 0; id < MC_STATISTIC_COUNT; id++)
        if (mc_statistic_in(offered, id))
            add_property(id >= MC_STATISTIC_DETERMINISTIC_CLASS ? &deterministic : object,
                         mc_statistic_key(id), described(statistic_schema(info, id), mc_statistics[id].help),
                         !(mc_statistics[id].needs & MC_NEEDS_A_PARAMETER));
    if (mc_statistic_in(offered, MC_STATISTIC_PREDICTION_SET) && info->classes.count)
        add_property(object, "prediction_set_labels", list_of(typed("string"), 1, info->output_size), false);
    add_property(object, "deterministic", deterministic, true);
}

static void add_answers(json_t **schemas, const mc_served *served, mc_statistic_set offered) {
    json_t *answer = new_object(), *prediction = new_object(), *outputs = json_array();
    add_property(&answer, "model", typed("string"), true);
    add_property(&answer, "model_version", typed("string"), true);
    add_property(&answer, "samples", typed("integer"), true);
    add_property(&answer, "seed", typed("integer"), true);
    if (served->loaded.calibration)
        add_property(&answer, "calibration_version", typed("string"), true);
    mc_json_put(schemas, "BatchAnswer",
                extended(answer, "predictions", list_of(reference("Prediction"), 1, 0), true));
    add_prediction(&answer, served->info, offered);
    mc_json_put(schemas, "SingleAnswer", answer);
    add_prediction(&prediction, served->info, offered);
    mc_json_put(schemas, "Prediction", prediction);
    for (mc_statistic_id id = 0; id < MC_STATISTIC_COUNT; id++)
        if (mc_statistic_in(offered, id))
            mc_json_push(&outputs, json_string(mc_statistics[id].name));
    mc_json_put(schemas, "V2OutputName", json_pack("{so}", "enum", outputs));
}

json_t *mc_openapi(const mc_served *served, bool needs_key) {
    mc_statistic_set offered = mc_statistics_offered(served->info, served->loaded.calibration);
    json_t *parameters = parameters_schema(served, offered), *schemas = json_object();
    mc_json_put(&schemas, "Tensor", tensor_schema(served->info, served->limits->max_steps));
    mc_json_put(&schemas, "SingleRequest", extended(parameters, "input", reference("Tensor"), true));
    mc_json_put(
        &schemas, "BatchRequest",
        extended(parameters, "inputs", list_of(reference("Tensor"), 1, served->limits->max_inputs), true));
    json_t *v2_parameters = extended(parameters, "binary_data_output", typed("boolean"), false);
    json_object_del(v2_parameters, "additionalProperties");
    mc_json_put(&schemas, "V2Parameters", v2_parameters);
    add_answers(&schemas, served, offered);

    // clang-format off
    json_t *additions = json_pack("{s{ss} s{s{s{so}}} s{so s{s{s{s[o]}}}}}",
        "info", "version", MC_VERSION,
        "paths", "/predict", "post", "parameters", query_parameters(parameters),
        "components", "schemas", schemas,
                      "parameters", "name", "schema", "enum", mc_json_text(served->name));
    // clang-format on
    if (needs_key)
        mc_json_put(&additions, "security", json_pack("[{s[]}{s[]}]", "bearer", "header"));
    json_t *document = json_loadb(skeleton, MC_EMBEDDED_SIZE(skeleton), 0, NULL);
    if (json_object_update_recursive(document, additions) != 0) {
        json_decref(document);
        document = NULL;
    }
    json_decref(additions);
    json_decref(parameters);
    return document;
}
