#include "cli/report/conclusions.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

#include "core/base/sizes.h"

__attribute__((format(printf, 2, 3))) static void say(mc_conclusions *verdict, const char *format, ...) {
    assert(verdict->count < MC_COUNT(verdict->lines));
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(verdict->lines[verdict->count++].text, sizeof verdict->lines->text, format, arguments);
    va_end(arguments);
}

/* 1 if the whole interval is above the value, -1 if it is below, and otherwise 0. */
static int side_of(const mc_bootstrapped *interval, double value) {
    return (interval->low > value) - (interval->high < value);
}

/* `gain` is 1 where sampling is clearly better, and -1 where it is clearly worse. */
static const char *compared(int gain) {
    if (gain == 0)
        return "no clear difference";
    return gain > 0 ? "better" : "worse";
}

static void compare_with_plain_pass(mc_conclusions *verdict, const mc_bootstrapped *contrasts) {
    const mc_bootstrapped *accuracy = &contrasts[MC_ACCURACY_CHANGE], *nll = &contrasts[MC_NLL_CHANGE],
                          *rmse = &contrasts[MC_RMSE_CHANGE];
    if (accuracy->present) {
        say(verdict, "Accuracy with sampling, against dropout off: %s, %+.2f points (%+.2f to %+.2f).",
            compared(side_of(accuracy, 0)), 100 * accuracy->value, 100 * accuracy->low, 100 * accuracy->high);
        say(verdict, "Probabilities with sampling, against dropout off: %s, NLL %+.4f (%+.4f to %+.4f).",
            compared(-side_of(nll, 0)), nll->value, nll->low, nll->high);
    }
    if (rmse->present)
        say(verdict, "Error with sampling, against dropout off: %s, RMSE %+.3g (%+.3g to %+.3g).",
            compared(-side_of(rmse, 0)), rmse->value, rmse->low, rmse->high);
}

static void judge_confidence(mc_conclusions *verdict, const char *answers, const mc_bootstrapped *gap) {
    static const char *const words[] = {"underconfident", "not clearly over- or underconfident",
                                        "overconfident"};
    if (gap->present)
        say(verdict, "%s are %s: confidence minus accuracy is %+.2f points (%+.2f to %+.2f).", answers,
            words[side_of(gap, 0) + 1], 100 * gap->value, 100 * gap->low, 100 * gap->high);
}

static void judge_spread(mc_conclusions *verdict, const mc_scores *scores) {
    static const char *const words[] = {"too narrow", "about right", "too wide"};
    const mc_bootstrapped *coverage = &scores->contrasts[MC_COVERAGE_AT_90];
    if (coverage->present)
        say(verdict, "%s is %s: a normal 90%% interval holds %.1f%% of the truths (%.1f to %.1f).",
            mc_measure_name(mc_measure_for_errors(&scores->form)), words[side_of(coverage, 0.9) + 1],
            100 * coverage->value, 100 * coverage->low, 100 * coverage->high);
}

static const char *next_step(const mc_evaluation *evaluation, const mc_scores *scores) {
    const size_t worrying_percent = 5; /* 1 is usual */
    if (100 * evaluation->detection.flagged > worrying_percent * evaluation->rows &&
        evaluation->detection.flagged > 2)
        return "Many rows are out of distribution: check their units and columns. `mcdrop predict` gives the "
               "reasons.";
    if (!scores->answers[MC_CALIBRATED].present)
        return "Next, run `mcdrop calibrate` on other held-out rows, and give its file to --calibration.";
    if (!evaluation->ood_rows)
        return "Next, give --ood a file of inputs that the model should not trust, to see whether it notices "
               "them.";
    return "Next, serve the model with this calibration.";
}

mc_conclusions mc_conclusions_of(const mc_evaluation *evaluation, size_t output) {
    const mc_scores *scores = evaluation->outputs[output].scores;
    mc_conclusions verdict = {.count = 0};
    if (!scores->contrasts[MC_ACCURACY_CHANGE].present && !scores->contrasts[MC_RMSE_CHANGE].present) {
        say(&verdict, "A verdict needs at least %d rows.", MC_FEWEST_ROWS_FOR_VERDICT);
        return verdict;
    }
    compare_with_plain_pass(&verdict, scores->contrasts);
    judge_confidence(&verdict, "The answers", &scores->contrasts[MC_OVERCONFIDENCE]);
    judge_confidence(&verdict, "Calibrated, they", &scores->contrasts[MC_CALIBRATED_OVERCONFIDENCE]);
    judge_spread(&verdict, scores);
    if (scores->enough_samples > 0)
        say(&verdict, "About %.0f samples are enough for a typical standard_error of %.3g; it was %.3g here.",
            scores->enough_samples, scores->wanted_standard_error, scores->standard_error);
    say(&verdict, "%s", next_step(evaluation, scores));
    return verdict;
}
