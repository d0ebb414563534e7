/* WordPiece takes the longest piece that fits, from left to right. A word that it can't finish is unknown. */
#include "core/base/sizes.h"
#include "core/text/subwords.h"

static bool split_greedily(const mc_subwords *model, mc_word *word) {
    for (size_t start = 0, end; start < word->length; start = end) {
        const mc_string_table *table = start ? &model->wordpiece.continuations : &model->vocabulary;
        uint32_t id = MC_ABSENT;
        for (end = mc_size_min(word->length, start + table->longest_bytes); end > start; end--) {
            id = mc_word_find(word, start, end, table);
            if (id != MC_ABSENT)
                break;
        }
        if (id == MC_ABSENT)
            return false;
        mc_word_add_piece(word, id, start, end);
    }
    return true;
}

static void split(const mc_subwords *model, mc_word *word) {
    if (word->length <= model->wordpiece.max_word_chars && split_greedily(model, word))
        return;
    word->pieces.size = 0;
    mc_word_add_piece(word, model->unknown_id, 0, word->length);
}

mc_status mc_wordpiece_load(mc_subwords *model, json_t *json, mc_error *error) {
    const char *type, *unknown, *prefix, *token;
    json_int_t max_chars;
    json_t *vocabulary, *id;
    MC_TRY(mc_fields_unpack(json, "WordPiece", error, "{s?s, s:s, s:s, s:I, s:o !}", "type", &type,
                            "unk_token", &unknown, "continuing_subword_prefix", &prefix,
                            "max_input_chars_per_word", &max_chars, "vocab", &vocabulary));
    if (max_chars < 0)
        return mc_fail(error, MC_INVALID, "the tokenizer's max_input_chars_per_word is negative");
    model->split = split;
    model->wordpiece.max_word_chars = (size_t)max_chars;
    MC_TRY(mc_fields_vocabulary(vocabulary, &model->vocabulary, &model->id_count, error));
    size_t skip = strlen(prefix);
    json_object_foreach(vocabulary, token, id) {
        if (strncmp(token, prefix, skip) == 0)
            MC_TRY(mc_string_table_put(&model->wordpiece.continuations, token + skip, strlen(token) - skip,
                                       (uint32_t)json_integer_value(id), error));
    }
    return mc_subwords_set_unknown(model, unknown, error);
}
