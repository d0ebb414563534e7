/* Runs a model on labelled data, and hands over each prediction with its right answer: what `evaluate` and
 * `calibrate` both start from. */
#pragma once

#include "cli/batch/stream.h"
#include "core/ood/fit.h"

typedef struct {
    size_t output, row;
    const mc_prediction *prediction;
    const float *truth; /* see core/truth/form.h */
    /* Only for a map: the tensor of the model's first input. */
    const float *input;
    mc_shape input_shape;
} mc_labelled_prediction;

/* Set the first four fields, and zero the rest. Free it even after a failure. */
typedef struct {
    /* It gets a map's predictions as they are made, and a vector's at the end; each output's in order. */
    mc_status (*take)(void *context, const mc_labelled_prediction *labelled, mc_error *error);
    void *context;
    bool wants_hashes;
    mc_observations *observations; /* NULL, or where each row's goes */

    mc_labelled data;
    size_t rows;
    uint64_t samples_drawn;
    mc_ids ids;       /* none, or one for each row */
    mc_buffer hashes; /* see core/data/fingerprint.h */

    /* A vector's predictions, until their labels are known. */
    mc_prediction examples[MC_MAX_OUTPUTS]; /* the first of each, for its sizes and which arrays it has */
    mc_buffer kept[MC_MAX_OUTPUTS];
    mc_buffer truth;
    mc_selection selection;
    bool may_resize_masks; /* the inputs so far include image files, which are resized whole */
} mc_trial;

void mc_trial_free(mc_trial *trial);

/* Call it after opening trial->data. The stream needs no reader. */
mc_status mc_trial_run(mc_trial *trial, mc_stream stream, mc_error *error);
