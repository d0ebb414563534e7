/* The classes that mcdrop can run, a table for each family. Each ends with an empty row. To add a class, add
 * a row and its `translate` function, then a line in docs/models.md. */
#pragma once

#include "core/formats/keras/call.h"

extern const mc_keras_class mc_keras_activation_classes[], mc_keras_attention_classes[],
    mc_keras_convolution_classes[], mc_keras_core_classes[], mc_keras_dropout_classes[],
    mc_keras_image_classes[], mc_keras_merging_classes[], mc_keras_model_classes[],
    mc_keras_normalization_classes[], mc_keras_recurrent_classes[], mc_keras_shaping_classes[];

/* The class of Keras 3's operations, such as "Mean", and whether `type` is one that it knows. */
extern const mc_keras_class mc_keras_operation_class;
bool mc_keras_is_operation(const char *type);
/* Keras 2 wraps TensorFlow's functions in layers, which share that class's functions. */
void mc_keras_prepare_operation(mc_keras_layer *layer);
mc_value mc_keras_translate_operation(mc_keras_call *call);

typedef struct {
    mc_shape shape; /* with a batch of one */
    mc_keras_dtype dtype;
} mc_keras_input;

/* The outermost model's input. Refuses a model with several inputs or outputs. */
mc_keras_input mc_keras_model_input(mc_keras_layer *model);

/* A new array of the references under a functional model's "input_layers" or "output_layers", in Keras's
 * order, however they are nested. */
json_t *mc_keras_references(mc_keras_layer *model, const char *key);
mc_value mc_keras_translate_functional(mc_keras_call *call);
