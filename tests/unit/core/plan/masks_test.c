/* The statistics of masks. Every limit is five standard deviations, and the seeds are fixed. */
#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/sizes.h"
#include "core/kernels/balance.h"
#include "core/plan/masks.h"
#include "tests/oracle/formulas.h"

enum { SAMPLES = 128, UNITS = 2000 };

typedef struct {
    uint32_t *words;
    const uint8_t *masks[SAMPLES];
} drawn;

static drawn draw_shape(const mc_kernels *kernels, mc_dropout dropout, mc_shape pattern, mc_shape shape,
                        mc_samples samples) {
    size_t words = mc_mask_words(&dropout, mc_shape_count(&shape)),
           room = mc_mask_room_words(samples.group_size, 1, words, samples.count);
    drawn result = {.words = calloc(2 * room, sizeof(uint32_t))};
    mc_masks_draw(kernels, &dropout, &pattern, &shape, samples, result.words, result.words + room);
    mc_masks_locate(result.words, words, samples, result.masks);
    return result;
}

static drawn draw(float rate, uint64_t seed, uint32_t site) {
    return draw_shape(mc_kernels_available(0), (mc_dropout){.rate = rate, .site = site}, MC_SHAPE(UNITS),
                      MC_SHAPE(UNITS), (mc_samples){seed, 0, SAMPLES, MC_INDEPENDENT_GROUP});
}

static bool kept(const drawn *own, size_t sample, size_t unit) {
    return own->masks[sample][unit / 8] >> unit % 8 & 1;
}

/* How many standard deviations from 0 the correlation of a and a shifted b is. */
static double dependence(const drawn *a, const drawn *b, size_t sample_shift, size_t unit_shift,
                         double rate) {
    double sum = 0, count = 0;
    for (size_t sample = 0; sample + sample_shift < SAMPLES; sample++)
        for (size_t unit = 0; unit + unit_shift < UNITS; unit++, count++)
            sum +=
                (!kept(a, sample, unit) - rate) * (!kept(b, sample + sample_shift, unit + unit_shift) - rate);
    return fabs(sum) / (rate * (1 - rate) * sqrt(count));
}

Test(masks, drop_at_the_rate) {
    static const float rates[] = {0.001F, 0.1F, 0.25F, 0.3F, 0.5F, 0.99F};
    for (size_t i = 0; i < MC_COUNT(rates); i++) {
        double dropped = 0, count = 0, rate = rates[i];
        for (uint64_t seed = 0; seed < 4; seed++) {
            drawn own = draw(rates[i], seed, 0);
            for (size_t at = 0; at < (size_t)SAMPLES * UNITS; at++, count++)
                dropped += !kept(&own, at / UNITS, at % UNITS);
            free(own.words);
        }
        cr_expect_lt(fabs(dropped - rate * count), 5 * sqrt(count * rate * (1 - rate)), "rate %g", rate);
    }
}

Test(masks, are_independent_across_units_samples_sites_and_seeds) {
    static const float rates[] = {0.25F, 0.3F, 0.5F};
    static const size_t shifts[] = {1, 2, 3, 4, 8, 32, 64};
    for (size_t i = 0; i < MC_COUNT(rates); i++) {
        drawn own = draw(rates[i], 41, 0);
        cr_expect_gt(dependence(&own, &own, 0, 0, rates[i]), 100, "the measure sees a dependence");
        for (size_t j = 0; j < MC_COUNT(shifts); j++) {
            cr_expect_lt(dependence(&own, &own, 0, shifts[j], rates[i]), 5);
            cr_expect_lt(dependence(&own, &own, shifts[j], 0, rates[i]), 5);
        }
        drawn others[] = {draw(rates[i], 41, 1), draw(rates[i], 42, 0), draw(rates[i], 41 + (1ULL << 32), 0)};
        for (size_t j = 0; j < MC_COUNT(others); j++) {
            cr_expect_lt(dependence(&own, &others[j], 0, 0, rates[i]), 5);
            cr_expect_lt(dependence(&others[j], &own, 0, 32, rates[i]), 5);
            cr_expect_lt(dependence(&others[j], &own, 4, 0, rates[i]), 5);
            free(others[j].words);
        }
        free(own.words);
    }
}

static const uint32_t group_sizes[] = {MC_INDEPENDENT_GROUP, MC_SMALL_GROUP, MC_LARGE_GROUP};

Test(masks, are_random123s_threefry_on_every_instruction_set) {
    static const float rates[] = {0.3F, 0.17F, 0.5F, 0.83F};
    const mc_kernels *kernels;
    for (size_t i = 0; (kernels = mc_kernels_available(i)); i++) {
        for (size_t trial = 0; trial < MC_COUNT(rates) * MC_COUNT(group_sizes); trial++) {
            mc_dropout dropout = {.rate = rates[trial % MC_COUNT(rates)], .site = 5};
            mc_samples samples = {0x123456789ABCDEF, 4000000013U, 9, group_sizes[trial / MC_COUNT(rates)]};
            uint32_t balanced_group = samples.group_size == MC_INDEPENDENT_GROUP ? 0 : samples.group_size;
            drawn own = draw_shape(kernels, dropout, MC_SHAPE(300), MC_SHAPE(300), samples);
            size_t wrong = 0;
            for (uint32_t sample = 0; sample < samples.count; sample++)
                for (size_t unit = 0; unit < 300; unit++)
                    wrong += kept(&own, sample, unit) !=
                             (oracle_dropout_factor(&dropout, samples.seed, balanced_group,
                                                    samples.first + sample, 0, unit) > 0);
            cr_expect_eq(wrong, 0, "%s, trial %zu", kernels->name, trial);
            free(own.words);
        }
    }
}

