/* A sample's variance has two parts. One is a sum of the effects of single units, and cancels in a complete
 * group of balanced samples. The rest, the residual, averages out as if the samples were independent, and the
 * spread of the groups' means measures it. */
#include "core/heads/standard_error.h"

#include <math.h>

double mc_complete_groups(const mc_accumulator *accumulator) {
    return *accumulator->group_size ? floor(*accumulator->samples / *accumulator->group_size) : 0;
}

static double measured_residual(const mc_accumulator *accumulator, size_t index, double groups) {
    return *accumulator->group_size * (double)accumulator->group_squares[index] / (groups - 1);
}

/* The share of the samples' variance that is left in their mean, given the residual's measured share. */
static double share_left(const mc_accumulator *accumulator, double groups, double residual) {
    /* A few groups may agree by accident, with a chance that falls about fourfold with each one more. And the
     * residual is never much more than the whole, though rounding or few groups can make it seem so. */
    residual = fmin(fmax(residual, ldexp(1, -2 * (int)fmin(groups - 1, 100))), 1.5);
    /* An incomplete group draws each unit's fates without replacement. */
    double size = *accumulator->group_size, extra = *accumulator->samples - groups * size;
    double unbalanced = extra * (size - extra) / (size - 1);
    return residual + fmax(1 - residual, 0) * unbalanced / *accumulator->samples;
}

double mc_effective_variance(const mc_accumulator *accumulator, size_t index) {
    double variance = mc_sample_variance(accumulator, index), groups = mc_complete_groups(accumulator);
    if (groups < 2 || variance == 0)
        return variance;
    return variance *
           share_left(accumulator, groups, measured_residual(accumulator, index, groups) / variance);
}

/* The largest of a map's many noisy estimates would be too large. So its positions share one estimate of the
 * residual's share, in which those that vary most count most. */
static double largest_in_map(const mc_accumulator *accumulator, size_t entry, double groups) {
    size_t positions = accumulator->layout.positions;
    double largest = 0, weighted_residuals = 0, weighted_variances = 0;
    for (size_t i = entry * positions; i < (entry + 1) * positions; i++) {
        double variance = mc_sample_variance(accumulator, i);
        largest = variance > largest ? variance : largest;
        weighted_residuals += variance * accumulator->group_squares[i];
        weighted_variances += variance * variance;
    }
    if (groups < 2 || weighted_variances == 0)
        return largest;
    weighted_residuals *= *accumulator->group_size / (groups - 1);
    return largest * share_left(accumulator, groups, weighted_residuals / weighted_variances);
}

float mc_standard_error(const mc_accumulator *accumulator, size_t entries) {
    size_t positions = accumulator->layout.positions;
    double largest = 0;
    if (*accumulator->samples < 2)
        return 0;
    if (positions >= MC_MAP_POSITIONS) {
        for (size_t entry = 0; entry < entries; entry++)
            largest = fmax(largest, largest_in_map(accumulator, entry, mc_complete_groups(accumulator)));
    } else {
        for (size_t i = 0; i < entries * positions; i++)
            if (2 * mc_sample_variance(accumulator, i) > largest) /* most can't be the largest */
                largest = fmax(largest, mc_effective_variance(accumulator, i));
    }
    return (float)sqrt(largest / *accumulator->samples);
}
