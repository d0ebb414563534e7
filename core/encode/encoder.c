/* Finds an input's features, whatever its form, and runs the recipes on them. */
#include "core/encode/encoder.h"

#include "core/base/index.h"
#include "core/base/sizes.h"
#include "core/encode/recipe.h"

const mc_encoder_info *mc_encoder_describe(const mc_encoder *encoder) {
    return &encoder->info;
}

size_t mc_encoder_find(const mc_encoder *encoder, const char *name, size_t length) {
    return mc_features_find(&encoder->features, name, length);
}

mc_feature_list mc_encoder_list(const mc_encoder *encoder) {
    return mc_features_list(&encoder->features);
}

json_t *mc_encoder_features_json(const mc_encoder *encoder) {
    json_t *features = mc_features_json(&encoder->features);
    for (size_t i = 0; features && i < encoder->recipe_count; i++) {
        if (!encoder->recipes[i].kind->describe(&encoder->recipes[i], features)) {
            json_decref(features);
            return NULL;
        }
    }
    return features;
}

void mc_encoded_free(mc_encoded *encoded) {
    mc_buffer_free(&encoded->values);
    mc_buffer_free(&encoded->shapes);
    mc_buffer_free(&encoded->tokens);
    mc_buffer_free(&encoded->text);
    for (size_t i = 0; i < MC_COUNT(encoded->scratch); i++)
        mc_buffer_free(&encoded->scratch[i]);
}

/* {"text": ...} stands for the only text, whatever its name. A pair must not be dropped unnoticed. */
static mc_status find_text(const mc_encoding_call *call, const mc_raw *input, mc_raw *text) {
    mc_buffer *spare = &call->out->scratch[MC_SCRATCH_STRING];
    mc_raw pair = {0};
    if (mc_encoder_find(call->encoder, "text_pair", strlen("text_pair")) == MC_NOT_FOUND)
        MC_TRY(mc_object_get(input, "text_pair", &pair, spare, call->error));
    if (mc_raw_mark(&pair) == '"')
        return mc_fail(call->error, MC_INVALID, "'text_pair': the model takes one text, and not a pair");
    return text->kind == MC_RAW_ABSENT ? mc_object_get(input, "text", text, spare, call->error) : MC_OK;
}

/* Besides a record, an object may be the only feature itself: a text, or an image as {"b64": ...}. */
static mc_status split_object(const mc_encoding_call *call, const mc_raw *input, mc_raw *fields) {
    const mc_encoder *encoder = call->encoder;
    mc_buffer *spare = &call->out->scratch[MC_SCRATCH_STRING];
    size_t only = encoder->only_feature;
    MC_TRY(mc_features_split(&encoder->features, input, fields, spare, call->error));
    if (only == MC_NOT_FOUND)
        return MC_OK;
    mc_feature_kind kind = encoder->features.items[only].kind;
    if (kind == MC_FEATURE_TEXT)
        return find_text(call, input, &fields[only]);
    if (fields[only].kind != MC_RAW_ABSENT)
        return MC_OK;
    mc_raw file = *input;
    if (kind != MC_FEATURE_IMAGE) /* so that the message can say why the model takes no file */
        MC_TRY(mc_object_get(input, "b64", &file, spare, call->error));
    if (file.kind != MC_RAW_ABSENT)
        fields[only] = *input;
    return MC_OK;
}

/* Sets the call's `fields` or `rows`. */
static mc_status find_features(mc_encoding_call *call, const mc_raw *input) {
    const mc_encoder *encoder = call->encoder;
    const mc_features *features = &encoder->features;
    if (input->kind == MC_RAW_RECORD) {
        call->fields = input->fields;
        return mc_features_require(features, call->fields, call->error);
    }
    mc_raw *fields = mc_call_scratch(call, MC_SCRATCH_FIELDS, features->count, sizeof *fields);
    if (!fields)
        return mc_fail_memory(call->error);
    call->fields = memset(fields, 0, features->count * sizeof *fields);
    char mark = mc_raw_mark(input);
    if (mark == '{') {
        MC_TRY(split_object(call, input, fields));
        return mc_features_require(features, fields, call->error);
    }
    bool is_list = mark == '[' || input->kind == MC_RAW_TENSOR;
    if (is_list && encoder->recipe_count == 1 && encoder->recipes->table.sources)
        call->rows = input;
    else if (encoder->only_feature != MC_NOT_FOUND)
        fields[encoder->only_feature] = *input;
    else
        return mc_call_fail_shape(call, "the model takes a record with the keys %s, but this is %s",
                                  mc_features_list(features).text, mc_raw_name(input));
    return MC_OK;
}

