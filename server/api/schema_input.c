/* The schema of one input: each of the forms that the model's encoder takes. */
#include <float.h>

#include "server/api/schema.h"

/* `port` is NULL for a value that a transform takes. */
static json_t *value_schema(const mc_port *port) {
    if (port && port->token_count)
        return mc_schema_integer(0, (json_int_t)port->token_count - 1);
    if (port && port->type == MC_BOOL)
        return json_pack("{s[bbii]}", "enum", false, true, 0, 1);
    if (port && port->type != MC_FLOAT32)
        return mc_schema_of("integer");
    return json_pack("{sssfsf}", "type", "number", "minimum", -(double)FLT_MAX, "maximum", (double)FLT_MAX);
}

static void add_tensor(json_t **forms, const mc_port *port, const mc_shape *shape, size_t max_steps) {
    mc_json_push(forms, mc_schema_nest(value_schema(port), shape, max_steps));
    if (shape->rank > 1 && !mc_shape_is_dynamic(shape))
        mc_json_push(forms, mc_schema_nest(value_schema(port), &MC_SHAPE((int64_t)mc_shape_count(shape)), 0));
}

static json_t *image_schema(void) {
    json_t *image = mc_schema_object();
    mc_schema_add(&image, "b64", json_pack("{ssss}", "type", "string", "contentEncoding", "base64"), true);
    return mc_schema_described(image, "A PNG, JPEG or WebP file");
}

/* `facts` is the feature's entry in /model. An unknown category may be allowed, so those are examples. */
static json_t *feature_schema(const mc_feature *feature, const json_t *facts, size_t max_steps) {
    json_t *forms = json_array();
    if (feature->port)
        add_tensor(&forms, feature->port, &feature->port->shape, max_steps);
    if (feature->kind == MC_FEATURE_NUMBER)
        mc_json_push(&forms, json_pack("{s[ss]}", "type", "number", "boolean"));
    else if (feature->kind == MC_FEATURE_CATEGORY)
        mc_json_push(&forms, json_pack("{s[sss]sO*}", "type", "string", "number", "boolean", "examples",
                                       json_object_get(facts, "categories")));
    else if (feature->kind == MC_FEATURE_DATE)
        mc_json_push(&forms, mc_schema_described(mc_schema_of("string"), "An ISO 8601 date"));
    else if (feature->kind == MC_FEATURE_TEXT)
        mc_json_push(&forms, mc_schema_of("string"));
    else if (feature->kind == MC_FEATURE_IMAGE)
        mc_json_push(&forms, image_schema());
    else if (!feature->port)
        mc_json_push(&forms, mc_schema_of("array"));
    if (feature->optional || json_is_true(json_object_get(facts, "nullable")))
        mc_json_push(&forms, mc_schema_of("null"));
    return json_pack("{so}", "anyOf", forms);
}

static json_t *record_schema(const mc_encoder_info *takes, const json_t *facts, size_t max_steps) {
    json_t *record = mc_schema_object();
    for (size_t i = 0; i < takes->feature_count; i++) {
        const mc_feature *feature = &takes->features[i];
        json_t *name = mc_json_text(feature->name);
        mc_schema_add(&record, json_string_value(name),
                      feature_schema(feature, json_array_get(facts, i), max_steps), !feature->optional);
        json_decref(name);
    }
    json_object_del(record, "additionalProperties"); /* other keys are ignored */
    return takes->window == 1 ? record : mc_schema_nest(record, &MC_SHAPE(takes->window), max_steps);
}

json_t *mc_schema_input(const mc_served *served) {
    const mc_encoder_info *takes = mc_encoder_describe(served->info->encoder);
    size_t max_steps = served->limits.max_steps;
    json_t *facts = mc_encoder_features_json(served->info->encoder), *forms = facts ? json_array() : NULL;
    if (takes->tensor_shape)
        add_tensor(&forms, takes->tensor_is_direct ? served->info->signature->inputs.items : NULL,
                   takes->tensor_shape, max_steps);
    bool stands_alone =
        takes->feature_count == 1 || (takes->feature_count == 2 && takes->features[1].optional);
    if (stands_alone && takes->features->kind == MC_FEATURE_TEXT)
        mc_json_push(&forms, mc_schema_of("string"));
    if (stands_alone && takes->features->kind == MC_FEATURE_IMAGE)
        mc_json_push(&forms, image_schema());
    mc_json_push(&forms, record_schema(takes, facts, max_steps));
    json_decref(facts);
    return mc_schema_described(json_pack("{so}", "anyOf", forms),
                               "One input. A tensor's axes of size 1 may also be added or left out.");
}
