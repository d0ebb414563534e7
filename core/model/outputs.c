#include "core/model/outputs.h"

#include <string.h>

#include "core/model/targets.h"
#include "core/model/task.h"

static mc_status find_output(const mc_import *import, const char *name, int length, size_t *index) {
    const mc_ports *outputs = &import->graph->signature.outputs;
    for (*index = 0; *index < outputs->count; ++*index)
        if (strncmp(outputs->items[*index].name, name, (size_t)length) == 0 &&
            !outputs->items[*index].name[length])
            return MC_OK;
    return mc_fail(import->error, MC_INVALID, "the model has no output named '%.*s'; it has %s", length, name,
                   mc_ports_list(outputs).text);
}

static mc_status check_keys(const mc_import *import, const mc_names *entries) {
    for (size_t i = 0, index; i < entries->count; i++) {
        mc_assignment entry = mc_assignment_split(entries->items[i]);
        if (entry.key)
            MC_TRY(find_output(import, entry.key, entry.key_length, &index));
    }
    return MC_OK;
}

#define SWAP(type, array, a, b)                                                                              \
    do {                                                                                                     \
        type held = (array)[a];                                                                              \
        (array)[a] = (array)[b];                                                                             \
        (array)[b] = held;                                                                                   \
    } while (0)

mc_status mc_outputs_select(mc_import *import) {
    mc_graph *graph = import->graph;
    const mc_names *chosen = &import->spec->outputs;
    MC_TRY(check_keys(import, &import->spec->tasks));
    MC_TRY(check_keys(import, &import->spec->output_classes));
    for (size_t place = 0, index; place < chosen->count; place++) {
        const char *name = chosen->items[place];
        MC_TRY(find_output(import, name, (int)strlen(name), &index));
        if (index < place)
            return mc_fail(import->error, MC_INVALID, "{@output} names '%s' twice", name);
        SWAP(mc_port, graph->signature.outputs.items, place, index);
        SWAP(mc_value, graph->outputs, place, index);
        SWAP(mc_saved_loss, import->losses, place, index);
    }
    while (chosen->count && graph->signature.outputs.count > chosen->count)
        mc_graph_remove_output(graph, graph->signature.outputs.count - 1);
    return MC_OK;
}

static bool sounds_like_noise(const char *name) {
    static const char *const words[] = {"var", "std", "sigma", "scale", "noise"};
    for (size_t i = 0; i < MC_COUNT(words); i++)
        if (strcasestr(name, words[i]))
            return true;
    return false;
}

/* Leaves the predicted mean as the graph's only output, and gives the predicted noise. */
static mc_status split_off_noise(mc_import *import, mc_value *noise) {
    mc_graph *graph = import->graph;
    const mc_ports *outputs = &graph->signature.outputs;
    if (outputs->count > 2)
        return mc_fail(
            import->error, MC_INVALID,
            "{@aleatoric} needs a mean and its noise, but the model has the outputs %s. Name those two "
            "with {@output}, the mean first",
            mc_ports_list(outputs).text);
    if (outputs->count == 2) {
        const char *first = outputs->items[0].name, *second = outputs->items[1].name;
        /* Keras sorts a dict's keys, which puts "log_var" before "mean". */
        if (!import->spec->outputs.count && sounds_like_noise(first) && !sounds_like_noise(second))
            return mc_fail(
                import->error, MC_INVALID,
                "{@aleatoric} takes the first output for the mean, but that is named '%s'. Give the "
                "mean first and then its noise, as in {@output} %s {@output} %s",
                first, second, first);
        *noise = graph->outputs[1];
        mc_graph_remove_output(graph, 1);
        return MC_OK;
    }
    mc_value both = graph->outputs[0];
    mc_shape shape = mc_graph_shape(graph, both);
    int axis = import->spec->class_axis ? import->spec->class_axis : -1;
    if (!mc_graph_axis(graph, both, &axis))
        return graph->status;
    if (shape.dims[axis] == MC_DYNAMIC || shape.dims[axis] % 2)
        return mc_fail(
            import->error, MC_INVALID,
            "{@aleatoric} needs a second output, or one whose last axis holds the means and then as many "
            "noises, but the model's only output has the shape %s",
            mc_shape_format(&shape).text);
    int64_t half = shape.dims[axis] / 2;
    graph->outputs[0] = mc_graph_slice(graph, both, axis, 0, half, 1);
    *noise = mc_graph_slice(graph, both, axis, half, 2 * half, 1);
    return mc_graph_status(graph);
}

