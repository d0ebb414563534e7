/* A line on standard error that rewrites itself, when that is a terminal. Not thread-safe. */
#pragma once

#include <stdbool.h>

typedef struct {
    bool wanted, shown;
    double next_s;
} mc_progress;

/* Nothing shows for the first half second. */
mc_progress mc_progress_start(void);
/* Whether it is time for mc_progress_show. */
bool mc_progress_due(const mc_progress *progress);
void mc_progress_show(mc_progress *progress, const char *format, ...) __attribute__((format(printf, 2, 3)));
void mc_progress_clear(mc_progress *progress);

/* On a clock that only goes forward. */
double mc_seconds(void);
