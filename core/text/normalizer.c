#include "core/text/normalizer.h"

#include "core/base/sizes.h"
#include "core/text/charsmap.h"
#include "core/text/unicode.h"

/* These keep time and memory proportional to the text, whatever the file asks. */
enum { MAX_PATTERN_BYTES = 64, MAX_GROWTH = 64 };

typedef struct step step;
typedef void step_function(const step *self, mc_chars text, mc_buffer *out);

struct step {
    step_function *apply;
    bool compatibility, compose; /* a normal form */
    bool left, right;            /* Strip */
    bool (*removes)(int32_t code);
    mc_buffer pattern, content; /* arrays of mc_char */
    /* For Replace: the length of the match at `start`, or 0. */
    size_t (*match)(const step *self, mc_chars text, size_t start);
    mc_charsmap charsmap;
};

static bool is_bert_noise(int32_t code) {
    return code == 0xFFFD || mc_is_bert_control(code);
}

static void remove_chars(const step *self, mc_chars text, mc_buffer *out) {
    for (size_t i = 0; i < text.count; i++)
        if (!self->removes(text.at[i].code))
            mc_chars_push(out, text.at[i].code, text.at[i].origin);
}

static void unify_spaces(const step *self, mc_chars text, mc_buffer *out) {
    (void)self;
    for (size_t i = 0; i < text.count; i++)
        mc_chars_push(out, mc_is_whitespace(text.at[i].code) ? ' ' : text.at[i].code, text.at[i].origin);
}

/* The blocks of CJK ideographs, as `tokenizers` lists them. */
static bool is_chinese(int32_t code) {
    static const int32_t blocks[][2] = {{0x3400, 0x4DBF},   {0x4E00, 0x9FFF},   {0xF900, 0xFAFF},
                                        {0x20000, 0x2A6DF}, {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF},
                                        {0x2F800, 0x2FA1F}};
    for (size_t i = 0; i < MC_COUNT(blocks) && code >= blocks[i][0]; i++)
        if (code <= blocks[i][1])
            return true;
    return false;
}

static void space_chinese(const step *self, mc_chars text, mc_buffer *out) {
    (void)self;
    for (size_t i = 0; i < text.count; i++) {
        mc_char c = text.at[i];
        bool spaced = is_chinese(c.code);
        if (spaced)
            mc_chars_push(out, ' ', c.origin);
        mc_chars_push(out, c.code, c.origin);
        if (spaced)
            mc_chars_push(out, ' ', c.origin);
    }
}

static void normal_form(const step *self, mc_chars text, mc_buffer *out) {
    mc_normal_form(text, self->compatibility, self->compose, out);
}

static void lowercase(const step *self, mc_chars text, mc_buffer *out) {
    (void)self;
    mc_lowercase(text, false, out);
}

static void precompiled(const step *self, mc_chars text, mc_buffer *out) {
    mc_charsmap_apply(&self->charsmap, text, out);
}

static void strip(const step *self, mc_chars text, mc_buffer *out) {
    size_t start = 0, end = text.count;
    while (self->left && start < end && mc_is_whitespace(text.at[start].code))
        start++;
    while (self->right && end > start && mc_is_whitespace(text.at[end - 1].code))
        end--;
    mc_chars_append(out, mc_chars_slice(text, start, end));
}

static void push_content(const step *self, uint32_t origin, mc_buffer *out) {
    mc_chars content = mc_chars_of(&self->content);
    for (size_t i = 0; i < content.count; i++)
        mc_chars_push(out, content.at[i].code, origin);
}

static void prepend(const step *self, mc_chars text, mc_buffer *out) {
    if (text.count)
        push_content(self, text.at[0].origin, out);
    mc_chars_append(out, text);
}

static size_t match_string(const step *self, mc_chars text, size_t start) {
    mc_chars pattern = mc_chars_of(&self->pattern);
    return mc_chars_match(text, start, pattern) ? pattern.count : 0;
}

