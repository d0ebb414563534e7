/* TextVectorization, which becomes the tokenizer of the model's encoder. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/formats/keras/base/inputs.h"
#include "core/formats/keras/layers/categories.h"
#include "core/formats/keras/layers/classes.h"
#include "core/formats/keras/layers/tree.h"
#include "core/formats/keras/layers/vocabulary.h"

enum { MAX_NGRAM_WIDTHS = 16 };

/* The position among `choices`, whose first is for None. The option may also be the user's own function,
 * which
 * `layer` can declare to be one of them. */
static int read_step(mc_keras_layer *layer, const char *key, const char *const *choices) {
    const json_t *option = mc_keras_json_get(layer->config, key);
    if (!option)
        return 0;
    const char *name =
        mc_keras_json_text(option, "config", json_is_string(option) ? json_string_value(option) : "?");
    const char *builtin = mc_keras_builtin_for(layer->reader, name);
    for (int i = 0; choices[i]; i++)
        if ((builtin || json_is_string(option)) && !strcmp(builtin ? builtin : name, choices[i]))
            return i;
    mc_keras_refuse(
        layer,
        "its %s, '%.80s', is Python code, which mcdrop never runs. If a built-in one does the same to "
        "your texts, name it: {@layer} %.80s=%s",
        key, name, mc_keras_without_package(name), choices[1]);
    return 0;
}

static mc_text_mode read_mode(mc_keras_layer *layer) {
    static const mc_text_mode modes[] = {
        [MC_KERAS_INT] = MC_TEXT_IDS,
        [MC_KERAS_MULTI_HOT] = MC_TEXT_BINARY,
        [MC_KERAS_COUNT] = MC_TEXT_COUNT,
        [MC_KERAS_TF_IDF] = MC_TEXT_TF_IDF,
    };
    mc_keras_output_mode mode = mc_keras_read_output_mode(layer);
    if (mode == MC_KERAS_ONE_HOT)
        mc_keras_refuse(layer,
                        "output_mode='one_hot' is not supported; use 'int', and CategoryEncoding after it");
    return modes[mode];
}

/* A number n stands for all widths from 1 to n. Returns how many there are. */
static size_t read_ngram_widths(mc_keras_layer *layer, size_t widths[MAX_NGRAM_WIDTHS]) {
    json_t *given = mc_keras_json_get(layer->config, "ngrams");
    bool is_list = json_is_array(given);
    size_t count = is_list ? json_array_size(given) : (size_t)mc_keras_integer(layer, "ngrams", 0);
    if (count > MAX_NGRAM_WIDTHS) {
        mc_keras_refuse(layer, "ngrams may have at most %d widths", MAX_NGRAM_WIDTHS);
        return 0;
    }
    for (size_t i = 0; i < count; i++)
        widths[i] = is_list ? (size_t)mc_keras_to_integer(layer, json_array_get(given, i), "ngrams") : i + 1;
    return count;
}

/* All but the vocabulary and its weights. */
static mc_text_vectorization read_options(mc_keras_layer *layer, size_t widths[MAX_NGRAM_WIDTHS]) {
    enum { NONE, BOTH, LOWER, STRIP };
    static const mc_text_split splits[] = {MC_SPLIT_NONE, MC_SPLIT_WHITESPACE, MC_SPLIT_CHARACTER};
    int standardize = read_step(
        layer, "standardize",
        (const char *[]){"none", "lower_and_strip_punctuation", "lower", "strip_punctuation", NULL});
    mc_text_vectorization options = {
        .lower = standardize == BOTH || standardize == LOWER,
        .strip_punctuation = standardize == BOTH || standardize == STRIP,
        .split = splits[read_step(layer, "split", (const char *[]){"none", "whitespace", "character", NULL})],
        .ngram_widths = widths,
        .ngram_width_count = read_ngram_widths(layer, widths),
        .output_mode = read_mode(layer),
        .output_sequence_length = (size_t)mc_keras_integer(layer, "output_sequence_length", 0),
    };
    if (mc_keras_flag(layer, "pad_to_max_tokens", false))
        options.pad_to_max_tokens = (size_t)mc_keras_integer(layer, "max_tokens", 0);
    return options;
}

static void prepare_text(mc_keras_layer *layer) {
    size_t widths[MAX_NGRAM_WIDTHS];
    mc_keras_choice(layer, "encoding", (const char *[]){"utf-8", "utf8", NULL});
    mc_keras_declare_vocabulary(layer, read_options(layer, widths).output_mode == MC_TEXT_TF_IDF);
}

