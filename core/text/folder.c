#include "core/text/folder.h"

#include <stdlib.h>

#include "core/base/sizes.h"

/* Takes over `value`, which is NULL if making it failed. */
static mc_status set(json_t *object, const char *key, json_t *value, mc_error *error) {
    return json_object_set_new(object, key, value) ? mc_fail_memory(error) : MC_OK;
}

static mc_status append(json_t *array, json_t *value, mc_error *error) {
    return json_array_append_new(array, value) ? mc_fail_memory(error) : MC_OK;
}

/* Takes the first line off `rest`, without its "\n" or "\r\n". */
static mc_utf8 take_line(mc_utf8 *rest) {
    const char *newline = memchr(rest->data, '\n', rest->size);
    mc_utf8 line = {rest->data, newline ? (size_t)(newline - rest->data) : rest->size};
    size_t taken = newline ? line.size + 1 : line.size;
    *rest = (mc_utf8){rest->data + taken, rest->size - taken};
    if (line.size && line.data[line.size - 1] == '\r')
        line.size--;
    return line;
}

static mc_status read_lines(mc_utf8 file, const char *name, json_t *lines, mc_error *error) {
    while (file.size) {
        mc_utf8 line = take_line(&file);
        json_t *string = json_stringn(line.data, line.size);
        if (!string || memchr(line.data, '\0', line.size)) {
            json_decref(string);
            return mc_fail(error, MC_INVALID, "line %zu of %s is not UTF-8 text", json_array_size(lines) + 1,
                           name);
        }
        MC_TRY(append(lines, string, error));
    }
    return MC_OK;
}

/* ---- The tokenizers that older folders describe */

/* A token in a configuration is a string, or an object that has its options too. */
static const char *content_of(const json_t *token) {
    return json_string_value(json_is_object(token) ? json_object_get(token, "content") : token);
}

static const char *special_token(const json_t *config, const char *key) {
    const char *content = content_of(json_object_get(config, key));
    return content ? content : "";
}

static mc_status set_post_processor(json_t *document, const char *type, const json_t *config,
                                    mc_error *error) {
    json_t *vocabulary = json_object_get(json_object_get(document, "model"), "vocab");
    const char *cls = special_token(config, "cls_token"), *sep = special_token(config, "sep_token");
    json_t *cls_id = json_object_get(vocabulary, cls), *sep_id = json_object_get(vocabulary, sep);
    if (!cls_id || !sep_id)
        return mc_fail(error, MC_INVALID, "the vocabulary lacks the special token \"%s\"",
                       cls_id ? sep : cls);
    return set(document, "post_processor",
               json_pack("{s:s, s:[sO], s:[sO]}", "type", type, "cls", cls, cls_id, "sep", sep, sep_id),
               error);
}

static mc_status set_defaults(json_t *config, json_t *defaults, mc_error *error) {
    int failed = json_object_update_missing(config, defaults);
    json_decref(defaults);
    return failed ? mc_fail_memory(error) : MC_OK;
}

/* Other classes keep a vocab.txt too, but split text in their own ways. */
static mc_status check_class(const json_t *config, const char *const *known, mc_error *error) {
    const char *name = json_string_value(json_object_get(config, "tokenizer_class"));
    if (!name)
        return MC_OK;
    for (; *known; known++) {
        size_t length = strlen(*known);
        if (strncmp(name, *known, length) == 0 && (!name[length] || strcmp(name + length, "Fast") == 0))
            return MC_OK;
    }
    return mc_fail(error, MC_UNSUPPORTED,
                   "mcdrop lacks the tokenizer class %s; the folder needs a tokenizer.json", name);
}

static mc_status describe_bert(const mc_tokenizer_files *files, json_t *config, json_t *lines,
                               json_t **document, mc_error *error) {
    MC_TRY(check_class(
        config, (const char *[]){"BertTokenizer", "DistilBertTokenizer", "ElectraTokenizer", NULL}, error));
    if (json_is_false(json_object_get(config, "do_basic_tokenize")))
        return mc_fail(error, MC_UNSUPPORTED, "mcdrop lacks the tokenizer's option do_basic_tokenize=false");
    if (json_array_size(json_object_get(config, "never_split")))
        return mc_fail(error, MC_UNSUPPORTED, "mcdrop lacks the tokenizer's option never_split");
    MC_TRY(set_defaults(config,
                        json_pack("{s:s, s:s, s:s, s:s, s:s}", "unk_token", "[UNK]", "cls_token", "[CLS]",
                                  "sep_token", "[SEP]", "pad_token", "[PAD]", "mask_token", "[MASK]"),
                        error));
    *document = json_pack("{s:{s:s, s:b, s:b, s:b}, s:{s:s}, s:{s:s, s:s, s:i, s:{}}}", "normalizer", "type",
                          "BertNormalizer", "clean_text", true, "handle_chinese_chars", true, "lowercase",
                          true, "pre_tokenizer", "type", "BertPreTokenizer", "model", "unk_token",
                          special_token(config, "unk_token"), "continuing_subword_prefix", "##",
                          "max_input_chars_per_word", 100, "vocab");
    if (!*document)
        return mc_fail_memory(error);
    MC_TRY(read_lines(files->vocab_txt, "vocab.txt", lines, error));
    json_t *vocabulary = json_object_get(json_object_get(*document, "model"), "vocab");
    for (size_t id = 0; id < json_array_size(lines); id++)
        MC_TRY(set(vocabulary, json_string_value(json_array_get(lines, id)), json_integer((json_int_t)id),
                   error));
    return set_post_processor(*document, "BertProcessing", config, error);
}

