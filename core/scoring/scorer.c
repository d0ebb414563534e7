/* The deterministic, Monte Carlo and calibrated answers are each scored the same way. */
#include <assert.h>
#include <stdlib.h>

#include "core/kernels/balance.h"
#include "core/scoring/state.h"

static const mc_scoring_method *const methods[] = {
    [MC_TASK_CLASSIFICATION] = &mc_score_classes,
    [MC_TASK_MULTILABEL] = &mc_score_labels,
    [MC_TASK_REGRESSION] = &mc_score_values,
};

/* More classes than this get no confusion matrix and no ROC AUC. */
enum { MOST_CLASSES = 100 };

/* Returns false without memory. */
static bool start_sums(const mc_scorer *scorer, mc_answer_sums *sums, size_t columns) {
    bool is_map = scorer->options.form.is_map;
    sums->cases.bounded = is_map;
    if (!scorer->method->is_wrong)
        return true;
    bool ranks_classes = !is_map && columns <= MOST_CLASSES;
    sums->columns = columns;
    sums->overlaps = calloc(columns, sizeof *sums->overlaps);
    sums->by_probability = ranks_classes ? calloc(columns, sizeof *sums->by_probability) : NULL;
    return sums->overlaps && (sums->by_probability || !ranks_classes);
}

/* Leaves the sums themselves. */
static void free_cases(mc_answer_sums *sums) {
    mc_cases_free(&sums->cases);
    for (size_t i = 0; sums->by_probability && i < sums->columns; i++)
        mc_cases_free(&sums->by_probability[i]);
}

static void free_sums(mc_answer_sums *sums) {
    free_cases(sums);
    free(sums->overlaps);
    free(sums->by_probability);
}

mc_status mc_scorer_new(const mc_scorer_options *options, mc_scorer **scorer, mc_error *error) {
    mc_scorer *self = *scorer = calloc(1, sizeof *self);
    if (!self)
        return mc_fail_memory(error);
    const mc_output_form *form = &options->form;
    mc_scores *scores = &self->scores;
    self->options = *options;
    self->method = methods[form->task];
    assert(self->method);
    scores->form = *form;
    scores->has_overlap = self->method->is_wrong != NULL;
    scores->by_column = calloc(form->width, sizeof *scores->by_column);
    scores->conformal.set_sizes = calloc(form->width, sizeof *scores->conformal.set_sizes);
    bool failed = !scores->by_column || !scores->conformal.set_sizes;
    if (!form->is_map && self->method->columns.key && form->width >= self->method->fewest_columns) {
        scores->columns = &self->method->columns;
        self->by_column = calloc(form->width, sizeof *self->by_column);
        failed |= !self->by_column;
    }
    for (mc_answer_kind kind = 0; kind < MC_ANSWER_KINDS; kind++) {
        failed |= !start_sums(self, &self->answers[kind], form->width);
        for (size_t i = 0; self->by_column && i < form->width; i++)
            failed |= !start_sums(self, &self->by_column[i][kind], 1);
    }
    if (self->method == &mc_score_classes && form->width <= MOST_CLASSES) {
        scores->confusion = self->answers[MC_MONTE_CARLO].confusion =
            calloc(form->width * form->width, sizeof *scores->confusion);
        failed |= !scores->confusion;
    }
    mc_guarantee_sums_start(self);
    for (mc_measure measure = 0; measure < MC_MEASURE_COUNT; measure++) {
        scores->measures[measure].present = mc_measure_applies(measure, form, options->samples);
        self->measures[measure].positions.bounded = self->measures[measure].ood_positions.bounded =
            form->is_map;
    }
    return failed ? mc_fail_memory(error) : MC_OK;
}

void mc_scorer_free(mc_scorer *scorer) {
    if (!scorer)
        return;
    for (mc_answer_kind kind = 0; kind < MC_ANSWER_KINDS; kind++) {
        free_sums(&scorer->answers[kind]);
        for (size_t i = 0; scorer->by_column && i < scorer->options.form.width; i++)
            free_sums(&scorer->by_column[i][kind]);
    }
    for (mc_measure measure = 0; measure < MC_MEASURE_COUNT; measure++) {
        mc_cases_free(&scorer->measures[measure].positions);
        mc_cases_free(&scorer->measures[measure].ood_positions);
        mc_cases_free(&scorer->measures[measure].inputs);
    }
    mc_buffer_free(&scorer->scratch);
    mc_buffer_free(&scorer->terms);
    free(scorer->scores.confusion);
    free(scorer->by_column);
    free(scorer->scores.by_column);
    free(scorer->scores.conformal.set_sizes);
    free(scorer);
}

