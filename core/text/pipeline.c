#include "core/text/pipeline.h"

#include "core/text/unicode.h"

typedef struct {
    const mc_pipeline *pipeline;
    mc_buffer *tokens;
    mc_buffer normalized;
    mc_word word;
} tokenizing;

static bool is_space(mc_char c) {
    return c.code == MC_BYTE_LEVEL_SPACE || mc_is_whitespace(c.code);
}

static void add_token(tokenizing *self, mc_chars text, mc_subword piece) {
    const mc_char *first = &text.at[piece.start], *last = &text.at[piece.end - 1];
    uint32_t length = piece.end - piece.start, leading = 0, trailing = 0;
    while (leading < length && is_space(first[leading]))
        leading++;
    while (trailing < length && is_space(*(last - trailing)))
        trailing++;
    MC_PUSH(self->tokens, mc_raw_token, piece.id, first->origin, last->origin + 1, leading, trailing);
}

static mc_status take_word(void *context, mc_chars word, mc_error *error) {
    tokenizing *self = context;
    MC_TRY(mc_subwords_split(&self->pipeline->model, word, &self->word, error));
    for (size_t i = 0; i < MC_LENGTH(&self->word.pieces, mc_subword); i++)
        add_token(self, word, MC_ITEMS(&self->word.pieces, mc_subword)[i]);
    return MC_OK;
}

typedef mc_status text_taker(tokenizing *self, mc_chars text, mc_error *error);

/* Adds the trie's tokens, and gives the text around them to `take`. */
static mc_status cut_out(tokenizing *self, const mc_token_trie *trie, mc_chars text, text_taker *take,
                         mc_error *error) {
    size_t taken = 0, position = 0;
    mc_subword match;
    while (mc_added_tokens_find(trie, text, taken, &position, &match)) {
        if (taken < match.start)
            MC_TRY(take(self, mc_chars_slice(text, taken, match.start), error));
        add_token(self, text, match);
        taken = match.end;
    }
    return take(self, mc_chars_slice(text, taken, text.count), error);
}

static mc_status take_normalized(tokenizing *self, mc_chars text, mc_error *error) {
    return mc_pre_tokenize(&self->pipeline->pre_tokenizer, text, take_word, self, error);
}

static mc_status take_raw(tokenizing *self, mc_chars text, mc_error *error) {
    MC_TRY(mc_normalize(&self->pipeline->normalizer, text, &self->normalized, error));
    return cut_out(self, &self->pipeline->added.normalized, mc_chars_of(&self->normalized), take_normalized,
                   error);
}

mc_status mc_pipeline_tokenize(const mc_pipeline *pipeline, mc_chars text, mc_buffer *tokens,
                               mc_error *error) {
    tokenizing self = {.pipeline = pipeline, .tokens = tokens};
    mc_status status = cut_out(&self, &pipeline->added.raw, text, take_raw, error);
    mc_buffer_free(&self.normalized);
    mc_word_free(&self.word);
    return status;
}

mc_status mc_pipeline_load(mc_pipeline *pipeline, json_t *document, mc_error *error) {
    MC_TRY(mc_normalizer_load(&pipeline->normalizer, json_object_get(document, "normalizer"), error));
    MC_TRY(
        mc_pre_tokenizer_load(&pipeline->pre_tokenizer, json_object_get(document, "pre_tokenizer"), error));
    MC_TRY(mc_subwords_load(&pipeline->model, json_object_get(document, "model"), error));
    return mc_added_tokens_load(&pipeline->added, json_object_get(document, "added_tokens"),
                                &pipeline->normalizer, &pipeline->model, error);
}

void mc_pipeline_free(mc_pipeline *pipeline) {
    mc_added_tokens_free(&pipeline->added);
    mc_normalizer_free(&pipeline->normalizer);
    mc_subwords_free(&pipeline->model);
}
