#include "core/data/targets.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const mc_labels *labels;
    const mc_names *names;
    mc_lookup lookup;
    size_t *outputs; /* for each column of labels */
    mc_targets *targets;
} matching;

void mc_targets_free(mc_targets *targets) {
    free(targets->classes);
    free(targets->values);
}

static bool has_number(const mc_names *names) {
    for (size_t i = 0; i < names->count; i++) {
        mc_cell_value cell;
        mc_cell_read((mc_text){names->items[i], strlen(names->items[i])}, '.', &cell);
        if (cell.kind == MC_CELL_NUMBER)
            return true;
    }
    return false;
}

mc_status mc_class_finder_init(mc_class_finder *finder, const mc_names *names, size_t count,
                               mc_error *error) {
    static const mc_names no_names;
    *finder = (mc_class_finder){.names = mc_names_only_count(names) ? &no_names : names, .count = count};
    finder->numbers_are_names = has_number(finder->names);
    return mc_lookup_init(&finder->lookup, finder->names, error);
}

static bool is_truth(const mc_class_finder *finder, const mc_label *label) {
    return label->word && !isnan(label->number) && finder->count == 2;
}

static bool goes_by_number(const mc_class_finder *finder, const mc_label *label) {
    return !finder->numbers_are_names && (!label->word || (is_truth(finder, label) && !finder->names->count));
}

size_t mc_class_find(const mc_class_finder *finder, const mc_label *label, const char *text) {
    if (goes_by_number(finder, label)) {
        double number = label->number;
        return number >= 0 && number < (double)finder->count && number == floor(number) ? (size_t)number
                                                                                        : MC_NOT_FOUND;
    }
    size_t index = mc_lookup_find(&finder->lookup, text);
    if (index == MC_NOT_FOUND && is_truth(finder, label) && finder->numbers_are_names)
        index = mc_lookup_find(&finder->lookup, label->number != 0 ? "1" : "0");
    return index < finder->count ? index : MC_NOT_FOUND;
}

mc_class_problem mc_class_explain(const mc_class_finder *finder, const mc_label *label) {
    mc_class_problem problem = {"is text, and the classes have only numbers; list their names in order, one "
                                "per line, for {@classes}"};
    if (goes_by_number(finder, label))
        snprintf(
            problem.text, sizeof problem.text,
            "is not a class's number, from 0 to %zu. If the classes are numbered in another way, such as "
            "from 1, list their numbers in order, one per line, for {@classes}",
            finder->count - 1);
    else if (finder->names->count)
        snprintf(problem.text, sizeof problem.text, "is not one of the classes, which are %s",
                 mc_names_format(finder->names).text);
    return problem;
}

static mc_status match_classes(const mc_labels *labels, const mc_class_finder *finder, mc_targets *targets,
                               mc_error *error) {
    for (size_t row = 0; row < targets->rows; row++) {
        const mc_label *label = mc_labels_row(labels, row);
        mc_number_text text;
        size_t index = mc_class_find(finder, label, mc_label_text(labels, label, text));
        if (index == MC_NOT_FOUND)
            return mc_labels_fail(labels, row, error, "%s", mc_class_explain(finder, label).text);
        targets->by_number |= goes_by_number(finder, label);
        targets->classes[row] = (uint32_t)index;
    }
    return MC_OK;
}

/* pandas.get_dummies names the column of "setosa" "species_setosa". */
static size_t find_output(const mc_lookup *lookup, const char *column) {
    size_t index = mc_lookup_find(lookup, column);
    while (index == MC_NOT_FOUND && (column = strchr(column, '_')))
        index = mc_lookup_find(lookup, ++column);
    return index;
}

/* Columns go to outputs by name if any name matches, and otherwise in order. Several regression targets must
 * match where both sides have names, as nothing in their values would show a swap. */
static mc_status match_columns(const matching *match, mc_error *error) {
    const mc_labels *labels = match->labels;
    size_t size = match->targets->size, *uses = match->outputs + size, named = 0, distinct = 0;
    bool regression = match->targets->task == MC_TASK_REGRESSION;
    for (size_t i = 0; i < labels->columns.count; i++) {
        const char *column = labels->columns.items[i];
        size_t output = match->outputs[i] =
            regression ? mc_lookup_find(&match->lookup, column) : find_output(&match->lookup, column);
        named += output != MC_NOT_FOUND;
        distinct += output < size && uses[output]++ == 0;
    }
    bool needs_names = regression && size > 1 && match->names->count && labels->columns.count;
    if ((named > 0 || needs_names) && distinct < size)
        return mc_fail(error, MC_INVALID, "%s: the columns of labels are %s, but the model's names are %s",
                       labels->path, mc_names_format(&labels->columns).text,
                       mc_names_format(match->names).text);
    for (size_t i = 0; named == 0 && i < size; i++)
        match->outputs[i] = i;
    return MC_OK;
}

