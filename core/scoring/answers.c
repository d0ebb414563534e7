/* The deterministic, Monte Carlo and calibrated answers, each scored the same way. */
#include <math.h>

#include "core/base/sizes.h"
#include "core/scoring/scorer.h"

enum { CURVE_POINTS = 100 };

typedef struct {
    mc_scorer *scorer;
    const float *answers; /* [rows][size] */
    bool sampled;         /* they are the Monte Carlo means */
    size_t first, end;
    bool curves;
    json_t *result;
} scoring;

static void score_ranking(const scoring *job, size_t count) {
    static const double shares[] = {0.01, 0.05, 0.10};
    mc_scorer *scorer = job->scorer;
    bool regression = scorer->outcomes->task == MC_TASK_REGRESSION;
    mc_cases_sort(scorer->cases, count);
    if (!regression)
        mc_score_real(scorer, job->result, "error_auroc", mc_cases_auroc(scorer->cases, count));
    json_t *list = mc_score_put(scorer, job->result, "set_aside", json_array());
    for (size_t i = 0; i < MC_COUNT(shares); i++) {
        mc_cut cut = {0};
        mc_cut_advance(&cut, scorer->cases, count, 1 - shares[i]);
        double loss = cut.loss_sum / (double)cut.kept;
        json_t *entry = mc_score_put(scorer, list, NULL, json_object());
        mc_score_real(scorer, entry, "share", shares[i]);
        mc_score_count(scorer, entry, "kept", cut.kept);
        mc_score_real(scorer, entry, regression ? "rmse" : "accuracy", regression ? sqrt(loss) : 1 - loss);
        mc_score_real(scorer, entry, "threshold", cut.threshold);
    }
    if (!job->curves)
        return;
    json_t *curve = mc_score_put(scorer, job->result, "risk_coverage", json_array());
    mc_cut cut = {0};
    for (size_t i = 1; i <= CURVE_POINTS && cut.kept < count; i++) {
        mc_cut_advance(&cut, scorer->cases, count, (double)i / CURVE_POINTS);
        double loss = cut.loss_sum / (double)cut.kept;
        json_t *point = mc_score_put(scorer, curve, NULL, json_array());
        mc_score_real(scorer, point, NULL, (double)cut.kept / (double)count);
        mc_score_real(scorer, point, NULL, regression ? sqrt(loss) : loss);
    }
}

static void put_reliability(const scoring *job, const mc_tally *tally) {
    json_t *curve = mc_score_put(job->scorer, job->result, "reliability", json_array());
    for (size_t i = 0; i < MC_ECE_BINS; i++) {
        if (tally->bins[i].count == 0)
            continue;
        json_t *point = mc_score_put(job->scorer, curve, NULL, json_array());
        mc_score_real(job->scorer, point, NULL, tally->bins[i].confidence / tally->bins[i].count);
        mc_score_real(job->scorer, point, NULL, tally->bins[i].right / tally->bins[i].count);
        mc_score_count(job->scorer, point, NULL, (size_t)tally->bins[i].count);
    }
}

static void score_probabilities(const scoring *job) {
    mc_scorer *scorer = job->scorer;
    const mc_targets *targets = scorer->targets;
    size_t size = targets->size, count = 0;
    mc_tally tally = {0};
    for (size_t row = 0; row < targets->rows; row++) {
        const float *answer = job->answers + row * size;
        if (targets->task == MC_TASK_CLASSIFICATION) {
            /* The thresholds are for the entropy that the service reports, so take that very number. */
            double entropy = job->sampled ? mc_outcome_measure(scorer->outcomes, row, MC_PREDICTIVE_ENTROPY)
                                          : mc_class_entropy(answer, size);
            scorer->cases[count++] =
                (mc_case){entropy, mc_tally_class(&tally, answer, size, targets->classes[row])};
            continue;
        }
        for (size_t i = job->first; i < job->end; i++)
            scorer->cases[count++] =
                (mc_case){mc_label_entropy(answer[i]),
                          mc_tally_label(&tally, answer[i], targets->values[row * size + i] != 0)};
    }
    mc_score_real(scorer, job->result, "accuracy", tally.right / tally.count);
    mc_score_real(scorer, job->result, "nll", tally.nll / tally.count);
    mc_score_real(scorer, job->result, "brier", tally.brier / tally.count);
    mc_score_real(scorer, job->result, "ece", mc_tally_ece(&tally));
    score_ranking(job, count);
    if (job->curves)
        put_reliability(job, &tally);
}

