#include "core/formats/keras/layers/vocabulary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/decode.h"
#include "core/formats/keras/base/inputs.h"

static const char vocabulary_file[] = "vocabulary.txt", idf_weights[] = "vars/idf_weights";

/* A vocabulary that was given as a path is a string in the config. */
static json_t *given_vocabulary(const mc_keras_layer *layer) {
    json_t *given = json_object_get(layer->config, "vocabulary");
    return json_is_array(given) ? given : NULL;
}

void mc_keras_declare_vocabulary(mc_keras_layer *layer, bool has_idf_weights) {
    mc_keras_reader *reader = layer->reader;
    reader->has_lookups = true;
    if (!given_vocabulary(layer) && !reader->archive->has_assets)
        mc_keras_refuse(layer, "its vocabulary is not in this file, as only a .keras file holds one that was "
                               "adapted or read from a path. Save the whole model as .keras");
    if (has_idf_weights && !reader->archive->by_path && reader->version >= MC_KERAS(3, 0))
        mc_keras_refuse(layer, "an .h5 file lacks its idf_weights; save the model as .keras");
    if (!given_vocabulary(layer))
        mc_keras_declare_by_path(layer, vocabulary_file);
    if (has_idf_weights)
        mc_keras_declare_by_path(layer, idf_weights);
}

mc_value mc_keras_idf_weights(mc_keras_layer *layer, int64_t depth) {
    return mc_keras_weight(layer, idf_weights, MC_SHAPE(depth));
}

/* Python writes the file in the encoding of the machine, which on Windows is seldom UTF-8. `encoding` is no
 * help: it is for the user's data, and would garble the vocabulary of any other model. */
static mc_status decode(mc_keras_layer *layer, const mc_buffer *file, mc_buffer *text) {
    mc_error *error = layer->reader->import->error;
    mc_buffer_append(text, file->data, file->size);
    if (text->failed)
        return mc_fail_memory(error);
    mc_decoder decoder = {0};
    mc_status status = mc_decoder_open(&decoder, NULL, error);
    if (status == MC_OK)
        status = mc_decode(&decoder, text, 0, true, error);
    if (status == MC_OK && decoder.stuck)
        status = mc_fail(
            error, MC_INVALID,
            "its vocabulary is not in UTF-8, as Keras wrote it in the machine's own encoding. Save the model "
            "from a Python that was started with PYTHONUTF8=1, or convert each vocabulary.txt in the zip");
    mc_decoder_close(&decoder);
    return status;
}

/* On Windows every line break is "\r\n". */
static bool has_windows_line_breaks(const char *text, const char *end) {
    for (const char *at = text; (at = memchr(at, '\n', (size_t)(end - at))); at++)
        if (at == text || at[-1] != '\r')
            return false;
    return true;
}

static json_t *parse_token(const char *line, size_t length, bool of_integers) {
    if (!of_integers)
        return json_stringn_nocheck(line, length);
    char *end;
    double number = strtod(line, &end);
    return end == line + length && length > 0 && isfinite(number) ? json_real(number) : json_null();
}

/* A token that is itself a line break, as with split="character", reads as two empty lines. */
static bool append_line(json_t *tokens, const char *line, size_t length, bool of_integers) {
    json_t *last = json_array_get(tokens, json_array_size(tokens) - 1);
    if (length == 0 && json_is_string(last) && json_string_length(last) == 0)
        return json_string_set(last, "\n") == 0;
    return json_array_append_new(tokens, parse_token(line, length, of_integers)) == 0;
}

static json_t *split_lines(const mc_buffer *text, size_t skipped, bool of_integers) {
    const char *line = text->data, *end = text->data + text->size;
    bool is_from_windows = has_windows_line_breaks(line, end);
    json_t *tokens = json_array();
    for (size_t number = 0; tokens && line <= end; number++) {
        const char *line_break = memchr(line, '\n', (size_t)(end - line));
        size_t length = (size_t)((line_break ? line_break : end) - line);
        size_t own_length = line_break && is_from_windows ? length - 1 : length;
        if (number >= skipped && !append_line(tokens, line, own_length, of_integers)) {
            json_decref(tokens);
            return NULL;
        }
        line += length + 1;
    }
    return tokens;
}

static json_t *read_file(mc_keras_layer *layer, size_t special_count, bool of_integers) {
    mc_buffer text = {0};
    mc_status status = decode(layer, &mc_keras_slot_array(layer, vocabulary_file)->text, &text);
    mc_keras_check(layer, status);
    json_t *tokens = status == MC_OK ? split_lines(&text, special_count, of_integers) : NULL;
    mc_buffer_free(&text);
    return tokens;
}

static json_t *read_config(const json_t *given, const json_t *specials) {
    size_t first = json_array_size(specials);
    for (size_t i = 0; i < json_array_size(specials); i++)
        if (!json_equal(json_array_get(given, i), json_array_get(specials, i)))
            first = 0;
    json_t *tokens = json_array();
    for (size_t i = first; tokens && i < json_array_size(given); i++)
        if (json_array_append(tokens, json_array_get(given, i)) != 0) {
            json_decref(tokens);
            return NULL;
        }
    return tokens;
}

static bool is_token(const json_t *token, bool of_integers) {
    if (!of_integers)
        return json_is_string(token);
    double number = json_real_value(token);
    return json_is_real(token) && number == floor(number) && fabs(number) < 0x1p53;
}

static void check_tokens(mc_keras_layer *layer, const json_t *tokens, size_t special_count,
                         bool of_integers) {
    size_t count = json_array_size(tokens);
    for (size_t i = 0; i < count; i++)
        if (!is_token(json_array_get(tokens, i), of_integers)) {
            mc_keras_refuse(layer, "entry %zu of its vocabulary is not %s", special_count + i,
                            of_integers ? "a whole number below 2^53" : "a string");
            return;
        }
    int64_t found = (int64_t)(special_count + count),
            stated = mc_keras_integer(layer, "vocabulary_size", found);
    if (count == 0)
        mc_keras_refuse(layer, "its vocabulary is empty; call adapt() before saving the model");
    else if (stated != found)
        mc_keras_refuse(
            layer,
            "its vocabulary has %jd entries in the file, and %jd by its config. Keras can't save a "
            "token that holds a line break; give the layer its vocabulary as a list",
            (intmax_t)found, (intmax_t)stated);
}

json_t *mc_keras_vocabulary(mc_keras_layer *layer, const json_t *specials, bool of_integers) {
    mc_graph *graph = layer->reader->graph;
    if (mc_graph_status(graph) != MC_OK)
        return NULL;
    json_t *given = given_vocabulary(layer);
    json_t *tokens =
        given ? read_config(given, specials) : read_file(layer, json_array_size(specials), of_integers);
    if (!tokens || !specials)
        mc_graph_fail(graph, MC_NO_MEMORY, "out of memory");
    check_tokens(layer, tokens, json_array_size(specials), of_integers);
    if (mc_keras_spend(layer->reader, json_array_size(tokens)))
        return tokens;
    json_decref(tokens);
    return NULL;
}
