#include "core/text/tokenizer.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

#include "core/base/sizes.h"
#include "core/text/folder.h"
#include "core/text/keras.h"
#include "core/text/pipeline.h"

struct mc_tokenizer {
    mc_tokenizer_kind kind;
    uint64_t hash;
    mc_pipeline pipeline; /* Hugging Face */
    mc_post_processor post_processor;
    mc_keras_words keras;
};

static mc_status read_document(mc_tokenizer *self, json_t *document, mc_error *error) {
    if (mc_fields_equals(json_object_get(document, "class_name"), "Tokenizer")) {
        self->kind = MC_TOKENIZER_KERAS;
        return mc_keras_legacy_load(&self->keras, json_object_get(document, "config"), error);
    }
    if (!json_is_object(json_object_get(document, "model")))
        return mc_fail(
            error, MC_INVALID,
            "the tokenizer is neither a Hugging Face tokenizer.json nor a Keras Tokenizer.to_json()");
    self->kind = MC_TOKENIZER_HUGGING_FACE;
    const json_t *direction = json_object_get(json_object_get(document, "truncation"), "direction");
    self->post_processor.truncate_left = mc_fields_equals(direction, "Left");
    MC_TRY(mc_post_processor_load(&self->post_processor, json_object_get(document, "post_processor"), error));
    return mc_pipeline_load(&self->pipeline, document, error);
}

/* A common way to save a Keras tokenizer is json.dump(tokenizer.to_json()), which wraps it in a string. */
static mc_status read_files(mc_tokenizer *self, mc_tokenizer_files files, mc_error *error) {
    json_t *wrapper = NULL, *document;
    mc_utf8 file = files.tokenizer_json;
    if (file.size && file.data[0] == '"')
        wrapper = json_loadb(file.data, file.size, JSON_DECODE_ANY, NULL);
    if (wrapper)
        files.tokenizer_json = mc_fields_text(wrapper);
    mc_status status = mc_tokenizer_files_read(&files, &document, error);
    if (status == MC_OK)
        status = read_document(self, document, error);
    json_decref(document);
    json_decref(wrapper);
    return status;
}

static mc_status keep_if_loaded(mc_tokenizer **tokenizer, mc_status status) {
    if (status != MC_OK) {
        mc_tokenizer_free(*tokenizer);
        *tokenizer = NULL;
    }
    return status;
}

static uint64_t hash_texts(const mc_utf8 *texts, size_t count, uint64_t hash) {
    for (size_t i = 0; i < count; i++)
        hash = XXH3_64bits_withSeed(texts[i].data, texts[i].size, hash);
    return hash;
}

static uint64_t hash_files(const mc_tokenizer_files *files) {
    const mc_utf8 texts[] = {files->tokenizer_json,
                             files->vocab_txt,
                             files->vocab_json,
                             files->merges_txt,
                             files->tokenizer_config_json,
                             files->special_tokens_map_json,
                             files->added_tokens_json};
    return hash_texts(texts, MC_COUNT(texts), 0);
}

static uint64_t hash_layer(const mc_text_vectorization *layer) {
    const size_t options[] = {layer->lower,       layer->strip_punctuation,      layer->split,
                              layer->output_mode, layer->output_sequence_length, layer->pad_to_max_tokens};
    uint64_t hash = XXH3_64bits(options, sizeof options);
    hash = XXH3_64bits_withSeed(layer->ngram_widths, layer->ngram_width_count * sizeof(size_t), hash);
    hash = XXH3_64bits_withSeed(layer->idf_weights, layer->idf_weight_count * sizeof(float), hash);
    return hash_texts(layer->vocabulary, layer->vocabulary_size, hash);
}

mc_status mc_tokenizer_load(const mc_tokenizer_files *files, mc_tokenizer **tokenizer, mc_error *error) {
    *tokenizer = calloc(1, sizeof **tokenizer);
    if (!*tokenizer)
        return mc_fail_memory(error);
    (*tokenizer)->hash = hash_files(files);
    return keep_if_loaded(tokenizer, read_files(*tokenizer, *files, error));
}

mc_status mc_tokenizer_from_layer(const mc_text_vectorization *layer, mc_tokenizer **tokenizer,
                                  mc_error *error) {
    *tokenizer = calloc(1, sizeof **tokenizer);
    if (!*tokenizer)
        return mc_fail_memory(error);
    (*tokenizer)->kind = MC_TOKENIZER_KERAS_LAYER;
    (*tokenizer)->hash = hash_layer(layer);
    return keep_if_loaded(tokenizer, mc_keras_layer_load(&(*tokenizer)->keras, layer, error));
}

void mc_tokenizer_free(mc_tokenizer *tokenizer) {
    if (!tokenizer)
        return;
    mc_pipeline_free(&tokenizer->pipeline);
    mc_post_processor_free(&tokenizer->post_processor);
    mc_keras_words_free(&tokenizer->keras);
    free(tokenizer);
}

