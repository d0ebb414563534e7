#include "cli/report/tables.h"

#include <assert.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

/* What the text has room for. */
enum { WORST_CLASSES = 5, CONFUSED_CLASSES = 10, LISTED_CLASSES = 30 };

typedef enum { PERCENT, SCORE, AMOUNT, COUNT } number_style;

static number_style style_of(mc_metric metric) {
    if (metric == MC_ACCURACY || metric == MC_PRECISION || metric == MC_RECALL)
        return PERCENT;
    return metric == MC_RMSE || metric == MC_MAE ? AMOUNT : SCORE;
}

__attribute__((format(printf, 2, 3))) static void add_cell(mc_sheet *sheet, const char *format, ...) {
    if (sheet->rows.failed)
        return;
    mc_report_line cell;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cell.text, sizeof cell.text, format, arguments);
    va_end(arguments);
    mc_names *cells = &mc_sheet_rows(sheet)[sheet->count - 1].cells;
    assert(cells->count < MC_SHEET_COLUMNS);
    mc_error error;
    sheet->rows.failed = mc_names_add(cells, cell.text, strlen(cell.text), &error) != MC_OK;
}

static void start_row(mc_sheet *sheet, bool is_heading, bool is_detail) {
    mc_buffer_append(&sheet->rows, &(mc_sheet_row){.is_heading = is_heading, .is_detail = is_detail},
                     sizeof(mc_sheet_row));
    sheet->count += !sheet->rows.failed;
}

/* These take the text of the first cell, as printf does. */
#define add_table(sheet, is_detail, ...) (start_row(sheet, true, is_detail), add_cell(sheet, __VA_ARGS__))
#define add_row(sheet, is_detail, ...) (start_row(sheet, false, is_detail), add_cell(sheet, __VA_ARGS__))

static void add_number(mc_sheet *sheet, double value, number_style style) {
    if (!isfinite(value))
        add_cell(sheet, "-");
    else if (style == PERCENT)
        add_cell(sheet, "%.2f%%", 100 * value);
    else if (style == AMOUNT)
        add_cell(sheet, "%.5g", value);
    else
        add_cell(sheet, "%.*f", style == SCORE ? 4 : 0, value);
}

static mc_report_line column_name(const mc_scores *scores, size_t index) {
    mc_report_line name;
    if (index < scores->form.names->count)
        snprintf(name.text, sizeof name.text, "%s", scores->form.names->items[index]);
    else
        snprintf(name.text, sizeof name.text, "%zu", index);
    return name;
}

static void add_set_aside(mc_sheet *sheet, const mc_scores *scores, const mc_answer_scores *answers,
                          size_t kinds) {
    const mc_answer_scores *sampled = &answers[MC_MONTE_CARLO];
    mc_measure measure = mc_measure_for_errors(&scores->form);
    bool is_map = scores->form.is_map;
    for (size_t i = 0; i < MC_SET_ASIDE_LEVELS; i++) {
        add_row(sheet, is_map && i + 1 < MC_SET_ASIDE_LEVELS, "%s, most uncertain %g%% set aside",
                mc_metric_captions[sampled->kept_metric].title, 100 * sampled->set_aside[i].share);
        for (size_t kind = 0; kind < kinds; kind++)
            add_number(sheet, answers[kind].has_set_aside ? answers[kind].set_aside[i].metric : NAN,
                       style_of(sampled->kept_metric));
        add_row(sheet, is_map, "  threshold: %s above",
                measure == MC_PREDICTIVE_ENTROPY ? "entropy" : mc_measure_name(measure));
        for (size_t kind = 0; kind < kinds; kind++)
            add_number(sheet, answers[kind].has_set_aside ? answers[kind].set_aside[i].threshold : NAN,
                       AMOUNT);
    }
}

/* Fills the table that was just started, with a column for each kind of answer. */
static void add_answers(mc_sheet *sheet, const mc_scores *scores, const mc_answer_scores *answers) {
    size_t kinds = 0;
    for (; kinds < MC_ANSWER_KINDS && answers[kinds].present; kinds++)
        add_cell(sheet, "%s", mc_answer_captions[kinds].title);
    const mc_answer_scores *sampled = &answers[MC_MONTE_CARLO];
    for (mc_metric metric = 0; metric < MC_METRIC_COUNT; metric++) {
        if (!sampled->has[metric])
            continue;
        add_row(sheet,
                scores->form.is_map && (metric == MC_BRIER || metric == MC_PRECISION || metric == MC_RECALL),
                "%s", mc_metric_captions[metric].title);
        for (size_t kind = 0; kind < kinds; kind++)
            add_number(sheet, answers[kind].has[metric] ? answers[kind].metrics[metric] : NAN,
                       style_of(metric));
    }
    for (size_t i = 0; sampled->has_intervals && i < MC_NORMAL_LEVELS; i++) {
        add_row(sheet, false, "Coverage of %g%% intervals from %s", 100 * sampled->intervals[i].nominal,
                mc_measure_name(mc_measure_for_errors(&scores->form)));
        for (size_t kind = 0; kind < kinds; kind++)
            add_number(sheet, answers[kind].has_intervals ? answers[kind].intervals[i].coverage : NAN,
                       PERCENT);
    }
    if (sampled->has_set_aside)
        add_set_aside(sheet, scores, answers, kinds);
}

