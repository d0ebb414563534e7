#include "cli/batch/training_data.h"

#include "cli/batch/print.h"
#include "config/load.h"
#include "config/spelling.h"
#include "core/base/sizes.h"
#include "core/model/classes.h"
#include "core/train/scaling.h"
#include "core/train/table.h"
#include "core/train/task.h"

enum { LISTED_COLUMNS = 100, WIDEST_NAME = 30 };

void mc_training_data_free(mc_training_data *data) {
    mc_labelled_close(&data->files);
    mc_rows_free(&data->rows);
    mc_train_inputs_free(&data->inputs);
    mc_names_free(&data->classes);
    mc_targets_free(&data->targets);
    mc_names_free(&data->problems);
}

/* The model will store the names, and its columns are later found by them. */
static mc_status check_names(const mc_names *names, const char *kind, mc_error *error) {
    mc_lookup lookup;
    mc_status status = mc_lookup_init(&lookup, names, error);
    for (size_t i = 0; i < names->count && status == MC_OK; i++) {
        json_t *text = json_string(names->items[i]);
        if (!text)
            status = mc_fail(error, MC_INVALID, "the name of %s %zu is not UTF-8; save the file as UTF-8",
                             kind, i + 1);
        else if (mc_lookup_find_exact(&lookup, names->items[i]) != i)
            status = mc_fail(error, MC_INVALID, "more than one %s is named \"%s\"", kind, names->items[i]);
        json_decref(text);
    }
    mc_lookup_free(&lookup);
    return status;
}

static mc_status read_rows(mc_training_data *data, const mc_settings *settings, mc_error *error) {
    data->files.labels->takes_blanks = true;
    MC_TRY(mc_labelled_open(&data->files, settings, NULL, NULL, error));
    mc_reader *reader = data->files.reader;
    const mc_reader_info *file = mc_reader_describe(reader);
    if (file->first_image) {
        MC_TRY(mc_train_inputs_for_files(&data->inputs, file->first_image, error));
        mc_reader_set_encoder(reader, data->inputs.encoder);
    }
    MC_TRY(mc_reader_read_all(reader, &data->rows, data->files.labels, error));
    MC_TRY(mc_labelled_align(&data->files, data->rows.inputs.count, &data->rows.ids, error));
    if (file->first_image)
        return mc_train_inputs_drop_colour(&data->inputs, &data->rows.inputs, error);
    data->inputs.shape = file->shape;
    return check_names(&file->features, "input column", error);
}

static mc_status check_blank_labels(const mc_labels *labels, mc_error *error) {
    size_t blank_word = mc_index_find(&labels->words.numbers, "", 0), count = 0, first = 0;
    for (size_t i = 0; blank_word != MC_NOT_FOUND && i < labels->rows * labels->width; i++)
        if (mc_labels_row(labels, 0)[i].word == blank_word + 1 && count++ == 0)
            first = i / labels->width;
    if (count == 0)
        return MC_OK;
    return mc_fail(error, MC_INVALID,
                   "%s: the label is empty %zu time%s, first on %s %zu. Fill each in, or remove its row",
                   labels->path, count, count == 1 ? "" : "s", labels->unit,
                   ((const size_t *)labels->places.data)[first]);
}

static mc_status find_targets(mc_training_data *data, const mc_settings *settings, mc_error *error) {
    const mc_labels *labels = data->files.labels;
    MC_TRY(check_blank_labels(labels, error));
    mc_model_spec spec = mc_settings_spec(settings);
    mc_task given = mc_spec_task(&spec, NULL), task = given ? given : MC_TASK_CLASSIFICATION;
    const char *reason = given ? "--task says" : "--classes is given";
    bool has_folders = mc_reader_describe(data->files.reader)->first_image && !settings->labels;
    bool inferred = !given && !has_folders && (!settings->classes || labels->width > 1);
    if (has_folders && !given)
        reason = "each subfolder is one";
    if (inferred)
        MC_TRY(mc_task_of_labels(labels, &task, &reason, error));
    MC_TRY(mc_task_targets(labels, task, &data->classes, &data->targets, error));
    MC_TRY(check_names(&data->classes, "class", error));
    MC_TRY(check_names(&labels->columns, "column of labels", error));
    const char *outputs = data->targets.size == 1 ? "output" : "outputs";
    fprintf(stderr, "task: %s with %zu %s, as %s%s\n", mc_task_name(task), data->targets.size,
            data->targets.classes ? "classes" : outputs, reason, inferred ? " (--task overrides this)" : "");
    return MC_OK;
}

