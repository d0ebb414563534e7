#include "core/scoring/scores.h"

#include "core/json/print.h"

const mc_caption mc_answer_captions[MC_ANSWER_KINDS] = {
    [MC_DETERMINISTIC] = {"deterministic", "Deterministic"},
    [MC_MONTE_CARLO] = {"monte_carlo", "Monte Carlo"},
    [MC_CALIBRATED] = {"calibrated", "Calibrated"},
};

const mc_caption mc_metric_captions[MC_METRIC_COUNT] = {
    [MC_ACCURACY] = {"accuracy", "Accuracy"},
    [MC_PRECISION] = {"precision", "Precision"},
    [MC_RECALL] = {"recall", "Recall"},
    [MC_ROC_AUC] = {"roc_auc", "ROC AUC of the classes"},
    [MC_DICE] = {"dice", "Mean Dice"},
    [MC_IOU] = {"iou", "Mean IoU"},
    [MC_RMSE] = {"rmse", "RMSE"},
    [MC_MAE] = {"mae", "MAE"},
    [MC_NLL] = {"nll", "NLL"},
    [MC_BRIER] = {"brier", "Brier score"},
    [MC_ECE] = {"ece", "ECE"},
    [MC_ERROR_AUROC] = {"error_auroc", "AUROC for errors"},
};

const mc_caption mc_subset_captions[MC_SUBSET_COUNT] = {
    [MC_RIGHT] = {"right", "Right answers"},
    [MC_WRONG] = {"wrong", "Wrong answers"},
    [MC_UNJUDGED] = {"data", "Data"},
    [MC_OOD] = {"ood", "Out of distribution"},
};

