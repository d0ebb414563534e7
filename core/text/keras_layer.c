/* TextVectorization. Its letter case, punctuation and whitespace are ASCII's alone, as in TensorFlow. */
#include <assert.h>
#include <stdlib.h>

#include "core/base/sizes.h"
#include "core/text/keras.h"
#include "core/text/unicode.h"

enum { MAX_NGRAM_WIDTH = 16 };

static void standardize(const mc_keras_words *self, mc_chars text, mc_buffer *out) {
    for (size_t i = 0; i < text.count; i++) {
        mc_char c = text.at[i];
        if (self->lower && c.code >= 'A' && c.code <= 'Z')
            c.code += 'a' - 'A';
        if (!self->layer.strip_punctuation || !mc_is_ascii_punctuation(c.code))
            mc_chars_push(out, c.code, c.origin);
    }
}

static bool separates(const mc_keras_words *self, mc_char c) {
    return self->split == MC_SPLIT_WHITESPACE && c.code < 0x80 && mc_is_whitespace(c.code);
}

/* Appends to an array of mc_chars. */
static void split(const mc_keras_words *self, mc_chars text, mc_buffer *words) {
    for (size_t start = 0, end; start < text.count; start = end) {
        end = start + 1;
        if (separates(self, text.at[start]))
            continue;
        while (self->split != MC_SPLIT_CHARACTER && end < text.count && !separates(self, text.at[end]))
            end++;
        MC_PUSH(words, mc_chars, text.at + start, end - start);
    }
}

static void add_ngrams(const mc_keras_words *self, const mc_chars *words, size_t count, size_t width,
                       mc_buffer *tokens) {
    mc_buffer utf8 = {0};
    assert(width > 0);
    for (size_t start = 0; start < count && start + width <= count; start++) {
        for (size_t i = 0; i < width; i++) {
            if (i)
                mc_buffer_puts(&utf8, " ");
            mc_chars_encode(words[start + i], &utf8);
        }
        mc_chars last = words[start + width - 1];
        mc_keras_add_word(self, &utf8, words[start].at[0], last.at[last.count - 1], tokens);
    }
    mc_buffer_free(&utf8);
}

void mc_keras_layer_tokenize(const mc_keras_words *words, mc_chars text, mc_buffer *tokens) {
    mc_buffer standardized = {0}, parts = {0};
    standardize(words, text, &standardized);
    split(words, mc_chars_of(&standardized), &parts);
    for (size_t i = 0; i < MC_LENGTH(&words->layer.ngram_widths, size_t); i++)
        add_ngrams(words, MC_ITEMS(&parts, mc_chars), MC_LENGTH(&parts, mc_chars),
                   MC_ITEMS(&words->layer.ngram_widths, size_t)[i], tokens);
    if (words->split == MC_SPLIT_NONE &&
        !parts.size) { /* an unsplit text is one token, even if it is empty */
        bool is_mask = words->layer.has_mask_id;
        MC_PUSH(tokens, mc_token, .id = is_mask ? 0 : words->unknown_id, .special = is_mask);
    }
    size_t length = words->layer.sequence_length;
    if (length) {
        tokens->size = mc_size_min(tokens->size, length * sizeof(mc_token));
        for (size_t i = MC_LENGTH(tokens, mc_token); i < length; i++)
            MC_PUSH(tokens, mc_token, .special = true);
    }
    tokens->failed |= standardized.failed || parts.failed;
    mc_buffer_free(&standardized);
    mc_buffer_free(&parts);
}

static mc_status set_ngrams(mc_keras_words *self, const mc_text_vectorization *layer, mc_error *error) {
    if (layer->ngram_width_count && layer->split == MC_SPLIT_NONE)
        return mc_fail(error, MC_UNSUPPORTED, "mcdrop lacks TextVectorization's ngrams with split=None");
    for (size_t i = 0; i < layer->ngram_width_count; i++) {
        size_t width = layer->ngram_widths[i];
        if (i >= MAX_NGRAM_WIDTH || width < 1 || width > MAX_NGRAM_WIDTH)
            return mc_fail(error, MC_UNSUPPORTED, "TextVectorization's ngrams must be from 1 to %d",
                           MAX_NGRAM_WIDTH);
        MC_PUSH(&self->layer.ngram_widths, size_t, width);
    }
    if (!layer->ngram_width_count)
        MC_PUSH(&self->layer.ngram_widths, size_t, 1);
    return self->layer.ngram_widths.failed ? mc_fail_memory(error) : MC_OK;
}

