/* Makes the tree of layers from a config, and tells the class of each. */
#pragma once

#include "core/formats/keras/base/layer.h"

/* The outermost model. NULL after a failure of the graph; refusals are left in the reader. */
mc_keras_layer *mc_keras_tree_new(mc_keras_reader *reader, json_t *entry);
/* Frees every layer of the reader. */
void mc_keras_tree_free(mc_keras_reader *reader);

/* For a class's `prepare`: adds and prepares the layer that `entry` describes. NULL if it could not. */
mc_keras_layer *mc_keras_add_child(mc_keras_layer *parent, json_t *entry, const char *folder, bool listed);

/* What `layer` makes of a name from the file, with or without its "Package>" prefix; or NULL. */
const char *mc_keras_builtin_for(const mc_keras_reader *reader, const char *name);
/* Whether the entry of a class or function names a module that is not Keras's or TensorFlow's. */
bool mc_keras_is_custom(const json_t *entry);
/* Refuses each option of the config that the schema lacks. */
void mc_keras_check_options(mc_keras_layer *layer, const mc_keras_schema *schema, json_t *config);
/* "Dropout" for "Package>Dropout". */
const char *mc_keras_without_package(const char *name);
