#include "server/api/openapi.h"

#include <ctype.h>
#include <stdio.h>

#include "config/embed.h"
#include "core/base/sizes.h"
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
        json_t *schema = mc_schema_integer((json_int_t)row->least, (json_int_t)served->limits.max_samples);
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

/* With several models, each one's schemas have a prefix. */
typedef struct {
    const mc_served *served;
    char prefix[96];
    json_t **schemas;
} scope;

typedef struct {
    char text[128];
} schema_name;

static schema_name name_in(const scope *own, const char *name) {
    schema_name whole;
    snprintf(whole.text, sizeof whole.text, "%s%s", own->prefix, name);
    return whole;
}

static void define(const scope *own, const char *name, json_t *schema) {
    mc_json_put(own->schemas, name_in(own, name).text, schema);
}

static json_t *refer(const scope *own, const char *name) {
    return mc_schema_reference(name_in(own, name).text);
}

static void define_requests(const scope *own, const json_t *parameters) {
    size_t most = own->served->limits.max_inputs;
    define(own, "Tensor", mc_schema_input(own->served));
    json_t *single = extended(parameters, "input", refer(own, "Tensor"), true);
    json_t *batch = extended(parameters, "inputs", mc_schema_list(refer(own, "Tensor"), 1, most), true);
    mc_schema_add(&single, "id", mc_schema_reference("Id"), false);
    mc_schema_add(&batch, "ids", mc_schema_list(mc_schema_reference("Id"), 1, most), false);
    define(own, "SingleRequest", single);
    define(own, "BatchRequest", batch);
}

static void define_answers(const scope *own) {
    json_t *answer = mc_schema_object(), *prediction = mc_schema_object();
    mc_schema_add(&answer, "model", mc_schema_of("string"), true);
    mc_schema_add(&answer, "model_version", mc_schema_of("string"), true);
    mc_schema_add(&answer, "samples", mc_schema_of("integer"), true);
    mc_schema_add(&answer, "seed", mc_schema_of("integer"), true);
    if (own->served->loaded.calibration)
        mc_schema_add(&answer, "calibration_version", mc_schema_of("string"), true);
    define(own, "BatchAnswer",
           extended(answer, "predictions", mc_schema_list(refer(own, "Prediction"), 1, 0), true));
    mc_schema_add_prediction(&answer, own->served);
    define(own, "SingleAnswer", answer);
    mc_schema_add_prediction(&prediction, own->served);
    define(own, "Prediction", prediction);
}

/* These narrow the routes that have no path of their own for each model. */
static void define_for_only_model(const scope *own, const json_t *parameters) {
    json_t *v2_parameters = extended(parameters, "binary_data_output", mc_schema_of("boolean"), false);
    json_object_del(v2_parameters, "additionalProperties");
    define(own, "V2Parameters", v2_parameters);
    define(own, "V2OutputName", json_pack("{so}", "enum", mc_json_names(&own->served->field_names)));
}

/* Takes over `additions`, and makes the document NULL if they can't be merged into it. */
static void merge(json_t **document, json_t *additions) {
    if (json_object_update_recursive(*document, additions) != 0) {
        json_decref(*document);
        *document = NULL;
    }
    json_decref(additions);
}

static json_t *content_of(const scope *own, const char *single, const char *batch) {
    return json_pack("{s{s{s{s[oo]}}}}", "content", "application/json", "schema", "oneOf", refer(own, single),
                     refer(own, batch));
}

/* The skeleton's /predict, as this model's. */
static json_t *predict_path(const json_t *generic, const scope *own, json_t *parameters, const char *id) {
    json_t *path = json_deep_copy(generic);
    merge(&path, json_pack("{s{ss+ so so s{so}}}", "post", "operationId", own->prefix, id, "parameters",
                           query_parameters(parameters), "requestBody",
                           content_of(own, "SingleRequest", "BatchRequest"), "responses", "200",
                           content_of(own, "SingleAnswer", "BatchAnswer")));
    return path;
}

static void write_escaped(mc_buffer *path, const char *name) {
    for (const unsigned char *c = (const unsigned char *)name; *c; c++)
        mc_buffer_printf(path, isalnum(*c) || strchr("-._~", *c) ? "%c" : "%%%02X", *c);
}

/* A schema's name may have only some characters, so any other model's is told apart by its number. */
static void choose_prefix(scope *own, size_t number) {
    const char *name = own->served->name;
    size_t plain = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
    if (name[plain] || plain + 2 > sizeof own->prefix)
        snprintf(own->prefix, sizeof own->prefix, "model.%zu.", number);
    else
        snprintf(own->prefix, sizeof own->prefix, "%s.", name);
}

static void add_model(const scope *own, const json_t *generic, json_t **paths) {
    json_t *parameters = parameters_schema(own->served);
    define_requests(own, parameters);
    define_answers(own);
    mc_buffer path = {0};
    mc_buffer_puts(&path, "/models/");
    write_escaped(&path, own->served->name);
    mc_buffer_puts(&path, "/predict");
    mc_json_put(paths, path.failed ? NULL : path.data,
                predict_path(generic, own, parameters, "predict_by_name"));
    mc_buffer_free(&path);
    if (!*own->prefix) {
        define_for_only_model(own, parameters);
        mc_json_put(paths, "/predict", predict_path(generic, own, parameters, "predict"));
    }
    json_decref(parameters);
}

json_t *mc_openapi(const mc_registry *registry, bool needs_key) {
    json_t *document = json_loadb(skeleton, MC_EMBEDDED_SIZE(skeleton), 0, NULL);
    json_t *all_paths = json_object_get(document, "paths");
    json_t *schemas = json_object(), *paths = json_object(), *names = json_array();
    for (size_t i = 0; i < registry->count; i++) {
        scope own = {.served = registry->models[i].served, .schemas = &schemas};
        if (!own.served)
            continue;
        if (!registry->only)
            choose_prefix(&own, i);
        add_model(&own, json_object_get(all_paths, "/predict"), &paths);
        mc_json_push(&names, mc_json_text(own.served->name));
    }
    static const char *const for_only_model[] = {"/predict", "/model", "/invocations"};
    for (size_t i = 0; !registry->only && i < MC_COUNT(for_only_model); i++)
        json_object_del(all_paths, for_only_model[i]);
    // clang-format off
    merge(&document, json_pack("{s{ss} so s{so s{s{s{so}}}}}",
        "info", "version", MC_VERSION,
        "paths", paths,
        "components", "schemas", schemas,
                      "parameters", "name", "schema", "enum", names));
    // clang-format on
    if (needs_key)
        mc_json_put(&document, "security", json_pack("[{s[]}{s[]}]", "bearer", "header"));
    return document;
}
