#include "core/model/targets.h"

#include <math.h>
#include <stdlib.h>

#include "core/encode/transform.h"
#include "core/graph/node.h"

static json_t *entry_for(const mc_import *import, const char *output, size_t entry_count) {
    for (size_t i = 0; i < entry_count; i++) {
        json_t *entry = json_array_get(import->preprocessing.targets, i);
        if (strcmp(json_string_value(json_object_get(entry, "output")), output) == 0)
            return entry;
    }
    return NULL;
}

static mc_status resolve(const mc_import *import, size_t index) {
    mc_error *error = import->error;
    const mc_ports *outputs = &import->graph->signature.outputs;
    json_t *entry = json_array_get(import->preprocessing.targets, index);
    const char *name = NULL;
    MC_TRY(mc_entry_check(entry, "output|steps", error));
    MC_TRY(mc_entry_text(entry, "output", &name, error));
    if (!json_is_array(json_object_get(entry, "steps")))
        return mc_fail(error, MC_INVALID, "\"steps\" must be a list");
    /* With a predicted noise, one output is left to answer with. */
    const mc_names *chosen = &import->spec->outputs;
    if (!name && (outputs->count == 1 || import->spec->noise_form))
        name = chosen->count ? chosen->items[0] : outputs->items[0].name;
    if (!name || mc_ports_find(outputs, name) == outputs->count)
        return mc_fail(error, MC_INVALID, "\"output\" must name one of %s", mc_ports_list(outputs).text);
    if (entry_for(import, name, index))
        return mc_fail(error, MC_INVALID, "the output '%.200s' has two entries", name);
    return json_object_set_new(entry, "output", json_string_nocheck(name)) == 0 ? MC_OK
                                                                                : mc_fail_memory(error);
}

mc_status mc_targets_resolve(mc_import *import) {
    for (size_t i = 0; i < json_array_size(import->preprocessing.targets); i++) {
        mc_status status = resolve(import, i);
        if (status != MC_OK)
            return mc_fail(import->error, status, "targets[%zu]: %s", i, import->error->message);
    }
    return MC_OK;
}

/* The last axis that is longer than 1, or else the last. A list of parameters goes along it. */
static int target_axis(const mc_shape *shape) {
    int axis = shape->rank - 1;
    while (axis > 1 && shape->dims[axis] == 1)
        axis--;
    return axis;
}

/* x `kind` function(numbers), with the numbers along x's target axis. */
static mc_value combine(mc_graph *graph, mc_binary_kind kind, mc_value x, const mc_numbers *numbers,
                        double (*function)(double)) {
    mc_shape shape = mc_graph_shape(graph, x);
    int along = target_axis(&shape);
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = axis == along ? (int64_t)numbers->count : 1;
    float *values = calloc(numbers->count, sizeof *values);
    if (!values)
        return mc_graph_fail(graph, MC_NO_MEMORY, "out of memory");
    for (size_t i = 0; i < numbers->count; i++)
        values[i] = (float)(function ? function(numbers->values[i]) : numbers->values[i]);
    return mc_graph_binary(graph, kind, x, mc_graph_adopt(graph, shape, values));
}

static double square(double x) {
    return x * x;
}

static double log_of_square(double x) {
    return 2 * log(fabs(x));
}

static mc_value scale_noise(mc_graph *graph, const mc_output_facts *facts, const mc_numbers *scale) {
    if (facts->noise_form == MC_NOISE_LOG_VARIANCE)
        return combine(graph, MC_ADD, facts->noise, scale, log_of_square);
    return combine(graph, MC_MULTIPLY, facts->noise, scale,
                   facts->noise_form == MC_NOISE_STD ? fabs : square);
}

static mc_status invert_step(mc_graph *graph, const mc_transform *step, mc_output_facts *facts) {
    mc_value *y = &facts->ending.value;
    if (mc_transform_is(step, "scale")) {
        *y = combine(graph, MC_ADD, combine(graph, MC_MULTIPLY, *y, &step->scale, NULL), &step->offset, NULL);
        if (facts->noise_form)
            facts->noise = scale_noise(graph, facts, &step->scale);
    } else if (facts->noise_form) {
        return mc_fail(graph->error, MC_UNSUPPORTED, "with {@aleatoric} a target may only be scaled");
    } else if (mc_transform_is(step, "log") || mc_transform_is(step, "log1p")) {
        *y = mc_graph_activation(graph, *y, (mc_activation){.kind = MC_EXP});
        if (mc_transform_is(step, "log1p"))
            *y = mc_graph_binary(graph, MC_SUBTRACT, *y, mc_graph_scalar(graph, 1));
    } else if (mc_transform_is(step, "sqrt")) {
        *y = mc_graph_binary(graph, MC_MULTIPLY, *y, *y);
    } else {
        return mc_fail(graph->error, MC_UNSUPPORTED,
                       "mcdrop can't undo the step %s of a target; it undoes scale, log, log1p and sqrt",
                       step->kind->name);
    }
    return mc_graph_status(graph);
}

mc_status mc_targets_invert(mc_import *import, size_t output, mc_output_facts *facts) {
    mc_graph *graph = import->graph;
    const json_t *entry = entry_for(import, graph->signature.outputs.items[output].name,
                                    json_array_size(import->preprocessing.targets));
    if (!entry)
        return MC_OK;
    if (facts->task != MC_TASK_REGRESSION)
        return mc_fail(import->error, MC_INVALID, "\"targets\" is for a regression, and the task is %s",
                       mc_task_name(facts->task));
    mc_graph_label(graph, "targets");
    facts->ending.value = mc_with_batch_axis(graph, facts->ending.value);
    mc_shape shape = mc_graph_shape(graph, facts->ending.value);
    MC_TRY(mc_graph_status(graph));
    size_t width = mc_shape_span(&shape, target_axis(&shape), target_axis(&shape) + 1);
    const json_t *steps = json_object_get(entry, "steps");
    for (size_t i = json_array_size(steps); i-- > 0;) {
        mc_transform step = {0};
        mc_status status = mc_transform_read(&step, json_array_get(steps, i), width, import->error);
        if (status == MC_OK)
            status = invert_step(graph, &step, facts);
        mc_transform_free(&step);
        if (status != MC_OK)
            return mc_fail(import->error, status, "targets: %s", import->error->message);
    }
    return MC_OK;
}
