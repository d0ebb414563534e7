#include "cli/report/tables.h"

#include <stdbool.h>

#include "core/base/sizes.h"

const mc_series mc_answer_series[] = {
    {"deterministic", "Deterministic"}, {"monte_carlo", "Monte Carlo"}, {"calibrated", "Calibrated"}, {0}};

typedef enum { PERCENT, SCORE, AMOUNT, COUNT } number_style;

typedef struct {
    const char *key, *title;
    number_style style;
} figure;

static const figure headline_figures[] = {
    {"accuracy", "Accuracy", PERCENT},
    {"nll", "NLL", SCORE},
    {"brier", "Brier score", SCORE},
    {"ece", "ECE", SCORE},
    {"error_auroc", "AUROC for errors", SCORE},
    {"rmse", "RMSE", AMOUNT},
    {"mae", "MAE", AMOUNT},
};

typedef struct {
    json_t *result;
    json_t *tables, *rows, *cells; /* the last two are the table and the row being filled */
    bool failed;
} sheet;

static json_t *get(const json_t *object, const char *key) {
    return json_object_get(object, key);
}

static double real(const json_t *object, const char *key) {
    return json_number_value(get(object, key));
}

static json_t *push(sheet *page, json_t *list, json_t *item) {
    page->failed |= json_array_append_new(list, item) != 0;
    return page->failed ? NULL : item;
}

static void add_cell(sheet *page, json_t *text) {
    push(page, page->cells, text);
}

static void add_row(sheet *page, json_t *name) {
    page->cells = push(page, page->rows, json_array());
    add_cell(page, name);
}

static void add_table(sheet *page, json_t *title) {
    page->rows = get(push(page, page->tables, json_pack("{s:o, s:[]}", "title", title, "rows")), "rows");
    add_row(page, json_string(""));
}

static void add_number(sheet *page, const json_t *number, number_style style) {
    double value = json_number_value(number);
    add_cell(page, !json_is_number(number) ? json_string("-")
                   : style == PERCENT      ? json_sprintf("%.2f%%", 100 * value)
                   : style == SCORE        ? json_sprintf("%.4f", value)
                   : style == AMOUNT       ? json_sprintf("%.5g", value)
                                           : json_sprintf("%.0f", value));
}

static json_t *class_name(const sheet *page, size_t index) {
    json_t *name = json_array_get(get(page->result, "classes"), index);
    return name ? json_incref(name) : json_sprintf("%zu", index);
}

/* A row with `key` of each kind of answer, or of entry `index` of its `list`. */
static void add_comparison(sheet *page, const json_t *answers, json_t *name, const char *list, size_t index,
                           const char *key, number_style style) {
    add_row(page, name);
    for (const mc_series *kind = mc_answer_series; kind->key; kind++) {
        const json_t *answer = get(answers, kind->key);
        if (answer)
            add_number(page, get(list ? json_array_get(get(answer, list), index) : answer, key), style);
    }
}

static void add_answers(sheet *page, const json_t *answers, json_t *title) {
    const json_t *sampled = get(answers, "monte_carlo"), *entry;
    size_t index;
    add_table(page, title);
    for (const mc_series *kind = mc_answer_series; kind->key; kind++)
        if (get(answers, kind->key))
            add_cell(page, json_string(kind->title));
    for (const figure *each = headline_figures; each < headline_figures + MC_COUNT(headline_figures); each++)
        if (get(sampled, each->key))
            add_comparison(page, answers, json_string(each->title), NULL, 0, each->key, each->style);
    json_array_foreach(get(sampled, "intervals"), index, entry) add_comparison(
        page, answers,
        json_sprintf("Coverage of a normal %g%% interval from std", 100 * real(entry, "nominal")),
        "intervals", index, "coverage", PERCENT);
    bool regression = get(sampled, "rmse");
    json_array_foreach(get(sampled, "set_aside"), index, entry) {
        add_comparison(page, answers,
                       json_sprintf("%s, most uncertain %g%% set aside", regression ? "RMSE" : "Accuracy",
                                    100 * real(entry, "share")),
                       "set_aside", index, regression ? "rmse" : "accuracy", regression ? AMOUNT : PERCENT);
        add_comparison(page, answers, json_sprintf("  threshold: %s above", regression ? "std" : "entropy"),
                       "set_aside", index, "threshold", AMOUNT);
    }
}

