#include "core/model/build.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "core/base/sizes.h"
#include "core/formats/onnx/onnx.h"
#include "core/model/classes.h"
#include "core/model/task.h"
#include "core/passes/passes.h"

static const char *site_kind(const mc_dropout *dropout) {
    if (dropout->kind == MC_DROPOUT_PLAIN)
        return dropout->shared_axes ? "shared dropout" : "dropout";
    return dropout->kind == MC_DROPOUT_ALPHA ? "alpha dropout" : "gaussian dropout";
}

/* Whether a value is the whole input, at most rearranged, checked or cast to integers. */
static bool is_input(const mc_graph *graph, mc_value value) {
    const mc_node *node = &graph->nodes[value];
    while (node->op == &mc_op_reshape || node->op == &mc_op_transpose || node->op == &mc_op_guard ||
           (node->op == &mc_op_activation && node->as.activation.kind == MC_TRUNCATE))
        node = &graph->nodes[node->inputs[0]];
    return node->op == &mc_op_input;
}

/* Reads the graph before fusion, while each site is still a node. */
static mc_status survey(mc_model *model, const mc_graph *graph) {
    mc_model_info *info = &model->info;
    info->sites = model->sites = calloc(graph->site_count + 1, sizeof *model->sites);
    if (!model->sites)
        return mc_fail_memory(graph->error);
    for (const mc_node *node = graph->nodes + 1; node < graph->nodes + graph->count; node++) {
        if (node->op == &mc_op_dropout)
            model->sites[node->dropout.site] =
                (mc_site){node->label, site_kind(&node->dropout), node->dropout.rate,
                          mc_mask_shape(&node->dropout, &node->shape)};
        if (node->constant && node->shape.rank)
            info->parameter_count += mc_shape_count(&node->shape);
        if (node->op == &mc_op_gather && mc_graph_data(graph, node->inputs[0]) &&
            is_input(graph, node->inputs[1])) {
            size_t tokens = (size_t)graph->nodes[node->inputs[0]].shape.dims[node->as.along.axis];
            info->token_count = info->token_count ? mc_size_min(info->token_count, tokens) : tokens;
        }
    }
    for (uint32_t site = 0; site < graph->site_count; site++)
        if (model->sites[site].kind)
            model->sites[info->site_count++] = model->sites[site];
    mc_shape input = graph->nodes[graph->input].shape;
    info->input_shape.rank = input.rank - 1;
    memcpy(info->input_shape.dims, input.dims + 1, (size_t)(input.rank - 1) * sizeof(int64_t));
    return MC_OK;
}

static mc_status refuse_without_dropout(const mc_import *import) {
    static const char cause[] = "the model has no dropout, so it would report zero uncertainty";
    if (import->format && strcmp(import->format, "ONNX") != 0)
        return mc_fail(import->error, MC_INVALID, "%s. Add Dropout layers, and train it again", cause);
    return mc_fail(import->error, MC_INVALID,
                   "%s. Exporters delete dropout; from PyTorch, export like this to keep it:\n\n%s\n"
                   "From Keras, give mcdrop the .keras or .h5 file itself. If you can't export again, "
                   "`mcdrop inspect` lists the nodes, and --dropout NODE=RATE puts dropout back after one",
                   cause, mc_onnx_export_recipe);
}

/* Reads --classes into `given`. */
static mc_status read_classes(const mc_model_info *info, const mc_import *import, mc_names *given) {
    const char *path = import->options->classes_path;
    MC_TRY(mc_classes_read(path, import->options->encoding, given, import->error));
    if (info->task == MC_TASK_REGRESSION)
        return mc_fail(import->error, MC_INVALID, "--classes does not apply to a regression model");
    if (info->task && given->count != info->output_size)
        return mc_fail(import->error, MC_INVALID,
                       "%s has %zu names, one a line, but the model has %zu classes", path, given->count,
                       info->output_size);
    return mc_classes_check_renaming(path, given, &import->classes, import->error);
}

