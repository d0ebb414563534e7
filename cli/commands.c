#include "cli/commands.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

void mc_print_text(FILE *stream, const char *text) {
    for (const char *c = text; *c; c++)
        fputc(iscntrl((unsigned char)*c) ? '?' : *c, stream);
}

void mc_print_names(FILE *stream, const char *title, const mc_names *names, size_t most) {
    if (names->count == 0)
        return;
    fputs(title, stream);
    for (size_t i = 0; i < names->count && i < most; i++) {
        fputs(i ? ", " : "", stream);
        mc_print_text(stream, names->items[i]);
    }
    if (names->count > most)
        fprintf(stream, ", and %zu more", names->count - most);
    fputc('\n', stream);
}

/* A message may quote a file's bytes, which must not steer the terminal. */
void mc_print_message(const char *message) {
    char line[sizeof((mc_error *)0)->message];
    snprintf(line, sizeof line, "%s", message);
    for (char *c = line; *c; c++)
        if (iscntrl((unsigned char)*c) && *c != '\n' && *c != '\t')
            *c = '?';
    fprintf(stderr, "mcdrop: %s\n", line);
}

mc_status mc_command_load(const mc_settings *settings, mc_loaded *loaded, mc_error *error) {
    MC_TRY(mc_load(settings, loaded, error));
    const char *notice = mc_model_describe(loaded->model)->notice;
    if (notice[0])
        mc_print_message(notice);
    return MC_OK;
}

int mc_exit_status(mc_status status, const mc_error *error) {
    if (status == MC_OK)
        return MC_EXIT_SUCCESS;
    mc_print_message(error->message);
    return MC_EXIT_FAILURE;
}

int mc_usage_error(const char *format, ...) {
    mc_error error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    mc_print_message(error.message);
    return MC_EXIT_USAGE;
}
