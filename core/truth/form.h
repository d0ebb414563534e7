/* One of a model's outputs, as labels, scoring and calibration see it: a table of positions that each have
 * `width` values. A vector has one position. A map has one for each pixel, voxel, step or token. */
#pragma once

#include <math.h>

#include "core/model/model.h"

/* It borrows from the model. */
typedef struct {
    const char *name;
    mc_task task;
    const mc_names *names; /* of the classes, labels or targets: none, or `width` */
    bool is_map, predicts_noise;
    size_t positions; /* 0 if they follow the input */
    size_t width;
    size_t truth_width; /* the numbers in a position's right answer: its class, or `width` values */
} mc_output_form;

mc_output_form mc_output_form_of(const mc_model_info *model, size_t output);
/* The same output as one long vector. It must have a fixed size, and not be classes. */
mc_output_form mc_output_form_flatten(mc_output_form form);

/* The axes of a map's positions, from the shape of its mean. */
mc_shape mc_positions_shape(const mc_output_form *form, const mc_shape *mean);

/* The right answers for one input are float[positions][truth_width]. NaN marks a position without one. */
static inline bool mc_is_labelled(const mc_output_form *form, const float *truth, size_t position) {
    for (size_t i = 0; i < form->truth_width; i++)
        if (isnan(truth[position * form->truth_width + i]))
            return false;
    return true;
}

static inline size_t mc_count_labelled(const mc_output_form *form, const float *truth, size_t positions) {
    size_t count = 0;
    for (size_t position = 0; position < positions; position++)
        count += mc_is_labelled(form, truth, position);
    return count;
}