mc_tokenizer_kind mc_tokenizer_kind_of(const mc_tokenizer *tokenizer) {
    return tokenizer->kind;
}

uint64_t mc_tokenizer_hash(const mc_tokenizer *tokenizer) {
    return tokenizer->hash;
}

size_t mc_tokenizer_id_count(const mc_tokenizer *tokenizer) {
    if (tokenizer->kind != MC_TOKENIZER_HUGGING_FACE)
        return tokenizer->keras.id_count;
    return mc_size_max(tokenizer->pipeline.added.id_count, tokenizer->post_processor.id_count);
}

/* Appends to an array of mc_raw_token for Hugging Face, and of mc_token for Keras. */
static mc_status tokenize(const mc_tokenizer *self, mc_utf8 text, mc_buffer *tokens, mc_error *error) {
    mc_buffer chars = {0};
    mc_status status = mc_chars_decode(text, &chars, error);
    if (status == MC_OK) {
        if (self->kind == MC_TOKENIZER_HUGGING_FACE)
            status = mc_pipeline_tokenize(&self->pipeline, mc_chars_of(&chars), tokens, error);
        else if (self->kind == MC_TOKENIZER_KERAS)
            mc_keras_legacy_tokenize(&self->keras, mc_chars_of(&chars), tokens);
        else
            mc_keras_layer_tokenize(&self->keras, mc_chars_of(&chars), tokens);
    }
    mc_buffer_free(&chars);
    return tokens->failed ? mc_fail_memory(error) : status;
}

mc_status mc_tokenizer_encode(const mc_tokenizer *tokenizer, mc_utf8 text, mc_utf8 pair, size_t max_tokens,
                              mc_encoding *encoding, mc_error *error) {
    *encoding = (mc_encoding){0};
    bool is_pair = pair.data != NULL, is_keras = tokenizer->kind != MC_TOKENIZER_HUGGING_FACE;
    if (is_pair && is_keras)
        return mc_fail(error, MC_INVALID, "a Keras tokenizer takes one text, and not a pair");
    mc_buffer tokens[2] = {{0}, {0}};
    mc_status status = tokenize(tokenizer, text, &tokens[0], error);
    if (status == MC_OK && is_keras) {
        size_t count = MC_LENGTH(&tokens[0], mc_token);
        *encoding = (mc_encoding){.tokens = MC_ITEMS(&tokens[0], mc_token),
                                  .count = max_tokens ? mc_size_min(count, max_tokens) : count,
                                  .full_count = count};
        return MC_OK;
    }
    if (status == MC_OK && is_pair)
        status = tokenize(tokenizer, pair, &tokens[1], error);
    if (status == MC_OK)
        status = mc_post_process(&tokenizer->post_processor, tokens, is_pair, max_tokens, encoding, error);
    mc_buffer_free(&tokens[0]);
    mc_buffer_free(&tokens[1]);
    return status;
}

void mc_encoding_free(mc_encoding *encoding) {
    free(encoding->tokens);
    *encoding = (mc_encoding){0};
}

mc_placed_tokens mc_encoding_place(const mc_encoding *encoding, const mc_sequence_padding *padding,
                                   size_t max_tokens) {
    size_t kept = mc_size_min(encoding->count, mc_size_min(max_tokens, padding->length));
    mc_placed_tokens placed = {encoding->tokens, kept, .length = padding->length};
    if (!padding->truncate_post && kept < encoding->count)
        placed.tokens += encoding->count - kept;
    if (!padding->pad_post)
        placed.first = padding->length - kept;
    return placed;
}

void mc_placed_ids(const mc_placed_tokens *placed, float pad_value, float *ids) {
    for (size_t i = 0; i < placed->length; i++)
        ids[i] = pad_value;
    for (size_t i = 0; i < placed->count; i++)
        ids[placed->first + i] = (float)placed->tokens[i].id;
}

void mc_tokenizer_bag_of_words(const mc_tokenizer *tokenizer, const mc_encoding *encoding, mc_text_mode mode,
                               float *bag) {
    const mc_keras_words *words = &tokenizer->keras;
    assert(tokenizer->kind != MC_TOKENIZER_HUGGING_FACE && mode != MC_TEXT_IDS);
    assert(mode != MC_TEXT_TF_IDF || words->idf);
    memset(bag, 0, words->id_count * sizeof *bag);
    for (size_t i = 0; i < encoding->count; i++)
        bag[encoding->tokens[i].id]++;
    for (size_t id = 0; id < words->id_count; id++) {
        double count = bag[id];
        if (count == 0)
            continue;
        if (mode == MC_TEXT_BINARY)
            bag[id] = 1;
        else if (mode == MC_TEXT_FREQUENCY)
            bag[id] = (float)(count / (double)encoding->count);
        else if (mode == MC_TEXT_TF_IDF && tokenizer->kind == MC_TOKENIZER_KERAS)
            bag[id] = (float)((1 + log(count)) * words->idf[id]);
        else if (mode == MC_TEXT_TF_IDF)
            bag[id] = (float)(count * words->idf[id]);
    }
}