static bool is_among_worst(const mc_scores *scores, size_t index) {
    double dice = scores->by_column[index].dice;
    size_t worse = 0;
    for (size_t i = 0; i < scores->form.width && worse < WORST_CLASSES; i++)
        worse += scores->by_column[i].dice < dice || (scores->by_column[i].dice == dice && i < index);
    return !isnan(dice) && worse < WORST_CLASSES;
}

static void add_classes(mc_sheet *sheet, const mc_scores *scores) {
    bool is_map = scores->form.is_map, is_long = !is_map && scores->form.width > LISTED_CLASSES;
    add_table(sheet, is_long, "By class");
    if (is_map) {
        add_cell(sheet, "Dice");
        add_cell(sheet, "IoU");
    }
    add_cell(sheet, "Precision");
    add_cell(sheet, "Recall");
    add_cell(sheet, is_map ? "Positions" : "Rows");
    for (size_t i = 0; i < scores->form.width; i++) {
        const mc_column_scores *column = &scores->by_column[i];
        add_row(sheet,
                is_long || (is_map && scores->form.width > WORST_CLASSES && !is_among_worst(scores, i)), "%s",
                column_name(scores, i).text);
        if (is_map) {
            add_number(sheet, column->dice, SCORE);
            add_number(sheet, column->iou, SCORE);
        }
        add_number(sheet, column->precision, PERCENT);
        add_number(sheet, column->recall, PERCENT);
        add_number(sheet, column->count, COUNT);
    }
}

static void add_confusion(mc_sheet *sheet, const mc_scores *scores) {
    size_t classes = scores->form.width;
    bool is_detail = scores->form.is_map || classes > CONFUSED_CLASSES;
    add_table(sheet, is_detail, "Confusion matrix (rows: truth)");
    for (size_t answer = 0; answer < classes; answer++)
        add_cell(sheet, "%s", column_name(scores, answer).text);
    for (size_t truth = 0; truth < classes; truth++) {
        add_row(sheet, is_detail, "%s", column_name(scores, truth).text);
        for (size_t answer = 0; answer < classes; answer++)
            add_number(sheet, scores->confusion[truth * classes + answer], COUNT);
    }
}

static void add_measures(mc_sheet *sheet, const mc_scores *scores) {
    bool for_errors = scores->has_subset[MC_WRONG], for_ood = scores->has_subset[MC_OOD];
    if (!for_errors && !for_ood)
        return;
    add_table(sheet, false, "AUROC of each measure of uncertainty");
    if (for_errors)
        add_cell(sheet, "For errors");
    if (for_ood)
        add_cell(sheet, "For OOD inputs");
    for (mc_measure measure = 0; measure < MC_MEASURE_COUNT; measure++) {
        if (!scores->measures[measure].present)
            continue;
        bool is_main = measure == mc_measure_for_errors(&scores->form) ||
                       measure == mc_measure_for_novelty(&scores->form);
        add_row(sheet, scores->form.is_map && !is_main, "%s", mc_measure_name(measure));
        if (for_errors)
            add_number(sheet, scores->measures[measure].error_auroc, SCORE);
        if (for_ood)
            add_number(sheet, scores->measures[measure].ood_auroc, SCORE);
    }
}

static void add_sets_by_class(mc_sheet *sheet, const mc_scores *scores) {
    bool is_map = scores->form.is_map;
    for (size_t i = 0; i < scores->form.width; i++) {
        add_row(sheet, is_map, "%s", column_name(scores, i).text);
        add_number(sheet, scores->by_column[i].coverage, PERCENT);
        add_number(sheet, scores->by_column[i].mean_set_size, AMOUNT);
        add_number(sheet, scores->by_column[i].count, COUNT);
    }
    add_table(sheet, is_map, "Sizes of the sets");
    add_cell(sheet, is_map ? "Positions" : "Rows");
    for (size_t i = 0; i < scores->conformal.largest_set; i++) {
        add_row(sheet, is_map, "%zu %s", i + 1, i ? "classes" : "class");
        add_number(sheet, scores->conformal.set_sizes[i], COUNT);
    }
}

static void add_conformal(mc_sheet *sheet, const mc_scores *scores) {
    bool is_map = scores->form.is_map, has_sets = scores->conformal.has_sets;
    add_table(sheet, false, "%s at coverage %g", has_sets ? "Prediction sets" : "Intervals",
              scores->conformal.target);
    add_cell(sheet, "Coverage");
    add_cell(sheet, has_sets ? "Mean size" : "Mean width");
    if (has_sets)
        add_cell(sheet, is_map ? "Positions" : "Rows");
    add_row(sheet, false, is_map ? "A position (guaranteed)" : "All rows");
    add_number(sheet, scores->conformal.coverage, PERCENT);
    add_number(sheet, scores->conformal.mean_size, AMOUNT);
    if (has_sets)
        add_number(sheet, scores->positions, COUNT);
    if (is_map) {
        add_row(sheet, false, "A whole input (not guaranteed)");
        add_number(sheet, scores->conformal.whole_inputs, PERCENT);
    }
    if (has_sets)
        add_sets_by_class(sheet, scores);
}

