#include "cli/batch/inputs.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "core/base/sizes.h"

/* A mark given as itself or by name; 0 when it is neither. */
static char mark_of(const char *text) {
    static const struct {
        const char *name;
        char mark;
    } named[] = {{"tab", '\t'},  {"\\t", '\t'},      {"space", ' '},
                 {"comma", ','}, {"semicolon", ';'}, {"point", '.'}};
    for (size_t i = 0; text && i < MC_COUNT(named); i++)
        if (strcmp(text, named[i].name) == 0)
            return named[i].mark;
    return (char)(text && strlen(text) == 1 ? text[0] : 0);
}

const char *mc_check_reading(const mc_settings *settings) {
    char separator = mark_of(settings->separator), decimal = mark_of(settings->decimal);
    if (settings->separator &&
        (!separator || isalnum((unsigned char)separator) || strchr("\"\r\n.+-", separator)))
        return "--separator takes one character, such as , or ; or |, or the word tab or space";
    if (settings->decimal && decimal != '.' && decimal != ',')
        return "--decimal takes . or ,";
    return NULL;
}

const char *mc_check_labelled(const mc_settings *settings) {
    if (!settings->data)
        return "--data is needed";
    const char *paths[] = {settings->data, settings->labels, settings->ood};
    int standard_inputs = 0;
    for (size_t i = 0; i < MC_COUNT(paths); i++)
        standard_inputs += paths[i] && strcmp(paths[i], "-") == 0;
    return standard_inputs > 1 ? "only one file can be standard input" : mc_check_reading(settings);
}

mc_status mc_open_data(const char *path, mc_read_role role, const mc_settings *settings,
                       const mc_model_info *model, mc_reader **reader, mc_error *error) {
    mc_read_options options = {.role = role,
                               .encoding = settings->encoding,
                               .separator = mark_of(settings->separator),
                               .decimal = mark_of(settings->decimal),
                               .target = settings->target,
                               .id = settings->id,
                               .ignore = &settings->ignore,
                               .keep = &settings->keep,
                               .max_steps = settings->limits.max_steps,
                               .shape = model ? &model->input_shape : NULL,
                               .features = model ? &model->features : NULL};
    if (role != MC_READ_LABELS && strcmp(settings->header, "auto") != 0)
        options.header = strcmp(settings->header, "yes") == 0 ? MC_HEADER_YES : MC_HEADER_NO;
    return mc_reader_open(path, &options, reader, error);
}

void mc_report_skipped(const mc_reader *reader) {
    const mc_reader_info *file = mc_reader_describe(reader);
    if (file->skipped_lines == 0)
        return;
    mc_error note;
    snprintf(note.message, sizeof note.message, "%s: skipped %zu line%s (empty, a comment or a title)",
             file->path, file->skipped_lines, file->skipped_lines == 1 ? "" : "s");
    mc_print_message(note.message);
}

mc_status mc_labelled_open(mc_labelled *data, const mc_settings *settings, const mc_model_info *model,
                           mc_error *error) {
    if (!settings->labels)
        return mc_open_data(settings->data, MC_READ_LABELLED, settings, model, &data->reader, error);
    MC_TRY(mc_open_data(settings->labels, MC_READ_LABELS, settings, NULL, &data->label_reader, error));
    MC_TRY(mc_open_data(settings->data, MC_READ_INPUTS, settings, model, &data->reader, error));
    mc_readers_share_id(data->reader, data->label_reader);
    return mc_reader_read_all(data->label_reader, NULL, &data->labels, error);
}

/* Columns of different names may number the rows in different ways, unless pandas or R added both. */
static bool are_same_ids(const mc_reader_info *first, const mc_reader_info *second) {
    if (!first->id_column || !second->id_column ||
        (first->ids_are_row_numbers && second->ids_are_row_numbers))
        return true;
    return strcmp(mc_fold_name(first->id_column, strlen(first->id_column)).text,
                  mc_fold_name(second->id_column, strlen(second->id_column)).text) == 0;
}

mc_status mc_labelled_align(mc_labelled *data, size_t rows, const mc_ids *ids, mc_error *error) {
    mc_report_skipped(data->reader);
    if (!data->label_reader)
        return MC_OK;
    mc_report_skipped(data->label_reader);
    const mc_reader_info *file = mc_reader_describe(data->reader),
                         *labels = mc_reader_describe(data->label_reader);
    if (ids->count == 0 || data->labels.ids.count == 0)
        return mc_labels_align(&data->labels, rows, file->has_header, error);
    if (!are_same_ids(file, labels) && !mc_ids_equal(ids, &data->labels.ids))
        return mc_fail(
            error, MC_INVALID,
            "%s identifies its rows by \"%.60s\" and %s by \"%.60s\", and they differ. Give both columns "
            "one name to join the files by it, or remove one to pair the rows in order",
            file->path, file->id_column, labels->path, labels->id_column);
    return mc_labels_join(&data->labels, ids, error);
}

void mc_labelled_close(mc_labelled *data) {
    mc_reader_close(data->reader);
    mc_reader_close(data->label_reader);
    mc_labels_free(&data->labels);
}
