/* The vocabulary of a lookup layer. One that was given is in the config. One that adapt() found is a text
 * file among the assets of a .keras file, a token a line, with the special tokens first. */
#pragma once

#include "core/formats/keras/base/call.h"

/* For `prepare`: declares the vocabulary's file and the weights of tf-idf, where the layer has them. */
void mc_keras_declare_vocabulary(mc_keras_layer *layer, bool has_idf_weights);

/* A new array of the tokens, as strings or as numbers, without the special ones. A vocabulary
 * in the config has those only if it begins with `specials`, an array. NULL once the graph has failed. */
json_t *mc_keras_vocabulary(mc_keras_layer *layer, const json_t *specials, bool of_integers);

/* One weight for each entry of the layer's output. */
mc_value mc_keras_idf_weights(mc_keras_layer *layer, int64_t depth);