static void add_referral(mc_sheet *sheet, const mc_scores *scores) {
    add_table(sheet, false, "Referral at max_error %g", scores->referral.max_error);
    add_cell(sheet, "Referred");
    add_cell(sheet, "Error of the rest");
    if (scores->has_subset[MC_OOD])
        add_cell(sheet, "OOD inputs referred");
    add_row(sheet, false, scores->form.is_map ? "All positions" : "All rows");
    add_number(sheet, scores->referral.referred, PERCENT);
    add_number(sheet, scores->referral.error, PERCENT);
    if (scores->has_subset[MC_OOD])
        add_number(sheet, scores->referral.ood_referred, PERCENT);
}

static void add_detection(mc_sheet *sheet, const mc_evaluation *evaluation) {
    add_table(sheet, false, "Out-of-distribution check");
    add_cell(sheet, "Flagged");
    if (evaluation->ood_rows) {
        add_cell(sheet, "OOD inputs flagged");
        add_cell(sheet, "AUROC of ood_p_value");
    }
    add_row(sheet, false, "All rows");
    add_number(sheet, (double)evaluation->detection.flagged / (double)evaluation->rows, PERCENT);
    if (evaluation->ood_rows) {
        add_number(sheet, (double)evaluation->detection.ood_flagged / (double)evaluation->ood_rows, PERCENT);
        add_number(sheet, evaluation->detection.ood_auroc, SCORE);
    }
}

static void add_tolerance(mc_sheet *sheet, const mc_evaluation *evaluation) {
    add_table(sheet, false, "Stopping at tolerance %g", evaluation->tolerance);
    add_cell(sheet, "Mean samples used");
    add_cell(sheet, "Samples saved");
    add_row(sheet, false, "All rows");
    add_number(sheet, evaluation->mean_samples_used, AMOUNT);
    add_number(sheet, 1 - evaluation->mean_samples_used / evaluation->samples, PERCENT);
}

void mc_sheet_fill(mc_sheet *sheet, const mc_evaluation *evaluation, size_t output) {
    const mc_scores *scores = evaluation->outputs[output].scores;
    if (scores->form.is_map)
        add_table(sheet, false, "Answers at %.0f positions", scores->positions);
    else
        add_table(sheet, false,
                  scores->columns && scores->has_subset[MC_WRONG] ? "All labels together" : "Answers");
    add_answers(sheet, scores, scores->answers);
    for (size_t i = 0; scores->columns && i < scores->form.width; i++) {
        add_table(sheet, false, "%s %s", scores->columns->title, column_name(scores, i).text);
        add_answers(sheet, scores, scores->by_column[i].answers);
    }
    if (scores->has_overlap && !scores->columns)
        add_classes(sheet, scores);
    if (scores->confusion && scores->form.width < MC_SHEET_COLUMNS)
        add_confusion(sheet, scores);
    add_measures(sheet, scores);
    if (scores->conformal.present)
        add_conformal(sheet, scores);
    if (scores->referral.present)
        add_referral(sheet, scores);
    if (output + 1 < evaluation->model->output_count)
        return;
    if (evaluation->detection.present)
        add_detection(sheet, evaluation);
    if (evaluation->tolerance > 0)
        add_tolerance(sheet, evaluation);
}

void mc_sheet_free(mc_sheet *sheet) {
    for (size_t i = 0; i < sheet->count; i++)
        mc_names_free(&mc_sheet_rows(sheet)[i].cells);
    mc_buffer_free(&sheet->rows);
}

size_t mc_sheet_table_end(const mc_sheet *sheet, size_t heading) {
    size_t end = heading + 1;
    while (end < sheet->count && !mc_sheet_rows(sheet)[end].is_heading)
        end++;
    return end;
}

mc_report_line mc_describe_run(const mc_evaluation *evaluation) {
    const mc_model_info *model = evaluation->model;
    mc_report_line line;
    snprintf(line.text, sizeof line.text, "%.300s (%s): %s, %zu rows, %" PRIu32 " samples, seed %" PRIu64,
             model->name, model->version,
             model->output_count == 1 ? mc_task_name(model->outputs[0].task) : "several outputs",
             evaluation->rows, evaluation->samples, evaluation->seed);
    return line;
}

mc_report_line mc_describe_output(const mc_evaluation *evaluation, size_t output) {
    const mc_output_info *info = &evaluation->model->outputs[output];
    mc_report_line line;
    snprintf(line.text, sizeof line.text, "Output %.300s: %s", info->name, mc_task_name(info->task));
    return line;
}
