/* Refuses a request that can't finish within its deadline, before it has taken the time.
 *
 * An estimate knows neither the machine nor how many units will be zero, so it only says which requests are
 * in doubt. For those, a small pilot job is timed first, and that gives the scale. Thread-safe. */
#pragma once

#include "core/sampler/job.h"
#include "server/base/problem.h"

typedef struct {
    /* Set by the caller. */
    const mc_model *model;
    const mc_request *request;
    size_t threads;         /* that may work on the request at once */
    double cost_us;         /* the request's estimate */
    double timeout_us;      /* from its arrival to its deadline */
    double cpu_us, wall_us; /* that the pilot job has taken */

    double pilot_cost_us;
} mc_forecast;

/* Whether the request is in doubt. If it is, `pilot` becomes the job to time. */
bool mc_forecast_needs_pilot(mc_forecast *forecast, mc_request *pilot);

/* Once the pilot job has run: refuses the request if it would be late, and says what would fit. */
mc_status mc_forecast_judge(const mc_forecast *forecast, mc_problem *problem);