#define SPACES_PATTERN " {2,}"
static size_t match_spaces(const step *self, mc_chars text, size_t start) {
    (void)self;
    size_t spaces = 0;
    while (start + spaces < text.count && text.at[start + spaces].code == ' ')
        spaces++;
    return spaces >= 2 ? spaces : 0;
}

#define WHITESPACE_PATTERN "\\s{2,}|[\\n\\r\\t]"
static size_t match_whitespace(const step *self, mc_chars text, size_t start) {
    (void)self;
    size_t spaces = 0;
    while (start + spaces < text.count && mc_is_whitespace(text.at[start + spaces].code))
        spaces++;
    int32_t first = text.at[start].code;
    return spaces >= 2 || first == '\n' || first == '\r' || first == '\t' ? spaces : 0;
}

static void replace(const step *self, mc_chars text, mc_buffer *out) {
    for (size_t i = 0; i < text.count; i++) {
        size_t length = self->match(self, text, i);
        if (length) {
            i += length - 1;
            push_content(self, text.at[i].origin, out);
        } else {
            mc_chars_push(out, text.at[i].code, text.at[i].origin);
        }
    }
}

mc_status mc_normalize(const mc_normalizer *normalizer, mc_chars text, mc_buffer *out, mc_error *error) {
    out->size = 0;
    mc_chars_append(out, text);
    mc_buffer previous = {0};
    bool too_long = false;
    for (size_t i = 0; i < MC_LENGTH(&normalizer->steps, step) && !out->failed && !too_long; i++) {
        const step *next = &MC_ITEMS(&normalizer->steps, step)[i];
        mc_buffer spare = previous;
        previous = *out;
        *out = spare;
        out->size = 0;
        next->apply(next, mc_chars_of(&previous), out);
        too_long = mc_chars_of(out).count > MAX_GROWTH * (text.count + 1);
    }
    mc_buffer_free(&previous);
    if (too_long)
        return mc_fail(error, MC_TOO_LARGE, "the tokenizer's normalizer makes the text over %d times as long",
                       MAX_GROWTH);
    return out->failed ? mc_fail_memory(error) : MC_OK;
}

static void free_step(step *self) {
    mc_buffer_free(&self->pattern);
    mc_buffer_free(&self->content);
    mc_buffer_free(&self->charsmap.bytes);
}

void mc_normalizer_free(mc_normalizer *normalizer) {
    for (size_t i = 0; i < MC_LENGTH(&normalizer->steps, step); i++)
        free_step(&MC_ITEMS(&normalizer->steps, step)[i]);
    mc_buffer_free(&normalizer->steps);
}

static mc_status read_bert(mc_buffer *steps, json_t *json, mc_error *error) {
    const char *type;
    int clean, chinese, lower;
    json_t *accents = NULL;
    MC_TRY(mc_fields_unpack(json, "BertNormalizer", error, "{s:s, s:b, s:b, s?o, s:b !}", "type", &type,
                            "clean_text", &clean, "handle_chinese_chars", &chinese, "strip_accents", &accents,
                            "lowercase", &lower));
    if (mc_fields_is_set(accents) && !json_is_boolean(accents))
        return mc_fail(error, MC_INVALID, "the tokenizer's strip_accents must be true, false or null");
    if (clean) {
        MC_PUSH(steps, step, .apply = remove_chars, .removes = is_bert_noise);
        MC_PUSH(steps, step, .apply = unify_spaces);
    }
    if (chinese)
        MC_PUSH(steps, step, .apply = space_chinese);
    if (mc_fields_is_set(accents) ? json_is_true(accents) : lower) {
        MC_PUSH(steps, step, .apply = normal_form);
        MC_PUSH(steps, step, .apply = remove_chars, .removes = mc_is_nonspacing_mark);
    }
    if (lower)
        MC_PUSH(steps, step, .apply = lowercase);
    return MC_OK;
}

static mc_status read_chars(mc_utf8 text, const char *type, mc_buffer *chars, mc_error *error) {
    if (text.size > MAX_PATTERN_BYTES)
        return mc_fail(error, MC_TOO_LARGE, "the tokenizer's normalizer %s has a string of over %d bytes",
                       type, MAX_PATTERN_BYTES);
    return mc_chars_decode(text, chars, error);
}

