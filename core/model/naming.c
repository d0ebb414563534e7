#include "core/model/naming.h"

#include "core/model/classes.h"

static void take(mc_names *to, mc_names *from) {
    mc_names_free(to);
    *to = *from;
    *from = (mc_names){0};
}

static mc_status rename_classes(mc_output_info *output, const char *path, mc_names *given, mc_error *error) {
    if (!output->head) /* the model is refused, and is only described */
        return MC_OK;
    if (!output->class_count)
        return mc_fail(error, MC_INVALID, "{@classes} does not apply to a regression model");
    if (given->count != output->class_count)
        return mc_fail(error, MC_INVALID, "%s has %zu names, one per line, but the model has %zu classes",
                       path, given->count, output->class_count);
    MC_TRY(mc_classes_check_renaming(path, given, &output->classes, error));
    take(&output->classes, given);
    return MC_OK;
}

/* The output that a file of `count` names is for. */
static mc_status find_owner(mc_model *model, const char *path, size_t count, mc_output_info **owner,
                            mc_error *error) {
    size_t outputs = model->info.output_count, fitting = 0;
    *owner = model->outputs;
    for (mc_output_info *output = model->outputs; output < model->outputs + outputs; output++) {
        if (output->class_count == count) {
            *owner = output;
            fitting++;
        }
    }
    if (outputs == 1 || fitting == 1)
        return MC_OK;
    return mc_fail(error, MC_INVALID,
                   "%s has %zu names, and %s output has that many classes. Say which it is for with "
                   "{@output-classes} OUTPUT=FILE",
                   path, count, fitting ? "more than one" : "no");
}

/* `output` is NULL for the one that the names fit. */
static mc_status read_classes(mc_model *model, const mc_import *import, const char *path,
                              mc_output_info *output) {
    mc_names given = {0};
    mc_status status = mc_classes_read(path, import->spec->encoding, &given, import->error);
    if (status == MC_OK && !output)
        status = find_owner(model, path, given.count, &output, import->error);
    if (status == MC_OK)
        status = rename_classes(output, path, &given, import->error);
    mc_names_free(&given);
    return status;
}

mc_status mc_model_take_names(mc_model *model, mc_import *import) {
    mc_model_info *info = &model->info;
    /* The file's own names are for its first output. They may not fit a task that the spec changed. */
    mc_output_info *first = model->outputs;
    if (first->class_count && import->classes.count == first->class_count)
        take(&first->classes, &import->classes);
    if (!first->class_count && first->head && import->targets.count == first->size)
        take(&first->targets, &import->targets);
    const mc_ports *inputs = &info->signature->inputs;
    if (inputs->count == 1 && !mc_ports_are_dynamic(inputs) &&
        import->features.count == mc_shape_count(&inputs->items[0].shape))
        take(&info->features, &import->features);

    if (import->spec->classes)
        MC_TRY(read_classes(model, import, import->spec->classes, NULL));
    for (mc_output_info *output = first; output < first + info->output_count; output++) {
        const char *path = mc_assignments_get(&import->spec->output_classes, output->name);
        if (path)
            MC_TRY(read_classes(model, import, path, output));
    }
    return MC_OK;
}
