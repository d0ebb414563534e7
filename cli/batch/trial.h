/* Runs a model on labelled data and keeps its answers: what `evaluate` and `calibrate` both start from. */
#pragma once

#include "cli/batch/inputs.h"
#include "cli/batch/stream.h"
#include "core/data/targets.h"
#include "core/scoring/outcomes.h"

/* What is kept of a file's rows. Start from {0}, and free it even after a failure. */
typedef struct {
    mc_outcomes outcomes;
    mc_targets targets; /* for labelled data */
    mc_ids ids;         /* none, or one for each row */
    bool wants_hashes;  /* set it for `hashes` */
    mc_buffer hashes;   /* see core/data/fingerprint.h */
} mc_trial;

void mc_trial_free(mc_trial *trial);

/* Keeps the answers for the stream's reader. */
mc_status mc_trial_run(mc_trial *trial, mc_stream stream, const mc_promises *promises, mc_error *error);

/* The same for `data`, with its labels. The stream needs no reader. */
mc_status mc_trial_run_labelled(mc_trial *trial, mc_labelled *data, mc_stream stream,
                                const mc_promises *promises, mc_error *error);