/* Its bytes, with a binary number counted as the two that its text would take at least. */
static size_t size_of(const mc_encoder *encoder, const mc_raw *input) {
    if (input->kind == MC_RAW_TENSOR)
        return mc_size_mul(2, mc_shape_count(input->shape));
    size_t size = mc_size_add(input->size, 2);
    for (size_t i = 0; input->kind == MC_RAW_RECORD && i < encoder->features.count; i++)
        size = mc_size_add(size, size_of(encoder, &input->fields[i]));
    return size;
}

static mc_status probe(mc_encoding_call *call, const mc_raw *input, mc_encode_cost *total) {
    const mc_encoder *encoder = call->encoder;
    size_t size = size_of(encoder, input);
    *total = (mc_encode_cost){.working_bytes = encoder->features.count * sizeof(mc_raw)};
    if (encoder->takes_images)
        MC_TRY(find_features(call, input));
    for (const mc_recipe *recipe = encoder->recipes; recipe < encoder->recipes + encoder->recipe_count;
         recipe++) {
        mc_encode_cost cost;
        MC_TRY(recipe->kind->probe(recipe, call, size, &cost));
        total->values = mc_size_add(total->values, cost.values);
        total->working_bytes = mc_size_add(total->working_bytes, cost.working_bytes);
        total->cost_us += cost.cost_us;
    }
    if (encoder->needs_ordering)
        total->working_bytes = mc_size_add(total->working_bytes, mc_size_mul(total->values, sizeof(float)));
    return MC_OK;
}

mc_status mc_encoder_probe(const mc_encoder *encoder, const mc_raw *input, const mc_encode_options *options,
                           mc_encode_cost *cost, mc_error *error) {
    mc_encoded scratch = {0};
    mc_status status =
        probe(&(mc_encoding_call){encoder, options, .out = &scratch, .error = error}, input, cost);
    mc_encoded_free(&scratch);
    return status;
}

/* Moves the tensors and their shapes from the recipes' order into the ports'. */
static mc_status put_in_order(const mc_encoding_call *call) {
    mc_encoded *out = call->out;
    size_t ports = call->encoder->signature->inputs.count, starts[MC_MAX_INPUT_PORTS + 1];
    mc_shape *shapes = mc_call_scratch(call, MC_SCRATCH_CELLS, ports, sizeof *shapes);
    char *values = mc_call_scratch(call, MC_SCRATCH_BYTES, out->values.size, 1);
    if (!shapes || !values)
        return mc_fail_memory(call->error);
    memcpy(shapes, out->shapes.data, out->shapes.size);
    memcpy(values, out->values.data, out->values.size);
    starts[0] = 0;
    for (size_t place = 0; place < ports; place++)
        starts[place + 1] = starts[place] + mc_shape_count(&shapes[place]) * sizeof(float);
    out->values.size = out->shapes.size = 0;
    for (size_t port = 0; port < ports; port++) {
        size_t place = call->encoder->places[port];
        mc_buffer_append(&out->values, values + starts[place], starts[place + 1] - starts[place]);
        mc_buffer_append(&out->shapes, &shapes[place], sizeof *shapes);
    }
    return MC_OK;
}

mc_status mc_encoder_encode(const mc_encoder *encoder, const mc_raw *input, const mc_encode_options *options,
                            mc_encoded *encoded, mc_error *error) {
    encoded->values.size = encoded->shapes.size = encoded->tokens.size = encoded->text.size = 0;
    encoded->truncated = encoded->wrong_shape = false;
    mc_encoding_call call = {encoder, options, .out = encoded, .error = error};
    if (encoder->info.tensor_is_direct && mc_raw_is_tensor(input)) {
        MC_TRY(mc_tensor_encode(encoder->recipes->port, input, &call));
    } else {
        MC_TRY(find_features(&call, input));
        for (size_t i = 0; i < encoder->recipe_count; i++)
            MC_TRY(encoder->recipes[i].kind->encode(&encoder->recipes[i], &call));
    }
    if (encoder->needs_ordering)
        MC_TRY(put_in_order(&call));
    mc_status status = mc_signature_check_shapes(encoder->signature, (void *)encoded->shapes.data, error);
    encoded->wrong_shape = status != MC_OK;
    return status;
}