/* How often the truth lies within mean ± z std, for the z at which a normal distribution has each share. */
static void score_normal_intervals(const scoring *job) {
    static const struct {
        double share, z;
    } levels[] = {{0.5, 0.6744897502},
                  {0.8, 1.2815515655},
                  {0.9, 1.6448536270},
                  {0.95, 1.9599639845},
                  {0.99, 2.5758293035}};
    mc_scorer *scorer = job->scorer;
    const mc_targets *targets = scorer->targets;
    const float *std = mc_outcome_floats(&scorer->outcomes->std);
    json_t *list = mc_score_put(scorer, job->result, "intervals", json_array());
    for (size_t level = 0; level < MC_COUNT(levels); level++) {
        double inside = 0;
        for (size_t row = 0; row < targets->rows; row++)
            for (size_t at = row * targets->size + job->first; at < row * targets->size + job->end; at++)
                inside += fabs((double)job->answers[at] - targets->values[at]) <= levels[level].z * std[at];
        json_t *entry = mc_score_put(scorer, list, NULL, json_object());
        mc_score_real(scorer, entry, "nominal", levels[level].share);
        mc_score_real(scorer, entry, "coverage", inside / (double)(targets->rows * (job->end - job->first)));
    }
}

static void score_values(const scoring *job) {
    mc_scorer *scorer = job->scorer;
    const mc_targets *targets = scorer->targets;
    const float *std = mc_outcome_floats(&scorer->outcomes->std);
    double columns = (double)(job->end - job->first), squared = 0, absolute = 0;
    for (size_t row = 0; row < targets->rows; row++) {
        double row_squared = 0, variance = 0;
        for (size_t at = row * targets->size + job->first; at < row * targets->size + job->end; at++) {
            double miss = (double)job->answers[at] - targets->values[at];
            row_squared += miss * miss / columns;
            absolute += fabs(miss) / columns;
            variance += (double)std[at] * std[at] / columns;
        }
        squared += row_squared;
        scorer->cases[row] = (mc_case){sqrt(variance), row_squared};
    }
    mc_score_real(scorer, job->result, "rmse", sqrt(squared / (double)targets->rows));
    mc_score_real(scorer, job->result, "mae", absolute / (double)targets->rows);
    if (job->sampled && scorer->outcomes->samples > 1) {
        score_normal_intervals(job);
        score_ranking(job, targets->rows);
    }
}

void mc_score_answers(mc_scorer *scorer, size_t first, size_t end, bool curves, json_t *result) {
    const mc_outcomes *outcomes = scorer->outcomes;
    const struct {
        const char *key;
        const mc_buffer *answers;
    } kinds[] = {{"deterministic", &outcomes->deterministic},
                 {"monte_carlo", &outcomes->mean},
                 {"calibrated", &outcomes->calibrated}};
    for (size_t i = 0; i < MC_COUNT(kinds) && kinds[i].answers->size; i++) {
        scoring job = {scorer,
                       mc_outcome_floats(kinds[i].answers),
                       kinds[i].answers == &outcomes->mean,
                       first,
                       end,
                       curves,
                       mc_score_put(scorer, result, kinds[i].key, json_object())};
        if (outcomes->task == MC_TASK_REGRESSION)
            score_values(&job);
        else
            score_probabilities(&job);
    }
}
