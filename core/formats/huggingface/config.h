/* What config.json says. Each of its keys is understood, harmless or refused. */
#pragma once

#include <jansson.h>

#include "core/formats/huggingface/architectures.h"
#include "core/formats/import.h"

typedef struct {
    const mc_hf_architecture *architecture;
    bool tags_tokens; /* a class for each token, and not for the whole input */
    int64_t width, layers, heads, head_size, inner_width, labels;
    mc_activation activation;
    float epsilon;
    float hidden_rate, attention_rate, head_rate;
    bool projections_have_bias; /* those of the queries, keys and values */
    struct {
        int64_t vocabulary, positions, types, embedding_width;
        int64_t padding_id; /* under positions_after_padding */
    } text;
    struct {
        int64_t size[2], patch[2], channels;
    } image;
} mc_hf_config;

/* Also gives the import its task and its class names. It takes keys out of `document` as it reads them. */
mc_status mc_hf_config_read(json_t *document, mc_import *import, mc_hf_config *config);

/* Refuses the keys that change the computation in ways that mcdrop lacks. */
mc_status mc_hf_config_refuse_options(const json_t *document, mc_error *error);
/* Judges the keys that nothing has read. */
mc_status mc_hf_config_check_rest(json_t *document, mc_import *import);

#define MC_HF_ONNX_ADVICE                                                                                    \
    "Export it to ONNX with its dropout, as docs/huggingface.md shows, and serve that file with "            \
    "{@tokenizer}"
