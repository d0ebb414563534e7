/* The statistics of one series of one input: an accumulator for each output, one after another in memory. */
#pragma once

#include "core/sampler/state.h"

void mc_series_clear(const mc_job *job, size_t series, size_t input, char *accumulators);
void mc_series_merge(const mc_job *job, size_t input, char *accumulators, char *later);

/* Whether the series has a tolerance, and every output's mean is within it. */
bool mc_series_is_accurate(const mc_job *job, size_t series, size_t input, char *accumulators);

/* Makes the predictions. Returns false when one is not finite. */
bool mc_series_finish(const mc_job *job, size_t series, size_t input, char *accumulators);
