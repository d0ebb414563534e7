/* Lays out the result of `evaluate`. A failure fails the buffer. */
#pragma once

#include "cli/batch/ranking.h"
#include "core/data/ids.h"
#include "core/scoring/scores.h"

typedef struct {
    const mc_scores *scores;
    /* Of a map: the inputs with the highest mean of mc_measure_for_errors. The text of each has its pictures.
     */
    const mc_ranked *most_uncertain;
    size_t most_uncertain_count;
} mc_evaluated_output;

/* How the out-of-distribution check did. */
typedef struct {
    bool present;
    size_t flagged, ood_flagged; /* rows of the data, and of --ood */
    double ood_auroc;
} mc_detection;

/* It borrows all that it points to. */
typedef struct {
    const mc_model_info *model;
    const char *calibration_version; /* or NULL */
    uint32_t samples;
    uint64_t seed;
    size_t rows, ood_rows;
    const mc_ids *ids;                   /* of the rows */
    double tolerance, mean_samples_used; /* the first is 0 without one */
    mc_detection detection;
    mc_evaluated_output outputs[MC_MAX_OUTPUTS];
} mc_evaluation;

void mc_report_json(const mc_evaluation *evaluation, mc_buffer *out);
void mc_report_text(const mc_evaluation *evaluation, mc_buffer *out);
/* One HTML page that loads nothing else, and has no script. */
void mc_report_page(const mc_evaluation *evaluation, mc_buffer *out);
