/* The Monte Carlo error of an accumulator's means. */
#pragma once

#include "core/heads/accumulator.h"

/* The complete groups of balanced samples; 0 for independent ones. */
double mc_complete_groups(const mc_accumulator *accumulator);

/* Of the samples of one entry of one position; there are at least two. */
static inline double mc_sample_variance(const mc_accumulator *accumulator, size_t index) {
    return accumulator->squares[index] / (*accumulator->samples - 1);
}

/* The variance of its mean, times the samples. For independent samples that is their own variance. */
double mc_effective_variance(const mc_accumulator *accumulator, size_t index);

/* The largest standard error among the means of the first `entries` entries; 0 with one sample. */
float mc_standard_error(const mc_accumulator *accumulator, size_t entries);
