/* What the preprocessing layers make of the index of a category: their `output_mode`. */
#pragma once

#include "core/formats/keras/base/call.h"

typedef enum {
    MC_KERAS_INT,
    MC_KERAS_ONE_HOT,
    MC_KERAS_MULTI_HOT,
    MC_KERAS_COUNT,
    MC_KERAS_TF_IDF,
} mc_keras_output_mode;

mc_keras_output_mode mc_keras_read_output_mode(mc_keras_layer *layer);

/* Encodes whole numbers in the layer's mode, with tf-idf as counts, and sets the call's dtype. An index
 * outside 0..depth-1 counts for nothing. */
mc_value mc_keras_encode_indices(mc_keras_call *call, mc_value indices, int64_t depth);
