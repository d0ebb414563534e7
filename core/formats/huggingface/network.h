/* Builds the graph of any architecture: embeddings, the encoder's layers, and a head. */
#pragma once

#include "core/formats/huggingface/config.h"
#include "core/formats/huggingface/safetensors.h"

/* The input ports, named as transformers names them. */
#define MC_HF_IDS "input_ids"
#define MC_HF_TYPES "token_type_ids"
#define MC_HF_PIXELS "pixel_values"

/* Without `takes_types` there is no port for the types, and every token has type 0. */
mc_status mc_hf_build_network(mc_import *import, const mc_hf_config *config, mc_safetensors *weights,
                              bool takes_types);
