/* The input is a tokenizer, a text and a second text, with a form feed between them. A tokenizer that is not
 * JSON is read as a vocab.txt and as a merges.txt, with the second text as the file that goes with it. */
#include <stdlib.h>
#include <string.h>

#include "core/text/tokenizer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static mc_utf8 take_part(mc_utf8 *rest) {
    const char *end = rest->size ? memchr(rest->data, '\f', rest->size) : NULL;
    mc_utf8 part = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    *rest = end ? (mc_utf8){end + 1, rest->size - part.size - 1} : (mc_utf8){0};
    return part;
}

static void encode(const mc_tokenizer *tokenizer, mc_utf8 text, mc_utf8 pair, size_t max_tokens) {
    mc_encoding encoding;
    mc_error error;
    if (mc_tokenizer_encode(tokenizer, text, pair, max_tokens, &encoding, &error) != MC_OK)
        return;
    if (encoding.count > encoding.full_count || (max_tokens && encoding.count > max_tokens))
        abort();
    for (size_t i = 0; i < encoding.count; i++) {
        mc_token token = encoding.tokens[i];
        size_t text_size = token.in_pair ? pair.size : text.size;
        if (token.id >= mc_tokenizer_id_count(tokenizer) || token.start > token.end || token.end > text_size)
            abort();
    }
    float values[64];
    mc_placed_tokens placed = mc_encoding_place(&encoding, &(mc_sequence_padding){.length = 4}, 3);
    mc_placed_ids(&placed, 0, values);
    if (mc_tokenizer_kind_of(tokenizer) == MC_TOKENIZER_KERAS && mc_tokenizer_id_count(tokenizer) <= 64)
        mc_tokenizer_bag_of_words(tokenizer, &encoding, MC_TEXT_TF_IDF, values);
    mc_encoding_free(&encoding);
}

static void try_files(mc_tokenizer_files files, mc_utf8 text, mc_utf8 pair) {
    mc_tokenizer *tokenizer;
    mc_error error;
    if (mc_tokenizer_load(&files, &tokenizer, &error) != MC_OK)
        return;
    encode(tokenizer, text, (mc_utf8){0}, 0);
    encode(tokenizer, text, pair, 9);
    mc_tokenizer_free(tokenizer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    mc_utf8 rest = {(const char *)data, size};
    mc_utf8 file = take_part(&rest), text = take_part(&rest);
    if (file.size && file.data[0] == '{') {
        try_files((mc_tokenizer_files){.tokenizer_json = file}, text, rest);
        return 0;
    }
    try_files((mc_tokenizer_files){.vocab_txt = file, .tokenizer_config_json = rest}, text, text);
    try_files((mc_tokenizer_files){.merges_txt = file, .vocab_json = rest}, text, text);
    return 0;
}