static void add_answers(mc_scorer *scorer, mc_answer_kind kind, const mc_prediction *prediction,
                        const float *values, const float *truth) {
    const mc_output_form *form = &scorer->options.form;
    bool sampled = kind == MC_MONTE_CARLO;
    size_t positions = prediction->size / form->width;
    for (size_t position = 0; position < positions; position++) {
        if (!mc_is_labelled(form, truth, position))
            continue;
        mc_scored_answer answer = {.prediction = prediction,
                                   .position = position,
                                   .width = form->width,
                                   .values = values + position * form->width,
                                   .truth = truth + position * form->truth_width,
                                   .sampled = sampled,
                                   .has_spread =
                                       sampled && (scorer->options.samples > 1 || form->predicts_noise),
                                   .end = form->width};
        scorer->method->add(&scorer->answers[kind], &answer);
        for (size_t i = 0; scorer->by_column && i < form->width; i++) {
            answer.first = i;
            answer.end = i + 1;
            scorer->method->add(&scorer->by_column[i][kind], &answer);
        }
    }
}

mc_status mc_scorer_add(mc_scorer *scorer, const mc_prediction *prediction, const float *truth,
                        mc_error *error) {
    const mc_scorer_options *options = &scorer->options;
    size_t labelled = mc_count_labelled(&options->form, truth, prediction->size / options->form.width);
    if (labelled == 0)
        return MC_OK;
    scorer->inputs++;
    scorer->scores.positions += (double)labelled;
    add_answers(scorer, MC_DETERMINISTIC, prediction, prediction->deterministic, truth);
    add_answers(scorer, MC_MONTE_CARLO, prediction, prediction->mean, truth);
    mc_separation_add(scorer, prediction, truth);
    scorer->squared_standard_errors += (double)prediction->standard_error * prediction->standard_error;
    scorer->samples_drawn += prediction->samples;
    const mc_calibration *calibration = options->guarantees->calibration;
    if (mc_calibration_has_labels(calibration)) {
        float *scratch = (float *)mc_buffer_reserve(&scorer->scratch, 2 * prediction->size * sizeof *scratch);
        if (!scratch)
            return mc_fail_memory(error);
        if (mc_calibrated_probabilities(calibration, options->output, prediction, scratch))
            add_answers(scorer, MC_CALIBRATED, prediction, scratch, truth);
        mc_guarantee_sums_add(scorer, prediction, truth);
    }
    mc_bootstrap_add(scorer);
    return MC_OK;
}

void mc_scorer_add_ood(mc_scorer *scorer, const mc_prediction *prediction) {
    scorer->ood_inputs++;
    mc_separation_add(scorer, prediction, NULL);
    mc_guarantee_sums_add(scorer, prediction, NULL);
}

/* The share that are wrong, or the RMSE. */
static double error_of_kept(const mc_cut *cut, const mc_answer_scores *scores) {
    double mean_loss = cut->loss_sum / cut->kept;
    return scores->kept_metric == MC_RMSE ? sqrt(mean_loss) : mean_loss;
}

/* Returns false without memory. */
static bool finish_answer(const mc_scorer *scorer, mc_answer_sums *sums, mc_answer_scores *scores) {
    static const double shares[MC_SET_ASIDE_LEVELS] = {0.01, 0.05, 0.10};
    if (sums->count == 0)
        return true;
    if (!mc_cases_sort(&sums->cases))
        return false;
    for (size_t i = 0; sums->by_probability && i < sums->columns; i++)
        if (!mc_cases_sort(&sums->by_probability[i]))
            return false;
    scores->present = true;
    scorer->method->finish(sums, &scorer->options.form, scores);
    scores->has_set_aside = sums->cases.count > 0;
    for (size_t i = 0; scores->has_set_aside && i < MC_SET_ASIDE_LEVELS; i++) {
        mc_cut cut = {0};
        mc_cut_advance(&cut, &sums->cases, 1 - shares[i]);
        double error = error_of_kept(&cut, scores);
        scores->set_aside[i].share = shares[i];
        scores->set_aside[i].kept = cut.kept;
        scores->set_aside[i].metric = scores->kept_metric == MC_ACCURACY ? 1 - error : error;
        scores->set_aside[i].threshold = cut.threshold;
    }
    return true;
}

