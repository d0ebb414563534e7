#include "core/model/build.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/sizes.h"
#include "core/encode/build.h"
#include "core/json/guard.h"
#include "core/model/inputs.h"
#include "core/model/naming.h"
#include "core/model/outputs.h"
#include "core/model/positions.h"
#include "core/model/sites.h"
#include "core/model/targets.h"
#include "core/model/version.h"
#include "core/passes/passes.h"

/* The input port that a value is the whole of, at most rearranged, checked or cast to integers; or NULL. */
static mc_port *port_behind(const mc_graph *graph, mc_value value) {
    const mc_node *node = &graph->nodes[value];
    while (mc_node_keeps_ids(node))
        node = &graph->nodes[node->inputs[0]];
    return node->op == &mc_op_input ? &graph->signature.inputs.items[node->as.port] : NULL;
}

/* Counts the parameters, and finds the ports that hold the ids of an embedding. */
static void survey_weights(mc_model_info *info, const mc_graph *graph) {
    for (const mc_node *node = graph->nodes + 1; node < graph->nodes + graph->count; node++) {
        if (node->constant && node->shape.rank)
            info->parameter_count += mc_shape_count(&node->shape);
        if (node->op != &mc_op_gather || !mc_graph_data(graph, node->inputs[0]))
            continue;
        mc_port *ids = port_behind(graph, node->inputs[1]);
        size_t tokens = (size_t)graph->nodes[node->inputs[0]].shape.dims[node->as.along.axis];
        if (ids && (!ids->token_count || tokens < ids->token_count))
            ids->token_count = tokens;
    }
}

static mc_status check_ports(const mc_graph *graph) {
    bool answers = false;
    for (size_t output = 0; output < graph->signature.outputs.count; output++)
        answers |= graph->outputs[output] && !mc_graph_data(graph, graph->outputs[output]);
    if (!graph->signature.inputs.count || !answers)
        return mc_fail(graph->error, MC_INVALID, "the model has no output that depends on an input");
    return MC_OK;
}

static mc_status list_steps(mc_model *model, mc_error *error) {
    const mc_graph *graph = model->plan.graph;
    model->info.steps = model->steps = calloc((size_t)graph->count, sizeof *model->steps);
    if (!model->steps)
        return mc_fail_memory(error);
    for (mc_phase phase = MC_PHASE_PREFIX; phase <= MC_PHASE_SAMPLED; phase++) {
        for (mc_value value = 1; value < graph->count; value++) {
            const mc_node *node = &graph->nodes[value];
            if (node->op->run && model->plan.steps[value].phase == phase)
                model->steps[model->info.step_count++] = (mc_step_info){
                    node->label, mc_plan_operation(node), mc_plan_method(&model->plan, value), node->shape};
        }
    }
    return MC_OK;
}

static mc_status read_detector(mc_model *model, mc_error *error) {
    mc_json_guard_begin();
    json_t *object = json_loads(model->detector_text, 0, NULL);
    mc_status status =
        mc_json_guard_end(mc_detector_read(object, &model->observer, &model->detector, error), error);
    json_decref(object);
    free(model->detector_text);
    model->detector_text = NULL;
    model->info.detector = model->detector;
    return status;
}

mc_status mc_model_plan(mc_model *model, mc_error *error) {
    mc_graph *graph = model->plan.graph;
    if (model->observes) {
        MC_TRY(mc_hidden_add_outputs(graph, model->own_values));
        MC_TRY(mc_observer_init(&model->observer, graph, model->encoder, model->plan.kernels, error));
        model->info.observer = &model->observer;
    }
    if (model->detector_text)
        MC_TRY(read_detector(model, error));
    MC_TRY(mc_plan_init(&model->plan, graph, model->plan.kernels));
    model->info.weight_bytes = (model->info.parameter_count + model->plan.transformed_floats) * sizeof(float);
    /* The plan has given the hidden features their places. They are no part of the signature. */
    while (graph->signature.outputs.count > model->info.output_count)
        mc_ports_remove(&graph->signature.outputs, model->info.output_count);
    return list_steps(model, error);
}

