/* A protobuf message is the concatenation of its fields, in any order, so the graph is written piece by
 * piece. */
#include "core/formats/onnx/onnx.h"

#include "core/formats/onnx/metadata.h"
#include "core/formats/onnx/tensor.h"

#include <stdio.h>
#include <stdlib.h>

enum { IR_VERSION = 8, OPSET = 17 };

typedef struct {
    char text[48];
} label;

typedef struct {
    mc_buffer graph; /* a packed Graph */
    label last;      /* the output of the last node */
} writer;

static label numbered(const char *stem, size_t number, const char *suffix) {
    label name;
    snprintf(name.text, sizeof name.text, "%s_%zu%s", stem, number, suffix);
    return name;
}

static void append(mc_buffer *buffer, const ProtobufCMessage *message) {
    char *room = mc_buffer_reserve(buffer, protobuf_c_message_get_packed_size(message));
    if (room)
        buffer->size += protobuf_c_message_pack(message, (uint8_t *)room);
}

static void add_tensor(writer *out, const char *name, mc_shape shape, const float *data) {
    Onnx__Tensor tensor = ONNX__TENSOR__INIT;
    tensor.name = (char *)name;
    tensor.n_dims = (size_t)shape.rank;
    tensor.dims = shape.dims;
    tensor.has_data_type = tensor.has_raw_data = true;
    tensor.data_type = MC_ONNX_FLOAT32;
    tensor.raw_data.data = (uint8_t *)data;
    tensor.raw_data.len = mc_shape_count(&shape) * sizeof *data;
    Onnx__Graph piece = ONNX__GRAPH__INIT;
    piece.n_initializer = 1;
    piece.initializer = (Onnx__Tensor *[]){&tensor};
    append(&out->graph, &piece.base);
}

/* A node on the last one's output and up to two more inputs. It shares its name with its own output. */
static void add_node(writer *out, const char *type, const char *name, const char *second, const char *third) {
    Onnx__Node node = ONNX__NODE__INIT;
    node.op_type = (char *)type;
    node.name = (char *)name;
    node.n_input = third ? 3 : second ? 2 : 1;
    node.input = (char *[]){out->last.text, (char *)second, (char *)third};
    node.n_output = 1;
    node.output = &node.name;
    Onnx__Graph piece = ONNX__GRAPH__INIT;
    piece.n_node = 1;
    piece.node = (Onnx__Node *[]){&node};
    append(&out->graph, &piece.base);
    snprintf(out->last.text, sizeof out->last.text, "%s", name);
}

static void add_arithmetic(writer *out, const char *type, const char *name, const char *operand,
                           const float *values, size_t count) {
    if (!values)
        return;
    add_tensor(out, operand, MC_SHAPE((int64_t)count), values);
    add_node(out, type, name, operand, NULL);
}

/* Declares the last output as the graph's input or output; `shape` lacks the batch axis. */
static void declare(writer *out, bool input, mc_shape shape) {
    Onnx__Dimension sizes[MC_MAX_RANK + 1], *axes[MC_MAX_RANK + 1];
    for (int i = 0; i <= shape.rank; i++) {
        axes[i] = &sizes[i];
        onnx__dimension__init(axes[i]);
        sizes[i].has_dim_value = i > 0;
        sizes[i].dim_value = i > 0 ? shape.dims[i - 1] : 0;
    }
    sizes[0].dim_param = "batch";
    Onnx__Shape full = ONNX__SHAPE__INIT;
    full.n_dim = (size_t)shape.rank + 1;
    full.dim = axes;
    Onnx__TensorType tensor = ONNX__TENSOR_TYPE__INIT;
    tensor.has_elem_type = true;
    tensor.elem_type = MC_ONNX_FLOAT32;
    tensor.shape = &full;
    Onnx__Type type = ONNX__TYPE__INIT;
    type.tensor_type = &tensor;
    Onnx__ValueInfo info = ONNX__VALUE_INFO__INIT;
    info.name = out->last.text;
    info.type = &type;
    Onnx__Graph piece = ONNX__GRAPH__INIT;
    piece.input = piece.output = (Onnx__ValueInfo *[]){&info};
    piece.n_input = input;
    piece.n_output = !input;
    append(&out->graph, &piece.base);
}

/* Dropout is written without training_mode, so other runtimes give the deterministic answer. */
static void add_layer(writer *out, const mc_dense_layer *layer, size_t number) {
    if (layer->rate > 0) {
        label rate = numbered("dropout", number, ".rate");
        add_tensor(out, rate.text, (mc_shape){0}, &layer->rate);
        add_node(out, "Dropout", numbered("dropout", number, "").text, rate.text, NULL);
    }
    label weights = numbered("dense", number, ".weights"), bias = numbered("dense", number, ".bias");
    int64_t inputs = (int64_t)layer->inputs, outputs = (int64_t)layer->outputs;
    add_tensor(out, weights.text, MC_SHAPE(inputs, outputs), layer->weights);
    add_tensor(out, bias.text, MC_SHAPE(outputs), layer->bias);
    add_node(out, "Gemm", numbered("dense", number, "").text, weights.text, bias.text);
}