static void add_point(mc_curve *curve, double x, double y, double weight) {
    assert(curve->count < MC_CURVE_POINTS);
    curve->points[curve->count].x = x;
    curve->points[curve->count].y = y;
    curve->points[curve->count++].weight = weight;
}

static void finish_curves(const mc_answer_sums *sums, mc_answer_kind kind, mc_scores *scores) {
    for (size_t i = 0; i < MC_ECE_BINS; i++) {
        double count = sums->bins[i].count;
        if (count > 0)
            add_point(&scores->reliability[kind], sums->bins[i].confidence / count,
                      sums->bins[i].right / count, count);
    }
    mc_cut cut = {0};
    for (size_t i = 1; i <= MC_CURVE_POINTS && cut.kept < sums->cases.count; i++) {
        mc_cut_advance(&cut, &sums->cases, (double)i / MC_CURVE_POINTS);
        add_point(&scores->risk_coverage[kind], cut.kept / sums->cases.count,
                  error_of_kept(&cut, &scores->answers[kind]), 0);
    }
}

/* Returns false without memory. Cases are freed as they are done with, since sorting makes them larger. */
static bool finish_answers(mc_scorer *scorer, mc_answer_kind kind) {
    mc_scores *scores = &scorer->scores;
    if (!finish_answer(scorer, &scorer->answers[kind], &scores->answers[kind]))
        return false;
    finish_curves(&scorer->answers[kind], kind, scores);
    free_cases(&scorer->answers[kind]);
    for (size_t i = 0; scorer->by_column && i < scores->form.width; i++) {
        if (!finish_answer(scorer, &scorer->by_column[i][kind], &scores->by_column[i].answers[kind]))
            return false;
        free_cases(&scorer->by_column[i][kind]);
    }
    return true;
}

/* The standard error falls with the root of the samples. Enough is 0.01 for a probability, and a tenth of the
 * RMSE for a value, which it then raises by half a percent. Balanced masks gain only in whole groups. */
static void count_enough_samples(mc_scorer *scorer) {
    mc_scores *scores = &scorer->scores;
    const mc_answer_scores *sampled = &scores->answers[MC_MONTE_CARLO];
    scores->standard_error = sqrt(scorer->squared_standard_errors / scorer->inputs);
    scores->wanted_standard_error = sampled->has[MC_RMSE] ? sampled->metrics[MC_RMSE] / 10 : 0.01;
    double ratio = scores->standard_error / scores->wanted_standard_error;
    double enough = ceil(scorer->samples_drawn / scorer->inputs * ratio * ratio);
    if (scorer->options.samples > 1 && enough <= 1e9)
        scores->enough_samples = fmax(ceil(enough / MC_LARGE_GROUP), 1) * MC_LARGE_GROUP;
}

mc_status mc_scorer_finish(mc_scorer *scorer, const mc_scores **scores, mc_error *error) {
    if (scorer->inputs == 0)
        return mc_fail(error, MC_INVALID, "no position has a label");
    for (mc_answer_kind kind = 0; kind < MC_ANSWER_KINDS; kind++)
        if (!finish_answers(scorer, kind))
            return mc_fail_memory(error);
    if (!mc_separation_finish(scorer) || !mc_bootstrap_finish(scorer))
        return mc_fail_memory(error);
    mc_guarantee_sums_finish(scorer);
    count_enough_samples(scorer);
    for (size_t i = 0; scorer->scores.has_overlap && i < scorer->options.form.width; i++) {
        const mc_overlap *overlap = &scorer->answers[MC_MONTE_CARLO].overlaps[i];
        mc_column_scores *column = &scorer->scores.by_column[i];
        column->count = overlap->truth;
        column->precision = overlap->answer > 0 ? overlap->both / overlap->answer : NAN;
        column->recall = overlap->truth > 0 ? overlap->both / overlap->truth : NAN;
        column->dice = mc_dice(overlap);
        column->iou = mc_iou(overlap);
    }
    *scores = &scorer->scores;
    return MC_OK;
}
