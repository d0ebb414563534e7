#include "core/formats/keras/translate.h"

#include <stdlib.h>
#include <string.h>

#include "core/formats/keras/call.h"
#include "core/formats/keras/layers/classes.h"
#include "core/formats/keras/loss.h"
#include "core/formats/keras/tree.h"
#include "core/formats/keras/weights.h"

/* "2.2.4-tf", "3.15.1". */
static mc_status read_version(const mc_buffer *text, int *version, mc_error *error) {
    if (text->size == 0)
        return mc_fail(error, MC_INVALID, "the file does not say which Keras wrote it; save the model again");
    char *end;
    unsigned long major = strtoul(text->data, &end, 10), minor = *end == '.' ? strtoul(end + 1, NULL, 10) : 0;
    if (major < 2 || major > 3 || minor > 999)
        return mc_fail(
            error, MC_UNSUPPORTED,
            "the file was written by Keras %.20s, and mcdrop reads those of Keras 2 and 3; load it in one "
            "of them and save it again",
            text->data);
    *version = (int)MC_KERAS(major, minor);
    return MC_OK;
}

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

static mc_status translate_model(mc_keras_reader *reader, json_t *document) {
    if (!json_is_string(json_object_get(document, "class_name")))
        return mc_fail(reader->import->error, MC_INVALID, "the config does not describe a Keras model");
    mc_keras_layer *model = mc_keras_tree_new(reader, document);
    if (!model)
        return mc_graph_status(reader->graph);
    mc_keras_input port = model->class ? mc_keras_model_input(model) : (mc_keras_input){0};
    MC_TRY(mc_graph_status(reader->graph));
    MC_TRY(report_refusals(reader));
    MC_TRY(mc_keras_bind_weights(model));
    reader->translating = true;
    mc_keras_tensor input = {.value = mc_graph_input(reader->graph, port.shape), .dtype = port.dtype};
    mc_graph_set_output(reader->graph, mc_keras_apply(model, input).value);
    return mc_graph_status(reader->graph);
}

/* The training config is only a hint at the task, so a model loads without one that can be read. */
static void read_loss(mc_keras_archive *archive, const json_t *document, mc_import *import) {
    json_t *training = NULL;
    mc_error ignored;
    mc_keras_json_parse(&archive->training_config, &training, &ignored);
    mc_keras_read_loss(training ? training : json_object_get(document, "compile_config"), import);
    json_decref(training);
}

mc_status mc_keras_translate(mc_keras_archive *archive, mc_import *import) {
    mc_keras_reader reader = {.import = import, .graph = import->graph, .archive = archive};
    MC_TRY(read_version(&archive->version, &reader.version, import->error));
    if (reader.version > MC_KERAS(3, 16))
        mc_import_note_untested(import, "Keras", archive->version.data, "3.16");
    reader.tf_keras = reader.version < MC_KERAS(3, 0) &&
                      (reader.version >= MC_KERAS(2, 4) || strstr(archive->version.data, "-tf"));
    json_t *document;
    MC_TRY(mc_keras_json_parse(&archive->config, &document, import->error));
    read_loss(archive, document, import);
    reader.refusals = json_object();
    mc_status status = reader.refusals ? translate_model(&reader, document) : mc_fail_memory(import->error);
    mc_keras_tree_free(&reader);
    json_decref(reader.refusals);
    json_decref(document);
    return status;
}
