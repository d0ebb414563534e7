/* keras.preprocessing.text.Tokenizer. Its letter case is Python's, and its filters become separators. */
#include <math.h>
#include <stdlib.h>

#include "core/text/keras.h"
#include "core/text/unicode.h"

enum { MAX_SEPARATOR_BYTES = 16 };

static void add_word(const mc_keras_words *self, mc_chars word, mc_buffer *utf8, mc_buffer *tokens) {
    if (!word.count)
        return;
    mc_chars_encode(word, utf8);
    mc_keras_add_word(self, utf8, word.at[0], word.at[word.count - 1], tokens);
}

static bool is_filtered(const mc_keras_words *self, int32_t code) {
    return mc_string_table_find(&self->legacy.filters, &code, sizeof code) != MC_ABSENT;
}

static void add_words(const mc_keras_words *self, mc_chars text, mc_buffer *utf8, mc_buffer *tokens) {
    mc_chars separator = mc_chars_of(&self->legacy.separator);
    mc_buffer filtered = {0};
    for (size_t i = 0; i < text.count; i++) {
        mc_char c = text.at[i];
        bool is_ascii = (size_t)c.code < sizeof self->legacy.filters_ascii;
        if (!(is_ascii ? self->legacy.filters_ascii[c.code] : is_filtered(self, c.code))) {
            mc_chars_push(&filtered, c.code, c.origin);
            continue;
        }
        for (size_t s = 0; s < separator.count; s++)
            mc_chars_push(&filtered, separator.at[s].code, c.origin);
    }
    text = mc_chars_of(&filtered);
    for (size_t start = 0, end; start < text.count; start = end + separator.count) {
        end = start;
        while (end < text.count && !mc_chars_match(text, end, separator))
            end++;
        add_word(self, mc_chars_slice(text, start, end), utf8, tokens);
    }
    tokens->failed |= filtered.failed;
    mc_buffer_free(&filtered);
}

void mc_keras_legacy_tokenize(const mc_keras_words *words, mc_chars text, mc_buffer *tokens) {
    mc_buffer lowered = {0}, utf8 = {0};
    if (words->lower) {
        mc_lowercase(text, true, &lowered);
        text = mc_chars_of(&lowered);
    }
    if (words->split == MC_SPLIT_CHARACTER) {
        for (size_t i = 0; i < text.count; i++)
            add_word(words, mc_chars_slice(text, i, i + 1), &utf8, tokens);
    } else {
        add_words(words, text, &utf8, tokens);
    }
    tokens->failed |= lowered.failed;
    mc_buffer_free(&lowered);
    mc_buffer_free(&utf8);
}

static mc_status read_splitting(mc_keras_words *self, const json_t *config, mc_error *error) {
    const json_t *filters = json_object_get(config, "filters");
    mc_utf8 separator = mc_fields_text(json_object_get(config, "split"));
    if (!separator.size || separator.size > MAX_SEPARATOR_BYTES)
        return mc_fail(error, MC_INVALID, "the Tokenizer's split must be a string of 1 to %d bytes",
                       MAX_SEPARATOR_BYTES);
    MC_TRY(mc_chars_decode(separator, &self->legacy.separator, error));

    /* Keras only iterates over the filters, so a list of characters serves as well as a string. */
    if (!json_is_string(filters) && !json_is_array(filters))
        return mc_fail(error, MC_INVALID, "the Tokenizer's filters must be a string");
    mc_buffer chars = {0};
    mc_status status = mc_chars_decode(mc_fields_text(filters), &chars, error);
    for (size_t i = 0; i < json_array_size(filters) && status == MC_OK; i++)
        status = mc_chars_decode(mc_fields_text(json_array_get(filters, i)), &chars, error);
    for (size_t i = 0; i < mc_chars_of(&chars).count && status == MC_OK; i++)
        status = mc_string_table_put(&self->legacy.filters, &mc_chars_of(&chars).at[i].code, sizeof(int32_t),
                                     0, error);
    for (int32_t code = 0; (size_t)code < sizeof self->legacy.filters_ascii; code++)
        self->legacy.filters_ascii[code] = is_filtered(self, code);
    mc_buffer_free(&chars);
    return status;
}

/* to_json() writes each table as JSON within a string. */
static mc_status parse_table(const json_t *config, const char *key, json_t **table, mc_error *error) {
    mc_utf8 text = mc_fields_text(json_object_get(config, key));
    if (!text.data)
        return mc_fail(error, MC_INVALID, "the Tokenizer has no %s", key);
    return mc_fields_parse(text, key, table, error);
}

static mc_status read_vocabulary(mc_keras_words *self, const json_t *config, mc_error *error) {
    json_t *word_index;
    MC_TRY(parse_table(config, "word_index", &word_index, error));
    mc_status status = mc_fields_vocabulary(word_index, &self->vocabulary, &self->id_count, error);
    json_decref(word_index);
    MC_TRY(status);

    const json_t *num_words = json_object_get(config, "num_words"),
                 *oov = json_object_get(config, "oov_token");
    uint32_t limit = 0;
    if (mc_fields_is_set(num_words))
        MC_TRY(mc_fields_id(num_words, "num_words", &limit, error));
    if (limit)
        self->id_count = limit;
    self->unknown_id = MC_ABSENT;
    if (json_is_string(oov)) {
        self->unknown_id =
            mc_string_table_find(&self->vocabulary, json_string_value(oov), json_string_length(oov));
    } else if (mc_fields_is_set(oov)) {
        self->unknown_id = 1; /* such as oov_token=True, which fit_on_texts puts first like any other */
    }
    if (mc_fields_is_set(oov) && self->unknown_id >= self->id_count)
        return mc_fail(error, MC_INVALID, "the Tokenizer's oov_token is not among the words that it keeps");
    return MC_OK;
}

static mc_status read_idf(mc_keras_words *self, const json_t *config, mc_error *error) {
    self->idf = calloc(self->id_count, sizeof *self->idf);
    if (!self->idf)
        return mc_fail_memory(error);
    json_t *index_docs, *count;
    MC_TRY(parse_table(config, "index_docs", &index_docs, error));
    double documents = json_number_value(json_object_get(config, "document_count"));
    double unseen = log(1 + documents);
    for (size_t id = 0; id < self->id_count; id++)
        self->idf[id] = unseen;
    const char *key;
    json_object_foreach(index_docs, key, count) {
        unsigned long id = strtoul(key, NULL, 10);
        if (id < self->id_count)
            self->idf[id] = log(1 + documents / (1 + json_number_value(count)));
    }
    json_decref(index_docs);
    return MC_OK;
}

mc_status mc_keras_legacy_load(mc_keras_words *words, json_t *config, mc_error *error) {
    int lower, char_level;
    MC_TRY(
        mc_fields_unpack(config, "config", error, "{s:b, s:b}", "lower", &lower, "char_level", &char_level));
    words->lower = lower;
    words->split = char_level ? MC_SPLIT_CHARACTER : MC_SPLIT_WHITESPACE;
    if (!char_level)
        MC_TRY(read_splitting(words, config, error));
    MC_TRY(read_vocabulary(words, config, error));
    return read_idf(words, config, error);
}