static mc_status refuse_problems(const mc_names *problems, mc_error *error) {
    if (problems->count == 0)
        return MC_OK;
    if (problems->count == 1)
        return mc_fail(error, MC_INVALID, "%s", problems->items[0]);
    for (size_t i = 0; i < problems->count; i++)
        mc_print_message(problems->items[i]);
    return mc_fail(error, MC_INVALID, "the data has these %zu problems, so nothing was trained",
                   problems->count);
}

static void print_treatments(const mc_survey *survey) {
    size_t widest = 0;
    for (size_t i = 0; i < survey->width; i++)
        widest = mc_size_max(widest, mc_size_min(strlen(survey->columns[i].name), WIDEST_NAME));
    fputs("columns:\n", stderr);
    size_t unlisted = 0;
    for (size_t i = 0; i < survey->width; i++) {
        const mc_surveyed_column *column = &survey->columns[i];
        if (i >= LISTED_COLUMNS && column->treatment == MC_AS_NUMBER && !column->blanks) {
            unlisted++;
            continue;
        }
        fputs("  ", stderr);
        mc_print_text(stderr, column->name);
        size_t padding = widest - mc_size_min(strlen(column->name), widest);
        fprintf(stderr, "%*s  %s\n", (int)padding, "",
                mc_spell_as_flags(mc_treatment_describe(column).text).text);
    }
    if (unlisted)
        fprintf(stderr, "  and %zu more numbers\n", unlisted);
}

static mc_status take_columns(mc_training_data *data, mc_survey *survey, mc_error *error) {
    MC_TRY(mc_survey_run(survey, &data->files.labels->columns, data->problems.count ? NULL : &data->targets,
                         error));
    MC_TRY(refuse_problems(&data->problems, error));
    if (!survey->words) {
        mc_print_names(stderr, "features: ", &survey->file->features, LISTED_COLUMNS);
        return MC_OK;
    }
    print_treatments(survey);
    mc_batch cells = data->rows.inputs, encoded = {0};
    mc_status status = mc_survey_encode(survey, &data->inputs, &encoded, error);
    data->rows.inputs = encoded;
    mc_batch_free(&cells);
    return status;
}

static mc_status choose_scaling(mc_training_data *data, const char *scaling, bool are_files,
                                mc_error *error) {
    const mc_batch *rows = &data->rows.inputs;
    if (strcmp(scaling, "auto") != 0)
        data->are_images = strcmp(scaling, "image") == 0;
    else if (!data->inputs.has_columns)
        data->are_images = are_files || mc_looks_like_images((const float *)rows->values.data, rows->count,
                                                             &data->inputs.shape);
    if (data->are_images && !data->inputs.preprocessing)
        MC_TRY(mc_train_inputs_for_pixels(&data->inputs, rows, error));
    fprintf(stderr, "data: %zu rows of shape %s, %s\n", rows->count,
            mc_shape_format(&data->inputs.shape).text,
            data->are_images ? "scaled as images" : "each column standardised");
    return MC_OK;
}

mc_status mc_training_data_read(mc_training_data *data, const mc_settings *settings, mc_error *error) {
    if (settings->classes)
        MC_TRY(mc_classes_read(settings->classes, settings->encoding, &data->classes, error));
    MC_TRY(read_rows(data, settings, error));
    mc_status status = find_targets(data, settings, error);
    if (status == MC_INVALID)
        status = mc_names_add(&data->problems, error->message, strlen(error->message), error);
    MC_TRY(status);
    const mc_reader_info *file = mc_reader_describe(data->files.reader);
    if (data->inputs.shape.rank == 1) {
        mc_survey survey = {
            .rows = &data->rows, .file = file, .keep = &settings->keep, .problems = &data->problems};
        status = take_columns(data, &survey, error);
        mc_survey_free(&survey);
        MC_TRY(status);
    } else if (settings->keep.count) {
        return mc_fail(error, MC_INVALID, "%s has no columns for --keep", file->path);
    }
    MC_TRY(refuse_problems(&data->problems, error));
    mc_print_names(stderr, "left out as ids (--keep trains on one): ", &file->left_out, LISTED_COLUMNS);
    return choose_scaling(data, settings->scaling, file->first_image != NULL, error);
}
