#include "core/text/post_processor.h"

#include <stdlib.h>

#include "core/base/sizes.h"

/* An item of a template. */
typedef struct {
    enum { FIRST_TEXT, SECOND_TEXT, SPECIAL_TOKEN } kind;
    uint32_t type_id, id;
} item;

/* The shorter text keeps all of its tokens, or at most half of the room. Of two alike, the first is shorter.
 */
static void truncate_longest_first(size_t lengths[2], size_t room) {
    if (lengths[0] + lengths[1] <= room)
        return;
    size_t shorter = lengths[0] > lengths[1];
    lengths[shorter] = mc_size_min(lengths[shorter], room / 2);
    lengths[!shorter] = room - lengths[shorter];
}

static void trim_offsets(const mc_post_processor *processor, const mc_raw_token *raw, bool is_first,
                         mc_token *token) {
    /* The space that add_prefix_space put before the text has no width there. */
    bool has_added_space =
        processor->add_prefix_space && (is_first || raw->start == 0) && raw->leading_spaces == 1;
    if (!has_added_space)
        token->start = (uint32_t)mc_size_min(raw->start + raw->leading_spaces, raw->end);
    if (raw->end >= raw->trailing_spaces)
        token->end = (uint32_t)mc_size_max(raw->end - raw->trailing_spaces, token->start);
}

static void add_text(const mc_post_processor *processor, item slot, const mc_buffer *text, size_t kept,
                     mc_encoding *encoding) {
    size_t skipped = processor->truncate_left ? MC_LENGTH(text, mc_raw_token) - kept : 0;
    for (size_t i = 0; i < kept; i++) {
        const mc_raw_token *raw = &MC_ITEMS(text, mc_raw_token)[skipped + i];
        mc_token *token = &encoding->tokens[encoding->count++];
        *token = (mc_token){raw->id, slot.type_id, raw->start, raw->end, .in_pair = slot.kind == SECOND_TEXT};
        if (processor->trim_offsets)
            trim_offsets(processor, raw, i == 0, token);
    }
}

mc_status mc_post_process(const mc_post_processor *processor, const mc_buffer texts[2], bool is_pair,
                          size_t max_tokens, mc_encoding *encoding, mc_error *error) {
    const item *items = MC_ITEMS(&processor->templates[is_pair], item);
    size_t item_count = MC_LENGTH(&processor->templates[is_pair], item);
    size_t specials = item_count - (is_pair ? 2 : 1);
    size_t lengths[] = {MC_LENGTH(&texts[0], mc_raw_token), MC_LENGTH(&texts[1], mc_raw_token)};
    *encoding = (mc_encoding){.full_count = specials + lengths[0] + lengths[1]};
    if (max_tokens) {
        if (max_tokens < specials)
            return mc_fail(error, MC_INVALID, "a limit of %zu tokens has no room for the %zu special ones",
                           max_tokens, specials);
        truncate_longest_first(lengths, max_tokens - specials);
    }
    encoding->tokens = calloc(mc_size_max(1, specials + lengths[0] + lengths[1]), sizeof *encoding->tokens);
    if (!encoding->tokens)
        return mc_fail_memory(error);
    for (size_t i = 0; i < item_count; i++) {
        item slot = items[i];
        if (slot.kind == SPECIAL_TOKEN)
            encoding->tokens[encoding->count++] =
                (mc_token){.id = slot.id, .type_id = slot.type_id, .special = true};
        else
            add_text(processor, slot, &texts[slot.kind], lengths[slot.kind], encoding);
    }
    return MC_OK;
}

static mc_status read_item(json_t *json, json_t *special_tokens, mc_buffer *items, mc_error *error) {
    json_t *special = json_object_get(json, "SpecialToken"), *type_json;
    const char *name;
    item slot = {.kind = SPECIAL_TOKEN};
    MC_TRY(mc_fields_unpack(special ? special : json_object_get(json, "Sequence"), "template", error,
                            "{s:s, s:o !}", "id", &name, "type_id", &type_json));
    MC_TRY(mc_fields_id(type_json, "type_id", &slot.type_id, error));
    if (!special) {
        MC_PUSH(items, item, .kind = strcmp(name, "A") == 0 ? FIRST_TEXT : SECOND_TEXT,
                .type_id = slot.type_id);
        return MC_OK;
    }
    const json_t *ids = json_object_get(json_object_get(special_tokens, name), "ids");
    if (!json_is_array(ids))
        return mc_fail(error, MC_INVALID, "the tokenizer's template uses \"%s\", but gives it no ids", name);
    for (size_t i = 0; i < json_array_size(ids); i++) {
        MC_TRY(mc_fields_id(json_array_get(ids, i), name, &slot.id, error));
        mc_buffer_append(items, &slot, sizeof slot);
    }
    return MC_OK;
}