static json_t *real(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *whole(double value) {
    return json_integer((json_int_t)value);
}

static json_t *whole_numbers(const double *values, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        mc_json_push(&list, whole(values[i]));
    return list;
}

static void put_curve(json_t **object, const char *key, const mc_curve *curve) {
    if (curve->count == 0)
        return;
    json_t *list = json_array();
    for (size_t i = 0; i < curve->count; i++) {
        json_t *point = json_pack("[oo]", real(curve->points[i].x), real(curve->points[i].y));
        if (curve->points[i].weight > 0)
            mc_json_push(&point, whole(curve->points[i].weight));
        mc_json_push(&list, point);
    }
    mc_json_put(object, key, list);
}

static json_t *describe_answer(const mc_answer_scores *answer) {
    json_t *object = json_object();
    for (mc_metric metric = 0; metric < MC_METRIC_COUNT; metric++)
        if (answer->has[metric])
            mc_json_put(&object, mc_metric_captions[metric].key, real(answer->metrics[metric]));
    if (answer->has_intervals) {
        json_t *list = json_array();
        for (size_t i = 0; i < MC_NORMAL_LEVELS; i++)
            mc_json_push(&list, json_pack("{soso}", "nominal", real(answer->intervals[i].nominal), "coverage",
                                          real(answer->intervals[i].coverage)));
        mc_json_put(&object, "intervals", list);
    }
    if (answer->has_set_aside) {
        json_t *list = json_array();
        for (size_t i = 0; i < MC_SET_ASIDE_LEVELS; i++)
            mc_json_push(&list, json_pack("{sosososo}", "share", real(answer->set_aside[i].share), "kept",
                                          whole(answer->set_aside[i].kept),
                                          mc_metric_captions[answer->kept_metric].key,
                                          real(answer->set_aside[i].metric), "threshold",
                                          real(answer->set_aside[i].threshold)));
        mc_json_put(&object, "set_aside", list);
    }
    return object;
}

static json_t *describe_columns(const mc_scores *scores) {
    json_t *list = json_array();
    for (size_t i = 0; i < scores->form.width; i++) {
        const mc_column_scores *column = &scores->by_column[i];
        json_t *object = json_object();
        for (mc_answer_kind kind = 0; kind < MC_ANSWER_KINDS; kind++)
            if (column->answers[kind].present)
                mc_json_put(&object, mc_answer_captions[kind].key, describe_answer(&column->answers[kind]));
        if (scores->has_overlap) {
            mc_json_put(&object, scores->form.is_map ? "positions" : "rows", whole(column->count));
            mc_json_put(&object, "precision", real(column->precision));
            mc_json_put(&object, "recall", real(column->recall));
        }
        if (scores->has_overlap && scores->form.is_map) {
            mc_json_put(&object, "dice", real(column->dice));
            mc_json_put(&object, "iou", real(column->iou));
        }
        mc_json_push(&list, object);
    }
    return list;
}

static json_t *describe_measure(const mc_scores *scores, const mc_measure_scores *measure) {
    json_t *histogram = json_pack("{so}", "high", real(measure->high));
    for (mc_subset subset = 0; subset < MC_SUBSET_COUNT; subset++)
        if (scores->has_subset[subset])
            mc_json_put(&histogram, mc_subset_captions[subset].key,
                        whole_numbers(measure->histogram[subset], MC_HISTOGRAM_BINS));
    json_t *object = json_pack("{so}", "histogram", histogram);
    if (scores->has_subset[MC_WRONG])
        mc_json_put(&object, "error_auroc", real(measure->error_auroc));
    if (scores->has_subset[MC_OOD])
        mc_json_put(&object, "ood_auroc", real(measure->ood_auroc));
    return object;
}

static json_t *describe_conformal(const mc_scores *scores) {
    json_t *object = json_pack(
        "{sososo}", "target", real(scores->conformal.target), "coverage", real(scores->conformal.coverage),
        scores->conformal.has_sets ? "mean_set_size" : "mean_width", real(scores->conformal.mean_size));
    if (scores->form.is_map) {
        mc_json_put(&object, "coverage_per", json_string("position"));
        mc_json_put(&object, "whole_inputs", real(scores->conformal.whole_inputs));
    }
    if (!scores->conformal.has_sets)
        return object;
    mc_json_put(&object, "set_sizes",
                whole_numbers(scores->conformal.set_sizes, scores->conformal.largest_set));
    json_t *classes = json_array();
    for (size_t i = 0; i < scores->form.width; i++) {
        const mc_column_scores *column = &scores->by_column[i];
        mc_json_push(&classes, json_pack("{sososo}", scores->form.is_map ? "positions" : "rows",
                                         whole(column->count), "coverage", real(column->coverage),
                                         "mean_set_size", real(column->mean_set_size)));
    }
    mc_json_put(&object, "by_class", classes);
    return object;
}

static json_t *describe_referral(const mc_scores *scores) {
    json_t *object = json_pack("{sososo}", "max_error", real(scores->referral.max_error), "referred",
                               real(scores->referral.referred), "error", real(scores->referral.error));
    if (scores->has_subset[MC_OOD])
        mc_json_put(&object, "ood_referred", real(scores->referral.ood_referred));
    return object;
}

static json_t *describe_contrasts(const mc_scores *scores) {
    static const char *const keys[MC_CONTRAST_COUNT] = {[MC_ACCURACY_CHANGE] = "accuracy_change",
                                                        [MC_NLL_CHANGE] = "nll_change",
                                                        [MC_RMSE_CHANGE] = "rmse_change",
                                                        [MC_OVERCONFIDENCE] = "overconfidence",
                                                        [MC_CALIBRATED_OVERCONFIDENCE] =
                                                            "calibrated_overconfidence",
                                                        [MC_COVERAGE_AT_90] = "coverage_at_90"};
    json_t *object = json_object();
    for (mc_contrast contrast = 0; contrast < MC_CONTRAST_COUNT; contrast++) {
        const mc_bootstrapped *interval = &scores->contrasts[contrast];
        if (interval->present)
            mc_json_put(&object, keys[contrast],
                        json_pack("{sososo}", "value", real(interval->value), "low", real(interval->low),
                                  "high", real(interval->high)));
    }
    return object;
}

static json_t *describe_confusion(const mc_scores *scores) {
    json_t *rows = json_array();
    for (size_t truth = 0; truth < scores->form.width; truth++)
        mc_json_push(&rows,
                     whole_numbers(scores->confusion + truth * scores->form.width, scores->form.width));
    return rows;
}

void mc_scores_to_json(const mc_scores *scores, json_t **object) {
    if (scores->form.is_map)
        mc_json_put(object, "positions", whole(scores->positions));
    for (mc_answer_kind kind = 0; kind < MC_ANSWER_KINDS; kind++) {
        if (!scores->answers[kind].present)
            continue;
        json_t *answer = describe_answer(&scores->answers[kind]);
        put_curve(&answer, "risk_coverage", &scores->risk_coverage[kind]);
        put_curve(&answer, "reliability", &scores->reliability[kind]);
        mc_json_put(object, mc_answer_captions[kind].key, answer);
    }
    if (scores->columns || scores->has_overlap)
        mc_json_put(object, scores->columns ? scores->columns->key : "by_class", describe_columns(scores));
    if (scores->confusion)
        mc_json_put(object, "confusion", describe_confusion(scores));
    mc_json_put(object, "bootstrap", describe_contrasts(scores));
    if (scores->enough_samples > 0)
        mc_json_put(object, "enough_samples", whole(scores->enough_samples));
    json_t *measures = json_object();
    for (mc_measure measure = 0; measure < MC_MEASURE_COUNT; measure++)
        if (scores->measures[measure].present)
            mc_json_put(&measures, mc_measure_name(measure),
                        describe_measure(scores, &scores->measures[measure]));
    mc_json_put(object, "measures", measures);
    if (scores->conformal.present)
        mc_json_put(object, "conformal", describe_conformal(scores));
    if (scores->referral.present)
        mc_json_put(object, "referral", describe_referral(scores));
}
