#include "core/train/task.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/data/lookup.h"

/* More consecutive whole numbers than FEW_CLASSES are taken for classes only if they are about equally
 * common. */
enum { FEW_CLASSES = 10 };
/* Among more classes than this, some may well have one row. */
enum { LONG_TAIL_CLASSES = 50, MAX_CLASSES = 100000 };

typedef struct {
    const mc_label *label; /* its first appearance */
    const char *word;      /* NULL for a number */
    size_t count;
} distinct_label;

/* Numbers come before words. */
static int compare_values(const distinct_label *a, const distinct_label *b) {
    if (a->word && b->word)
        return strcmp(a->word, b->word);
    if (a->word || b->word)
        return a->word ? 1 : -1;
    return (a->label->number > b->label->number) - (a->label->number < b->label->number);
}

static int compare_labels(const void *left, const void *right) {
    const distinct_label *a = left, *b = right;
    int order = compare_values(a, b);
    return order ? order : (a->label > b->label) - (a->label < b->label);
}

/* The different labels of a single column, in order. */
typedef struct {
    distinct_label *items;
    size_t count, numbers;
} label_counts;

static mc_status count_labels(const mc_labels *labels, label_counts *found, mc_error *error) {
    distinct_label *items = calloc(labels->rows, sizeof *items);
    *found = (label_counts){.items = items};
    if (!items)
        return mc_fail_memory(error);
    for (size_t row = 0; row < labels->rows; row++) {
        const mc_label *label = mc_labels_row(labels, row);
        items[row] =
            (distinct_label){label, label->word ? labels->words.texts.items[label->word - 1] : NULL, 1};
    }
    qsort(items, labels->rows, sizeof *items, compare_labels);
    for (size_t i = 0; i < labels->rows; i++) {
        if (found->count && compare_values(&items[found->count - 1], &items[i]) == 0) {
            items[found->count - 1].count++;
        } else {
            found->numbers += !items[i].word;
            items[found->count++] = items[i];
        }
    }
    return MC_OK;
}

static size_t row_of(const mc_labels *labels, const distinct_label *item) {
    return (size_t)(item->label - mc_labels_row(labels, 0));
}

static mc_status task_of_whole_numbers(const mc_labels *labels, const label_counts *found,
                                       const char **reason, mc_error *error) {
    double low = found->items[0].label->number, high = found->items[found->count - 1].label->number;
    size_t rarest = SIZE_MAX, commonest = 0;
    for (size_t i = 0; i < found->count; i++) {
        rarest = found->items[i].count < rarest ? found->items[i].count : rarest;
        commonest = found->items[i].count > commonest ? found->items[i].count : commonest;
    }
    bool numbered =
        (low == 0 || low == 1) && high - low + 1 == (double)found->count && 2 * found->count <= labels->rows;
    *reason = found->count <= 2 ? "the labels have two values"
              : low == 0        ? "the labels count from 0"
                                : "the labels count from 1";
    if (found->count <= 2 ||
        (numbered && (found->count <= FEW_CLASSES || (rarest >= 5 && 2 * rarest > commonest))))
        return MC_OK;
    return mc_fail(error, MC_INVALID,
                   "%s: the labels are %zu different whole numbers from %.16g to %.16g, which may be classes "
                   "or amounts: "
                   "give {@task} classification or {@task} regression",
                   labels->path, found->count, low, high);
}

static mc_status task_of_column(const mc_labels *labels, const label_counts *found, mc_task *task,
                                const char **reason, mc_error *error) {
    *task = MC_TASK_CLASSIFICATION;
    *reason = "the labels are text";
    if (found->numbers == 0)
        return MC_OK;
    if (found->numbers < found->count) {
        bool mostly_numbers = 2 * found->numbers >= found->count;
        return mc_labels_fail(labels, row_of(labels, &found->items[mostly_numbers ? found->numbers : 0]),
                              error, "is %s. Correct it, or give {@task} classification if it is a class",
                              mostly_numbers ? "not a number, as the others are"
                                             : "a number, and the others are text");
    }
    for (size_t i = 0; i < found->count; i++)
        if (found->items[i].label->number != floor(found->items[i].label->number)) {
            *task = MC_TASK_REGRESSION;
            *reason = "the labels have fractions";
            return MC_OK;
        }
    return task_of_whole_numbers(labels, found, reason, error);
}

