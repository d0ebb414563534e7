#include "core/formats/onnx/onnx.h"

#include "core/formats/onnx/metadata.h"
#include "core/formats/onnx/ports.h"
#include "core/formats/onnx/tensor.h"
#include "core/formats/onnx/walk.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { OLDEST_OPSET = 7, NEWEST_TESTED_OPSET = 26, NEWEST_TESTED_IR_VERSION = 14 };

typedef struct {
    mc_import *import;
    Onnx__Model *model;
    int64_t opset;
    mc_onnx_layouts layouts;
    mc_onnx_value *weights; /* in import->graph, one for each initializer */
} translation;

static mc_status take_weights(translation *state) {
    mc_graph *graph = state->import->graph;
    const Onnx__Graph *source = state->model->graph;
    for (size_t i = 0; i < source->n_initializer && mc_graph_status(graph) == MC_OK; i++) {
        mc_graph_label(graph, source->initializer[i]->name);
        state->weights[i] = mc_onnx_take_tensor(state->import, source->initializer[i]);
    }
    return mc_graph_status(graph);
}

/* Gives the import a graph that holds the weights alone, and forgets the layers. */
static mc_status start_over(translation *state) {
    mc_import *import = state->import;
    mc_graph *old = import->graph;
    import->graph = mc_graph_new(import->error);
    mc_layers_free(import->layers, import->layer_count);
    import->layers = NULL;
    import->layer_count = 0;
    mc_status status = import->graph ? MC_OK : mc_fail_memory(import->error);
    for (size_t i = 0; i < state->model->graph->n_initializer && status == MC_OK; i++) {
        mc_value *id = &state->weights[i].id;
        *id = mc_graph_constant(import->graph, mc_graph_shape(old, *id), mc_graph_data(old, *id));
        status = mc_graph_status(import->graph);
    }
    mc_graph_free(old);
    return status;
}

static mc_status try_layout(translation *state, const mc_onnx_layout *layout, bool *mixes_batch) {
    const Onnx__Graph *source = state->model->graph;
    mc_onnx_reader reader = {.import = state->import, .model = state->model};
    mc_onnx_scope scope = {.reader = &reader, .opset = state->opset};
    mc_onnx_add_inputs(&scope, state->layouts.leader, *layout);
    for (size_t i = 0; i < source->n_initializer; i++)
        mc_onnx_define(&scope, source->initializer[i]->name, state->weights[i]);
    mc_onnx_walk_graph(&scope, source);
    mc_onnx_add_outputs(&scope, *layout);
    mc_onnx_scope_free(&scope);
    mc_buffer_free(&reader.draws_spent);
    *mixes_batch = reader.mixes_batch;
    return mc_graph_status(state->import->graph);
}

static mc_status try_layouts(translation *state) {
    MC_TRY(take_weights(state));
    size_t last = state->layouts.count - 1;
    for (size_t i = 0;;) {
        const mc_onnx_layout *layout = &state->layouts.items[i];
        bool mixes_batch;
        mc_status status = try_layout(state, layout, &mixes_batch);
        if (layout->trial && layout->batch_axis == 0)
            i = mixes_batch ? i + 1 : last;
        else if (layout->trial)
            i += mixes_batch ? 2 : 1;
        else if (status == MC_OK || i == last || (i == 0 && !mixes_batch))
            return status;
        else
            i++;
        MC_TRY(start_over(state));
    }
}

static void note_if_untested(mc_import *import, const char *what, int64_t version, int newest_tested) {
    if (version <= newest_tested)
        return;
    char version_text[24], newest_text[24];
    snprintf(version_text, sizeof version_text, "%" PRId64, version);
    snprintf(newest_text, sizeof newest_text, "%d", newest_tested);
    mc_import_note_untested(import, what, version_text, newest_text);
}

static mc_status translate(mc_import *import, Onnx__Model *model) {
    mc_error *error = import->error;
    translation state = {.import = import, .model = model};
    state.opset = mc_onnx_opset(model->opset_import, model->n_opset_import, 0);
    if (!model->graph || !model->n_opset_import)
        return mc_fail(error, MC_INVALID,
                       "the ONNX file has no %s, so it is truncated or damaged; copy it again",
                       model->graph ? "operator set" : "graph");
    MC_TRY(mc_onnx_prune(model->graph, &import->spec->outputs, error));
    MC_TRY(mc_onnx_survey(model, error));
    if (state.opset < OLDEST_OPSET)
        return mc_fail(error, MC_UNSUPPORTED,
                       "the file uses ONNX opset %" PRId64 ", and mcdrop reads %d and later; export it again",
                       state.opset, OLDEST_OPSET);
    MC_TRY(mc_onnx_list_layouts(model->graph, &state.layouts, error));
    state.weights = calloc(model->graph->n_initializer + 1, sizeof *state.weights);
    if (!state.weights)
        return mc_fail_memory(error);
    mc_status status = try_layouts(&state);
    free(state.weights);
    note_if_untested(import, "ONNX IR version", model->ir_version, NEWEST_TESTED_IR_VERSION);
    note_if_untested(import, "ONNX opset", state.opset, NEWEST_TESTED_OPSET);
    return status == MC_OK ? mc_onnx_read_metadata(model, import) : status;
}

mc_status mc_onnx_read(mc_import *import) {
    errno = 0;
    Onnx__Model *model = onnx__model__unpack(NULL, import->file.size, (const uint8_t *)import->file.data);
    if (!model && errno == ENOMEM)
        return mc_fail_memory(import->error);
    mc_buffer_free(&import->file);
    if (!model)
        return mc_fail(import->error, MC_INVALID,
                       "the ONNX file is truncated or damaged; copy or export it again");
    mc_status status = translate(import, model);
    onnx__model__free_unpacked(model, NULL);
    return status;
}
