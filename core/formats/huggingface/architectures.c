#include "core/formats/huggingface/architectures.h"

#include "core/base/sizes.h"

const char mc_hf_common_defaults[] =
    "{\"vocab_size\": 30522, \"hidden_size\": 768, \"num_hidden_layers\": 12, \"num_attention_heads\": 12,"
    " \"intermediate_size\": 3072, \"hidden_act\": \"gelu\", \"hidden_dropout_prob\": 0.1,"
    " \"attention_probs_dropout_prob\": 0.1, \"max_position_embeddings\": 512, \"type_vocab_size\": 2,"
    " \"layer_norm_eps\": 1e-12, \"num_labels\": 2}";

static const mc_hf_keys bert_keys = {.width = "hidden_size",
                                     .layers = "num_hidden_layers",
                                     .heads = "num_attention_heads",
                                     .inner_width = "intermediate_size",
                                     .activation = "hidden_act",
                                     .epsilon = "layer_norm_eps",
                                     .hidden_rate = "hidden_dropout_prob",
                                     .attention_rate = "attention_probs_dropout_prob",
                                     .sequence_head_rate = "classifier_dropout",
                                     .token_head_rate = "classifier_dropout"};

static const mc_hf_keys distilbert_keys = {.width = "dim",
                                           .layers = "n_layers",
                                           .heads = "n_heads",
                                           .inner_width = "hidden_dim",
                                           .activation = "activation",
                                           .hidden_rate = "dropout",
                                           .attention_rate = "attention_dropout",
                                           .sequence_head_rate = "seq_classif_dropout"};

static const mc_hf_layer_names bert_names = {.layer = "encoder.layer",
                                             .query = "attention.self.query",
                                             .key = "attention.self.key",
                                             .value = "attention.self.value",
                                             .attention_dropout = "attention.self.dropout",
                                             .attention_output = "attention.output.dense",
                                             .attention_output_dropout = "attention.output.dropout",
                                             .attention_norm = "attention.output.LayerNorm",
                                             .inner = "intermediate.dense",
                                             .output = "output.dense",
                                             .output_dropout = "output.dropout",
                                             .output_norm = "output.LayerNorm"};

static const mc_hf_layer_names distilbert_names = {.layer = "transformer.layer",
                                                   .query = "attention.q_lin",
                                                   .key = "attention.k_lin",
                                                   .value = "attention.v_lin",
                                                   .attention_dropout = "attention.dropout",
                                                   .attention_output = "attention.out_lin",
                                                   .attention_norm = "sa_layer_norm",
                                                   .inner = "ffn.lin1",
                                                   .output = "ffn.lin2",
                                                   .output_dropout = "ffn.dropout",
                                                   .output_norm = "output_layer_norm"};

static const mc_hf_layer_names vit_names = {.layer = "encoder.layer",
                                            .query = "attention.attention.query",
                                            .key = "attention.attention.key",
                                            .value = "attention.attention.value",
                                            .attention_dropout = "attention.attention.dropout",
                                            .attention_output = "attention.output.dense",
                                            .attention_output_dropout = "attention.output.dropout",
                                            .attention_norm = "layernorm_before",
                                            .inner = "intermediate.dense",
                                            .output = "output.dense",
                                            .output_dropout = "output.dropout",
                                            .output_norm = "layernorm_after"};

static const mc_hf_layer_names newer_vit_names = {.layer = "layers",
                                                  .query = "attention.q_proj",
                                                  .key = "attention.k_proj",
                                                  .value = "attention.v_proj",
                                                  .attention_dropout = "attention.dropout",
                                                  .attention_output = "attention.o_proj",
                                                  .attention_output_dropout = "attention.output.dropout",
                                                  .attention_norm = "layernorm_before",
                                                  .inner = "mlp.fc1",
                                                  .output = "mlp.fc2",
                                                  .output_dropout = "mlp.dropout",
                                                  .output_norm = "layernorm_after"};

static const mc_hf_head bert_head = {NULL, "bert.pooler.dense", MC_TANH, "dropout", "classifier"};
static const mc_hf_head distilbert_head = {NULL, "pre_classifier", MC_RELU, "dropout", "classifier"};
static const mc_hf_head roberta_head = {"classifier.input_dropout", "classifier.dense", MC_TANH,
                                        "classifier.dropout", "classifier.out_proj"};
static const mc_hf_head electra_head = {"classifier.input_dropout", "classifier.dense", MC_GELU,
                                        "classifier.dropout", "classifier.out_proj"};
static const mc_hf_head vit_head = {.classifier = "classifier"};

const mc_hf_architecture mc_hf_architectures[] = {
    {"bert", "Bert", "bert", &bert_keys, &bert_names, .head = &bert_head, .defaults = "{}",
     .has_type_embedding = true, .tokenizer_gives_types = true},
    {"distilbert", "DistilBert", "distilbert", &distilbert_keys, &distilbert_names, .head = &distilbert_head,
     .defaults =
         "{\"dim\": 768, \"n_layers\": 6, \"n_heads\": 12, \"hidden_dim\": 3072, \"activation\": \"gelu\","
         " \"dropout\": 0.1, \"attention_dropout\": 0.1, \"seq_classif_dropout\": 0.2}"},
    {"roberta", "Roberta", "roberta", &bert_keys, &bert_names, .head = &roberta_head,
     .defaults = "{\"vocab_size\": 50265, \"pad_token_id\": 1}", .has_type_embedding = true,
     .positions_after_padding = true},
    {"xlm-roberta", "XLMRoberta", "roberta", &bert_keys, &bert_names, .head = &roberta_head,
     .defaults = "{\"pad_token_id\": 1}", .has_type_embedding = true, .positions_after_padding = true},
    {"camembert", "Camembert", "roberta", &bert_keys, &bert_names, .head = &roberta_head,
     .defaults = "{\"pad_token_id\": 1}", .has_type_embedding = true, .positions_after_padding = true},
    {"electra", "Electra", "electra", &bert_keys, &bert_names, .head = &electra_head,
     .defaults = "{\"embedding_size\": 128, \"hidden_size\": 256, \"num_attention_heads\": 4,"
                 " \"intermediate_size\": 1024}",
     .has_type_embedding = true, .tokenizer_gives_types = true},
    {"vit", "ViT", "vit", &bert_keys, &vit_names, .newer_names = &newer_vit_names, .head = &vit_head,
     .defaults = "{\"hidden_dropout_prob\": 0, \"attention_probs_dropout_prob\": 0, \"image_size\": 224,"
                 " \"patch_size\": 16, \"num_channels\": 3, \"qkv_bias\": true}",
     .takes_images = true, .norms_first = true},
};
const size_t mc_hf_architecture_count = MC_COUNT(mc_hf_architectures);
