/* The classes that mcdrop can run, a table for each family. Each ends with an empty row. To add a class, add
 * a row and its `translate` function, then a line in docs/models.md. */
#pragma once

#include "core/formats/keras/base/call.h"

extern const mc_keras_class mc_keras_activation_classes[], mc_keras_attention_classes[],
    mc_keras_convolution_classes[], mc_keras_core_classes[], mc_keras_dropout_classes[],
    mc_keras_image_classes[], mc_keras_merging_classes[], mc_keras_model_classes[],
    mc_keras_normalization_classes[], mc_keras_recurrent_classes[], mc_keras_shaping_classes[],
    mc_keras_category_classes[], mc_keras_lookup_classes[], mc_keras_text_classes[];

/* The class of Keras 3's operations, such as "Mean", and whether `type` is one that it knows. */
extern const mc_keras_class mc_keras_operation_class;
bool mc_keras_is_operation(const char *type);
/* Keras 2 wraps TensorFlow's functions in layers, which share that class's functions. */
void mc_keras_prepare_operation(mc_keras_layer *layer);
mc_value mc_keras_translate_operation(mc_keras_call *call);

bool mc_keras_is_model(const mc_keras_layer *layer);
/* The input shape in the layer's config, or NULL. */
json_t *mc_keras_declared_shape(const mc_keras_layer *layer);

/* Whether the value is [layer, call, output]. */
bool mc_keras_is_reference(json_t *value);
/* A new array of the references under a functional model's "input_layers" or "output_layers", in Keras's
 * order, however they are nested. */
json_t *mc_keras_references(mc_keras_layer *model, const char *key);
mc_value mc_keras_translate_functional(mc_keras_call *call);
