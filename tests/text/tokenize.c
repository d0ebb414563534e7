/* Lets the Python tests call core/text. The first line of input is a JSON object that describes a tokenizer:
 * {"folder": PATH}, or {"layer": {...}} with the fields of mc_text_vectorization. Each later line is
 * {"text", "pair", "max_tokens", "padding", "bag"}, and gets one line of JSON in reply. */
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/file.h"
#include "core/base/sizes.h"
#include "core/text/tokenizer.h"

static void *allocate(size_t count, size_t size) {
    void *block = calloc(count + 1, size);
    if (!block)
        abort();
    return block;
}

static mc_utf8 text_of(const json_t *string) {
    return (mc_utf8){json_string_value(string), json_string_length(string)};
}

static size_t number(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_true(value) ? 1 : (size_t)json_integer_value(value);
}

static mc_status load_folder(const char *folder, mc_tokenizer **tokenizer, mc_error *error) {
    static const char *const names[] = {
        "tokenizer.json",          "vocab.txt",        "vocab.json", "merges.txt", "tokenizer_config.json",
        "special_tokens_map.json", "added_tokens.json"};
    mc_buffer contents[MC_COUNT(names)] = {{0}};
    mc_utf8 texts[MC_COUNT(names)] = {{0}};
    for (size_t i = 0; i < MC_COUNT(names); i++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/%s", folder, names[i]);
        if (mc_file_read(path, 1 << 30, &contents[i], error) == MC_OK)
            texts[i] = (mc_utf8){contents[i].data, contents[i].size};
    }
    const mc_tokenizer_files files = {texts[0], texts[1], texts[2], texts[3], texts[4], texts[5], texts[6]};
    mc_status status = mc_tokenizer_load(&files, tokenizer, error);
    for (size_t i = 0; i < MC_COUNT(names); i++)
        mc_buffer_free(&contents[i]);
    return status;
}

static mc_status load_layer(const json_t *json, mc_tokenizer **tokenizer, mc_error *error) {
    const json_t *tokens = json_object_get(json, "vocabulary"), *idf = json_object_get(json, "idf_weights");
    const json_t *ngrams = json_object_get(json, "ngram_widths");
    mc_utf8 *vocabulary = allocate(json_array_size(tokens), sizeof *vocabulary);
    float *weights = allocate(json_array_size(idf), sizeof *weights);
    size_t *widths = allocate(json_array_size(ngrams), sizeof *widths);
    for (size_t i = 0; i < json_array_size(tokens); i++)
        vocabulary[i] = text_of(json_array_get(tokens, i));
    for (size_t i = 0; i < json_array_size(idf); i++)
        weights[i] = (float)json_number_value(json_array_get(idf, i));
    for (size_t i = 0; i < json_array_size(ngrams); i++)
        widths[i] = (size_t)json_integer_value(json_array_get(ngrams, i));
    const mc_text_vectorization layer = {.lower = number(json, "lower"),
                                         .strip_punctuation = number(json, "strip_punctuation"),
                                         .split = (mc_text_split)number(json, "split"),
                                         .ngram_widths = widths,
                                         .ngram_width_count = json_array_size(ngrams),
                                         .output_mode = (mc_text_mode)number(json, "output_mode"),
                                         .vocabulary = vocabulary,
                                         .vocabulary_size = json_array_size(tokens),
                                         .idf_weights = weights,
                                         .idf_weight_count = json_array_size(idf),
                                         .output_sequence_length = number(json, "output_sequence_length"),
                                         .pad_to_max_tokens = number(json, "pad_to_max_tokens")};
    mc_status status = mc_tokenizer_from_layer(&layer, tokenizer, error);
    free(vocabulary);
    free(weights);
    free(widths);
    return status;
}

static void print_values(const mc_tokenizer *tokenizer, const mc_encoding *encoding, const json_t *request) {
    const json_t *pad = json_object_get(request, "padding");
    const mc_sequence_padding padding = {number(pad, "length"), number(pad, "pad_post"),
                                         number(pad, "truncate_post"), (float)number(pad, "value")};
    mc_text_mode mode = (mc_text_mode)number(request, "bag");
    size_t count = mode == MC_TEXT_IDS ? padding.length : mc_tokenizer_id_count(tokenizer);
    float *values = allocate(count, sizeof *values);
    mc_placed_tokens placed = mc_encoding_place(encoding, &padding, SIZE_MAX);
    if (mode == MC_TEXT_IDS)
        mc_placed_ids(&placed, padding.value, values);
    else
        mc_tokenizer_bag_of_words(tokenizer, encoding, mode, values);
    for (size_t i = 0; i < count; i++)
        printf("%s%.9g", i ? "," : "", values[i]);
    free(values);
}

static void answer(const mc_tokenizer *tokenizer, const json_t *request) {
    mc_encoding encoding;
    mc_error error;
    if (mc_tokenizer_encode(tokenizer, text_of(json_object_get(request, "text")),
                            text_of(json_object_get(request, "pair")), number(request, "max_tokens"),
                            &encoding, &error) != MC_OK) {
        printf("{\"error\":\"%s\"}\n", error.message);
        return;
    }
    printf("{\"full_count\":%zu,\"tokens\":[", encoding.full_count);
    for (size_t i = 0; i < encoding.count; i++) {
        mc_token token = encoding.tokens[i];
        printf("%s[%u,%u,%u,%u,%d,%d]", i ? "," : "", token.id, token.type_id, token.start, token.end,
               token.special, token.in_pair);
    }
    printf("],\"values\":[");
    print_values(tokenizer, &encoding, request);
    printf("]}\n");
    mc_encoding_free(&encoding);
}

static json_t *read_line(void) {
    return json_loadf(stdin, JSON_ALLOW_NUL | JSON_DISABLE_EOF_CHECK, NULL);
}

int main(void) {
    json_t *description = read_line();
    const char *folder = json_string_value(json_object_get(description, "folder"));
    mc_tokenizer *tokenizer;
    mc_error error;
    mc_status status = folder ? load_folder(folder, &tokenizer, &error)
                              : load_layer(json_object_get(description, "layer"), &tokenizer, &error);
    json_decref(description);
    if (status != MC_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 2;
    }
    for (json_t *request = read_line(); request; request = read_line()) {
        answer(tokenizer, request);
        json_decref(request);
    }
    mc_tokenizer_free(tokenizer);
    return 0;
}
