/* Scores a regression. Its spread is total_std if the model predicts its noise, and otherwise std. */
#include "core/scoring/method.h"

const mc_normal_level mc_normal_levels[MC_NORMAL_LEVELS] = {{0.5, 0.6744897502},
                                                            {0.8, 1.2815515655},
                                                            {0.9, 1.6448536270},
                                                            {0.95, 1.9599639845},
                                                            {0.99, 2.5758293035}};

static double gaussian_nll(double miss, double std) {
    return 0.5 * log(2 * M_PI * std * std) + 0.5 * (miss / std) * (miss / std);
}

static void add(mc_answer_sums *sums, const mc_scored_answer *answer) {
    const mc_prediction *prediction = answer->prediction;
    const float *std = prediction->total_std ? prediction->total_std : prediction->std;
    std += answer->position * answer->width;
    sums->has_nll = answer->has_spread && prediction->total_std;
    double columns = (double)(answer->end - answer->first), squared_error = 0, variance = 0;
    for (size_t i = answer->first; i < answer->end; i++) {
        double miss = fabs((double)answer->values[i] - answer->truth[i]);
        squared_error += miss * miss;
        variance += (double)std[i] * std[i];
        sums->absolute_error += miss;
        for (size_t level = 0; level < MC_NORMAL_LEVELS; level++)
            sums->within[level] += miss <= mc_normal_levels[level].z * std[i];
        if (sums->has_nll)
            sums->nll += gaussian_nll(miss, std[i]);
    }
    sums->count += columns;
    sums->squared_error += squared_error;
    if (answer->has_spread)
        mc_cases_add(&sums->cases, sqrt(variance / columns), squared_error / columns);
}

static void finish(const mc_answer_sums *sums, const mc_output_form *form, mc_answer_scores *scores) {
    (void)form;
    mc_set_metric(scores, MC_RMSE, sqrt(sums->squared_error / sums->count));
    mc_set_metric(scores, MC_MAE, sums->absolute_error / sums->count);
    if (sums->has_nll)
        mc_set_metric(scores, MC_NLL, sums->nll / sums->count);
    scores->kept_metric = MC_RMSE;
    scores->has_intervals = sums->cases.count > 0;
    for (size_t level = 0; level < MC_NORMAL_LEVELS; level++) {
        scores->intervals[level].nominal = mc_normal_levels[level].share;
        scores->intervals[level].coverage = sums->within[level] / sums->count;
    }
}

const mc_scoring_method mc_score_values = {
    .columns = {"by_output", "Output"}, .fewest_columns = 2, .add = add, .finish = finish};