static mc_status build(mc_model *model, mc_import *import, const mc_kernels *kernels) {
    mc_model_info *info = &model->info;
    mc_graph *graph = import->graph;
    info->signature = &graph->signature;
    info->outputs = model->outputs;
    info->member_count = 1;
    MC_TRY(mc_graph_status(graph));
    info->file_hash = import->hash;
    MC_TRY(mc_inputs_apply_spec(import));
    MC_TRY(mc_targets_resolve(import));
    MC_TRY(mc_outputs_select(import));
    MC_TRY(check_ports(graph));
    MC_TRY(mc_sites_apply_spec(import));
    mc_pass_layout(graph);
    MC_TRY(mc_graph_status(graph));
    MC_TRY(mc_sites_list(model, graph));
    survey_weights(info, graph);
    MC_TRY(mc_inputs_make_encoder(model, import));

    mc_status status = mc_outputs_connect(model, import);
    MC_TRY(mc_graph_status(graph));
    if (status != MC_NO_MEMORY && info->site_count == 0 && !import->spec->is_member)
        status = mc_sites_refuse_none(import);
    if (status != MC_OK && (status == MC_NO_MEMORY || !import->spec->describe_only))
        return status;
    if (status != MC_OK && !(info->refusal = model->refusal = strdup(import->error->message)))
        return mc_fail_memory(import->error);

    MC_TRY(mc_model_take_names(model, import));
    mc_model_set_version(info, import);
    const char *detector = import->spec->detector ? import->spec->detector : import->detector;
    if (detector && !(model->detector_text = strdup(detector)))
        return mc_fail_memory(import->error);
    model->own_values = graph->count;
    model->observes = import->spec->observes || detector;
    import->graph = NULL;
    model->plan = (mc_plan){.graph = graph, .kernels = kernels};
    return import->spec->is_member ? MC_OK : mc_model_plan(model, import->error);
}

mc_status mc_model_build(mc_import *import, const char *name, const mc_kernels *kernels, mc_model **model) {
    mc_model *built = calloc(1, sizeof *built);
    if (!built)
        return mc_fail_memory(import->error);
    if (import->spec->name || import->name)
        name = import->spec->name ? import->spec->name : import->name;
    built->info.name = built->name = strdup(name);
    built->info.path = built->path = import->path ? strdup(import->path) : NULL;
    built->info.format = import->format;
    memcpy(built->info.notice, import->notice, sizeof import->notice);
    built->info.instruction_set = kernels->name;
    built->info.layers = built->layers = import->layers;
    built->info.layer_count = import->layer_count;
    built->info.training_rows = import->training_rows;
    import->training_rows = NULL;
    built->info.weight_files = import->weight_files;
    import->weight_files = (mc_names){0};
    import->layers = NULL;
    import->layer_count = 0;
    bool is_copied = built->name && (built->path || !import->path);
    mc_status status = is_copied ? build(built, import, kernels) : mc_fail_memory(import->error);
    if (status == MC_OK)
        *model = built;
    else
        mc_model_free(built);
    return status;
}

void mc_model_free(mc_model *model) {
    if (!model)
        return;
    mc_detector_free(model->detector);
    free(model->detector_text);
    mc_observer_free(&model->observer);
    mc_encoder_free(model->encoder);
    mc_plan_free(&model->plan);
    mc_model_free(model->next_member);
    for (size_t output = 0; output < model->info.output_count; output++) {
        mc_names_free(&model->outputs[output].classes);
        mc_names_free(&model->outputs[output].targets);
    }
    mc_names_free(&model->info.features);
    free(model->info.training_rows);
    mc_names_free(&model->info.weight_files);
    mc_layers_free(model->layers, model->info.layer_count);
    free(model->name);
    free(model->path);
    free(model->refusal);
    free(model->sites);
    free(model->steps);
    free(model);
}

const mc_model_info *mc_model_describe(const mc_model *model) {
    return &model->info;
}