static mc_status name_outputs(mc_model_info *info, mc_import *import) {
    if (import->options->classes_path) {
        mc_names given = {0};
        mc_status status = read_classes(info, import, &given);
        mc_names_free(&import->classes);
        import->classes = given;
        MC_TRY(status);
    }
    if (import->targets.count == info->output_size && info->task == MC_TASK_REGRESSION) {
        info->targets = import->targets;
        import->targets = (mc_names){0};
    }
    /* Names in the file may not fit a task that --task changed. */
    if (import->classes.count == info->output_size && info->task != MC_TASK_REGRESSION) {
        info->classes = import->classes;
        import->classes = (mc_names){0};
    }
    if (import->features.count == mc_shape_count(&info->input_shape) &&
        !mc_shape_is_open(&info->input_shape)) {
        info->features = import->features;
        import->features = (mc_names){0};
    }
    return MC_OK;
}

/* Calibration files are bound to this hash, so it rests on the file and the options, and never on how a
 * release translates them. The order of the options, and the spelling of a rate, don't matter. */
static void set_version(mc_model_info *info, const mc_import *import) {
    const mc_load_options *options = import->options;
    uint64_t parts[3] = {import->hash, info->task, 0};
    for (size_t i = 0; i < options->layer_count; i++)
        parts[2] += XXH3_64bits(options->layers[i], strlen(options->layers[i]));
    for (size_t i = 0; i < options->dropout_count; i++) {
        const char *setting = options->dropouts[i], *equals = strrchr(setting, '=');
        uint64_t rate = (uint64_t)(strtof(equals + 1, NULL) * 0x1p40F);
        parts[2] += XXH3_64bits_withSeed(setting, (size_t)(equals - setting), rate);
    }
    snprintf(info->hash, sizeof info->hash, "%016" PRIx64, (uint64_t)XXH3_64bits(parts, sizeof parts));
    memcpy(info->version, info->hash, sizeof info->version - 1);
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

static mc_status build(mc_model *model, mc_import *import, const mc_kernels *kernels) {
    mc_model_info *info = &model->info;
    mc_graph *graph = import->graph;
    if (!graph->input || !graph->output || mc_graph_data(graph, graph->output))
        mc_graph_fail(graph, MC_INVALID, "the model has no output that depends on an input");
    mc_pass_layout(graph);
    MC_TRY(mc_graph_status(graph));
    MC_TRY(survey(model, graph));

    mc_status status = mc_task_resolve(import, &info->task, &model->head);
    if (info->site_count == 0)
        status = refuse_without_dropout(import);
    if (status != MC_OK && !import->options->describe_only)
        return status;
    if (status != MC_OK && !(info->refusal = model->refusal = strdup(import->error->message)))
        return mc_fail_memory(import->error);

    mc_shape output = mc_graph_shape(graph, graph->output);
    info->output_size =
        mc_shape_is_open(&output) ? 0 : mc_shape_count(&output) + (model->head == MC_HEAD_BINARY);
    MC_TRY(name_outputs(info, import));
    set_version(info, import);
    import->graph = NULL;
    MC_TRY(mc_plan_init(&model->plan, graph, kernels));
    return list_steps(model, import->error);
}

mc_status mc_model_build(mc_import *import, const char *name, const mc_kernels *kernels, mc_model **model) {
    mc_model *built = calloc(1, sizeof *built);
    if (!built)
        return mc_fail_memory(import->error);
    built->info.name = built->name = strdup(import->name ? import->name : name);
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
    mc_status status = built->name ? build(built, import, kernels) : mc_fail_memory(import->error);
    if (status == MC_OK)
        *model = built;
    else
        mc_model_free(built);
    return status;
}

void mc_model_free(mc_model *model) {
    if (!model)
        return;
    mc_plan_free(&model->plan);
    mc_names_free(&model->info.classes);
    mc_names_free(&model->info.features);
    mc_names_free(&model->info.targets);
    free(model->info.training_rows);
    mc_names_free(&model->info.weight_files);
    mc_layers_free(model->layers, model->info.layer_count);
    free(model->name);
    free(model->refusal);
    free(model->sites);
    free(model->steps);
    free(model);
}

const mc_model_info *mc_model_describe(const mc_model *model) {
    return &model->info;
}
