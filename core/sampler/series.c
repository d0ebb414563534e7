#include "core/sampler/series.h"

/* The next accumulator of the arena, which is that of this output. */
static mc_accumulator next_accumulator(const mc_job *job, size_t input, size_t output, mc_arena *arena) {
    return mc_accumulator_place(mc_job_series(job, MC_OWN_SERIES, input)[output].layout, arena);
}

void mc_series_clear(const mc_job *job, size_t series, size_t input, char *accumulators) {
    mc_arena arena = {accumulators, 0};
    for (size_t output = 0; output < job->model->info.output_count; output++) {
        mc_accumulator accumulator = next_accumulator(job, input, output, &arena);
        mc_accumulator_clear(&accumulator, job->schedule.series[series].error_group);
    }
}

void mc_series_merge(const mc_job *job, size_t input, char *accumulators, char *later) {
    mc_arena own_arena = {accumulators, 0}, later_arena = {later, 0};
    for (size_t output = 0; output < job->model->info.output_count; output++) {
        mc_accumulator own = next_accumulator(job, input, output, &own_arena);
        mc_accumulator more = next_accumulator(job, input, output, &later_arena);
        mc_accumulator_merge(&own, &more);
    }
}

bool mc_series_is_accurate(const mc_job *job, size_t series, size_t input, char *accumulators) {
    const mc_model_info *info = &job->model->info;
    mc_tolerance tolerance = {job->schedule.series[series].tolerance, job->model->rarest_draw};
    if (tolerance.distance == 0)
        return false;
    mc_arena arena = {accumulators, 0};
    double miss_chance = 0;
    for (size_t output = 0; output < info->output_count; output++) {
        mc_accumulator accumulator = next_accumulator(job, input, output, &arena);
        miss_chance += info->outputs[output].head->miss_chance(&accumulator, tolerance);
    }
    return miss_chance <= MC_TOLERANCE_RISK;
}

bool mc_series_finish(const mc_job *job, size_t series, size_t input, char *accumulators) {
    bool is_calibrations = job->request.calibration_samples && series + 1 == job->schedule.series_count;
    bool tolerance_met = mc_series_is_accurate(job, series, input, accumulators);
    mc_arena arena = {accumulators, 0};
    for (size_t output = 0; output < job->model->info.output_count; output++) {
        mc_accumulator accumulator = next_accumulator(job, input, output, &arena);
        mc_prediction *answered = &mc_job_series(job, MC_OWN_SERIES, input)[output];
        mc_prediction *prediction = &mc_job_series(job, series, input)[output];
        prediction->deterministic = answered->deterministic;
        prediction->tolerance_met = tolerance_met;
        if (!mc_prediction_finish(prediction, &accumulator))
            return false;
        if (is_calibrations) {
            answered->calibration_mean = prediction->mean;
            answered->calibration_std = prediction->total_std ? prediction->total_std : prediction->std;
        }
    }
    return true;
}