static mc_status gather_facts(mc_import *import, size_t output, mc_output_facts *facts) {
    mc_graph *graph = import->graph;
    mc_ending *ending = &facts->ending;
    MC_TRY(mc_ending_find(graph, graph->outputs[output], import->channels_first, ending));
    /* Keras looks behind a sigmoid or softmax only when that is the output itself. */
    if (import->losses[output].from_logits && ending->kind != MC_ENDS_IN_SOFTMAX &&
        ending->kind != MC_ENDS_IN_SIGMOID)
        ending->kind = MC_ENDS_LINEAR;
    if (facts->noise_form) {
        mc_task given = mc_spec_task(import->spec, graph->signature.outputs.items[output].name);
        facts->task = MC_TASK_REGRESSION;
        if (given && given != facts->task)
            return mc_fail(import->error, MC_INVALID,
                           "{@aleatoric} is for a regression, and not for {@task} %s", mc_task_name(given));
        return MC_OK;
    }
    /* Beside a map there may be plain vectors, whose classes need no finding. */
    bool is_map = mc_graph_shape(graph, ending->value).rank > 2 || graph->signature.outputs.count == 1;
    int class_axis = import->spec->class_axis ? import->spec->class_axis : import->losses[output].class_axis;
    if (class_axis && is_map)
        MC_TRY(mc_ending_set_class_axis(graph, ending, class_axis));
    return mc_task_choose(import, output, ending, &facts->task);
}

static void describe(mc_output_info *output, const mc_graph *graph, size_t index) {
    mc_shape tensor = mc_graph_shape(graph, graph->outputs[index]);
    mc_port *port = &graph->signature.outputs.items[index];
    if (output->head)
        port->shape = mc_head_shape(output->head, &tensor);
    else if (tensor.rank)
        port->shape = mc_shape_without(&tensor, 0);
    output->name = port->name;
    output->shape = port->shape;
    output->size = mc_shape_is_dynamic(&port->shape) ? 0 : mc_shape_count(&port->shape);
    if (output->head && output->head->link != MC_LINK_IDENTITY)
        output->class_count = (size_t)port->shape.dims[port->shape.rank - 1];
}

static mc_status connect_head(mc_output_info *output, mc_import *import, size_t index,
                              mc_output_facts facts) {
    mc_graph *graph = import->graph;
    MC_TRY(gather_facts(import, index, &facts));
    MC_TRY(mc_targets_invert(import, index, &facts));
    const mc_head *head = mc_head_choose(&facts);
    if (head->link != MC_LINK_IDENTITY && facts.ending.class_count == MC_DYNAMIC)
        return mc_fail(
            import->error, MC_UNSUPPORTED,
            "the number of classes follows the size of the input, in the shape %s. Say which axis holds "
            "the classes with {@class-axis}, or get the mean and spread of every value with {@task} "
            "regression",
            mc_shape_format(&graph->nodes[facts.ending.value].shape).text);
    graph->label = "";
    mc_value tensor = head->connect(graph, &facts);
    MC_TRY(mc_graph_status(graph));
    graph->outputs[index] = tensor;
    output->head = head;
    output->task = head->task;
    return MC_OK;
}

/* An answer is read from a computed tensor. So a constant output, such as an auxiliary loss of 0, becomes
 * one. */
static void compute_constant_outputs(mc_graph *graph) {
    mc_value input = graph->inputs[0];
    unsigned all_axes = (1U << mc_graph_shape(graph, input).rank) - 1;
    for (size_t index = 0; index < graph->signature.outputs.count; index++) {
        if (!mc_graph_data(graph, graph->outputs[index]))
            continue;
        mc_value any = mc_graph_reduce(graph, input, MC_REDUCE_MAX, all_axes, false);
        mc_value zero = mc_graph_binary(graph, MC_GATE, any, mc_graph_scalar(graph, 0));
        graph->outputs[index] = mc_graph_binary(graph, MC_ADD, graph->outputs[index], zero);
    }
}

mc_status mc_outputs_connect(mc_model *model, mc_import *import) {
    mc_graph *graph = import->graph;
    const mc_ports *ports = &graph->signature.outputs;
    compute_constant_outputs(graph);
    mc_output_facts facts = {.noise_form = import->spec->noise_form};
    mc_status status = facts.noise_form ? split_off_noise(import, &facts.noise) : MC_OK;
    model->info.output_count = ports->count;
    for (size_t index = 0; index < ports->count; index++) {
        if (status == MC_OK) {
            status = connect_head(&model->outputs[index], import, index, facts);
            if (status != MC_OK && ports->count > 1)
                mc_error_set(import->error, status, "output '%s': %s", ports->items[index].name,
                             import->error->message);
        }
        describe(&model->outputs[index], graph, index);
    }
    /* A head's refusal leaves the graph as it was, and `inspect` can still plan it. */
    if (graph->status == MC_INVALID)
        graph->status = MC_OK;
    return status;
}