static void add_columns(sheet *page, const char *key, const char *word) {
    const json_t *answers;
    size_t index;
    json_array_foreach(get(page->result, key), index, answers) {
        json_t *name = class_name(page, index);
        add_answers(page, answers, name ? json_sprintf("%s %s", word, json_string_value(name)) : NULL);
        json_decref(name);
    }
}

/* Starts a table with a column for each figure that `example` has. */
static void add_listing(sheet *page, json_t *title, const figure *figures, const json_t *example) {
    add_table(page, title);
    for (; figures->key; figures++)
        if (get(example, figures->key))
            add_cell(page, json_string(figures->title));
}

static void add_entry(sheet *page, json_t *name, const figure *figures, const json_t *entry) {
    add_row(page, name);
    for (; figures->key; figures++)
        if (get(entry, figures->key))
            add_number(page, get(entry, figures->key), figures->style);
}

static void add_measures(sheet *page) {
    static const figure figures[] = {
        {"error_auroc", "For errors", SCORE}, {"ood_auroc", "For OOD inputs", SCORE}, {0}};
    json_t *measures = get(page->result, "measures"), *entry,
           *first = json_object_iter_value(json_object_iter(measures));
    if (!get(first, "error_auroc") && !get(first, "ood_auroc"))
        return;
    add_listing(page, json_string("AUROC of each measure of uncertainty"), figures, first);
    const char *name;
    json_object_foreach(measures, name, entry) add_entry(page, json_string(name), figures, entry);
}

static void add_conformal(sheet *page, const json_t *conformal) {
    static const figure figures[] = {{"coverage", "Coverage", PERCENT},
                                     {"mean_set_size", "Mean size", AMOUNT},
                                     {"mean_width", "Mean width", AMOUNT},
                                     {"rows", "Rows", COUNT},
                                     {0}};
    const json_t *classes = get(conformal, "by_class"), *entry;
    size_t index;
    add_listing(page,
                json_sprintf("%s at coverage %g", classes ? "Prediction sets" : "Intervals",
                             real(conformal, "target")),
                figures, classes ? json_array_get(classes, 0) : conformal);
    add_entry(page, json_string("All rows"), figures, conformal);
    if (!classes)
        return;
    add_number(page, get(page->result, "rows"), COUNT);
    json_array_foreach(classes, index, entry) add_entry(page, class_name(page, index), figures, entry);
    add_table(page, json_string("Sizes of the sets"));
    add_cell(page, json_string("Rows"));
    json_array_foreach(get(conformal, "set_sizes"), index, entry) {
        add_row(page, json_sprintf("%zu %s", index + 1, index ? "classes" : "class"));
        add_number(page, entry, COUNT);
    }
}

/* A table of one row. */
static void add_summary(sheet *page, const char *key, const char *setting, const char *title,
                        const figure *figures) {
    const json_t *entry = get(page->result, key);
    if (!entry)
        return;
    add_listing(page, json_sprintf("%s %g", title, real(entry, setting)), figures, entry);
    add_entry(page, json_string("All rows"), figures, entry);
}

json_t *mc_report_tables(json_t *result) {
    static const figure referral[] = {{"referred", "Referred", PERCENT},
                                      {"error", "Error of the rest", PERCENT},
                                      {"ood_referred", "OOD inputs referred", PERCENT},
                                      {0}};
    static const figure tolerance[] = {
        {"mean_samples_used", "Mean samples used", AMOUNT}, {"samples_saved", "Samples saved", PERCENT}, {0}};
    sheet page = {.result = result, .tables = json_array()};
    add_answers(&page, result, json_string(get(result, "by_label") ? "All labels together" : "Answers"));
    add_columns(&page, "by_label", "Label");
    add_columns(&page, "by_output", "Output");
    add_measures(&page);
    if (get(result, "conformal"))
        add_conformal(&page, get(result, "conformal"));
    add_summary(&page, "referral", "max_error", "Referral at max_error", referral);
    add_summary(&page, "tolerance", "target", "Stopping at tolerance", tolerance);
    if (page.failed) {
        json_decref(page.tables);
        return NULL;
    }
    json_t *heading = json_sprintf(
        "%s (%s): %s, %.0f rows, %.0f samples, seed %lld", json_string_value(get(result, "model")),
        json_string_value(get(result, "model_version")), json_string_value(get(result, "task")),
        real(result, "rows"), real(result, "samples"), json_integer_value(get(result, "seed")));
    return json_pack("{s:o, s:o}", "heading", heading, "tables", page.tables);
}
