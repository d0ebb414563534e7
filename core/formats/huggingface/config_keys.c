/* The keys of config.json that no part of the graph is made from. */
#include <stdlib.h>
#include <string.h>

#include "core/base/sizes.h"
#include "core/formats/huggingface/config.h"
#include "core/formats/huggingface/json_file.h"

#define NEWEST_TESTED "5.27"

/* Whether it is true, or has contents. */
static bool is_on(const json_t *value) {
    return json_is_true(value) || json_object_size(value) || json_array_size(value);
}

mc_status mc_hf_config_refuse_options(const json_t *document, mc_error *error) {
    static const struct {
        const char *key, *meaning;
    } refused[] = {
        {"auto_map", "the model is defined by code of its own, which mcdrop never runs"},
        {"quantization_config", "the weights are quantized, and mcdrop needs them as floats"},
        {"is_decoder", "the model is a decoder"},
        {"is_causal", "the model is a decoder"},
        {"add_cross_attention", "the model attends to an encoder"},
        {"is_encoder_decoder", "the model has a decoder"},
        {"pruned_heads", "some attention heads were pruned"},
        {"per_layer_config", "the layers differ from each other"},
    };
    for (size_t i = 0; i < MC_COUNT(refused); i++)
        if (is_on(json_object_get(document, refused[i].key)))
            return mc_fail(error, MC_UNSUPPORTED, "config.json sets %s: %s. " MC_HF_ONNX_ADVICE,
                           refused[i].key, refused[i].meaning);
    const char *positions = json_string_value(json_object_get(document, "position_embedding_type"));
    if (positions && strcmp(positions, "absolute") != 0)
        return mc_fail(error, MC_UNSUPPORTED,
                       "config.json sets position_embedding_type to %.60s, and mcdrop has only absolute "
                       "positions. " MC_HF_ONNX_ADVICE,
                       positions);
    return MC_OK;
}

/* Keys that bear on training, on storage, on other heads or on nothing, and the refused ones, which are off.
 */
static const char harmless[] =
    "_attn_implementation_autoset _name_or_path _num_labels add_cross_attention attn_implementation auto_map "
    "bos_token_id chunk_size_feed_forward classifier_dropout directionality dtype encoder_stride "
    "eos_token_id "
    "eos_token_ids finetuning_task gradient_checkpointing initializer_range is_causal is_decoder "
    "is_encoder_decoder label2id output_attentions output_hidden_states output_past pad_token_id "
    "per_layer_config pooler_act pooler_fc_size pooler_num_attention_heads pooler_num_fc_layers "
    "pooler_output_size pooler_size_per_head pooler_type position_embedding_type pruned_heads qa_dropout "
    "quantization_config return_dict sbert_ce_default_activation_function sentence_transformers "
    "seq_classif_dropout sinusoidal_pos_embds summary_activation summary_last_dropout summary_type "
    "summary_use_proj task_specific_params tie_weights_ tie_word_embeddings tokenizer_class torch_dtype "
    "torchscript transformers_version use_bfloat16 use_cache";

/* Major and minor, as one number that orders them. */
static double release_of(const char *version) {
    char *rest;
    double major = (double)strtol(version, &rest, 10);
    return 1000 * major + (*rest == '.' ? (double)strtol(rest + 1, NULL, 10) : 0);
}

/* Users keep notes of their own in config.json, and the tested releases of transformers read no key but those
 * that mcdrop knows. A newer release may. */
mc_status mc_hf_config_check_rest(json_t *document, mc_import *import) {
    const char *version = json_string_value(json_object_get(document, "transformers_version")), *key;
    if (!version || release_of(version) <= release_of(NEWEST_TESTED))
        return MC_OK;
    json_t *value;
    json_object_foreach(document, key, value) {
        if (!json_is_null(value) && !mc_hf_is_listed(harmless, key))
            return mc_fail(
                import->error, MC_UNSUPPORTED,
                "config.json has the key %.100s, which mcdrop does not know, and is from transformers "
                "%.32s, which is newer than " NEWEST_TESTED
                ". If that key does not change what the model computes, delete it",
                key, version);
    }
    mc_import_note_untested(import, "transformers", version, NEWEST_TESTED);
    return MC_OK;
}
