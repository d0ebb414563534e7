#include "core/train/table.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/json/print.h"

/* The "columns" of the model's preprocessing, and the numbers that they make. */
typedef struct {
    json_t *list; /* NULL after a failure */
    size_t width;
} transforms;

/* Takes over the steps. */
static void add(transforms *made, const mc_surveyed_column *column, json_t *steps, size_t width) {
    mc_json_push(&made->list, json_pack("{ssso}", "feature", column->name, "steps", steps));
    made->width += width;
}

static json_t *with_filling(const mc_surveyed_column *column, json_t *steps, double value) {
    if (column->blanks)
        mc_json_push(&steps, json_pack("{sssf}", "op", "impute", "value", value));
    return steps;
}

static json_t *date_steps(const char *part) {
    return json_pack("[{ssss}]", "op", "date", "part", part);
}

/* A blank becomes the median, and a column of its own says that it was one. */
static void add_amount(transforms *made, const mc_surveyed_column *column) {
    bool is_date = column->treatment == MC_AS_DATE;
    add(made, column, with_filling(column, is_date ? date_steps("days") : json_array(), column->median), 1);
    if (!column->blanks)
        return;
    json_t *steps = is_date ? date_steps("days") : json_array();
    mc_json_push(&steps, json_pack("{ss}", "op", "is_missing"));
    add(made, column, steps, 1);
}

static void add_cycle(transforms *made, const mc_surveyed_column *column, const char *part, int period) {
    json_t *steps = date_steps(part);
    mc_json_push(&steps, json_pack("{sssi}", "op", "cycle", "period", period));
    add(made, column, with_filling(column, steps, 0), 2);
}

static json_t *category_value(const mc_category *category) {
    if (category->text)
        return json_string(category->text);
    if (category->number == floorf(category->number))
        return json_integer((json_int_t)category->number);
    char digits[32]; /* as the file had it, and not as the nearest float has it */
    snprintf(digits, sizeof digits, "%.7g", category->number);
    return json_real((float)strtod(digits, NULL) == category->number ? strtod(digits, NULL)
                                                                     : category->number);
}

static void add_categories(transforms *made, const mc_surveyed_column *column) {
    json_t *categories = json_array(), *codes = json_array();
    for (size_t i = 0; i < column->category_count; i++) {
        mc_json_push(&categories, category_value(&column->categories[i]));
        mc_json_push(&codes, json_integer((json_int_t)column->categories[i].code));
    }
    json_t *lookup = json_pack("{sssoso}", "op", "lookup", "categories", categories, "codes", codes);
    json_int_t code_count = (json_int_t)column->code_count;
    if (column->rare_count)
        mc_json_put(&lookup, "unknown", json_integer(code_count++));
    if (column->blanks)
        mc_json_put(&lookup, "missing", json_integer(code_count++));
    json_t *steps = json_pack("[o]", lookup);
    if (code_count > 2)
        mc_json_push(&steps, json_pack("{sssI}", "op", "one_hot", "size", code_count));
    add(made, column, steps, code_count > 2 ? (size_t)code_count : 1);
}

static void add_column(transforms *made, const mc_surveyed_column *column) {
    if (column->treatment == MC_AS_NUMBER || column->treatment == MC_AS_DATE)
        add_amount(made, column);
    if (column->treatment == MC_AS_CATEGORY || column->treatment == MC_AS_YES_NO)
        add_categories(made, column);
    if (column->treatment != MC_AS_DATE)
        return;
    add_cycle(made, column, "month", 12);
    add_cycle(made, column, "weekday", 7);
    if (column->has_time)
        add_cycle(made, column, "hour", 24);
}

static mc_status make_inputs(const mc_survey *survey, mc_train_inputs *inputs, mc_error *error) {
    transforms made = {.list = json_array()};
    json_t *names = json_array();
    for (size_t i = 0; i < survey->width; i++) {
        add_column(&made, &survey->columns[i]);
        /* Without a header, a row keeps its places, and so has the columns that are left out too. */
        if (survey->columns[i].treatment != MC_LEFT_OUT || survey->file->features.count == 0)
            mc_json_push(&names, json_string(survey->columns[i].name));
    }
    json_t *entry = json_pack("{soso}", "features", names, "columns", made.list);
    if (made.width > 0)
        return mc_train_inputs_set(inputs, MC_SHAPE((int64_t)made.width), entry, error);
    json_decref(entry);
    return mc_fail(error, MC_INVALID,
                   "%s: no column is left to learn from; each is empty, constant, or free text",
                   survey->file->path);
}

static mc_status encode_rows(const mc_survey *survey, const mc_encoder *encoder, mc_raw *fields,
                             mc_encoded *scratch, mc_batch *encoded, mc_error *error) {
    for (size_t row = 0; row < survey->rows->inputs.count; row++) {
        for (size_t i = 0, feature = 0; i < survey->width; i++)
            if (survey->columns[i].treatment != MC_LEFT_OUT || survey->file->features.count == 0)
                fields[feature++] = mc_survey_cell(survey, row, i);
        MC_TRY(mc_batch_encode(encoded, encoder, &(mc_raw){.kind = MC_RAW_RECORD, .fields = fields},
                               &(mc_encode_options){.max_steps = SIZE_MAX}, scratch, error));
    }
    return MC_OK;
}

mc_status mc_survey_encode(const mc_survey *survey, mc_train_inputs *inputs, mc_batch *encoded,
                           mc_error *error) {
    MC_TRY(make_inputs(survey, inputs, error));
    mc_raw *fields = calloc(survey->width + 1, sizeof *fields);
    if (!fields)
        return mc_fail_memory(error);
    mc_encoded scratch = {0};
    mc_status status = encode_rows(survey, inputs->encoder, fields, &scratch, encoded, error);
    mc_encoded_free(&scratch);
    free(fields);
    return status;
}

mc_treatment_text mc_treatment_describe(const mc_surveyed_column *column) {
    mc_treatment_text said = {""};
    mc_buffer text = {0};
    switch (column->treatment) {
    case MC_AS_NUMBER:
        mc_buffer_puts(&text, "number");
        break;
    case MC_AS_YES_NO:
        mc_buffer_puts(&text, "yes or no");
        break;
    case MC_AS_CATEGORY:
        mc_buffer_printf(&text, "category, one of %zu", column->code_count);
        break;
    case MC_AS_DATE:
        mc_buffer_printf(&text, "date: its day, month%s",
                         column->has_time ? ", weekday and hour" : " and weekday");
        break;
    case MC_LEFT_OUT:
        snprintf(said.text, sizeof said.text, "left out: %s", column->reason);
        return said;
    }
    if (column->rare_count)
        mc_buffer_printf(&text, "; %zu rarer ones, and any new one, count as one more", column->rare_count);
    if (column->blanks)
        mc_buffer_printf(&text, "; %zu blank, ", column->blanks);
    if (column->blanks && column->treatment == MC_AS_NUMBER)
        mc_buffer_printf(&text, "marked and filled with the median, %.7g", column->median);
    else if (column->blanks)
        mc_buffer_puts(&text, column->treatment == MC_AS_DATE ? "marked and filled with the median"
                                                              : "as a category");
    if (!text.failed)
        snprintf(said.text, sizeof said.text, "%s", text.data);
    mc_buffer_free(&text);
    return said;
}
