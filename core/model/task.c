#include "core/model/task.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/graph/node.h"

/* MC_TASK_UNKNOWN when the loss contradicts the last layer. */
static mc_task task_of_loss(const mc_saved_loss *loss, const mc_ending *ending) {
    bool gives_logits = ending->kind == MC_ENDS_LINEAR && loss->from_logits;
    bool fits_any_classes = gives_logits || ending->kind == MC_ENDS_IN_PROBABILITIES;
    bool is_softmax = ending->kind == MC_ENDS_IN_SOFTMAX;
    if (loss->kind == MC_LOSS_REGRESSION)
        return is_softmax ? MC_TASK_UNKNOWN : MC_TASK_REGRESSION;
    if (loss->kind == MC_LOSS_CATEGORICAL) {
        bool fits = ending->class_count != 1 && (is_softmax || fits_any_classes);
        return fits ? MC_TASK_CLASSIFICATION : MC_TASK_UNKNOWN;
    }
    if (is_softmax) /* over two classes, the binary loss is the categorical one */
        return ending->class_count == 2 ? MC_TASK_CLASSIFICATION : MC_TASK_UNKNOWN;
    if (!fits_any_classes && ending->kind != MC_ENDS_IN_SIGMOID)
        return MC_TASK_UNKNOWN;
    return ending->class_count == 1 ? MC_TASK_CLASSIFICATION : MC_TASK_MULTILABEL;
}

static mc_status refuse(const mc_import *import, size_t output, const mc_ending *ending) {
    static const char *const endings[] = {"a linear output", "a softmax", "a sigmoid",
                                          "arithmetic on probabilities", "dropout on probabilities"};
    const mc_ports *outputs = &import->graph->signature.outputs;
    const mc_saved_loss *loss = &import->losses[output];
    mc_error *error = import->error;
    char last_layer[256];
    if (ending->class_count > 0)
        snprintf(last_layer, sizeof last_layer, "%s of size %" PRId64, endings[ending->kind],
                 ending->class_count);
    else
        snprintf(last_layer, sizeof last_layer, "%s of shape %.200s", endings[ending->kind],
                 mc_shape_format(&import->graph->nodes[ending->value].shape).text);
    if (loss->kind)
        mc_error_set(error, MC_INVALID, "the saved loss, %s, contradicts the last layer, %s", loss->name,
                     last_layer);
    else
        mc_error_set(error, MC_INVALID, "the model ends in %s, which could be %s", last_layer,
                     ending->kind == MC_ENDS_LINEAR ? "logits or values" : "labels or values");
    if (outputs->count == 1)
        return mc_fail(error, MC_INVALID,
                       "%s. Say what it predicts with {@task} classification, multilabel or regression",
                       error->message);
    return mc_fail(
        error, MC_INVALID,
        "%s. Say what it predicts with {@task} %s=classification, multilabel or regression, or choose "
        "among %s with {@output}",
        error->message, outputs->items[output].name, mc_ports_list(outputs).text);
}

mc_status mc_task_choose(const mc_import *import, size_t output, const mc_ending *ending, mc_task *task) {
    *task = mc_spec_task(import->spec, import->graph->signature.outputs.items[output].name);
    if (!*task)
        *task = import->task;
    if (*task)
        return MC_OK;
    if (import->losses[output].kind)
        *task = task_of_loss(&import->losses[output], ending);
    else if (ending->kind == MC_ENDS_IN_SOFTMAX ||
             (ending->kind == MC_ENDS_IN_SIGMOID && ending->class_count == 1))
        *task = MC_TASK_CLASSIFICATION;
    return *task ? MC_OK : refuse(import, output, ending);
}
