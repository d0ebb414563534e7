#include "core/truth/form.h"

#include <assert.h>

/* A regression with several axes and no more values than this, such as a forecast, is a vector of targets. */
enum { MOST_TARGETS = 256 };

static bool is_regression_map(const mc_output_info *output) {
    int long_axes = 0;
    for (int axis = 0; axis < output->shape.rank; axis++)
        long_axes += output->shape.dims[axis] != 1;
    return output->size == 0 || (long_axes > 1 && output->size > MOST_TARGETS && output->targets.count == 0);
}

mc_output_form mc_output_form_of(const mc_model_info *model, size_t output) {
    const mc_output_info *info = &model->outputs[output];
    mc_output_form form = {.name = info->name,
                           .task = info->task,
                           .names = &info->classes,
                           .predicts_noise = info->head && mc_head_has_field(info->head, "total_std"),
                           .width = info->class_count};
    if (info->class_count == 0) {
        form.names = &info->targets;
        form.width = is_regression_map(info) ? 1 : info->size;
    }
    form.positions = info->size / form.width;
    form.is_map = form.positions != 1;
    form.truth_width = info->task == MC_TASK_CLASSIFICATION ? 1 : form.width;
    return form;
}

mc_output_form mc_output_form_flatten(mc_output_form form) {
    static const mc_names no_names;
    assert(form.positions > 0 && form.truth_width == form.width);
    form.names = &no_names;
    form.width = form.truth_width = form.width * form.positions;
    form.positions = 1;
    form.is_map = false;
    return form;
}

mc_shape mc_positions_shape(const mc_output_form *form, const mc_shape *mean) {
    return form->width > 1 ? mc_shape_without(mean, mean->rank - 1) : *mean;
}
