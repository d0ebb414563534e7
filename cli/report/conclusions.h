/* The verdict: what an output's scores say, in plain sentences. Private to cli/report. */
#pragma once

#include "cli/report/tables.h"

typedef struct {
    mc_report_line lines[6];
    size_t count;
} mc_conclusions;

mc_conclusions mc_conclusions_of(const mc_evaluation *evaluation, size_t output);
