#include "cli/batch/progress.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

double mc_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

mc_progress mc_progress_start(void) {
    return (mc_progress){.wanted = isatty(STDERR_FILENO), .next_s = mc_seconds() + 0.5};
}

bool mc_progress_due(const mc_progress *progress) {
    return progress->wanted && mc_seconds() >= progress->next_s;
}

void mc_progress_show(mc_progress *progress, const char *format, ...) {
    char line[80];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "\r%s\33[K", line);
    progress->shown = true;
    progress->next_s = mc_seconds() + 0.2;
}

void mc_progress_clear(mc_progress *progress) {
    if (progress->shown)
        fputs("\r\33[K", stderr);
    progress->shown = false;
}
