#include "core/text/subwords.h"

#include <stdlib.h>

/* Early files don't state the type. */
static const char *type_of(const json_t *json) {
    const char *stated = json_string_value(json_object_get(json, "type"));
    if (stated)
        return stated;
    if (json_object_get(json, "merges"))
        return "BPE";
    if (json_object_get(json, "max_input_chars_per_word"))
        return "WordPiece";
    return json_is_array(json_object_get(json, "vocab")) ? "Unigram" : "WordLevel";
}

mc_status mc_subwords_load(mc_subwords *model, json_t *json, mc_error *error) {
    const char *type = type_of(json);
    model->unknown_id = MC_ABSENT;
    if (strcmp(type, "WordPiece") == 0)
        return mc_wordpiece_load(model, json, error);
    if (strcmp(type, "BPE") == 0)
        return mc_bpe_load(model, json, error);
    if (strcmp(type, "Unigram") == 0)
        return mc_unigram_load(model, json, error);
    return mc_fail(error, MC_UNSUPPORTED,
                   "mcdrop lacks the tokenizer's model %s; it has WordPiece, BPE and Unigram", type);
}

mc_status mc_subwords_set_unknown(mc_subwords *model, const char *token, mc_error *error) {
    model->unknown_id = mc_string_table_find(&model->vocabulary, token, strlen(token));
    if (model->unknown_id == MC_ABSENT)
        return mc_fail(error, MC_INVALID, "the tokenizer's unk_token \"%s\" is not in its vocabulary", token);
    return MC_OK;
}

void mc_subwords_free(mc_subwords *model) {
    mc_string_table_free(&model->vocabulary);
    mc_string_table_free(&model->wordpiece.continuations);
    mc_string_table_free(&model->bpe.ranks);
    free(model->bpe.merged_ids);
    free(model->unigram.scores);
}

mc_status mc_subwords_split(const mc_subwords *model, mc_chars text, mc_word *word, mc_error *error) {
    word->utf8.size = word->offsets.size = word->pieces.size = 0;
    word->scratch[0].size = word->scratch[1].size = 0;
    word->length = text.count;
    MC_PUSH(&word->offsets, size_t, 0);
    for (size_t i = 0; i < text.count; i++) {
        mc_chars_encode(mc_chars_slice(text, i, i + 1), &word->utf8);
        MC_PUSH(&word->offsets, size_t, word->utf8.size);
    }
    if (word->utf8.failed || word->offsets.failed)
        return mc_fail_memory(error);
    model->split(model, word);
    if (word->pieces.failed || word->scratch[0].failed || word->scratch[1].failed)
        return mc_fail_memory(error);
    return MC_OK;
}

void mc_word_free(mc_word *word) {
    mc_buffer_free(&word->utf8);
    mc_buffer_free(&word->offsets);
    mc_buffer_free(&word->pieces);
    mc_buffer_free(&word->scratch[0]);
    mc_buffer_free(&word->scratch[1]);
}