static void add_network(writer *out, const mc_dense_network *network) {
    size_t inputs = network->layers[0].inputs, outputs = network->layers[network->layer_count - 1].outputs;
    declare(out, true, network->input_shape);
    add_node(out, "Flatten", "flatten", NULL, NULL);
    add_arithmetic(out, "Sub", "centred", "input_offset", network->input_offset, inputs);
    add_arithmetic(out, "Mul", "scaled", "input_scale", network->input_scale, inputs);
    for (size_t i = 0; i < network->layer_count; i++) {
        if (i > 0)
            add_node(out, "Relu", numbered("relu", i, "").text, NULL, NULL);
        add_layer(out, &network->layers[i], i + 1);
    }
    if (network->task == MC_TASK_REGRESSION) {
        add_arithmetic(out, "Mul", "unscaled", "output_scale", network->output_scale, outputs);
        add_arithmetic(out, "Add", "values", "output_offset", network->output_offset, outputs);
    } else {
        bool softmax = network->task == MC_TASK_CLASSIFICATION && outputs > 1;
        add_node(out, softmax ? "Softmax" : "Sigmoid", "probabilities", NULL, NULL);
    }
    declare(out, false, MC_SHAPE((int64_t)outputs));
}

static void add_entry(mc_buffer *file, const char *key, const char *value) {
    Onnx__Entry entry = ONNX__ENTRY__INIT;
    entry.key = (char *)key;
    entry.value = (char *)value;
    Onnx__Model piece = ONNX__MODEL__INIT;
    piece.n_metadata_props = value != NULL;
    piece.metadata_props = (Onnx__Entry *[]){&entry};
    append(file, &piece.base);
}

static mc_status add_names(mc_buffer *file, const char *key, const mc_names *names, mc_error *error) {
    char *text = NULL;
    if (names && names->count)
        MC_TRY(mc_onnx_encode_names(names, &text, error));
    add_entry(file, key, text);
    free(text);
    return MC_OK;
}

static void add_header(mc_buffer *file) {
    Onnx__Model piece = ONNX__MODEL__INIT;
    piece.has_ir_version = true;
    piece.ir_version = IR_VERSION;
    piece.producer_name = "mcdrop";
    piece.producer_version = MC_VERSION;
    append(file, &piece.base);
}

static void add_opset(mc_buffer *file) {
    Onnx__Opset opset = ONNX__OPSET__INIT;
    opset.has_version = true;
    opset.version = OPSET;
    Onnx__Model piece = ONNX__MODEL__INIT;
    piece.n_opset_import = 1;
    piece.opset_import = (Onnx__Opset *[]){&opset};
    append(file, &piece.base);
}

static void add_graph(mc_buffer *file, const mc_dense_network *network) {
    writer out = {.last = {"input"}};
    add_network(&out, network);
    Onnx__Model piece = ONNX__MODEL__INIT;
    piece.graph =
        out.graph.failed ? NULL : onnx__graph__unpack(NULL, out.graph.size, (uint8_t *)out.graph.data);
    mc_buffer_free(&out.graph);
    if (!piece.graph) {
        file->failed = true;
        return;
    }
    piece.graph->name = "network";
    append(file, &piece.base);
    piece.graph->name = NULL;
    onnx__graph__free_unpacked(piece.graph, NULL);
}

mc_status mc_onnx_write(const mc_dense_network *network, mc_buffer *file, mc_error *error) {
    if (!network->layer_count || network->task == MC_TASK_UNKNOWN)
        return mc_fail(error, MC_INVALID, "a network needs a task and at least one layer");
    add_header(file);
    add_graph(file, network);
    add_entry(file, MC_ONNX_FORMAT_KEY,
              network->metadata.needs_preprocessing ? MC_ONNX_FORMAT_2 : MC_ONNX_FORMAT_1);
    add_entry(file, MC_ONNX_NAME_KEY, network->metadata.name);
    add_entry(file, MC_ONNX_TASK_KEY, mc_task_name(network->task));
    MC_TRY(add_names(file, MC_ONNX_CLASSES_KEY, network->metadata.classes, error));
    MC_TRY(add_names(file, MC_ONNX_FEATURES_KEY, network->metadata.features, error));
    MC_TRY(add_names(file, MC_ONNX_TARGETS_KEY, network->metadata.targets, error));
    add_entry(file, MC_ONNX_PREPROCESSING_KEY, network->metadata.preprocessing);
    add_entry(file, MC_ONNX_DETECTOR_KEY, network->metadata.detector);
    add_entry(file, MC_ONNX_TRAINING_ROWS_KEY, network->metadata.training_rows);
    add_opset(file); /* last, so that a file cut short anywhere is refused */
    return file->failed ? mc_fail_memory(error) : MC_OK;
}
