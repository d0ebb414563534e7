/* The schema of a prediction. No field is required, since the parameter `fields` can leave out any. */
#include "core/answer/tokens.h"
#include "server/api/schema.h"

static json_t *element_schema(const mc_output_info *output, mc_field_type type) {
    switch (type) {
    case MC_FIELD_FLOAT:
        return mc_schema_of("number");
    case MC_FIELD_COUNT:
        return mc_schema_of("integer");
    case MC_FIELD_LABEL:
        return json_pack("{ssso}", "type", "string", "enum", mc_json_names(&output->classes));
    case MC_FIELD_TEXT:
        return mc_schema_of("string");
    case MC_FIELD_FLAG:
        return mc_schema_of("boolean");
    case MC_FIELD_CLASS:
    case MC_FIELD_SET:
        break;
    }
    return mc_schema_integer(0, (json_int_t)output->class_count - 1);
}

static json_t *or_null(json_t *schema) {
    mc_json_put(&schema, "type", json_pack("[Os]", json_object_get(schema, "type"), "null"));
    return schema;
}

static mc_shape shape_of(const mc_output_info *output, const mc_answer_field *field) {
    mc_shape shape = mc_field_shape(field, output->head, &output->shape, MC_DYNAMIC, MC_DYNAMIC);
    if (field->field->type == MC_FIELD_SET) /* JSON lists its members */
        shape.dims[shape.rank - 1] = MC_DYNAMIC;
    return shape;
}

static void add_field(json_t **object, const mc_output_info *output, const mc_answer_field *listed) {
    const mc_field *field = listed->field;
    /* `top` is a list of objects, each of which has one element of its fields. */
    mc_shape shape = listed->group == MC_GROUP_TOP ? (mc_shape){0} : shape_of(output, listed);
    json_t *schema = mc_schema_nest(element_schema(output, field->type), &shape, 0);
    mc_schema_add(
        object, field->name,
        mc_schema_described(field->is_spread || field->type == MC_FIELD_TEXT ? or_null(schema) : schema,
                            field->help),
        false);
    if (field->type == MC_FIELD_SET && output->classes.count)
        mc_schema_add(object, "prediction_set_labels",
                      mc_schema_nest(element_schema(output, MC_FIELD_LABEL), &shape, 0), false);
}

static void add_output(json_t **object, const mc_served *served, size_t index) {
    const mc_output_info *output = &served->info->outputs[index];
    for (mc_group group = 0; group < MC_GROUP_COUNT; group++) {
        json_t *members = mc_schema_object();
        const mc_answer_field *last = NULL;
        for (size_t i = 0; i < served->field_names.count; i++) {
            if (served->fields[i].output != index || served->fields[i].group != group ||
                mc_field_is_of_input(&served->fields[i]))
                continue;
            last = &served->fields[i];
            add_field(group ? &members : object, output, last);
        }
        if (!group || !last) {
            json_decref(members);
            continue;
        }
        mc_shape shape = group == MC_GROUP_TOP ? shape_of(output, last) : (mc_shape){0};
        mc_schema_add(object, mc_group_name(group), mc_schema_nest(members, &shape, 0), false);
    }
}

void mc_schema_add_prediction(json_t **object, const mc_served *served) {
    const mc_model_info *info = served->info;
    mc_schema_add(object, "id", mc_schema_reference("Id"), false);
    mc_schema_add(object, "truncated",
                  mc_schema_described(mc_schema_of("boolean"), "Whether the text was cut, with truncate"),
                  false);
    if (mc_model_tags_tokens(info))
        mc_schema_add(object, "tokens", mc_schema_list(mc_schema_reference("Token"), 0, 0), false);
    for (size_t i = 0; i < served->field_names.count; i++)
        if (mc_field_is_of_input(&served->fields[i]))
            add_field(object, info->outputs, &served->fields[i]);
    if (info->output_count == 1) {
        add_output(object, served, 0);
        return;
    }
    json_t *outputs = mc_schema_object();
    for (size_t i = 0; i < info->output_count; i++) {
        json_t *output = mc_schema_object(), *name = mc_json_text(info->outputs[i].name);
        add_output(&output, served, i);
        mc_schema_add(&outputs, json_string_value(name), output, true);
        json_decref(name);
    }
    mc_schema_add(object, "outputs", outputs, true);
}
