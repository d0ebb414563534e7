#include "core/text/keras.h"

#include <stdlib.h>

void mc_keras_add_word(const mc_keras_words *words, mc_buffer *utf8, mc_char first, mc_char last,
                       mc_buffer *tokens) {
    tokens->failed |= utf8->failed;
    uint32_t id = mc_string_table_find(&words->vocabulary, utf8->data, utf8->size);
    utf8->size = 0;
    if (id >= words->id_count) /* absent, or past a Tokenizer's num_words */
        id = words->unknown_id;
    if (id != MC_ABSENT)
        MC_PUSH(tokens, mc_token, .id = id, .start = first.origin, .end = last.origin + 1);
}

void mc_keras_words_free(mc_keras_words *words) {
    mc_string_table_free(&words->vocabulary);
    free(words->idf);
    mc_buffer_free(&words->layer.ngram_widths);
    mc_string_table_free(&words->legacy.filters);
    mc_buffer_free(&words->legacy.separator);
}
