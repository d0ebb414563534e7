/* The first line is the "inputs" of a model folder, as an object, and the rest is a raw input in JSON. */
#include <assert.h>
#include <math.h>

#include "core/encode/build.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void encode(const mc_encoder *encoder, size_t ports, const char *text, size_t size) {
    const mc_encode_options options = {.max_steps = 16, .tokens = true};
    mc_buffer input = {0};
    mc_buffer_append(&input, text, size);
    mc_encoded encoded = {0};
    const mc_raw_kind kinds[] = {MC_RAW_JSON, MC_RAW_TEXT, MC_RAW_FILE};
    for (size_t i = 0; i < 3; i++) {
        mc_raw raw = {.kind = kinds[i], .data = input.data, .size = size};
        mc_encode_cost cost;
        mc_error error;
        if (mc_encoder_probe(encoder, &raw, &options, &cost, &error) != MC_OK ||
            cost.working_bytes > 1 << 26 ||
            mc_encoder_encode(encoder, &raw, &options, &encoded, &error) != MC_OK)
            continue;
        size_t count = encoded.values.size / sizeof(float);
        assert(count <= cost.values && encoded.shapes.size == ports * sizeof(mc_shape));
        for (size_t j = 0; j < count; j++)
            assert(isfinite(((const float *)(void *)encoded.values.data)[j]));
    }
    mc_encoded_free(&encoded);
    mc_buffer_free(&input);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    mc_port ports[] = {
        {"row", MC_FLOAT32, .shape = {1, {4}}},
        {"window", MC_FLOAT32, .shape = {2, {MC_DYNAMIC, 2}}},
        {"ids", MC_INT32, .shape = {1, {MC_DYNAMIC}}},
        {"image", MC_FLOAT32, .shape = {3, {2, 2, 3}}},
    };
    const char *text = (const char *)data, *line_end = size ? memchr(text, '\n', size) : NULL;
    if (!line_end)
        return 0;
    json_t *document = json_loadb(text, (size_t)(line_end - text), 0, NULL);
    for (size_t first = 0; document && first <= 4; first++) { /* each port alone, and then all four */
        const mc_signature signature = {.inputs = {ports + first % 4, first < 4 ? 1 : 4}};
        mc_preprocessing preprocessing = {0};
        mc_encoder *encoder;
        mc_error error;
        if (mc_preprocessing_read(&preprocessing, document, &error) == MC_OK &&
            mc_encoder_new(&preprocessing, &signature, NULL, &encoder, &error) == MC_OK) {
            json_decref(mc_encoder_features_json(encoder));
            encode(encoder, signature.inputs.count, line_end + 1, size - (size_t)(line_end + 1 - text));
            mc_encoder_free(encoder);
        }
        mc_preprocessing_free(&preprocessing);
    }
    json_decref(document);
    return 0;
}
