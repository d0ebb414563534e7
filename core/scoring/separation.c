/* How well each measure of uncertainty sets wrong answers and out-of-distribution inputs apart. */
#include "core/scoring/state.h"

static void add_measure(mc_scorer *scorer, mc_measure measure, const mc_prediction *prediction,
                        const float *truth) {
    const mc_output_form *form = &scorer->options.form;
    mc_measure_sums *sums = &scorer->measures[measure];
    const float *answer = mc_measure_is_deterministic(measure) ? prediction->deterministic : prediction->mean;
    size_t positions = prediction->size / form->width;
    double total = 0;
    for (size_t position = 0; position < positions; position++) {
        double uncertainty = mc_measure_at(measure, form, prediction, position);
        total += uncertainty;
        if (!truth) {
            mc_cases_add(&sums->ood_positions, uncertainty, 0);
        } else if (mc_is_labelled(form, truth, position)) {
            bool wrong = scorer->method->is_wrong &&
                         scorer->method->is_wrong(answer + position * form->width,
                                                  truth + position * form->truth_width, form->width);
            mc_cases_add(&sums->positions, uncertainty, wrong);
        }
    }
    mc_cases_add(&sums->inputs, total / (double)positions, !truth);
}

void mc_separation_add(mc_scorer *scorer, const mc_prediction *prediction, const float *truth) {
    for (mc_measure measure = 0; measure < MC_MEASURE_COUNT; measure++)
        if (scorer->scores.measures[measure].present)
            add_measure(scorer, measure, prediction, truth);
}

static double highest(const mc_cases *cases) {
    return cases->tie_count ? cases->ties[cases->tie_count - 1].uncertainty : 0;
}

/* Cases without a loss go to `subset`. */
static void fill_histogram(const mc_cases *cases, mc_subset subset, mc_measure_scores *scores) {
    for (size_t i = 0; i < cases->tie_count; i++) {
        const mc_tie *tie = &cases->ties[i];
        double place = scores->high > 0 ? tie->uncertainty / scores->high * MC_HISTOGRAM_BINS : 0;
        size_t bin = (size_t)fmin(place, MC_HISTOGRAM_BINS - 1);
        scores->histogram[subset][bin] += tie->count - tie->loss_sum;
        scores->histogram[MC_WRONG][bin] += tie->loss_sum;
    }
}

bool mc_separation_finish(mc_scorer *scorer) {
    bool judges = scorer->method->is_wrong != NULL, *has_subset = scorer->scores.has_subset;
    has_subset[MC_RIGHT] = has_subset[MC_WRONG] = judges;
    has_subset[MC_UNJUDGED] = !judges;
    has_subset[MC_OOD] = scorer->ood_inputs > 0;
    for (mc_measure measure = 0; measure < MC_MEASURE_COUNT; measure++) {
        mc_measure_sums *sums = &scorer->measures[measure];
        mc_measure_scores *scores = &scorer->scores.measures[measure];
        if (!mc_cases_sort(&sums->positions) || !mc_cases_sort(&sums->ood_positions) ||
            !mc_cases_sort(&sums->inputs))
            return false;
        scores->error_auroc = mc_cases_auroc(&sums->positions);
        scores->ood_auroc = mc_cases_auroc(&sums->inputs);
        scores->high = fmax(highest(&sums->positions), highest(&sums->ood_positions));
        fill_histogram(&sums->positions, judges ? MC_RIGHT : MC_UNJUDGED, scores);
        fill_histogram(&sums->ood_positions, MC_OOD, scores);
        mc_cases_free(&sums->positions);
        mc_cases_free(&sums->ood_positions);
        mc_cases_free(&sums->inputs);
    }
    return true;
}
