#include "core/train/survey.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <utf8proc.h>

#include "core/base/floats.h"
#include "core/base/sizes.h"
#include "core/encode/date.h"
#include "core/train/leaks.h"

enum {
    FEW_CATEGORIES = 20, /* among more, one that occurs once is rare, and more are to be expected */
    MOST_CATEGORIES = 100,
    FEW_NUMBERS = 10, /* that may be categories, as in 0, 1, 2, 3+ */
    EXACT_IN_FLOAT = 1 << 24,
};

typedef enum { BLANK, NUMBER, DATE, OTHER_DATE, AMOUNT, INFINITE, TEXT, CELL_KINDS } cell_kind;

/* Of the column in hand. */
typedef struct {
    mc_survey *survey;
    size_t index;
    mc_surveyed_column *column;
    bool is_kept;
    size_t counts[CELL_KINDS], first_rows[CELL_KINDS];
    float *values; /* [rows] */
    mc_error *error;
} column_survey;

mc_raw mc_survey_cell(const mc_survey *survey, size_t row, size_t column) {
    size_t at = row * survey->width + column;
    if (!survey->words || survey->words[at] == 0)
        return (mc_raw){.kind = MC_RAW_NUMBER,
                        .number = ((const float *)survey->rows->inputs.values.data)[at]};
    const char *text = survey->rows->words.texts.items[survey->words[at] - 1];
    mc_cell_value cell;
    mc_cell_read((mc_text){text, strlen(text)}, '.', &cell);
    bool is_blank =
        cell.kind == MC_CELL_EMPTY || (cell.kind == MC_CELL_MISSING && !mc_is_infinity(cell.text));
    return (mc_raw){.kind = is_blank ? MC_RAW_NULL : MC_RAW_TEXT, .data = text, .size = strlen(text)};
}

static bool means_yes(const char *text) {
    return strcasecmp(text, "yes") == 0 || strcasecmp(text, "y") == 0;
}

static bool means_no(const char *text) {
    return strcasecmp(text, "no") == 0 || strcasecmp(text, "n") == 0;
}

/* Such as 31/01/2024 or 1.2.24: three groups of digits, with one mark between them. */
static bool looks_like_date(const char *text) {
    char mark = text[strspn(text, "0123456789")];
    for (int group = 0; group < 3; group++) {
        size_t digits = strspn(text, "0123456789");
        if (digits == 0 || digits == 3 || digits > 4 ||
            (group < 2 && (text[digits] != mark || !mark || !strchr("/.-", mark))))
            return false;
        text += digits + (group < 2);
    }
    return *text == '\0' || *text == ' ' || *text == 'T';
}

/* A number with a currency or a short unit, such as $1,200 or 45% or 12 kg; or a number in a JSON string. */
static bool looks_like_amount(const char *text) {
    text += strspn(text, "$-+ \xC2\xA3\xA5\xE2\x82\xAC"); /* the bytes of the pound, yen and euro signs too */
    if (!isdigit((unsigned char)*text))
        return false;
    text += strspn(text, "0123456789., ");
    return strlen(text) <= 3 && !strpbrk(text, "0123456789+-");
}

static cell_kind kind_of(mc_raw cell, mc_date *date) {
    if (cell.kind != MC_RAW_TEXT)
        return cell.kind == MC_RAW_NUMBER ? NUMBER : BLANK;
    if (mc_date_parse(cell.data, cell.size, date))
        return DATE;
    if (mc_is_infinity((mc_text){cell.data, cell.size}))
        return INFINITE;
    if (looks_like_date(cell.data))
        return OTHER_DATE;
    return looks_like_amount(cell.data) ? AMOUNT : TEXT;
}

__attribute__((format(printf, 2, 3))) static mc_status add_problem(const column_survey *self,
                                                                   const char *format, ...) {
    char text[1024];
    int length = snprintf(text, sizeof text, "%.300s: the input column \"%.60s\" ", self->survey->file->path,
                          self->column->name);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + length, sizeof text - (size_t)length, format, arguments);
    va_end(arguments);
    self->column->treatment = MC_LEFT_OUT;
    return mc_names_add(self->survey->problems, text, strlen(text), self->error);
}

