/* Turns a surveyed table into column transforms, and its rows into numbers. */
#pragma once

#include "core/train/inputs.h"
#include "core/train/survey.h"

/* For a survey that found text or blanks, and no problems. Sets `inputs`, and adds each row to `encoded`. */
mc_status mc_survey_encode(const mc_survey *survey, mc_train_inputs *inputs, mc_batch *encoded,
                           mc_error *error);

/* How a column is treated, in words. */
typedef struct {
    char text[256];
} mc_treatment_text;
mc_treatment_text mc_treatment_describe(const mc_surveyed_column *column);
