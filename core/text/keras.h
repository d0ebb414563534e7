/* Keras's two tokenizers, which look up whole words: the TextVectorization layer, and the older Tokenizer. */
#pragma once

#include "core/text/chars.h"
#include "core/text/fields.h"

/* Start from {0}, and free it even after a failure. */
typedef struct {
    mc_string_table vocabulary;
    size_t id_count;
    uint32_t unknown_id; /* MC_ABSENT leaves unknown words out */
    double *idf;         /* [id_count], or NULL for a layer in another mode than tf_idf */
    bool lower;
    mc_text_split split; /* for a Tokenizer, MC_SPLIT_WHITESPACE stands for its own separator */
    struct {
        bool strip_punctuation, has_mask_id;
        mc_buffer ngram_widths; /* an array of size_t */
        size_t sequence_length;
    } layer;
    struct {
        mc_string_table filters; /* of code points */
        bool filters_ascii[128]; /* the same for ASCII, which most text is */
        mc_buffer separator;     /* an array of mc_char */
    } legacy;
} mc_keras_words;

void mc_keras_words_free(mc_keras_words *words);

/* The tokenize functions append to an array of mc_token. */

mc_status mc_keras_layer_load(mc_keras_words *words, const mc_text_vectorization *layer, mc_error *error);
void mc_keras_layer_tokenize(const mc_keras_words *words, mc_chars text, mc_buffer *tokens);

/* `config` is that member of Tokenizer.to_json(). */
mc_status mc_keras_legacy_load(mc_keras_words *words, json_t *config, mc_error *error);
void mc_keras_legacy_tokenize(const mc_keras_words *words, mc_chars text, mc_buffer *tokens);

/* Adds the token whose key is `utf8` and which stands for `first` to `last`. Empties `utf8`. */
void mc_keras_add_word(const mc_keras_words *words, mc_buffer *utf8, mc_char first, mc_char last,
                       mc_buffer *tokens);