static mc_status match_row(const matching *match, size_t row, mc_error *error) {
    const mc_labels *labels = match->labels;
    mc_targets *targets = match->targets;
    size_t size = targets->size, ones = 0;
    for (size_t i = 0; i < size; i++) {
        double number = mc_labels_row(labels, row)[i].number;
        if (targets->task == MC_TASK_REGRESSION && !isfinite((float)number))
            return mc_labels_fail(labels, row * size + i, error,
                                  "is not a finite 32-bit number, as regression needs");
        if (targets->task != MC_TASK_REGRESSION && number != 0 && number != 1)
            return mc_labels_fail(labels, row * size + i, error, "is not 0 or 1, as %s labels must be",
                                  targets->classes ? "one-hot" : "multilabel");
        if (targets->values)
            targets->values[row * size + match->outputs[i]] = (float)number;
        else if (number == 1 && ones++ == 0)
            targets->classes[row] = (uint32_t)match->outputs[i];
    }
    if (targets->classes && ones != 1)
        return mc_labels_fail(labels, row * size, error,
                              "begins a one-hot row that has %zu ones, and not one", ones);
    return MC_OK;
}

static mc_status match_all(matching *match, mc_error *error) {
    const mc_labels *labels = match->labels;
    mc_targets *targets = match->targets;
    bool classes = targets->task == MC_TASK_CLASSIFICATION;
    if (labels->width != targets->size && !(classes && labels->width == 1))
        return mc_fail(error, MC_INVALID, "%s has %zu labels a row, but the model has %zu %s%s", labels->path,
                       labels->width, targets->size,
                       classes ? "classes: give one label a row, or a one-hot row" : "outputs",
                       labels->width > 1 ? "; {@target} picks columns" : "");
    if (classes)
        targets->classes = calloc(targets->rows, sizeof *targets->classes);
    else
        targets->values = calloc(targets->rows * targets->size, sizeof *targets->values);
    match->outputs = calloc(2 * targets->size, sizeof *match->outputs);
    if ((!targets->classes && !targets->values) || !match->outputs)
        return mc_fail_memory(error);
    if (classes && labels->width == 1) {
        mc_class_finder finder;
        mc_status status = mc_class_finder_init(&finder, match->names, targets->size, error);
        if (status == MC_OK)
            status = match_classes(labels, &finder, targets, error);
        mc_lookup_free(&finder.lookup);
        return status;
    }
    MC_TRY(mc_lookup_init(&match->lookup, match->names, error));
    MC_TRY(match_columns(match, error));
    for (size_t row = 0; row < targets->rows; row++)
        MC_TRY(match_row(match, row, error));
    return MC_OK;
}

mc_status mc_targets_match(const mc_labels *labels, mc_task task, size_t size, const mc_names *names,
                           mc_targets *targets, mc_error *error) {
    *targets = (mc_targets){.task = task, .rows = labels->rows, .size = size};
    matching match = {.labels = labels, .names = names, .targets = targets};
    mc_status status = match_all(&match, error);
    mc_lookup_free(&match.lookup);
    free(match.outputs);
    return status;
}

mc_status mc_targets_check_origin(const mc_labels *labels, const mc_targets *targets,
                                  const uint32_t *predicted, mc_error *error) {
    size_t agree = 0, agree_lowered = 0;
    for (size_t row = 0; targets->by_number && row < targets->rows; row++) {
        if (targets->classes[row] == 0)
            return MC_OK;
        agree += targets->classes[row] == predicted[row];
        agree_lowered += targets->classes[row] - 1 == predicted[row];
    }
    if (agree_lowered < 3 || agree_lowered <= 2 * agree || 3 * agree_lowered < targets->rows)
        return MC_OK;
    return mc_fail(
        error, MC_INVALID,
        "%s: the labels seem to count from 1, and the model's classes count from 0: none is 0, and %zu of "
        "%zu "
        "match the model's answers, but %zu would if lowered by one. List the classes' numbers in order, one "
        "a line, for {@classes}",
        labels->path, agree, targets->rows, agree_lowered);
}
