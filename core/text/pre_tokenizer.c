#include "core/text/pre_tokenizer.h"

#include <utf8proc.h>

#include "core/base/sizes.h"
#include "core/text/unicode.h"

typedef enum { SPACE, LETTER, NUMBER, OTHER } char_class;

static char_class classify(const mc_pre_stage *stage, int32_t code) {
    if (mc_is_whitespace(code))
        return SPACE;
    switch (stage->type) {
    case MC_PRE_BERT:
        return mc_is_bert_punctuation(code) ? OTHER : LETTER;
    case MC_PRE_WHITESPACE:
        return mc_is_word(code) ? LETTER : OTHER;
    case MC_PRE_BYTE_LEVEL:
        if (mc_is_number(code))
            return NUMBER;
        return mc_is_letter(code) ? LETTER : OTHER;
    default:
        return LETTER;
    }
}

/* Where the characters of the same class as the one at `start` end. */
static size_t run_end(const mc_pre_stage *stage, mc_chars text, size_t start) {
    char_class first = classify(stage, text.at[start].code);
    size_t end = start + 1;
    while (end < text.count && classify(stage, text.at[end].code) == first)
        end++;
    return end;
}

static size_t contraction_length(mc_chars text, size_t start) {
    static const char *const contractions[] = {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"};
    for (size_t i = 0; i < MC_COUNT(contractions); i++) {
        const char *wanted = contractions[i];
        size_t length = 0;
        while (wanted[length] && start + length < text.count &&
               text.at[start + length].code == wanted[length])
            length++;
        if (!wanted[length])
            return length;
    }
    return 0;
}

/* GPT-2's words: an English contraction; a run of letters, of numbers or of other signs, with one optional
 * space before it; or a run of whitespace, less its last character if it has several and a word follows. */
static size_t byte_level_word_end(const mc_pre_stage *stage, mc_chars text, size_t start) {
    size_t contraction = contraction_length(text, start);
    if (contraction)
        return start + contraction;
    size_t end = run_end(stage, text, start);
    if (!mc_is_whitespace(text.at[start].code) || end == text.count)
        return end;
    if (end - start > 1)
        return end - 1;
    return text.at[start].code == ' ' ? run_end(stage, text, end) : end;
}

static bool keeps_spaces(const mc_pre_stage *stage) {
    return stage->type == MC_PRE_BYTE_LEVEL || stage->type == MC_PRE_METASPACE;
}

static size_t word_end(const mc_pre_stage *stage, mc_chars text, size_t start) {
    if (keeps_spaces(stage) && !stage->split)
        return text.count;
    if (stage->type == MC_PRE_BYTE_LEVEL)
        return byte_level_word_end(stage, text, start);
    if (stage->type == MC_PRE_METASPACE) {
        size_t end = start + 1;
        while (end < text.count && text.at[end].code != stage->space)
            end++;
        return end;
    }
    if (stage->type == MC_PRE_BERT && mc_is_bert_punctuation(text.at[start].code))
        return start + 1;
    return run_end(stage, text, start);
}

/* Writes each space as the stage's own, and puts one before the text if the stage asks for that. */
static void mark_spaces(const mc_pre_stage *stage, mc_chars text, mc_buffer *out) {
    mc_char first = text.at[0];
    bool wants_prefix =
        stage->prefix == MC_PREFIX_ALWAYS || (stage->prefix == MC_PREFIX_FIRST && first.origin == 0);
    if (wants_prefix && first.code != ' ' && first.code != stage->space)
        mc_chars_push(out, stage->space, first.origin);
    for (size_t i = 0; i < text.count; i++)
        mc_chars_push(out, text.at[i].code == ' ' ? stage->space : text.at[i].code, text.at[i].origin);
}

/* A byte that is a visible character of Latin-1 stands for itself. The other 68 become U+0100 onwards. */
static int32_t visible_byte(uint8_t byte) {
    if (byte <= ' ')
        return 0x100 + byte;
    if (byte >= 0x7F && byte <= 0xA0)
        return 0x121 + (byte - 0x7F);
    return byte == 0xAD ? 0x143 : byte;
}

static mc_chars spell_in_bytes(mc_chars word, mc_buffer *out) {
    out->size = 0;
    for (size_t i = 0; i < word.count; i++) {
        uint8_t bytes[4];
        utf8proc_ssize_t size = utf8proc_encode_char(word.at[i].code, bytes);
        for (int b = 0; b < size; b++)
            mc_chars_push(out, visible_byte(bytes[b]), word.at[i].origin);
    }
    return mc_chars_of(out);
}

typedef struct {
    const mc_pre_tokenizer *pre_tokenizer;
    mc_word_taker *take;
    void *context;
    mc_buffer marked[MC_MAX_STAGES], spelled; /* scratch arrays of mc_char */
} splitter;

/* Each word of one stage is the text of the next. */
static mc_status split(splitter *self, size_t index, mc_chars text, mc_error *error) {
    if (!text.count)
        return MC_OK;
    if (index == self->pre_tokenizer->count)
        return self->take(self->context, text, error);
    const mc_pre_stage *stage = &self->pre_tokenizer->stages[index];
    if (keeps_spaces(stage)) {
        mc_buffer *marked = &self->marked[index];
        marked->size = 0;
        mark_spaces(stage, text, marked);
        if (marked->failed)
            return mc_fail_memory(error);
        text = mc_chars_of(marked);
    }
    for (size_t start = 0, end; start < text.count; start = end) {
        end = word_end(stage, text, start);
        if (!keeps_spaces(stage) && mc_is_whitespace(text.at[start].code))
            continue;
        mc_chars word = mc_chars_slice(text, start, end);
        if (stage->type == MC_PRE_BYTE_LEVEL)
            word = spell_in_bytes(word, &self->spelled);
        if (self->spelled.failed)
            return mc_fail_memory(error);
        MC_TRY(split(self, index + 1, word, error));
    }
    return MC_OK;
}

mc_status mc_pre_tokenize(const mc_pre_tokenizer *pre_tokenizer, mc_chars text, mc_word_taker *take,
                          void *context, mc_error *error) {
    splitter self = {.pre_tokenizer = pre_tokenizer, .take = take, .context = context};
    mc_status status = split(&self, 0, text, error);
    for (size_t i = 0; i < pre_tokenizer->count; i++)
        mc_buffer_free(&self.marked[i]);
    mc_buffer_free(&self.spelled);
    return status;
}

static mc_status read_byte_level(mc_pre_stage *stage, json_t *json, mc_error *error) {
    const char *type;
    int prefix, unused, use_regex = true;
    MC_TRY(mc_fields_unpack(json, "ByteLevel", error, "{s:s, s:b, s?b, s?b !}", "type", &type,
                            "add_prefix_space", &prefix, "trim_offsets", &unused, "use_regex", &use_regex));
    *stage = (mc_pre_stage){MC_PRE_BYTE_LEVEL, prefix ? MC_PREFIX_ALWAYS : MC_PREFIX_NEVER, ' ', use_regex};
    return MC_OK;
}

static mc_status read_metaspace(mc_pre_stage *stage, json_t *json, mc_error *error) {
    const char *type, *replacement, *unused, *scheme = "always";
    int prefix = true, splits = true;
    MC_TRY(mc_fields_unpack(json, "Metaspace", error, "{s:s, s:s, s?s, s?b, s?s, s?b !}", "type", &type,
                            "replacement", &replacement, "str_rep", &unused, "add_prefix_space", &prefix,
                            "prepend_scheme", &scheme, "split", &splits));
    *stage = (mc_pre_stage){.type = MC_PRE_METASPACE, .split = splits};
    if (utf8proc_iterate((const uint8_t *)replacement, -1, &stage->space) != (ssize_t)strlen(replacement))
        return mc_fail(error, MC_INVALID,
                       "the replacement of the tokenizer's Metaspace must be one character");
    if (!prefix || strcmp(scheme, "never") == 0)
        stage->prefix = MC_PREFIX_NEVER;
    else if (strcmp(scheme, "first") == 0)
        stage->prefix = MC_PREFIX_FIRST;
    else if (strcmp(scheme, "always") == 0)
        stage->prefix = MC_PREFIX_ALWAYS;
    else
        return mc_fail(error, MC_UNSUPPORTED, "mcdrop lacks Metaspace's prepend_scheme \"%s\"", scheme);
    return MC_OK;
}

static mc_status read_stage(void *context, json_t *json, const char *type, mc_error *error) {
    mc_pre_tokenizer *self = context;
    mc_pre_stage *stage = &self->stages[self->count++];
    if (strcmp(type, "ByteLevel") == 0) {
        for (const mc_pre_stage *earlier = self->stages; earlier < stage; earlier++)
            if (earlier->type == MC_PRE_BYTE_LEVEL)
                return mc_fail(error, MC_UNSUPPORTED, "mcdrop takes only one ByteLevel pre-tokenizer");
        return read_byte_level(stage, json, error);
    }
    if (strcmp(type, "Metaspace") == 0)
        return read_metaspace(stage, json, error);
    if (strcmp(type, "BertPreTokenizer") == 0)
        stage->type = MC_PRE_BERT;
    else if (strcmp(type, "Whitespace") == 0)
        stage->type = MC_PRE_WHITESPACE;
    else if (strcmp(type, "WhitespaceSplit") == 0)
        stage->type = MC_PRE_WHITESPACE_SPLIT;
    else
        return mc_fail(error, MC_UNSUPPORTED, "mcdrop lacks the tokenizer's pre-tokenizer %s", type);
    return mc_fields_unpack(json, type, error, "{s:s !}", "type", &type);
}

mc_status mc_pre_tokenizer_load(mc_pre_tokenizer *pre_tokenizer, json_t *json, mc_error *error) {
    return mc_fields_stages(json, "pretokenizers", read_stage, pre_tokenizer, error);
}
