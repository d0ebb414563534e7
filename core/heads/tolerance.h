/* When a mean is accurate enough to stop sampling. docs/sampling.md explains the rule. */
#pragma once

#include "core/heads/accumulator.h"

/* Sampling stops once the chances of a miss add up to no more than this. The guarantee is 5%; the rest allows
 * for stopping at the first check that passes. */
#define MC_TOLERANCE_RISK 0.03

typedef struct {
    double distance;    /* from the limit of the mean, as the samples grow */
    double rarest_draw; /* the least chance that a mask has of dropping, or of keeping, a unit */
} mc_tolerance;

/* Each gives the chance of a miss, or as soon as that is past MC_TOLERANCE_RISK, some number that is too. */
double mc_probabilities_miss_chance(const mc_accumulator *accumulator, mc_tolerance tolerance);
/* For the first entry of each position. */
double mc_values_miss_chance(const mc_accumulator *accumulator, mc_tolerance tolerance);
