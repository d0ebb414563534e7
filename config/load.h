/* Loads the model and the calibration that the settings name. Thread-safe. */
#pragma once

#include "config/settings.h"
#include "core/calibration/calibration.h"

typedef struct {
    mc_model *model;             /* the embedded one without --model */
    mc_calibration *calibration; /* NULL without --calibration */
    mc_names folder_files;       /* the paths of what a model folder holds for them */
} mc_loaded;

/* It borrows from the settings. */
mc_model_spec mc_settings_spec(const mc_settings *settings);

/* Loads both or neither. */
mc_status mc_load(const mc_settings *settings, mc_loaded *loaded, mc_error *error);
/* The same, under mc_model_spec.describe_only. */
mc_status mc_load_to_describe(const mc_settings *settings, mc_loaded *loaded, mc_error *error);
void mc_loaded_free(mc_loaded *loaded);
