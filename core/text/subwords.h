/* The `model` of a tokenizer.json, which splits a word into pieces of the vocabulary. Start from {0}. */
#pragma once

#include "core/text/chars.h"
#include "core/text/fields.h"

typedef struct {
    uint32_t id;
    uint32_t start, end; /* characters of the word */
} mc_subword;

/* A word to split, and memory that the next word reuses. Start from {0}. */
typedef struct {
    size_t length; /* in characters; at least 1 */
    mc_buffer utf8;
    mc_buffer offsets; /* size_t [length + 1]: where each character starts in `utf8` */
    mc_buffer pieces;  /* the result, an array of mc_subword */
    mc_buffer scratch[2];
} mc_word;

typedef struct mc_subwords mc_subwords;
struct mc_subwords {
    void (*split)(const mc_subwords *model, mc_word *word);
    mc_string_table vocabulary;
    size_t id_count;
    uint32_t unknown_id; /* BPE may have MC_ABSENT */
    struct {
        mc_string_table continuations; /* the pieces that have the prefix "##", without it */
        size_t max_word_chars;
    } wordpiece;
    struct {
        mc_string_table ranks; /* from two ids to the place of their merge in the list */
        uint32_t *merged_ids;  /* by rank */
        bool fuse_unknown, ignore_merges;
    } bpe;
    struct {
        double *scores; /* log probabilities, by id */
        double unknown_score;
        size_t longest_chars;
        bool byte_fallback;
    } unigram;
};

/* Free the model even after a failure. */
mc_status mc_subwords_load(mc_subwords *model, json_t *json, mc_error *error);
void mc_subwords_free(mc_subwords *model);

/* Leaves the result in word->pieces. */
mc_status mc_subwords_split(const mc_subwords *model, mc_chars text, mc_word *word, mc_error *error);
void mc_word_free(mc_word *word);

/* ---- For the three algorithms */

mc_status mc_wordpiece_load(mc_subwords *model, json_t *json, mc_error *error);
mc_status mc_bpe_load(mc_subwords *model, json_t *json, mc_error *error);
mc_status mc_unigram_load(mc_subwords *model, json_t *json, mc_error *error);

/* Sets `unknown_id` from the vocabulary. */
mc_status mc_subwords_set_unknown(mc_subwords *model, const char *token, mc_error *error);

/* Characters start..end-1 of the word. */
static inline mc_utf8 mc_word_part(const mc_word *word, size_t start, size_t end) {
    const size_t *offsets = MC_ITEMS(&word->offsets, size_t);
    return (mc_utf8){word->utf8.data + offsets[start], offsets[end] - offsets[start]};
}

static inline uint32_t mc_word_find(const mc_word *word, size_t start, size_t end,
                                    const mc_string_table *table) {
    mc_utf8 part = mc_word_part(word, start, end);
    return mc_string_table_find(table, part.data, part.size);
}

static inline void mc_word_add_piece(mc_word *word, uint32_t id, size_t start, size_t end) {
    MC_PUSH(&word->pieces, mc_subword, id, (uint32_t)start, (uint32_t)end);
}