/* `kinds` has a bit for each kind of cell that is at fault. */
static mc_status blame_cells(const column_survey *self, unsigned kinds, const char *fault,
                             const char *remedy) {
    size_t count = 0, row = SIZE_MAX;
    for (cell_kind kind = 0; kind < CELL_KINDS; kind++)
        if (kinds >> kind & 1 && self->counts[kind]) {
            count += self->counts[kind];
            row = mc_size_min(row, self->first_rows[kind]);
        }
    if (count == 0)
        return MC_OK;
    mc_raw cell = mc_survey_cell(self->survey, row, self->index);
    char number[32];
    snprintf(number, sizeof number, "%.9g", cell.number);
    return add_problem(
        self, "has %zu %s %s, such as \"%.60s\" on %s %zu. %s, or leave the column out with {@ignore}", count,
        count == 1 ? "cell" : "cells", fault, cell.data ? cell.data : number, self->survey->file->unit,
        ((const size_t *)self->survey->rows->places.data)[row], remedy);
}

/* Leaves the numbers, and the dates' days, in `values`, with NaN for other cells. */
static void count_cells(column_survey *self) {
    for (size_t row = 0; row < self->survey->rows->inputs.count; row++) {
        mc_raw cell = mc_survey_cell(self->survey, row, self->index);
        mc_date date = {0};
        cell_kind kind = kind_of(cell, &date);
        if (self->counts[kind]++ == 0)
            self->first_rows[kind] = row;
        self->values[row] = kind == NUMBER ? (float)cell.number : NAN;
        if (kind == DATE) {
            self->values[row] = (float)date.parts[MC_DATE_DAYS];
            self->column->has_time |= date.parts[MC_DATE_HOUR] != 0;
        }
    }
    self->column->blanks = self->counts[BLANK];
}

static double median_of(float *values, size_t rows) {
    size_t count = 0;
    for (size_t row = 0; row < rows; row++)
        if (!isnan(values[row]))
            values[count++] = values[row];
    qsort(values, count, sizeof *values, mc_floats_compare);
    return ((double)values[(count - 1) / 2] + values[count / 2]) / 2;
}

static int compare_categories(const void *left, const void *right) {
    const mc_category *a = left, *b = right;
    if (a->text && b->text)
        return a->text == b->text ? 0 : strcmp(a->text, b->text);
    if (a->text || b->text)
        return a->text ? 1 : -1;
    return mc_floats_compare(&a->number, &b->number);
}

static int compare_counts(const void *left, const void *right) {
    const mc_category *a = left, *b = right;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return compare_categories(a, b);
}

static mc_category category_at(const column_survey *self, size_t row) {
    mc_raw cell = mc_survey_cell(self->survey, row, self->index);
    return (mc_category){cell.data, (float)cell.number, cell.kind != MC_RAW_NULL, 0};
}

/* Leaves each cell's category in `values`, or -1 for a blank. */
static mc_status find_categories(const column_survey *self) {
    mc_surveyed_column *column = self->column;
    size_t rows = self->survey->rows->inputs.count, count = 0;
    mc_category *found = column->categories = calloc(rows + 1, sizeof *found);
    if (!found)
        return mc_fail_memory(self->error);
    for (size_t row = 0; row < rows; row++)
        found[row] = category_at(self, row);
    qsort(found, rows, sizeof *found, compare_categories);
    for (size_t i = 0; i < rows; i++) {
        if (count && compare_categories(&found[count - 1], &found[i]) == 0)
            found[count - 1].count++;
        else if (found[i].count)
            found[count++] = found[i];
    }
    column->category_count = count;
    for (size_t row = 0; row < rows; row++) {
        mc_category cell = category_at(self, row);
        const mc_category *match = bsearch(&cell, found, count, sizeof *found, compare_categories);
        self->values[row] = match ? (float)(match - found) : -1;
    }
    mc_category *smaller = realloc(found, (count + 1) * sizeof *found);
    column->categories = smaller ? smaller : found;
    return MC_OK;
}

static void pool_rare_categories(mc_surveyed_column *column) {
    if (column->category_count <= FEW_CATEGORIES)
        return;
    qsort(column->categories, column->category_count, sizeof *column->categories, compare_counts);
    size_t kept = 0;
    while (kept < mc_size_min(column->category_count, MOST_CATEGORIES) && column->categories[kept].count > 1)
        kept++;
    column->rare_count = column->category_count - kept;
    column->category_count = kept;
    qsort(column->categories, kept, sizeof *column->categories, compare_categories);
}

