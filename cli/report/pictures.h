/* Pictures of one input of a map, for the report. */
#pragma once

#include "cli/batch/trial.h"

/* Appends <figure> elements: the input if it is an image, the truth, the prediction and the uncertainty. */
void mc_report_pictures(const mc_output_form *form, const mc_labelled_prediction *labelled, mc_buffer *out);
