#include "server/api/openapi.h"

#include "config/embed.h"
#include "server/api/schema.h"

MC_EMBED(skeleton, "server/api/openapi.json");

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
        json_t *schema = mc_schema_integer((json_int_t)row->least, (json_int_t)served->limits->max_samples);
        mc_json_put(&schema, "default", json_integer((json_int_t)served->defaults.samples));
        return schema;
    }
    switch (row->type) {
    case MC_TAKES_WHOLE:
        return mc_schema_integer((json_int_t)row->least, (json_int_t)row->most);
    case MC_TAKES_POSITIVE:
        return json_pack("{sssi}", "type", "number", "exclusiveMinimum", 0);
    case MC_TAKES_SHARE:
        return json_pack("{sssisi}", "type", "number", "exclusiveMinimum", 0, "exclusiveMaximum", 1);
    case MC_TAKES_WORD:
        return words_schema(row->value);
    case MC_TAKES_NAMES:
        return json_pack("{sssisi}", "type", "string", "minLength", 1, "maxLength", MC_MAX_NAMES_BYTES - 1);
    case MC_TAKES_SWITCH:
        break;
    }
    return mc_schema_of("boolean");
}

/* Whether this model and its calibration can honour the parameter. */
static bool is_usable(const mc_served *served, mc_parameter_id id) {
    static const unsigned requirements[MC_PARAMETER_COUNT] = {[MC_PARAMETER_COVERAGE] = MC_REQUIRES_COVERAGE,
                                                              [MC_PARAMETER_MAX_ERROR] =
                                                                  MC_REQUIRES_MAX_ERROR,
                                                              [MC_PARAMETER_TOP_K] = MC_REQUIRES_TOP_K};
    for (size_t i = 0; i < served->field_names.count; i++)
        if (served->fields[i].field->requirements & requirements[id])
            return true;
    return !requirements[id];
}

static json_t *parameters_schema(const mc_served *served) {
    json_t *object = mc_schema_object();
    for (const mc_parameter *row = mc_parameter_table; row < mc_parameter_table + MC_PARAMETER_COUNT; row++)
        if (is_usable(served, row->id))
            mc_schema_add(&object, row->name, mc_schema_described(parameter_schema(served, row), row->help),
                          false);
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
    mc_schema_add(&copy, name, schema, required);
    return copy;
}

static void add_answers(json_t **schemas, const mc_served *served) {
    json_t *answer = mc_schema_object(), *prediction = mc_schema_object();
    mc_schema_add(&answer, "model", mc_schema_of("string"), true);
    mc_schema_add(&answer, "model_version", mc_schema_of("string"), true);
    mc_schema_add(&answer, "samples", mc_schema_of("integer"), true);
    mc_schema_add(&answer, "seed", mc_schema_of("integer"), true);
    if (served->loaded.calibration)
        mc_schema_add(&answer, "calibration_version", mc_schema_of("string"), true);
    mc_json_put(
        schemas, "BatchAnswer",
        extended(answer, "predictions", mc_schema_list(mc_schema_reference("Prediction"), 1, 0), true));
    mc_schema_add_prediction(&answer, served);
    mc_json_put(schemas, "SingleAnswer", answer);
    mc_schema_add_prediction(&prediction, served);
    mc_json_put(schemas, "Prediction", prediction);
    mc_json_put(schemas, "V2OutputName", json_pack("{so}", "enum", mc_json_names(&served->field_names)));
}

json_t *mc_openapi(const mc_served *served, bool needs_key) {
    json_t *parameters = parameters_schema(served), *schemas = json_object();
    mc_json_put(&schemas, "Tensor", mc_schema_input(served));
    size_t max_inputs = served->limits->max_inputs;
    json_t *single = extended(parameters, "input", mc_schema_reference("Tensor"), true);
    json_t *batch =
        extended(parameters, "inputs", mc_schema_list(mc_schema_reference("Tensor"), 1, max_inputs), true);
    mc_schema_add(&single, "id", mc_schema_reference("Id"), false);
    mc_schema_add(&batch, "ids", mc_schema_list(mc_schema_reference("Id"), 1, max_inputs), false);
    mc_json_put(&schemas, "SingleRequest", single);
    mc_json_put(&schemas, "BatchRequest", batch);
    json_t *v2_parameters = extended(parameters, "binary_data_output", mc_schema_of("boolean"), false);
    json_object_del(v2_parameters, "additionalProperties");
    mc_json_put(&schemas, "V2Parameters", v2_parameters);
    add_answers(&schemas, served);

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
