#include "core/formats/keras/translate.h"

#include <string.h>

#include "core/formats/keras/base/inputs.h"
#include "core/formats/keras/base/version.h"
#include "core/formats/keras/layers/classes.h"
#include "core/formats/keras/layers/tree.h"
#include "core/formats/keras/loss.h"
#include "core/formats/keras/weights.h"

/* One line for each message, however many layers it is about. */
static mc_status report_refusals(const mc_keras_reader *reader) {
    mc_error *error = reader->import->error;
    size_t count = json_object_size(reader->refusals), shown = 0;
    if (count == 0)
        return MC_OK;
    mc_buffer text = {0};
    if (count > 1)
        mc_buffer_printf(&text, "%zu things in this model can't be run:", count);
    const char *message;
    json_t *labels;
    json_object_foreach(reader->refusals, message, labels) {
        if (text.size + strlen(message) + 300 > sizeof error->message) {
            mc_buffer_printf(&text, "\n  and %zu more", count - shown);
            break;
        }
        mc_buffer_printf(&text, "%slayer '%s' ", count > 1 ? "\n  " : "",
                         json_object_iter_key(json_object_iter(labels)));
        if (json_object_size(labels) > 1)
            mc_buffer_printf(&text, "and %zu more ", json_object_size(labels) - 1);
        mc_buffer_puts(&text, message);
        shown++;
    }
    mc_status status = text.failed ? mc_fail_memory(error) : mc_fail(error, MC_UNSUPPORTED, "%s", text.data);
    mc_buffer_free(&text);
    return status;
}

/* Each is an array of mc_keras_port. */
typedef struct {
    mc_buffer inputs, outputs;
} model_ports;

/* The model's first argument: a new array of its inputs in Keras's order, or the only one. */
static json_t *open_inputs(mc_keras_reader *reader) {
    size_t count = reader->input_count;
    mc_keras_tensor tensors[MC_MAX_INPUT_PORTS] = {0};
    for (size_t i = 0; i < count; i++)
        tensors[reader->inputs[i].position] = mc_keras_open_input(reader, i);
    if (count == 1)
        return mc_keras_pack(tensors[0]);
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        if (json_array_append_new(list, mc_keras_pack(tensors[i])) != 0)
            mc_graph_fail(reader->graph, MC_NO_MEMORY, "out of memory");
    return list;
}

static void call_model(mc_keras_layer *model, const model_ports *ports, const json_t *compiled) {
    mc_keras_reader *reader = model->reader;
    reader->inputs = MC_ITEMS(&ports->inputs, mc_keras_port);
    reader->input_count = MC_LENGTH(&ports->inputs, mc_keras_port);
    json_t *arguments = json_pack("[o]", open_inputs(reader));
    json_t *results = mc_keras_run(model, arguments, NULL);
    size_t count = MC_LENGTH(&ports->outputs, mc_keras_port);
    for (size_t i = 0; i < count; i++) {
        const mc_keras_port *port = &MC_ITEMS(&ports->outputs, mc_keras_port)[i];
        mc_keras_tensor output = mc_keras_unpack(model, json_array_get(results, port->position));
        mc_graph_add_output(reader->graph, port->name, output.value);
        reader->import->losses[i] = mc_keras_read_loss(compiled, port, count);
    }
    json_decref(results);
    json_decref(arguments);
}

static mc_status read_layers(mc_keras_reader *reader, json_t *document, mc_keras_layer **model,
                             model_ports *ports) {
    *model = mc_keras_tree_new(reader, document);
    if (!*model)
        return mc_graph_status(reader->graph);
    if ((*model)->class && mc_keras_is_model(*model)) {
        mc_keras_list_inputs(*model, &ports->inputs);
        mc_keras_list_outputs(*model, &ports->outputs);
    } else if ((*model)->class) {
        mc_keras_refuse(*model, "this is a single layer; put it in a keras.Sequential, and save that");
    }
    MC_TRY(mc_graph_status(reader->graph));
    MC_TRY(report_refusals(reader));
    return mc_keras_bind_weights(*model);
}

static mc_status translate_model(mc_keras_reader *reader, json_t *document) {
    if (!json_is_string(json_object_get(document, "class_name")))
        return mc_fail(reader->import->error, MC_INVALID, "the config does not describe a Keras model");
    MC_TRY(mc_keras_read_version(reader, document));
    mc_keras_layer *model;
    model_ports ports = {0};
    mc_status status = read_layers(reader, document, &model, &ports);
    if (status == MC_OK) {
        /* The training config is only a hint at the task, so a model loads without one that can be read. */
        json_t *training = NULL;
        mc_error ignored;
        mc_keras_json_parse(&reader->archive->training_config, &training, &ignored);
        reader->translating = true;
        call_model(model, &ports, training ? training : json_object_get(document, "compile_config"));
        json_decref(training);
        status = mc_graph_status(reader->graph);
    }
    mc_buffer_free(&ports.inputs);
    mc_buffer_free(&ports.outputs);
    return status;
}

mc_status mc_keras_translate(mc_keras_archive *archive, mc_import *import) {
    mc_keras_reader reader = {.import = import, .graph = import->graph, .archive = archive};
    json_t *document;
    MC_TRY(mc_keras_json_parse(&archive->config, &document, import->error));
    reader.refusals = json_object();
    mc_status status = reader.refusals ? translate_model(&reader, document) : mc_fail_memory(import->error);
    mc_keras_tree_free(&reader);
    json_decref(reader.refusals);
    json_decref(document);
    return status;
}