static mc_status describe_roberta(const mc_tokenizer_files *files, json_t *config, json_t *lines,
                                  json_t **document, mc_error *error) {
    MC_TRY(check_class(config, (const char *[]){"RobertaTokenizer", NULL}, error));
    MC_TRY(
        set_defaults(config,
                     json_pack("{s:s, s:s, s:s, s:s, s:s, s:s, s:s, s:b}", "unk_token", "<unk>", "cls_token",
                               "<s>", "bos_token", "<s>", "sep_token", "</s>", "eos_token", "</s>",
                               "pad_token", "<pad>", "mask_token", "<mask>", "add_prefix_space", false),
                     error));
    json_t *mask = json_object_get(config, "mask_token");
    if (json_is_string(mask)) /* RoBERTa's mask absorbs the space before it */
        MC_TRY(set(config, "mask_token", json_pack("{s:O, s:b}", "content", mask, "lstrip", true), error));
    MC_TRY(read_lines(files->merges_txt, "merges.txt", lines, error));
    const char *first = json_string_value(json_array_get(lines, 0));
    if (first && strncmp(first, "#version", strlen("#version")) == 0)
        json_array_remove(lines, 0);
    while (mc_fields_equals(json_array_get(lines, json_array_size(lines) - 1), ""))
        json_array_remove(lines, json_array_size(lines) - 1);
    json_t *vocabulary;
    MC_TRY(mc_fields_parse(files->vocab_json, "vocab.json", &vocabulary, error));
    *document = json_pack("{s:{s:s}, s:{s:O, s:O}}", "pre_tokenizer", "type", "ByteLevel", "model", "vocab",
                          vocabulary, "merges", lines);
    json_decref(vocabulary);
    if (!*document)
        return mc_fail_memory(error);
    return set_post_processor(*document, "RobertaProcessing", config, error);
}

/* ---- What the configuration changes in any tokenizer */

static mc_status override_options(json_t *document, const json_t *config, mc_error *error) {
    static const struct {
        const char *key, *stage, *type, *option;
    } overrides[] = {
        {"do_lower_case", "normalizer", "BertNormalizer", "lowercase"},
        {"strip_accents", "normalizer", "BertNormalizer", "strip_accents"},
        {"tokenize_chinese_chars", "normalizer", "BertNormalizer", "handle_chinese_chars"},
        {"add_prefix_space", "pre_tokenizer", "ByteLevel", "add_prefix_space"},
        {"add_prefix_space", "post_processor", "RobertaProcessing", "add_prefix_space"},
        {"trim_offsets", "post_processor", "RobertaProcessing", "trim_offsets"},
    };
    /* The generic classes take tokenizer.json as it is. */
    const json_t *class = json_object_get(config, "tokenizer_class");
    if (mc_fields_equals(class, "PreTrainedTokenizerFast") || mc_fields_equals(class, "TokenizersBackend"))
        return MC_OK;
    for (size_t i = 0; i < MC_COUNT(overrides); i++) {
        json_t *value = json_object_get(config, overrides[i].key);
        json_t *stage = json_object_get(document, overrides[i].stage);
        if (mc_fields_is_set(value) && mc_fields_equals(json_object_get(stage, "type"), overrides[i].type))
            MC_TRY(set(stage, overrides[i].option, json_incref(value), error));
    }
    return MC_OK;
}

/* Lists a token under its content, unless it is there. `id` orders those that the vocabulary lacks. */
static mc_status add_token(json_t *tokens, json_t *token, json_int_t id, bool special, mc_error *error) {
    const char *content = content_of(token);
    if (!content || json_object_get(tokens, content))
        return MC_OK;
    json_t *entry = json_pack("{s:s, s:I, s:b}", "content", content, "id", id, "special", special);
    MC_TRY(set(tokens, content, entry, error));
    if (json_is_object(token) && json_object_update(entry, token))
        return mc_fail_memory(error);
    json_object_del(entry, "__type");
    return MC_OK;
}

