#include "core/data/words.h"

mc_status mc_words_number(mc_words *words, mc_text text, size_t *number, mc_error *error) {
    *number = mc_index_find(&words->numbers, text.text, text.length);
    if (*number != MC_NOT_FOUND)
        return MC_OK;
    *number = words->texts.count;
    MC_TRY(mc_names_add(&words->texts, text.text, text.length, error));
    return mc_index_add(&words->numbers, text.text, text.length, *number, error);
}

void mc_words_free(mc_words *words) {
    mc_names_free(&words->texts);
    mc_index_free(&words->numbers);
}
