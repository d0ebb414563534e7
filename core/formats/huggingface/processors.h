/* What turns a user's input into the network's: a folder's tokenizer, or its image processor. */
#pragma once

#include "core/formats/huggingface/config.h"

/* Each adds to import->preprocessing. `takes_types` says whether the tokenizer fills a port of types. */
mc_status mc_hf_add_tokenizer(mc_import *import, mc_folder *folder, const mc_hf_config *config,
                              bool *takes_types);
mc_status mc_hf_add_image_processor(mc_import *import, mc_folder *folder, const mc_hf_config *config);
