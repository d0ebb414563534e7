#include "cli/batch/inputs.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "cli/batch/print.h"
#include "core/base/sizes.h"
#include "core/request/request.h"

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

mc_read_options mc_read_options_for(const mc_settings *settings, mc_read_role role, const mc_model *model) {
    mc_read_options options = {.role = role,
                               .encoding = settings->encoding,
                               .separator = mark_of(settings->separator),
                               .decimal = mark_of(settings->decimal),
                               .target = settings->target,
                               .id = settings->id,
                               .ignore = &settings->ignore,
                               .keep = &settings->keep,
                               .encode.max_steps = settings->limits.max_steps};
    if (model) {
        const mc_model_info *info = mc_model_describe(model);
        options.encoder = info->encoder;
        options.encode = mc_request_encode_options(model, &settings->parameters, settings->limits.max_steps);
        options.features = mc_encoder_describe(info->encoder)->tensor_is_direct ? &info->features : NULL;
    }
    if (role != MC_READ_LABELS && strcmp(settings->header, "auto") != 0)
        options.header = strcmp(settings->header, "yes") == 0 ? MC_HEADER_YES : MC_HEADER_NO;
    return options;
}

void mc_report_skipped(const mc_reader *reader) {
    const mc_reader_info *file = mc_reader_describe(reader);
    if (file->skipped_lines == 0)
        return;
    mc_error note;
    snprintf(note.message, sizeof note.message, "%s: skipped %zu %s%s (%s)", file->path, file->skipped_lines,
             file->unit, file->skipped_lines == 1 ? "" : "s",
             file->first_image ? "not an image" : "empty, a comment or a title");
    mc_print_message(note.message);
}
