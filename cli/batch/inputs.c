#include "cli/batch/inputs.h"

#include <ctype.h>
#include <string.h>

#include "core/base/fresh.h"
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
    if (!settings->labels && !settings->target)
        return "labels are needed: give their file to --labels, or their column to --target";
    const char *paths[] = {settings->data, settings->labels, settings->ood};
    int standard_inputs = 0;
    for (size_t i = 0; i < MC_COUNT(paths); i++)
        standard_inputs += paths[i] && strcmp(paths[i], "-") == 0;
    return standard_inputs > 1 ? "only one file can be standard input" : mc_check_reading(settings);
}

mc_status mc_open_data(const char *path, mc_read_role role, const mc_settings *settings,
                       const mc_model_info *model, mc_reader **reader, mc_error *error) {
    mc_read_options options = {.role = role,
                               .separator = mark_of(settings->separator),
                               .decimal = mark_of(settings->decimal),
                               .target = settings->target,
                               .ignore = &settings->ignore,
                               .shape = model ? &model->input_shape : NULL,
                               .features = model ? &model->features : NULL};
    if (role != MC_READ_LABELS && strcmp(settings->header, "auto") != 0)
        options.header = strcmp(settings->header, "yes") == 0 ? MC_HEADER_YES : MC_HEADER_NO;
    return mc_reader_open(path, &options, reader, error);
}

mc_status mc_labelled_open(mc_labelled *data, const mc_settings *settings, const mc_model_info *model,
                           mc_error *error) {
    if (settings->labels) {
        mc_reader *reader;
        MC_TRY(mc_open_data(settings->labels, MC_READ_LABELS, settings, NULL, &reader, error));
        mc_status status = mc_reader_read_all(reader, NULL, &data->labels, error);
        mc_reader_close(reader);
        MC_TRY(status);
    }
    return mc_open_data(settings->data, settings->labels ? MC_READ_INPUTS : MC_READ_LABELLED, settings, model,
                        &data->reader, error);
}

mc_status mc_labelled_align(mc_labelled *data, size_t rows, mc_error *error) {
    return mc_labels_align(&data->labels, rows, mc_reader_describe(data->reader)->has_header, error);
}

void mc_labelled_close(mc_labelled *data) {
    mc_reader_close(data->reader);
    mc_labels_free(&data->labels);
}

uint64_t mc_chosen_seed(const mc_settings *settings) {
    mc_fresh fresh = mc_fresh_start();
    return mc_setting_given(settings, seed) ? settings->seed : mc_fresh_seed(&fresh);
}