static mc_status task_of_columns(const mc_labels *labels, mc_task *task, const char **reason,
                                 mc_error *error) {
    bool binary = true, whole = true, shares = true;
    for (size_t row = 0; row < labels->rows; row++) {
        double sum = 0;
        for (size_t i = 0; i < labels->width; i++) {
            double number = mc_labels_row(labels, row)[i].number;
            if (isnan(number))
                return mc_labels_fail(
                    labels, row * labels->width + i, error,
                    "is not a number, as labels in several columns must be; {@target} picks one column");
            binary &= number == 0 || number == 1;
            whole &= number == floor(number);
            sum += number;
        }
        shares &= fabs(sum - 1) < 1e-3;
    }
    *task = !binary ? MC_TASK_REGRESSION : shares ? MC_TASK_CLASSIFICATION : MC_TASK_MULTILABEL;
    *reason = !binary  ? "the labels have fractions"
              : shares ? "the labels are one-hot"
                       : "the labels are columns of 0 and 1";
    if (binary || !(whole || shares))
        return MC_OK;
    return mc_fail(error, MC_INVALID,
                   "%s: the labels are %zu columns of %s. Give {@task} regression to fit them as amounts; "
                   "classes need one "
                   "column ({@target} picks it) or one-hot rows",
                   labels->path, labels->width, whole ? "whole numbers" : "shares that add up to 1");
}

mc_status mc_task_of_labels(const mc_labels *labels, mc_task *task, const char **reason, mc_error *error) {
    if (labels->width > 1)
        return task_of_columns(labels, task, reason, error);
    label_counts found;
    mc_status status = count_labels(labels, &found, error);
    if (status == MC_OK)
        status = task_of_column(labels, &found, task, reason, error);
    free(found.items);
    return status;
}

/* Refuses a word that is more likely a typo than a class. */
static mc_status check_word(const mc_labels *labels, const label_counts *found, const distinct_label *item,
                            const mc_lookup *classes, mc_error *error) {
    static const char remedy[] = "Correct it, or list the classes, one per line, for {@classes}";
    size_t row = row_of(labels, item);
    mc_cell_value cell;
    mc_cell_read((mc_text){item->word, strlen(item->word)}, '.', &cell);
    if (cell.kind == MC_CELL_MISSING)
        return mc_labels_fail(labels, row, error, "stands for a missing value. %s", remedy);
    if (cell.text.length > 1 && mc_lookup_find_loose(classes, item->word) == MC_FOUND_TWICE)
        return mc_labels_fail(labels, row, error, "is also written with other capitals or spaces. %s",
                              remedy);
    if (item->count == 1 && found->count <= LONG_TAIL_CLASSES && labels->rows >= 5 * found->count)
        return mc_labels_fail(labels, row, error, "appears only once, so it may be a %s. %s",
                              row ? "typo" : "header", remedy);
    return MC_OK;
}

static mc_status name_classes(const mc_labels *labels, const label_counts *found, mc_names *classes,
                              mc_error *error) {
    if (found->count < 2 || found->count > MAX_CLASSES)
        return mc_fail(error, MC_INVALID,
                       "%s: classification takes from 2 to %d classes, and the labels have %zu", labels->path,
                       MAX_CLASSES, found->count);
    for (size_t i = 0; i < found->count; i++) {
        mc_number_text number;
        const char *name = mc_label_text(labels, found->items[i].label, number);
        MC_TRY(mc_names_add(classes, name, strlen(name), error));
    }
    mc_lookup lookup;
    mc_status status = mc_lookup_init(&lookup, classes, error);
    for (size_t i = found->numbers; i < found->count && status == MC_OK; i++)
        status = check_word(labels, found, &found->items[i], &lookup, error);
    mc_lookup_free(&lookup);
    return status;
}

static mc_status find_classes(const mc_labels *labels, mc_task task, mc_names *classes, mc_error *error) {
    if (task == MC_TASK_CLASSIFICATION && labels->width == 1) {
        label_counts found;
        mc_status status = count_labels(labels, &found, error);
        if (status == MC_OK)
            status = name_classes(labels, &found, classes, error);
        free(found.items);
        return status;
    }
    for (size_t i = 0; task != MC_TASK_REGRESSION && i < labels->columns.count; i++)
        MC_TRY(mc_names_add(classes, labels->columns.items[i], strlen(labels->columns.items[i]), error));
    return MC_OK;
}

mc_status mc_task_targets(const mc_labels *labels, mc_task task, mc_names *classes, mc_targets *targets,
                          mc_error *error) {
    if (classes->count && task == MC_TASK_REGRESSION)
        return mc_fail(error, MC_INVALID, "{@classes} is not for regression");
    if (classes->count == 1 && task == MC_TASK_CLASSIFICATION)
        return mc_fail(error, MC_INVALID, "{@classes} lists one class, and classification needs two or more");
    if (!classes->count)
        MC_TRY(find_classes(labels, task, classes, error));
    MC_TRY(mc_targets_match(labels, task, classes->count ? classes->count : labels->width, classes, targets,
                            error));
    bool has_zero = !targets->by_number;
    for (size_t row = 0; row < targets->rows && !has_zero; row++)
        has_zero = targets->classes[row] == 0;
    if (!has_zero)
        return mc_fail(error, MC_INVALID,
                       "%s: no label is 0, which would be the class \"%s\"; number the classes from 0",
                       labels->path, classes->items[0]);
    return MC_OK;
}
