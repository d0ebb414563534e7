/* What the heads of probabilities share: the split of a position's entropy, in nats. */
#pragma once

#include <math.h>

#include "core/heads/prediction.h"

/* One outcome's term of an entropy. */
static inline double mc_entropy_term(double p) {
    return p > 0 && p < 1 ? -p * log(p) : 0;
}

/* `predictive` is the entropy of the position's mean. */
static inline void mc_entropies_set(mc_prediction *prediction, const mc_accumulator *accumulator,
                                    size_t position, double predictive) {
    /* Only rounding can put the mean of the entropies above the entropy of the mean. */
    double expected =
        *accumulator->samples > 1 ? fmin(accumulator->entropy[position], predictive) : predictive;
    prediction->predictive_entropy[position] = (float)predictive;
    prediction->expected_entropy[position] = (float)expected;
    prediction->mutual_information[position] = (float)(predictive - expected);
}
