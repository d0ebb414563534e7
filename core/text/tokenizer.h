/* Turns text into a model's token ids, as Hugging Face's `tokenizers` or Keras does. A tokenizer keeps
 * nothing of what it was made from and never changes, so any number of threads may use it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/base/error.h"

enum {
    MC_MAX_TEXT_BYTES = 1 << 20,
    MC_MAX_TOKEN_IDS = 1 << 24, /* so that a float holds every id exactly */
};

typedef struct mc_tokenizer mc_tokenizer;

/* UTF-8 that the caller owns. It needs no NUL at the end. `data` is NULL for a file or text that is absent.
 */
typedef struct {
    const char *data;
    size_t size;
} mc_utf8;

/* ---- Making a tokenizer. A stage or an option that mcdrop lacks is MC_UNSUPPORTED, and is named. */

/* The files of a Hugging Face folder. The first present of these is used: tokenizer.json, vocab.txt, and
 * vocab.json with merges.txt. The other three are optional, and amend it as they do in `transformers`. */
typedef struct {
    mc_utf8 tokenizer_json; /* may also be a Keras Tokenizer.to_json() */
    mc_utf8 vocab_txt, vocab_json, merges_txt;
    mc_utf8 tokenizer_config_json, special_tokens_map_json, added_tokens_json;
} mc_tokenizer_files;

mc_status mc_tokenizer_load(const mc_tokenizer_files *files, mc_tokenizer **tokenizer, mc_error *error);

/* What a Keras model takes: the ids in order, or a bag of words, which has one number for each id. */
typedef enum {
    MC_TEXT_IDS,       /* TextVectorization's "int", and texts_to_sequences */
    MC_TEXT_BINARY,    /* "multi_hot", and texts_to_matrix's "binary" */
    MC_TEXT_COUNT,     /* "count" */
    MC_TEXT_FREQUENCY, /* "freq" */
    MC_TEXT_TF_IDF,    /* "tf_idf" and "tfidf", each by its own formula */
} mc_text_mode;

typedef enum { MC_SPLIT_WHITESPACE, MC_SPLIT_CHARACTER, MC_SPLIT_NONE } mc_text_split;

/* A Keras TextVectorization layer. */
typedef struct {
    bool lower, strip_punctuation; /* `standardize` */
    mc_text_split split;
    const size_t *ngram_widths; /* ngrams=3 is {1, 2, 3}; None is no widths */
    size_t ngram_width_count;
    mc_text_mode output_mode;
    const mc_utf8 *vocabulary; /* with or without the "" and "[UNK]" that get_vocabulary() begins with */
    size_t vocabulary_size;
    const float *idf_weights; /* one for each entry of `vocabulary`, or for each number of the output */
    size_t idf_weight_count;
    size_t output_sequence_length; /* or 0 */
    size_t pad_to_max_tokens;      /* max_tokens if that option is on, or 0 */
} mc_text_vectorization;

mc_status mc_tokenizer_from_layer(const mc_text_vectorization *layer, mc_tokenizer **tokenizer,
                                  mc_error *error);

void mc_tokenizer_free(mc_tokenizer *tokenizer);

typedef enum { MC_TOKENIZER_HUGGING_FACE, MC_TOKENIZER_KERAS, MC_TOKENIZER_KERAS_LAYER } mc_tokenizer_kind;

mc_tokenizer_kind mc_tokenizer_kind_of(const mc_tokenizer *tokenizer);
/* Of what it was made from. It may change with any release. */
uint64_t mc_tokenizer_hash(const mc_tokenizer *tokenizer);
/* Every id is below this. It is also the length of a bag of words. */
size_t mc_tokenizer_id_count(const mc_tokenizer *tokenizer);

/* ---- Encoding */

typedef struct {
    uint32_t id, type_id;
    uint32_t start, end; /* in code points of the caller's text; both 0 for a special token */
    bool in_pair;        /* that text is the second of a pair */
    bool special;        /* not from the text: a template's [CLS] or [SEP], or a layer's padding */
} mc_token;

typedef struct {
    mc_token *tokens;
    size_t count;
    size_t full_count; /* what `count` would be without `max_tokens` */
} mc_encoding;

/* Encodes a text, or a pair if `pair.data` is not NULL. With a `max_tokens` other than 0, longer results are
 * truncated to it, special tokens included, and the longer text of a pair first. The padding and the maximum
 * length of a tokenizer.json are never applied; a layer's output_sequence_length always is.
 * Free the encoding after a success. */
mc_status mc_tokenizer_encode(const mc_tokenizer *tokenizer, mc_utf8 text, mc_utf8 pair, size_t max_tokens,
                              mc_encoding *encoding, mc_error *error);
void mc_encoding_free(mc_encoding *encoding);

/* Keras's pad_sequences. Its defaults are "pre", as here. */
typedef struct {
    size_t length;
    bool pad_post, truncate_post;
    float value;
} mc_sequence_padding;

/* `count` tokens from position `first` on, among `length` positions. The others are padding. */
typedef struct {
    const mc_token *tokens;
    size_t count, first, length;
} mc_placed_tokens;

/* Keeps at most `max_tokens`, and no more than the padding's length. */
mc_placed_tokens mc_encoding_place(const mc_encoding *encoding, const mc_sequence_padding *padding,
                                   size_t max_tokens);
/* Fills ids[placed->length]. */
void mc_placed_ids(const mc_placed_tokens *placed, float pad_value, float *ids);

/* Fills bag[mc_tokenizer_id_count()] from an encoding by a Keras tokenizer. `mode` is not MC_TEXT_IDS, and
 * for a layer it is the layer's own. */
void mc_tokenizer_bag_of_words(const mc_tokenizer *tokenizer, const mc_encoding *encoding, mc_text_mode mode,
                               float *bag);
