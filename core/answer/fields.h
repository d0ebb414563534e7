/* The fields of an answer as a flat list of tensors. It drives the JSON answers, the Open Inference
 * Protocol's outputs, the pictures and the API's description. Thread-safe. */
#pragma once

#include "core/answer/context.h"

/* One field of one output. */
typedef struct {
    const mc_field *field;
    mc_group group; /* MC_GROUP_SUMMARY for the field's mean over the positions, or else the field's own */
    uint8_t output, slot;
} mc_answer_field;

/* Whether it describes the input and no one output. JSON then has it beside `outputs`. */
static inline bool mc_field_is_of_input(const mc_answer_field *field) {
    return field->field->requirements & MC_REQUIRES_DETECTOR;
}

enum { MC_MAX_FIELDS = 64 }; /* of one output */

/* These write an output's fields in the order of an answer, and return how many. The first gives those that
 * some request can get from the model, and the second those that this request gets. */
size_t mc_fields_offered(const mc_model_info *info, size_t output, const mc_calibration *calibration,
                         mc_answer_field *fields);
size_t mc_fields_chosen(const mc_answer_context *context, size_t output, mc_answer_field *fields);

/* Completes a context. `names` is the parameter `fields`, with commas between the names; NULL chooses the
 * usual fields. MC_INVALID says which name, or that top_k, does not apply. */
mc_status mc_fields_choose(mc_answer_context *context, const char *names, mc_error *error);

/* MC_INVALID, naming the parameter that it needs, unless this request can have the offered field. */
mc_status mc_field_check(const mc_answer_context *context, const mc_answer_field *field, mc_error *error);

/* "deterministic", or NULL for MC_GROUP_NONE. */
const char *mc_group_name(mc_group group);

/* Its name in a flat list: "class", "deterministic_class", or with several outputs "OUTPUT.class". */
typedef struct {
    char text[320];
} mc_field_name;
mc_field_name mc_field_flat_name(const mc_model_info *info, const mc_answer_field *field);

/* Its shape for one input, where the output's mean has the shape `mean`: the model's own, which may be
 * dynamic, or a prediction's. `samples` and `top_k` may be MC_DYNAMIC. */
mc_shape mc_field_shape(const mc_answer_field *field, const mc_head *head, const mc_shape *mean,
                        int64_t samples, int64_t top_k);

/* Its elements for one input, given that input's predictions. They may be in `scratch`, until that is used
 * again; NULL if it could not grow. */
const void *mc_field_values(const mc_answer_field *field, const mc_answer_context *context,
                            const mc_prediction *predictions, mc_buffer *scratch);

/* Whether the output has positions, such as pixels or tokens, and not one vector. */
static inline bool mc_output_is_map(const mc_output_info *output) {
    int long_axes = 0;
    for (int axis = 0; axis < output->shape.rank; axis++)
        long_axes += output->shape.dims[axis] != 1;
    return output->class_count ? output->shape.rank > 1 : long_axes > 1;
}
