#include "core/heads/tolerance.h"

#include <math.h>

#include "core/heads/standard_error.h"

enum {
    LEAST_SAMPLES = 32,        /* for a variance to mean anything */
    LEAST_VALUE_SAMPLES = 256, /* an event with a chance of 1.2% is then seen in 95% of runs */
    LEAST_RARE_DRAWS = 6,      /* a unit then goes without one in 0.25% of runs */
    LEAST_GROUPS = 8,          /* before the gain of balanced samples counts */
    MOST_GAIN = 9, /* the spread gains nothing, and with this it is still within about the tolerance */
};

/* The variance that the mean's error goes by. An estimate from few groups is widened, as by Student's t. */
static double cautious_variance(const mc_accumulator *accumulator, size_t index) {
    double variance = mc_sample_variance(accumulator, index), groups = mc_complete_groups(accumulator);
    if (groups < LEAST_GROUPS)
        return variance;
    double widened = mc_effective_variance(accumulator, index) * (1 + 8 / (groups - 1));
    return fmin(fmax(widened, variance / MOST_GAIN), variance);
}

/* The chance that a mean is off by `distance`. Samples that happen to agree say little about a rare
 * sub-network that doesn't. So, as in Wilson's interval, the variance is the one that would hold if it were
 * off by that much: the samples' own, plus that of unseen samples that lie `reach` away. */
static double tail_chance(double samples, double variance, double reach, double distance) {
    double z_squared = samples * distance * distance / (variance + reach * distance);
    return z_squared > 100 ? 0 : erfc(sqrt(z_squared / 2));
}

double mc_probabilities_miss_chance(const mc_accumulator *accumulator, mc_tolerance tolerance) {
    const mc_output_layout *layout = &accumulator->layout;
    double samples = *accumulator->samples, chance = 0;
    if (samples < LEAST_SAMPLES)
        return 1;
    size_t entries = layout->entries == 2 ? 1 : layout->entries; /* two classes miss together */
    for (size_t position = 0; position < layout->positions && chance <= MC_TOLERANCE_RISK; position++) {
        const double *squares = accumulator->squares + position;
        size_t widest = 0;
        for (size_t entry = 1; entry < entries; entry++)
            if (squares[entry * layout->positions] > squares[widest * layout->positions])
                widest = entry;
        /* An unseen sample moves all of a position's classes at once, so it is counted for one of them. */
        for (size_t entry = 0; entry < entries; entry++)
            chance +=
                tail_chance(samples, cautious_variance(accumulator, entry * layout->positions + position),
                            entry == widest ? 1 : 0, tolerance.distance);
    }
    return chance;
}

/* Values have no range to bound an unseen sample by. The reach is that of one unit that causes all of the
 * variance with its rarest draw, and the samples must be enough to have shown such a unit. */
double mc_values_miss_chance(const mc_accumulator *accumulator, mc_tolerance tolerance) {
    double samples = *accumulator->samples, chance = 0;
    if (samples < LEAST_VALUE_SAMPLES || samples * tolerance.rarest_draw < LEAST_RARE_DRAWS)
        return 1;
    for (size_t i = 0; i < accumulator->layout.positions && chance <= MC_TOLERANCE_RISK; i++) {
        double reach = sqrt(mc_sample_variance(accumulator, i) / tolerance.rarest_draw);
        chance += tail_chance(samples, cautious_variance(accumulator, i), reach, tolerance.distance);
    }
    return chance;
}