/* A single letter keeps its case, as "b" and "B" may well be different codes. */
static mc_status assign_codes(mc_surveyed_column *column, mc_index *seen, mc_error *error) {
    for (mc_category *each = column->categories; each < column->categories + column->category_count; each++) {
        if (column->treatment == MC_AS_YES_NO) {
            each->code = means_yes(each->text);
            column->code_count = 2;
            continue;
        }
        if (!each->text || strlen(each->text) == 1) {
            each->code = column->code_count++;
            continue;
        }
        char *folded = (char *)utf8proc_NFKC_Casefold((const utf8proc_uint8_t *)each->text);
        if (!folded)
            return mc_fail_memory(error);
        each->code = mc_index_find(seen, folded, strlen(folded));
        mc_status status = MC_OK;
        if (each->code == MC_NOT_FOUND) {
            each->code = column->code_count++;
            status = mc_index_add(seen, folded, strlen(folded), each->code, error);
        }
        free(folded);
        MC_TRY(status);
    }
    return MC_OK;
}

/* Whether texts among numbers are categories too, and not mistakes: the numbers are few, and each text is
 * common. */
static bool are_few_codes(const mc_surveyed_column *column, size_t rows) {
    size_t numbers = 0;
    for (size_t i = 0; i < column->category_count; i++) {
        numbers += !column->categories[i].text;
        if (column->categories[i].text && column->categories[i].count < mc_size_max(3, rows / 100))
            return false;
    }
    return numbers <= FEW_NUMBERS;
}

static mc_status treat_as_categories(column_survey *self) {
    mc_surveyed_column *column = self->column;
    size_t rows = self->survey->rows->inputs.count, filled = rows - column->blanks;
    MC_TRY(find_categories(self));
    if (2 * self->counts[NUMBER] > filled && !are_few_codes(column, rows))
        return blame_cells(self, ~(1U << NUMBER | 1U << BLANK), "of text among its numbers",
                           "Correct or empty each");
    if (2 * self->counts[AMOUNT] > filled && column->category_count > FEW_CATEGORIES && !self->is_kept)
        return blame_cells(self, 1U << AMOUNT, "with a number written as text",
                           "Write plain numbers, without units");
    bool is_yes_no = true, has_long_number = false;
    for (const mc_category *each = column->categories; each < column->categories + column->category_count;
         each++) {
        is_yes_no &= each->text && (means_yes(each->text) || means_no(each->text));
        has_long_number |= !each->text && fabsf(each->number) >= EXACT_IN_FLOAT;
    }
    column->treatment = is_yes_no ? MC_AS_YES_NO : MC_AS_CATEGORY;
    if (column->category_count > FEW_CATEGORIES && 2 * column->category_count > filled && !self->is_kept)
        column->reason = "most rows have their own text, as with ids or notes ({@keep} trains on it)";
    else if (column->category_count == 1 && column->blanks == 0)
        column->reason = "it is the same in every row";
    else if (has_long_number)
        return add_problem(
            self, "has numbers of more than 7 digits among its categories. Put a letter before them, "
                  "or leave the column out with {@ignore}");
    pool_rare_categories(column);
    if (column->category_count == 0)
        column->reason = "no text occurs twice";
    if (column->reason)
        column->treatment = MC_LEFT_OUT;
    mc_index seen = {0};
    mc_status status = assign_codes(column, &seen, self->error);
    mc_index_free(&seen);
    return status;
}

static mc_status choose_treatment(column_survey *self) {
    mc_surveyed_column *column = self->column;
    const size_t *counts = self->counts;
    size_t filled = self->survey->rows->inputs.count - column->blanks;
    if (filled == 0) {
        column->treatment = MC_LEFT_OUT;
        column->reason = "it is empty";
        return MC_OK;
    }
    if (counts[NUMBER] + counts[INFINITE] == filled)
        return blame_cells(self, 1U << INFINITE, "with an infinite number", "Correct or empty each");
    if (2 * (counts[DATE] + counts[OTHER_DATE]) <= filled || (self->is_kept && counts[DATE] < filled))
        return treat_as_categories(self);
    column->treatment = MC_AS_DATE;
    return blame_cells(self, ~(1U << DATE | 1U << BLANK), "without an ISO date", "Write dates as 2024-01-31");
}

