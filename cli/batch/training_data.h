/* Reads what `train` learns from, and says on standard error how it takes it. */
#pragma once

#include "cli/batch/labelled.h"
#include "core/train/inputs.h"

/* Start from {0}, and free it even after a failure. It must not be moved. */
typedef struct {
    mc_labelled files;
    mc_rows rows; /* as the network takes them */
    mc_train_inputs inputs;
    bool are_images; /* to be scaled as such */
    mc_names classes;
    mc_targets targets;
    mc_names problems;
} mc_training_data;

/* It reports all that is wrong with the columns and the labels, and not only the first. */
mc_status mc_training_data_read(mc_training_data *data, const mc_settings *settings, mc_error *error);
void mc_training_data_free(mc_training_data *data);