static mc_status read_replace(step *self, json_t *json, mc_error *error) {
    const char *type, *regex = "";
    mc_utf8 pattern = {0}, content;
    MC_TRY(mc_fields_unpack(json, "Replace", error, "{s:s, s:{s?s%, s?s !}, s:s% !}", "type", &type,
                            "pattern", "String", &pattern.data, &pattern.size, "Regex", &regex, "content",
                            &content.data, &content.size));
    /* These are the ones that converted SentencePiece models have. Others may take more than linear time. */
    if (pattern.size)
        self->match = match_string;
    else if (strcmp(regex, SPACES_PATTERN) == 0)
        self->match = match_spaces;
    else if (strcmp(regex, WHITESPACE_PATTERN) == 0)
        self->match = match_whitespace;
    else
        return mc_fail(error, MC_UNSUPPORTED,
                       "mcdrop lacks the normalizer Replace for the pattern \"%s\"; it takes a plain string, "
                       "\"" SPACES_PATTERN "\" or \"" WHITESPACE_PATTERN "\"",
                       regex);
    self->apply = replace;
    MC_TRY(read_chars(pattern, type, &self->pattern, error));
    return read_chars(content, type, &self->content, error);
}

static mc_status read_step(step *self, json_t *json, const char *type, mc_error *error) {
    static const struct {
        const char *type;
        step step;
    } without_options[] = {
        {"NFD", {.apply = normal_form}},
        {"NFC", {.apply = normal_form, .compose = true}},
        {"NFKD", {.apply = normal_form, .compatibility = true}},
        {"NFKC", {.apply = normal_form, .compatibility = true, .compose = true}},
        {"Lowercase", {.apply = lowercase}},
        {"StripAccents", {.apply = remove_chars, .removes = mc_is_mark}},
    };
    for (size_t i = 0; i < MC_COUNT(without_options); i++) {
        if (strcmp(type, without_options[i].type) == 0) {
            *self = without_options[i].step;
            return mc_fields_unpack(json, type, error, "{s:s !}", "type", &type);
        }
    }
    if (strcmp(type, "Replace") == 0)
        return read_replace(self, json, error);
    if (strcmp(type, "Strip") == 0) {
        int left, right;
        MC_TRY(mc_fields_unpack(json, type, error, "{s:s, s:b, s:b !}", "type", &type, "strip_left", &left,
                                "strip_right", &right));
        *self = (step){.apply = strip, .left = left, .right = right};
        return MC_OK;
    }
    if (strcmp(type, "Prepend") == 0) {
        mc_utf8 content;
        MC_TRY(mc_fields_unpack(json, type, error, "{s:s, s:s% !}", "type", &type, "prepend", &content.data,
                                &content.size));
        self->apply = prepend;
        return read_chars(content, type, &self->content, error);
    }
    if (strcmp(type, "Precompiled") == 0) {
        const char *base64;
        MC_TRY(mc_fields_unpack(json, type, error, "{s:s, s:s !}", "type", &type, "precompiled_charsmap",
                                &base64));
        self->apply = precompiled;
        return mc_charsmap_load(&self->charsmap, base64, error);
    }
    return mc_fail(error, MC_UNSUPPORTED, "mcdrop lacks the tokenizer's normalizer %s", type);
}

static mc_status read_stage(void *context, json_t *json, const char *type, mc_error *error) {
    mc_buffer *steps = context;
    if (strcmp(type, "BertNormalizer") == 0)
        return read_bert(steps, json, error);
    step next = {0};
    mc_status status = read_step(&next, json, type, error);
    if (status == MC_OK)
        mc_buffer_append(steps, &next, sizeof next);
    if (status != MC_OK || steps->failed)
        free_step(&next);
    return status;
}

mc_status mc_normalizer_load(mc_normalizer *normalizer, json_t *json, mc_error *error) {
    MC_TRY(mc_fields_stages(json, "normalizers", read_stage, &normalizer->steps, error));
    return normalizer->steps.failed ? mc_fail_memory(error) : MC_OK;
}