static mc_status collect_tokens(json_t *tokens, const json_t *document, json_t *config, json_t *added_file,
                                mc_error *error) {
    static const char *const roles[] = {"bos_token", "eos_token", "unk_token", "sep_token",
                                        "pad_token", "cls_token", "mask_token"};
    static const char *const lists[] = {"additional_special_tokens", "extra_special_tokens"};
    const json_int_t last = MC_MAX_TOKEN_IDS - 1;
    const char *key;
    json_t *value;
    size_t index;
    json_object_foreach(json_object_get(config, "added_tokens_decoder"), key, value) {
        MC_TRY(add_token(tokens, value, strtol(key, NULL, 10), false, error));
    }
    json_array_foreach(json_object_get(document, "added_tokens"), index, value) {
        if (!content_of(value))
            return mc_fail(error, MC_INVALID, "added token %zu of the tokenizer has no content", index);
        MC_TRY(add_token(tokens, value, last, false, error));
    }
    for (size_t i = 0; i < MC_COUNT(roles); i++)
        MC_TRY(add_token(tokens, json_object_get(config, roles[i]), last, true, error));
    for (size_t i = 0; i < MC_COUNT(lists); i++) {
        json_array_foreach(json_object_get(config, lists[i]), index, value) {
            MC_TRY(add_token(tokens, value, last, true, error));
        }
    }
    json_object_foreach(added_file, key, value) {
        if (!json_object_get(tokens, key))
            MC_TRY(set(tokens, key, json_pack("{s:s}", "content", key), error));
        MC_TRY(set(json_object_get(tokens, key), "id", json_incref(value), error));
    }
    return MC_OK;
}

/* The JSON values that mc_tokenizer_files_read holds while it works. */
typedef struct {
    json_t *config, *special_tokens_map, *added_file, *lines, *tokens;
} parts;

static mc_status parse_optional(mc_utf8 file, const char *name, json_t **object, mc_error *error) {
    return mc_fields_parse(file.data ? file : (mc_utf8){"{}", 2}, name, object, error);
}

static mc_status combine(const mc_tokenizer_files *files, parts *held, json_t **document, mc_error *error) {
    MC_TRY(parse_optional(files->tokenizer_config_json, "tokenizer_config.json", &held->config, error));
    json_t *config = held->config;
    if (!json_object_get(config, "added_tokens_decoder")) { /* it supersedes these two files */
        MC_TRY(parse_optional(files->added_tokens_json, "added_tokens.json", &held->added_file, error));
        MC_TRY(parse_optional(files->special_tokens_map_json, "special_tokens_map.json",
                              &held->special_tokens_map, error));
        if (json_object_update(config, held->special_tokens_map))
            return mc_fail_memory(error);
    }
    if (json_is_true(json_object_get(config, "split_special_tokens")))
        return mc_fail(error, MC_UNSUPPORTED, "mcdrop lacks the tokenizer's option split_special_tokens");

    if (files->tokenizer_json.data)
        MC_TRY(mc_fields_parse(files->tokenizer_json, "the tokenizer", document, error));
    else if (files->vocab_txt.data)
        MC_TRY(describe_bert(files, config, held->lines, document, error));
    else if (files->vocab_json.data && files->merges_txt.data)
        MC_TRY(describe_roberta(files, config, held->lines, document, error));
    else
        return mc_fail(error, MC_INVALID,
                       "there is no tokenizer.json, no vocab.txt, and no vocab.json with merges.txt");

    MC_TRY(override_options(*document, config, error));
    json_t *side = json_object_get(config, "truncation_side");
    if (side)
        MC_TRY(set(*document, "truncation",
                   json_pack("{s:s}", "direction", mc_fields_equals(side, "left") ? "Left" : "Right"),
                   error));
    MC_TRY(collect_tokens(held->tokens, *document, config, held->added_file, error));
    json_t *list = json_array(), *token;
    MC_TRY(set(*document, "added_tokens", list, error));
    const char *content;
    json_object_foreach(held->tokens, content, token) {
        MC_TRY(append(list, json_incref(token), error));
    }
    return MC_OK;
}

mc_status mc_tokenizer_files_read(const mc_tokenizer_files *files, json_t **document, mc_error *error) {
    *document = NULL;
    parts held = {.lines = json_array(), .tokens = json_object()};
    mc_status status =
        held.lines && held.tokens ? combine(files, &held, document, error) : mc_fail_memory(error);
    json_decref(held.config);
    json_decref(held.special_tokens_map);
    json_decref(held.added_file);
    json_decref(held.lines);
    json_decref(held.tokens);
    return status;
}