enum { MANY_UNITS = 40000 };

static void check_balanced_group(float rate, uint32_t size) {
    drawn own = draw_shape(mc_kernels_available(0), (mc_dropout){.rate = rate}, MC_SHAPE(MANY_UNITS),
                           MC_SHAPE(MANY_UNITS), (mc_samples){11, 0, size, size});
    double variance = rate * (1 - (double)rate), limit = 5 / sqrt(MANY_UNITS), squared_correlations = 0;
    for (size_t sample = 0; sample < size; sample++) {
        double dropped = 0, with_next_unit = 0, with_first_sample = 0;
        for (size_t unit = 0; unit < MANY_UNITS; unit++) {
            double offset = (!kept(&own, sample, unit) - (double)rate) / MANY_UNITS;
            dropped += offset;
            with_next_unit += offset * (!kept(&own, sample, (unit + 1) % MANY_UNITS) - (double)rate);
            with_first_sample += offset * (!kept(&own, 0, unit) - (double)rate);
        }
        cr_expect_lt(fabs(dropped), limit * sqrt(variance), "rate %g, sample %zu", rate, sample);
        cr_expect_lt(fabs(with_next_unit), limit * variance, "rate %g, sample %zu", rate, sample);
        squared_correlations += sample ? pow(with_first_sample / variance, 2) : 0;
    }
    /* By this much, what depends on two units at once is noisier than under independent masks. */
    cr_expect_lt(squared_correlations, 0.16, "rate %g of %u", rate, size);
    size_t unbalanced = 0;
    for (size_t unit = 0; unit < MANY_UNITS; unit++) {
        double drops = 0;
        for (size_t sample = 0; sample < size; sample++)
            drops += !kept(&own, sample, unit);
        unbalanced += fabs(drops - size * (double)rate) > 0.9999;
    }
    cr_expect_eq(unbalanced, 0, "rate %g of %u", rate, size);
    free(own.words);
}

Test(masks, in_a_balanced_group_are_each_exact_and_together_even) {
    static const float rates[] = {0.01F, 0.05F, 0.1F, 0.2F, 0.25F, 1 / 3.0F, 0.4F, 0.49F, 0.5F, 0.7F, 0.97F};
    for (size_t i = 0; i < MC_COUNT(rates); i++) {
        check_balanced_group(rates[i], MC_SMALL_GROUP);
        check_balanced_group(rates[i], MC_LARGE_GROUP);
    }
}

Test(masks, go_by_coordinates_whatever_a_dynamic_axis_measures) {
    mc_dropout dropout = {.rate = 0.5F};
    mc_shape pattern = MC_SHAPE(2, MC_DYNAMIC, MC_DYNAMIC, 3);
    mc_samples samples = {7, 8, 5, MC_SMALL_GROUP};
    drawn small = draw_shape(mc_kernels_available(0), dropout, pattern, MC_SHAPE(2, 4, 5, 3), samples);
    drawn large = draw_shape(mc_kernels_available(0), dropout, pattern, MC_SHAPE(2, 9, 20, 3), samples);
    for (size_t unit = 0; unit < 120; unit++)
        cr_assert_eq(kept(&small, 4, unit),
                     kept(&large, 4, (unit / 60 * 9 + unit / 15 % 4) * 60 + unit % 15));
    free(small.words);
    free(large.words);
}

static void check_gaussian_moments(uint32_t group_size) {
    mc_dropout dropout = {.rate = 0.2F, .kind = MC_DROPOUT_GAUSSIAN};
    drawn own = draw_shape(mc_kernels_available(0), dropout, MC_SHAPE(UNITS), MC_SHAPE(UNITS),
                           (mc_samples){3, 0, SAMPLES, group_size});
    double moments[5] = {0}, count = (double)SAMPLES * UNITS;
    for (size_t sample = 0; sample < SAMPLES; sample++) {
        const void *factors = own.masks[sample];
        for (size_t unit = 0; unit < UNITS; unit++)
            for (int power = 1; power <= 4; power++)
                moments[power] += pow((((const float *)factors)[unit] - 1) / 0.5, power) / count;
    }
    cr_expect_float_eq(moments[1], 0, 5 * sqrt(1 / count));
    cr_expect_float_eq(moments[2], 1, 5 * sqrt(2 / count));
    cr_expect_float_eq(moments[3], 0, 5 * sqrt(15 / count));
    cr_expect_float_eq(moments[4], 3, 5 * sqrt(96 / count));
    free(own.words);
}

Test(masks, gaussian_factors_have_a_normal_distributions_moments) {
    for (size_t i = 0; i < MC_COUNT(group_sizes); i++)
        check_gaussian_moments(group_sizes[i]);
}