/* NULL once the graph has failed. */
static mc_tokenizer *make_tokenizer(mc_keras_layer *layer, mc_text_vectorization options) {
    mc_graph *graph = layer->reader->graph;
    json_t *specials =
        options.output_mode == MC_TEXT_IDS ? json_pack("[ss]", "", "[UNK]") : json_pack("[s]", "[UNK]");
    json_t *tokens = mc_keras_vocabulary(layer, specials, false);
    size_t count = json_array_size(tokens);
    mc_utf8 *vocabulary = calloc(count + 1, sizeof *vocabulary);
    if (!vocabulary)
        mc_graph_fail(graph, MC_NO_MEMORY, "out of memory");
    for (size_t i = 0; vocabulary && i < count; i++)
        vocabulary[i] = (mc_utf8){json_string_value(json_array_get(tokens, i)),
                                  json_string_length(json_array_get(tokens, i))};
    options.vocabulary = vocabulary;
    options.vocabulary_size = count;
    if (options.output_mode == MC_TEXT_TF_IDF) {
        options.idf_weight_count =
            options.pad_to_max_tokens ? options.pad_to_max_tokens : count + json_array_size(specials);
        options.idf_weights =
            mc_graph_data(graph, mc_keras_idf_weights(layer, (int64_t)options.idf_weight_count));
    }
    mc_tokenizer *tokenizer = NULL;
    if (mc_graph_status(graph) == MC_OK)
        mc_keras_check(layer, mc_tokenizer_from_layer(&options, &tokenizer, layer->reader->import->error));
    free(vocabulary);
    json_decref(tokens);
    json_decref(specials);
    return tokenizer;
}

/* `given` is the shape of the strings. A text that is not split keeps that. */
static mc_shape output_shape(const mc_text_vectorization *options, const mc_tokenizer *tokenizer,
                             mc_shape given) {
    if (options->output_mode != MC_TEXT_IDS)
        return MC_SHAPE(1, (int64_t)mc_tokenizer_id_count(tokenizer));
    if (options->output_sequence_length)
        return MC_SHAPE(1, (int64_t)options->output_sequence_length);
    return options->split == MC_SPLIT_NONE ? given : MC_SHAPE(1, MC_DYNAMIC);
}

/* Keras numbers the inputs that the author did not name: "input_layer_5", "text_vectorization_input". */
static bool is_automatic(const char *name) {
    const char *ending = strrchr(name, '_');
    return !strncmp(name, "input_layer", strlen("input_layer")) || !strcmp(name, "input") ||
           (!strncmp(name, "input_", strlen("input_")) && isdigit((unsigned char)ending[1])) ||
           (!strncmp(name, "text_vectorization", strlen("text_vectorization")) && !strcmp(ending, "_input"));
}

static mc_value text_vectorization(mc_keras_call *call) {
    mc_keras_layer *layer = call->layer;
    mc_keras_reader *reader = layer->reader;
    mc_keras_tensor raw = call->inputs[0];
    if (!mc_keras_is_raw(raw))
        return mc_keras_refuse(layer,
                               "it must take a string input of the model as it is; start the model with "
                               "keras.Input((1,), dtype=\"string\")");
    mc_shape given = mc_keras_raw_shape(reader, raw);
    if (given.rank > 2 || mc_shape_count(&given) != 1)
        return mc_keras_refuse(layer, "it must take one text for each input, and not the shape %s",
                               mc_shape_format(&given).text);
    size_t widths[MAX_NGRAM_WIDTHS];
    mc_text_vectorization options = read_options(layer, widths);
    mc_text_input text = {.tokenizer = make_tokenizer(layer, options), .mode = options.output_mode};
    if (!text.tokenizer)
        return MC_NO_VALUE;
    call->output_dtype = text.mode == MC_TEXT_IDS ? MC_KERAS_INT64 : MC_KERAS_FLOAT32;
    mc_keras_encoded port = mc_keras_add_encoded(layer, raw, mc_keras_port_type(call->output_dtype),
                                                 output_shape(&options, text.tokenizer, given));
    text.port = port.name;
    text.feature = mc_keras_raw_name(reader, raw);
    if (reader->input_count == 1 && is_automatic(text.feature))
        text.feature = NULL;
    mc_keras_check(layer,
                   mc_preprocessing_add_text(&reader->import->preprocessing, &text, reader->import->error));
    return port.value;
}

const mc_keras_class mc_keras_text_classes[] = {
    {"TextVectorization", prepare_text, .translate = text_vectorization},
    {0},
};