static mc_status read_templates(mc_post_processor *self, json_t *json, mc_error *error) {
    const char *type;
    json_t *lists[2], *special_tokens;
    MC_TRY(mc_fields_unpack(json, "TemplateProcessing", error, "{s:s, s:o, s:o, s:o !}", "type", &type,
                            "single", &lists[0], "pair", &lists[1], "special_tokens", &special_tokens));
    for (size_t t = 0; t < 2; t++) {
        if (!json_array_size(lists[t]))
            return mc_fail(error, MC_INVALID, "the tokenizer has an empty template");
        for (size_t i = 0; i < json_array_size(lists[t]); i++)
            MC_TRY(read_item(json_array_get(lists[t], i), special_tokens, &self->templates[t], error));
    }
    return MC_OK;
}

static mc_status set_trimming(mc_post_processor *self, bool trim, bool add_prefix_space, mc_error *error) {
    if (!trim)
        return MC_OK;
    if (self->trim_offsets)
        return mc_fail(error, MC_UNSUPPORTED, "mcdrop takes trim_offsets in only one post-processor");
    self->trim_offsets = true;
    self->add_prefix_space = add_prefix_space;
    return MC_OK;
}

/* BERT's pair is [CLS] A [SEP] B [SEP], with type 1 from B on. RoBERTa's has two separators, and one type. */
static mc_status read_bert_or_roberta(mc_post_processor *self, json_t *json, const char *type,
                                      mc_error *error) {
    bool roberta = strcmp(type, "RobertaProcessing") == 0;
    const char *name;
    json_t *cls_json, *sep_json;
    int trim = roberta, add_prefix_space = true;
    MC_TRY(mc_fields_unpack(json, type, error, "{s:s, s:[so], s:[so], s?b, s?b !}", "type", &type, "cls",
                            &name, &cls_json, "sep", &name, &sep_json, "trim_offsets", &trim,
                            "add_prefix_space", &add_prefix_space));
    uint32_t cls, sep, second_type = roberta ? 0 : 1;
    MC_TRY(mc_fields_id(cls_json, "cls", &cls, error));
    MC_TRY(mc_fields_id(sep_json, "sep", &sep, error));
    const item single[] = {{SPECIAL_TOKEN, 0, cls}, {FIRST_TEXT, 0, 0}, {SPECIAL_TOKEN, 0, sep}};
    mc_buffer_append(&self->templates[0], single, sizeof single);
    mc_buffer *pair = &self->templates[1];
    mc_buffer_append(pair, single, sizeof single);
    if (roberta)
        MC_PUSH(pair, item, SPECIAL_TOKEN, 0, sep);
    MC_PUSH(pair, item, SECOND_TEXT, second_type, 0);
    MC_PUSH(pair, item, SPECIAL_TOKEN, second_type, sep);
    return set_trimming(self, trim, add_prefix_space, error);
}

static mc_status read_stage(void *context, json_t *json, const char *type, mc_error *error) {
    mc_post_processor *self = context;
    if (self->templates[0].size)
        return mc_fail(error, MC_UNSUPPORTED,
                       "mcdrop lacks the post-processor %s after one that adds special tokens", type);
    if (strcmp(type, "TemplateProcessing") == 0)
        return read_templates(self, json, error);
    if (strcmp(type, "BertProcessing") == 0 || strcmp(type, "RobertaProcessing") == 0)
        return read_bert_or_roberta(self, json, type, error);
    if (strcmp(type, "ByteLevel") != 0)
        return mc_fail(error, MC_UNSUPPORTED, "mcdrop lacks the tokenizer's post-processor %s", type);
    int trim, add_prefix_space, unused;
    MC_TRY(mc_fields_unpack(json, type, error, "{s:s, s:b, s:b, s?b !}", "type", &type, "trim_offsets", &trim,
                            "add_prefix_space", &add_prefix_space, "use_regex", &unused));
    return set_trimming(self, trim, add_prefix_space, error);
}

mc_status mc_post_processor_load(mc_post_processor *processor, json_t *json, mc_error *error) {
    MC_TRY(mc_fields_stages(json, "processors", read_stage, processor, error));
    mc_buffer *templates = processor->templates;
    if (!templates[0].size) {
        const item plain[] = {{FIRST_TEXT, 0, 0}, {SECOND_TEXT, 1, 0}};
        mc_buffer_append(&templates[0], plain, sizeof plain[0]);
        mc_buffer_append(&templates[1], plain, sizeof plain);
    }
    for (size_t is_pair = 0; is_pair < 2; is_pair++) {
        if (templates[is_pair].failed)
            return mc_fail_memory(error);
        size_t uses[SPECIAL_TOKEN + 1] = {0};
        for (size_t i = 0; i < MC_LENGTH(&templates[is_pair], item); i++) {
            item slot = MC_ITEMS(&templates[is_pair], item)[i];
            uses[slot.kind]++;
            processor->id_count = mc_size_max(processor->id_count, (size_t)slot.id + 1);
        }
        if (uses[FIRST_TEXT] != 1 || uses[SECOND_TEXT] != is_pair)
            return mc_fail(error, MC_UNSUPPORTED, "the tokenizer's template must use each text once");
    }
    return MC_OK;
}

void mc_post_processor_free(mc_post_processor *processor) {
    mc_buffer_free(&processor->templates[0]);
    mc_buffer_free(&processor->templates[1]);
}
