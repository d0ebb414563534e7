/* Reads and writes ONNX. */
#pragma once

#include "core/formats/import.h"

/* Builds import->graph, its output included. */
mc_status mc_onnx_read(mc_import *import);

/* How to export from PyTorch so that dropout survives: the lines shown when a file has none. */
extern const char mc_onnx_export_recipe[];

typedef struct {
    size_t inputs, outputs;
    const float *weights; /* [inputs][outputs] */
    const float *bias;    /* [outputs] */
    float rate;           /* of the dropout before this layer; 0 for none */
} mc_dense_layer;

/* What a model file says about itself. All of it is optional. */
typedef struct {
    const char *name;
    const mc_names *classes, *features, *targets;
    const char *preprocessing; /* JSON, as in docs/model-folder.md */
    bool needs_preprocessing;  /* a release that does not know of it must refuse the file */
    const char *detector;      /* see core/ood/detector.h */
    const char *training_rows; /* see core/data/fingerprint.h */
} mc_dense_metadata;

/* Flatten, (x - input_offset) * input_scale, then the layers with a ReLU between each two, then a softmax,
 * a sigmoid or y * output_scale + output_offset, as the task has it. A NULL scale or offset is left out. */
typedef struct {
    mc_task task;
    mc_shape input_shape;                      /* without the batch axis */
    const float *input_offset, *input_scale;   /* one for each input value */
    const float *output_scale, *output_offset; /* one for each output */
    const mc_dense_layer *layers;
    size_t layer_count;
    mc_dense_metadata metadata;
} mc_dense_network;

/* Appends a standard ONNX file, with the task among its metadata. */
mc_status mc_onnx_write(const mc_dense_network *network, mc_buffer *file, mc_error *error);
