#include "server/api/deadline.h"

#include <math.h>

/* The estimated cost to aim for in a pilot job, and the most that it may be of the request's. */
#define PILOT_US 100e3
#define MAX_PILOT_SHARE 0.1
/* A machine may be this many times slower than the estimate. */
#define SLOW_MACHINE 4
/* A pilot job starts with cold caches, so a request must be late by this factor to be refused. */
#define CLEARLY_LATE 1.25
/* The share of the timeout that a suggested request should take. */
#define SUGGESTED_SHARE 0.6

/* Of a part of a request that has been estimated already, so only a lack of memory can fail it. */
static double cost_of(const mc_model *model, const mc_request *request) {
    mc_estimate estimate;
    mc_error error;
    return mc_job_estimate(model, request, &estimate, &error) == MC_OK ? estimate.cost_us : INFINITY;
}

bool mc_forecast_needs_pilot(mc_forecast *forecast, mc_request *pilot) {
    const mc_request *request = forecast->request;
    bool may_stop_early = request->tolerance > 0;
    if (may_stop_early || SLOW_MACHINE * forecast->cost_us / (double)forecast->threads < forecast->timeout_us)
        return false;
    double target_us = fmin(PILOT_US, forecast->cost_us * MAX_PILOT_SHARE / 2);
    double inputs = (double)request->count * target_us / forecast->cost_us;
    *pilot = *request;
    pilot->count = (size_t)fmax(1, inputs);
    pilot->samples = (uint32_t)fmax(1, request->samples * fmin(1, inputs));
    pilot->calibration_samples = 0;
    pilot->draws = false;
    forecast->pilot_cost_us = cost_of(forecast->model, pilot);
    return forecast->pilot_cost_us <= forecast->cost_us * MAX_PILOT_SHARE;
}

/* The most samples at which the request's estimate is within `budget_us`; 0 if one is too many. */
static double samples_within(const mc_forecast *forecast, double budget_us) {
    mc_request least = *forecast->request;
    least.samples = 1;
    double least_us = cost_of(forecast->model, &least);
    if (least_us > budget_us || least_us >= forecast->cost_us)
        return 0;
    double share = (budget_us - least_us) / (forecast->cost_us - least_us);
    return floor(1 + share * (forecast->request->samples - 1));
}

mc_status mc_forecast_judge(const mc_forecast *forecast, mc_problem *problem) {
    /* Processor time gives the best case, which decides. The advice allows for the present load. */
    double per_thread = 1 / (forecast->pilot_cost_us * (double)forecast->threads);
    double best_us = forecast->cost_us * forecast->cpu_us * per_thread;
    if (best_us <= CLEARLY_LATE * forecast->timeout_us)
        return MC_OK;
    double scale = fmax(forecast->wall_us, forecast->cpu_us) * per_thread;
    double samples = samples_within(forecast, SUGGESTED_SHARE * forecast->timeout_us / scale);
    if (samples < 1) /* the load alone must not rule out every request */
        samples = fmin(1, samples_within(forecast, forecast->timeout_us / (forecast->cpu_us * per_thread)));
    mc_problem_set(problem, MC_PROBLEM_DEADLINE,
                   "the request would take about %.1f s, and the server's --request-timeout is %g s",
                   best_us / 1e6, forecast->timeout_us / 1e6);
    if (samples >= 1)
        return mc_refuse(problem, MC_PROBLEM_DEADLINE, "%s; %.0f samples would fit",
                         mc_problem_message(problem), samples);
    return mc_refuse(problem, MC_PROBLEM_DEADLINE, "%s; not even 1 sample would fit, so send %s",
                     mc_problem_message(problem),
                     forecast->request->count > 1 ? "fewer inputs" : "a smaller input");
}