static mc_status check_leak(const column_survey *self, const mc_lookup *labels, const mc_targets *targets,
                            float *scratch) {
    const mc_survey *survey = self->survey;
    mc_treatment treatment = self->column->treatment;
    if (self->is_kept || treatment == MC_LEFT_OUT)
        return MC_OK;
    size_t rows = survey->rows->inputs.count;
    const char *leak = NULL;
    if (survey->file->features.count && mc_lookup_find(labels, self->column->name) != MC_NOT_FOUND)
        leak = "has the name of the labels";
    else if (targets && mc_repeats_the_label(self->values, targets, scratch))
        leak = "repeats the label in every row";
    else if (treatment == MC_AS_NUMBER && survey->width > 1 &&
             mc_numbers_the_rows(self->values, rows, scratch))
        leak = "looks like a row number or an id";
    if (!leak)
        return MC_OK;
    return add_problem(
        self,
        "%s, so the model would fail on new rows. Leave it out with {@ignore}, or give it to {@keep} "
        "if it is a feature",
        leak);
}

typedef struct {
    mc_lookup kept, labels;
    float *values, *scratch; /* [rows], and [rows + classes] */
} workspace;

static mc_status survey_columns(mc_survey *survey, const mc_targets *targets, const workspace *work,
                                mc_error *error) {
    size_t kept = 0;
    for (size_t i = 0; i < survey->width; i++) {
        mc_surveyed_column *column = &survey->columns[i];
        char number[24];
        snprintf(number, sizeof number, "%zu", i + 1);
        column->name = strdup(survey->file->features.count ? survey->file->features.items[i] : number);
        if (!column->name)
            return mc_fail_memory(error);
        column_survey self = {.survey = survey,
                              .index = i,
                              .column = column,
                              .is_kept = mc_lookup_find(&work->kept, column->name) != MC_NOT_FOUND,
                              .values = work->values,
                              .error = error};
        kept += self.is_kept;
        count_cells(&self);
        MC_TRY(choose_treatment(&self));
        MC_TRY(check_leak(&self, &work->labels, targets, work->scratch));
        if (column->blanks && (column->treatment == MC_AS_NUMBER || column->treatment == MC_AS_DATE))
            column->median = median_of(work->values, survey->rows->inputs.count);
    }
    if (kept < survey->keep->count)
        return mc_fail(error, MC_INVALID, "%s: {@keep} names a column that is not among the inputs",
                       survey->file->path);
    return MC_OK;
}

static mc_status place_words(mc_survey *survey, mc_error *error) {
    const mc_text_cell *cells = (const mc_text_cell *)survey->rows->text_cells.data;
    size_t count = survey->rows->text_cells.size / sizeof *cells;
    if (count == 0)
        return MC_OK;
    survey->words = calloc(survey->rows->inputs.count * survey->width, sizeof *survey->words);
    if (!survey->words)
        return mc_fail_memory(error);
    for (size_t i = 0; i < count; i++)
        survey->words[cells[i].row * survey->width + cells[i].column] = cells[i].word + 1;
    return MC_OK;
}

mc_status mc_survey_run(mc_survey *survey, const mc_names *label_columns, const mc_targets *targets,
                        mc_error *error) {
    size_t rows = survey->rows->inputs.count, width = mc_shape_count(&survey->file->shape);
    survey->columns = calloc(width, sizeof *survey->columns);
    if (!survey->columns)
        return mc_fail_memory(error);
    survey->width = width;
    MC_TRY(place_words(survey, error));
    workspace work = {.values = calloc(rows, sizeof *work.values),
                      .scratch = calloc(rows + (targets ? targets->size : 0), sizeof *work.scratch)};
    mc_status status =
        work.values && work.scratch ? mc_lookup_init(&work.kept, survey->keep, error) : mc_fail_memory(error);
    if (status == MC_OK)
        status = mc_lookup_init(&work.labels, label_columns, error);
    if (status == MC_OK)
        status = survey_columns(survey, targets, &work, error);
    mc_lookup_free(&work.kept);
    mc_lookup_free(&work.labels);
    free(work.values);
    free(work.scratch);
    return status;
}

void mc_survey_free(mc_survey *survey) {
    for (size_t i = 0; i < survey->width; i++) {
        free(survey->columns[i].name);
        free(survey->columns[i].categories);
    }
    free(survey->columns);
    free(survey->words);
}
