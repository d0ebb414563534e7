/* Running sums over the samples of one input, and the answer that they come to. */
#pragma once

#include "core/kernels/kernels.h"
#include "core/sampler/job.h"

/* A view of mc_tally_doubles(entries) doubles. */
typedef struct {
    mc_head head;
    size_t entries;
    double *samples;
    double *mean, *squares; /* squares about the mean */
    double *entropy;        /* the mean of the samples' entropies; for sigmoids, of each */
    double *votes;
} mc_tally;

size_t mc_tally_doubles(size_t entries);
mc_tally mc_tally_view(mc_head head, size_t entries, double *memory);
void mc_tally_clear(mc_tally tally);

/* Adds rows first..first+count-1 of `outputs`. */
void mc_tally_add(mc_tally tally, const mc_kernels *kernels, const mc_outputs *outputs, size_t first,
                  size_t count);
void mc_tally_merge(mc_tally tally, mc_tally later);

/* Whether every entry of the mean is within `tolerance` by more than a standard error. */
bool mc_tally_is_accurate(mc_tally tally, float tolerance);

/* Writes [entries] each. False when a spread is too large for a float. */
bool mc_tally_moments(mc_tally tally, float *mean, float *std);

/* The floats that `mc_tally_finish` needs for the vectors of a prediction. */
size_t mc_prediction_floats(mc_head head, size_t entries);
/* Sets the sampled statistics. False as above. */
bool mc_tally_finish(mc_tally tally, float *memory, mc_prediction *prediction);
