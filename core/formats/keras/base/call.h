/* One call of a layer: its arguments, and the tensors that come out. Not thread-safe.
 *
 * Arguments stay JSON, as the file has them, with each reference to a layer's output replaced by a tensor. A
 * tensor is a JSON integer, which a parsed config never contains: there every number is a real. */
#pragma once

#include "core/formats/keras/base/layer.h"

enum { MC_KERAS_MAX_INPUTS = 512 };

/* `mask` is optional. It has 1 for each step that counts and 0 for padding, and lacks the value's last axis.
 */
typedef struct {
    mc_value value, mask;
    mc_keras_dtype dtype;
    int source;   /* from 1, the model's input whose values it still has, if only moved or resampled; or 0 */
    int raw_rank; /* while it has no value: see inputs.h */
} mc_keras_tensor;

struct mc_keras_call {
    mc_keras_layer *layer;
    mc_graph *graph;
    int version;
    json_t *arguments, *keywords; /* an array and an object */
    json_t *first;                /* the first argument, whether it was named or not */
    /* The tensors of the first argument, then the first of those again. */
    mc_keras_tensor inputs[MC_KERAS_MAX_INPUTS];
    size_t input_count;
    mc_value x, mask;
    mc_keras_dtype mask_dtype; /* bool, unless the schema takes any mask */
    mc_value passed_mask;      /* what a layer that keeps masks gives its output */
    mc_value output_mask;      /* of the first output */
    mc_keras_dtype output_dtype;
    int output_source, output_raw_rank;
    json_t *outputs; /* those after the first */
};

json_t *mc_keras_pack(mc_keras_tensor tensor);
/* A tensor, or a constant made of a number or nested lists. NULL and null give none. */
mc_keras_tensor mc_keras_unpack(mc_keras_layer *layer, const json_t *value);
/* The same, but a raw input stays raw. */
mc_keras_tensor mc_keras_unpack_raw(mc_keras_layer *layer, const json_t *value);
/* Takes the mask off a tensor, for all who hold it. */
void mc_keras_unmask(json_t *tensor);
/* A layer's argument after the first, by its name in the schema; NULL if it is missing or null. */
json_t *mc_keras_argument(const mc_keras_call *call, const char *name);

/* Adds a further output. */
void mc_keras_add_output(mc_keras_call *call, mc_keras_tensor tensor);
/* Makes the tensor the call's first output. Returns its value, for `translate` to return. */
mc_value mc_keras_forward(mc_keras_call *call, mc_keras_tensor output);
/* Makes `outputs`, which this releases, the call's own. Returns the first, for `translate` to return. */
mc_value mc_keras_forward_outputs(mc_keras_call *call, json_t *outputs);

/* Calls the layer. Returns a new array of its outputs, or NULL if the graph has failed. */
json_t *mc_keras_run(mc_keras_layer *layer, json_t *arguments, json_t *keywords);
/* The same, for one tensor in and one out. */
mc_keras_tensor mc_keras_apply(mc_keras_layer *layer, mc_keras_tensor input);

/* Counts a step of work, and fails the graph once there have been too many: nested models that call each
 * other twice double the work with each level, without adding a node. Returns whether the graph is still
 * good. */
bool mc_keras_spend(mc_keras_reader *reader, size_t steps);
