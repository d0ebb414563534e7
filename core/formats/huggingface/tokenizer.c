/* The tokenizer's files, and what tokenizer_config.json says about its use. */
#include <string.h>

#include "core/base/sizes.h"
#include "core/encode/build.h"
#include "core/formats/huggingface/json_file.h"
#include "core/formats/huggingface/network.h"
#include "core/formats/huggingface/processors.h"
#include "core/text/fields.h"

#define SETTINGS_FILE "tokenizer_config.json"

enum { TOKENIZER, VOCAB_TXT, VOCAB_JSON, MERGES, SETTINGS, SPECIAL_TOKENS, ADDED_TOKENS, FILE_COUNT };

static mc_status read_files(mc_folder *folder, mc_buffer contents[FILE_COUNT], mc_error *error) {
    static const char *const names[FILE_COUNT] = {
        "tokenizer.json",          "vocab.txt",        "vocab.json", "merges.txt", SETTINGS_FILE,
        "special_tokens_map.json", "added_tokens.json"};
    for (int i = 0; i < FILE_COUNT; i++) {
        bool superseded = i <= MERGES && contents[TOKENIZER].data;
        if (!superseded && mc_folder_has(folder, names[i]))
            MC_TRY(mc_folder_read(folder, names[i], MC_MAX_TOKENIZER_BYTES, &contents[i], error));
    }
    if (contents[TOKENIZER].data || contents[VOCAB_TXT].data ||
        (contents[VOCAB_JSON].data && contents[MERGES].data))
        return MC_OK;
    return mc_fail(
        error, MC_INVALID,
        "the folder has no tokenizer.json or vocab.txt. Save the tokenizer beside the model, with "
        "AutoTokenizer.from_pretrained(NAME).save_pretrained(FOLDER), or give it with {@tokenizer}");
}

static mc_status load(mc_folder *folder, mc_tokenizer **tokenizer, mc_error *error) {
    mc_buffer contents[FILE_COUNT] = {0};
    mc_utf8 texts[FILE_COUNT];
    mc_status status = read_files(folder, contents, error);
    for (int i = 0; i < FILE_COUNT; i++)
        texts[i] = (mc_utf8){contents[i].data, contents[i].size};
    mc_tokenizer_files files = {.tokenizer_json = texts[TOKENIZER],
                                .vocab_txt = texts[VOCAB_TXT],
                                .vocab_json = texts[VOCAB_JSON],
                                .merges_txt = texts[MERGES],
                                .tokenizer_config_json = texts[SETTINGS],
                                .special_tokens_map_json = texts[SPECIAL_TOKENS],
                                .added_tokens_json = texts[ADDED_TOKENS]};
    if (status == MC_OK)
        status = mc_tokenizer_load(&files, tokenizer, error);
    for (int i = 0; i < FILE_COUNT; i++)
        mc_buffer_free(&contents[i]);
    return status;
}

/* Whether transformers passes the types to the model, which otherwise takes them all for 0. */
static bool gives_types(const json_t *settings, const mc_hf_config *config) {
    static const char *const without_types[] = {"DistilBert", "Roberta", "XLMRoberta", "Camembert",
                                                "TokenizersBackend"};
    const json_t *inputs = mc_hf_setting(settings, "model_input_names");
    for (size_t i = 0; i < json_array_size(inputs); i++)
        if (mc_fields_equals(json_array_get(inputs, i), MC_HF_TYPES))
            return true;
    if (inputs)
        return false;
    const char *class_name = json_string_value(json_object_get(settings, "tokenizer_class"));
    if (!class_name)
        return config->architecture->tokenizer_gives_types;
    for (size_t i = 0; i < MC_COUNT(without_types); i++)
        if (strncmp(class_name, without_types[i], strlen(without_types[i])) == 0)
            return false;
    return true;
}

/* The lower of the model's limit and the tokenizer's, which is where transformers truncates. */
static size_t most_tokens(const json_t *settings, const mc_hf_config *config) {
    int64_t most = config->text.positions;
    if (config->architecture->positions_after_padding)
        most -= config->text.padding_id + 1;
    const json_t *stated = mc_hf_setting(settings, "model_max_length");
    double length = json_number_value(stated ? stated : json_object_get(settings, "max_len"));
    return length >= 1 && length < (double)most ? (size_t)length : (size_t)most;
}

mc_status mc_hf_add_tokenizer(mc_import *import, mc_folder *folder, const mc_hf_config *config,
                              bool *takes_types) {
    json_t *settings = NULL;
    if (mc_folder_has(folder, SETTINGS_FILE))
        MC_TRY(mc_hf_read_json(folder, SETTINGS_FILE, &settings, import->error));
    *takes_types = config->text.types > 1 && gives_types(settings, config);
    mc_text_input text = {.port = MC_HF_IDS,
                          .type_port = *takes_types ? MC_HF_TYPES : NULL,
                          .max_tokens = most_tokens(settings, config)};
    json_decref(settings);
    if (!import->spec->tokenizer)
        MC_TRY(load(folder, &text.tokenizer, import->error));
    return mc_preprocessing_add_text(&import->preprocessing, &text, import->error);
}
