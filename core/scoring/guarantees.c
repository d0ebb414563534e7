/* How well a calibration's guarantees were kept. */
#include "core/base/sizes.h"
#include "core/scoring/state.h"

/* Of one position's set, or its intervals. */
typedef struct {
    bool covered;
    double size;
} outcome;

/* A class's coverage and mean_set_size are sums until mc_guarantee_sums_finish. */
static outcome judge_set(mc_scorer *scorer, const mc_prediction *prediction, size_t position, size_t truth) {
    uint32_t *classes = (uint32_t *)scorer->scratch.data;
    size_t count =
        mc_prediction_set(scorer->options.guarantees, scorer->options.output, prediction, position, classes);
    bool covered = false;
    for (size_t i = 0; i < count; i++)
        covered |= classes[i] == truth;
    mc_scores *scores = &scorer->scores;
    scores->by_column[truth].count++;
    scores->by_column[truth].coverage += covered;
    scores->by_column[truth].mean_set_size += (double)count;
    scores->conformal.set_sizes[count - 1]++;
    scores->conformal.largest_set = mc_size_max(scores->conformal.largest_set, count);
    return (outcome){covered, (double)count};
}

static outcome judge_intervals(const float *ends, const float *truth, size_t width) {
    outcome result = {.covered = true};
    for (size_t i = 0; i < width; i++) {
        result.covered &= ends[2 * i] <= truth[i] && truth[i] <= ends[2 * i + 1];
        result.size += ((double)ends[2 * i + 1] - ends[2 * i]) / (double)width;
    }
    return result;
}

static void add_coverage(mc_scorer *scorer, const mc_prediction *prediction, const float *truth) {
    const mc_output_form *form = &scorer->options.form;
    bool has_sets = scorer->scores.conformal.has_sets = prediction->predicted_class != NULL;
    float *ends = (float *)scorer->scratch.data;
    if (!has_sets)
        mc_prediction_interval(scorer->options.guarantees, scorer->options.output, prediction, ends);
    double labelled = 0, covered = 0, size = 0;
    for (size_t position = 0; position < prediction->size / form->width; position++) {
        if (!mc_is_labelled(form, truth, position))
            continue;
        size_t first = position * form->width;
        outcome result = has_sets ? judge_set(scorer, prediction, position, (size_t)truth[position])
                                  : judge_intervals(ends + 2 * first, truth + first, form->width);
        labelled++;
        covered += result.covered;
        size += result.size;
    }
    scorer->guarantees.covered += covered / labelled;
    scorer->guarantees.size += size / labelled;
    scorer->guarantees.whole_inputs += covered == labelled;
}

static void add_referral(mc_scorer *scorer, const mc_prediction *prediction, const float *truth) {
    const mc_scorer_options *options = &scorer->options;
    double counted = 0, referred = 0, wrong = 0;
    for (size_t position = 0; position < prediction->size / options->form.width; position++) {
        if (truth && !mc_is_labelled(&options->form, truth, position))
            continue;
        counted++;
        if (mc_prediction_refer(options->guarantees, options->output, prediction, position))
            referred++;
        else if (truth)
            wrong += prediction->predicted_class[position] != (uint32_t)truth[position];
    }
    if (truth) {
        scorer->guarantees.referred += referred / counted;
        scorer->guarantees.wrong_unreferred += wrong / counted;
    } else {
        scorer->guarantees.ood_referred += referred / counted;
    }
}

/* A level that the calibration has too few rows for is left without coverage. */
void mc_guarantee_sums_start(mc_scorer *scorer) {
    const mc_calibration *calibration = scorer->options.guarantees->calibration;
    for (size_t i = 0; calibration && !scorer->method->is_wrong && i < MC_NORMAL_LEVELS; i++) {
        mc_error too_few_rows;
        if (mc_calibration_guarantee(calibration, mc_normal_levels[i].share, 0, &scorer->levels[i],
                                     &too_few_rows) != MC_OK)
            scorer->levels[i].has_coverage = false;
    }
}

static void add_level(mc_scorer *scorer, size_t level, const mc_prediction *prediction, const float *truth) {
    const mc_output_form *form = &scorer->options.form;
    float *ends = (float *)scorer->scratch.data;
    mc_prediction_interval(&scorer->levels[level], scorer->options.output, prediction, ends);
    double labelled = 0, covered = 0;
    for (size_t first = 0; first < prediction->size; first += form->width)
        if (mc_is_labelled(form, truth, first / form->width)) {
            labelled++;
            covered += judge_intervals(ends + 2 * first, truth + first, form->width).covered;
        }
    scorer->guarantees.covered_at[level] += covered / labelled;
}

void mc_guarantee_sums_add(mc_scorer *scorer, const mc_prediction *prediction, const float *truth) {
    for (size_t level = 0; truth && level < MC_NORMAL_LEVELS; level++)
        if (scorer->levels[level].has_coverage)
            add_level(scorer, level, prediction, truth);
    if (truth && mc_guarantees_have_coverage(scorer->options.guarantees, scorer->options.output))
        add_coverage(scorer, prediction, truth);
    if (mc_guarantees_have_refer(scorer->options.guarantees, scorer->options.output))
        add_referral(scorer, prediction, truth);
}

static double share_of(double part, double whole) {
    return whole > 0 ? part / whole : NAN;
}

void mc_guarantee_sums_finish(mc_scorer *scorer) {
    const mc_scorer_options *options = &scorer->options;
    const mc_guarantee_sums *sums = &scorer->guarantees;
    mc_scores *scores = &scorer->scores;
    scores->conformal.present = mc_guarantees_have_coverage(options->guarantees, options->output);
    scores->conformal.target = options->coverage;
    scores->conformal.coverage = sums->covered / scorer->inputs;
    scores->conformal.whole_inputs = sums->whole_inputs / scorer->inputs;
    scores->conformal.mean_size = sums->size / scorer->inputs;
    for (size_t i = 0; i < options->form.width; i++) {
        mc_column_scores *column = &scores->by_column[i];
        column->coverage = share_of(column->coverage, column->count);
        column->mean_set_size = share_of(column->mean_set_size, column->count);
    }
    mc_answer_scores *calibrated = &scores->answers[MC_CALIBRATED];
    for (size_t i = 0; i < MC_NORMAL_LEVELS; i++) {
        bool has_level = scorer->levels[i].has_coverage;
        calibrated->present |= has_level;
        calibrated->has_intervals |= has_level;
        calibrated->intervals[i].nominal = mc_normal_levels[i].share;
        calibrated->intervals[i].coverage = has_level ? sums->covered_at[i] / scorer->inputs : NAN;
    }
    scores->referral.present = mc_guarantees_have_refer(options->guarantees, options->output);
    scores->referral.max_error = options->max_error;
    scores->referral.referred = sums->referred / scorer->inputs;
    scores->referral.error = share_of(sums->wrong_unreferred, scorer->inputs - sums->referred);
    scores->referral.ood_referred = share_of(sums->ood_referred, scorer->ood_inputs);
}
