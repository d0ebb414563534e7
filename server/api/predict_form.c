/* Reads a multipart form that was sent to /predict. Each file is an input. For a model with several
 * features, the parts that are named after them make one record instead. Other parts are parameters. */
#include <stdio.h>

#include "core/base/index.h"
#include "core/base/sizes.h"
#include "core/encode/features.h"
#include "server/api/multipart.h"
#include "server/api/predict.h"

typedef struct {
    mc_inference *inference;
    mc_raw *fields; /* of the record, once a part has named one */
    mc_form_part first_input;
    size_t input_count;
} form_contents;

typedef enum { PARAMETER, INPUT, FIELD } part_role;

static part_role role_of(const mc_encoder *encoder, const mc_form_part *part, size_t *feature) {
    *feature = mc_encoder_find(encoder, part->name, strlen(part->name));
    if (*feature != MC_NOT_FOUND)
        return mc_encoder_describe(encoder)->feature_count > 1 ? FIELD : INPUT;
    bool is_named_input = strcmp(part->name, "input") == 0 || strcmp(part->name, "inputs") == 0;
    return part->is_file || is_named_input ? INPUT : PARAMETER;
}

static mc_raw raw_of(const mc_form_part *part, const mc_feature *feature) {
    bool is_image = feature->kind == MC_FEATURE_IMAGE || (part->is_file && feature->kind != MC_FEATURE_TEXT);
    return (mc_raw){.kind = is_image ? MC_RAW_FILE : MC_RAW_TEXT, .data = part->data, .size = part->size};
}

static mc_status read_parameter(mc_inference *inference, const mc_form_part *part) {
    if (!mc_parameter_find(part->name))
        return mc_refuse(
            &inference->problem, MC_PROBLEM_UNKNOWN_PARAMETER,
            "the form's part '%s' is no file, none of the inputs (%s) and none of the parameters %s",
            part->name, mc_encoder_list(inference->inputs.encoder).text, mc_parameter_names().text);
    char text[MC_MAX_NAMES_BYTES + 1]; /* what is cut to this is too long for any */
    snprintf(text, sizeof text, "%.*s", (int)mc_size_min(part->size, sizeof text), part->data);
    return mc_parameters_read_query(&inference->parameters, part->name, text, &inference->problem);
}

static mc_status read_field(form_contents *found, const mc_form_part *part, size_t feature) {
    mc_inputs *inputs = &found->inference->inputs;
    const mc_encoder_info *takes = mc_encoder_describe(inputs->encoder);
    if (!found->fields)
        found->fields = mc_inputs_allocate(inputs, takes->feature_count, sizeof *found->fields);
    if (!found->fields)
        return MC_NO_MEMORY;
    if (found->fields[feature].kind != MC_RAW_ABSENT)
        return mc_refuse(inputs->problem, MC_PROBLEM_BAD_REQUEST,
                         "the form has '%s' twice; it holds one record, and a batch of them needs JSON",
                         part->name);
    found->fields[feature] = raw_of(part, &takes->features[feature]);
    return MC_OK;
}

/* Reads all but the inputs, which it counts. */
static mc_status survey(mc_multipart form, form_contents *found) {
    mc_inference *inference = found->inference;
    for (;;) {
        mc_form_part part;
        mc_error error;
        MC_TRY(mc_problem_adopt(&inference->problem, mc_multipart_next(&form, &part, &error), &error,
                                MC_PROBLEM_BAD_REQUEST));
        if (!part.data)
            return MC_OK;
        size_t feature;
        part_role role = role_of(inference->inputs.encoder, &part, &feature);
        if (role == PARAMETER)
            MC_TRY(read_parameter(inference, &part));
        else if (role == FIELD)
            MC_TRY(read_field(found, &part, feature));
        else if (found->input_count++ == 0)
            found->first_input = part;
    }
}

static void list_inputs(mc_multipart form, mc_inputs *inputs) {
    mc_form_part part;
    mc_error error;
    size_t feature;
    for (mc_raw *raw = inputs->raw; mc_multipart_next(&form, &part, &error) == MC_OK && part.data;)
        if (role_of(inputs->encoder, &part, &feature) == INPUT)
            *raw++ = raw_of(&part, mc_encoder_describe(inputs->encoder)->features);
}

mc_status mc_predict_open_form(mc_inference *inference) {
    mc_inputs *inputs = &inference->inputs;
    mc_multipart form;
    mc_error error;
    mc_status status =
        mc_multipart_open(&form, inference->content_type, inference->body.data, inference->body.size, &error);
    MC_TRY(mc_problem_adopt(inputs->problem, status, &error, MC_PROBLEM_BAD_REQUEST));
    form_contents found = {.inference = inference};
    MC_TRY(survey(form, &found));

    const mc_form_part *first = &found.first_input;
    inputs->key = "files";
    if (found.fields && found.input_count)
        return mc_refuse(inputs->problem, MC_PROBLEM_BAD_REQUEST,
                         "the form's part '%s' is none of the inputs %s", first->name,
                         mc_encoder_list(inputs->encoder).text);
    if (found.fields) {
        MC_TRY(mc_inputs_from_raw(inputs, 1, false));
        inputs->raw[0] = (mc_raw){.kind = MC_RAW_RECORD, .fields = found.fields};
        return MC_OK;
    }
    if (found.input_count == 0)
        return mc_refuse(inputs->problem, MC_PROBLEM_BAD_REQUEST,
                         "the form has no file; with curl, send one as -F file=@PATH");
    if (found.input_count == 1 && mc_npy_detect(first->data, first->size))
        return mc_predict_open_npy(inputs, first->data, first->size);
    MC_TRY(mc_inputs_from_raw(inputs, found.input_count,
                              found.input_count > 1 || strcmp(first->name, "inputs") == 0));
    list_inputs(form, inputs);
    return MC_OK;
}