static bool has_entry(const mc_text_vectorization *layer, size_t index, const char *token) {
    if (index >= layer->vocabulary_size || layer->vocabulary[index].size != strlen(token))
        return false;
    return !*token || memcmp(layer->vocabulary[index].data, token, strlen(token)) == 0;
}

/* A vocabulary that was given without "[UNK]" has no weight for it, and Keras takes the mean of the others.
 */
static mc_status set_idf(mc_keras_words *self, const mc_text_vectorization *layer, size_t used_ids,
                         mc_error *error) {
    size_t count = layer->idf_weight_count;
    bool lacks_unknown = count == layer->vocabulary_size && count < used_ids;
    if (!lacks_unknown && count != used_ids && count != self->id_count)
        return mc_fail(error, MC_INVALID, "TextVectorization has %zu idf_weights for a vocabulary of %zu",
                       count, layer->vocabulary_size);
    self->idf = calloc(self->id_count, sizeof *self->idf);
    if (!self->idf)
        return mc_fail_memory(error);
    for (size_t i = 0; i < count; i++) {
        self->idf[i + lacks_unknown] = layer->idf_weights[i];
        if (lacks_unknown)
            self->idf[0] += layer->idf_weights[i] / (double)count;
    }
    return MC_OK;
}

mc_status mc_keras_layer_load(mc_keras_words *words, const mc_text_vectorization *layer, mc_error *error) {
    if (!layer->vocabulary_size)
        return mc_fail(error, MC_INVALID,
                       "TextVectorization has no vocabulary; adapt it before saving the model");
    if (layer->vocabulary_size > MC_MAX_TOKEN_IDS - 2 || layer->pad_to_max_tokens > MC_MAX_TOKEN_IDS)
        return mc_fail(error, MC_TOO_LARGE, "TextVectorization has more than %d tokens", MC_MAX_TOKEN_IDS);
    if (layer->output_sequence_length > MC_MAX_TEXT_BYTES)
        return mc_fail(error, MC_TOO_LARGE, "TextVectorization's output_sequence_length is over %d",
                       MC_MAX_TEXT_BYTES);
    bool gives_ids = layer->output_mode == MC_TEXT_IDS;
    words->lower = layer->lower;
    words->split = layer->split;
    words->layer.strip_punctuation = layer->strip_punctuation;
    words->layer.has_mask_id = gives_ids;
    words->layer.sequence_length = gives_ids ? layer->output_sequence_length : 0;
    MC_TRY(set_ngrams(words, layer, error));

    /* The ids begin with the mask, which a bag of words lacks, and the unknown token. */
    words->unknown_id = gives_ids ? 1 : 0;
    size_t reserved = words->unknown_id + 1, used_ids = reserved;
    bool lists_reserved =
        has_entry(layer, words->unknown_id, "[UNK]") && (!gives_ids || has_entry(layer, 0, ""));
    for (size_t i = lists_reserved ? reserved : 0; i < layer->vocabulary_size; i++) {
        mc_utf8 token = layer->vocabulary[i];
        MC_TRY(mc_string_table_put(&words->vocabulary, token.data, token.size, (uint32_t)used_ids++, error));
        if (words->vocabulary.count != used_ids - reserved)
            return mc_fail(error, MC_INVALID, "entry %zu of TextVectorization's vocabulary repeats another",
                           i);
    }
    words->id_count = used_ids;
    if (!gives_ids && layer->pad_to_max_tokens) {
        if (layer->pad_to_max_tokens < used_ids)
            return mc_fail(error, MC_INVALID, "TextVectorization's vocabulary is larger than its max_tokens");
        words->id_count = layer->pad_to_max_tokens;
    }
    return layer->output_mode == MC_TEXT_TF_IDF ? set_idf(words, layer, used_ids, error) : MC_OK;
}
