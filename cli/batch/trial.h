/* Runs a model on labelled data and keeps its answers: what `evaluate` and `calibrate` both start from. */
#pragma once

#include "cli/batch/stream.h"
#include "core/data/targets.h"
#include "core/scoring/outcomes.h"

/* Fills `outcomes` with the answers for the stream's reader. Free them even after a failure. */
mc_status mc_collect_outcomes(mc_stream *stream, const mc_promises *promises, mc_outcomes *outcomes,
                              mc_error *error);

/* The same for --data, with its labels in `targets`. The stream needs no reader. */
mc_status mc_run_trial(const mc_settings *settings, mc_stream stream, const mc_promises *promises,
                       mc_outcomes *outcomes, mc_targets *targets, mc_error *error);
