#include "core/scoring/outcomes.h"

#include <string.h>

/* Adds `bytes` to a column, and copies `from` there unless it is NULL. */
static mc_status extend(mc_buffer *column, const void *from, size_t bytes, void **entry, mc_error *error) {
    *entry = mc_buffer_reserve(column, bytes);
    if (!*entry)
        return mc_fail_memory(error);
    column->size += bytes;
    if (from)
        memcpy(*entry, from, bytes);
    return MC_OK;
}

static mc_status add_calibrated(mc_outcomes *outcomes, const mc_prediction *prediction, mc_error *error) {
    const mc_promises *promises = &outcomes->promises;
    size_t size = outcomes->size;
    void *entry;
    if (outcomes->task != MC_TASK_REGRESSION) {
        MC_TRY(extend(&outcomes->calibrated, NULL, size * sizeof(float), &entry, error));
        mc_calibrated_probabilities(promises->calibration, prediction, entry);
    }
    if (promises->has_coverage && outcomes->task == MC_TASK_REGRESSION) {
        MC_TRY(extend(&outcomes->intervals, NULL, 2 * size * sizeof(float), &entry, error));
        mc_prediction_interval(promises, prediction, entry);
    } else if (promises->has_coverage) {
        MC_TRY(extend(&outcomes->sets, NULL, (1 + size) * sizeof(uint32_t), &entry, error));
        uint32_t *set = entry;
        set[0] = (uint32_t)mc_prediction_set(promises, prediction, set + 1);
    }
    if (promises->has_max_error)
        MC_TRY(extend(&outcomes->referrals, &(bool){mc_prediction_refer(promises, prediction)}, sizeof(bool),
                      &entry, error));
    return MC_OK;
}

mc_status mc_outcomes_add(mc_outcomes *outcomes, const mc_prediction *prediction, mc_error *error) {
    size_t bytes = outcomes->size * sizeof(float);
    void *entry;
    MC_TRY(extend(&outcomes->mean, prediction->mean, bytes, &entry, error));
    MC_TRY(extend(&outcomes->std, prediction->std, bytes, &entry, error));
    MC_TRY(extend(&outcomes->deterministic, prediction->deterministic, bytes, &entry, error));
    double measures[MC_MEASURE_COUNT] = {0};
    for (mc_measure measure = 0; measure < MC_MEASURE_COUNT; measure++)
        if (mc_measure_applies(measure, outcomes->task, outcomes->samples))
            measures[measure] = mc_measure_value(measure, outcomes->task, prediction);
    MC_TRY(extend(&outcomes->measures, measures, sizeof measures, &entry, error));
    if (outcomes->task == MC_TASK_CLASSIFICATION)
        MC_TRY(extend(&outcomes->classes, &(uint32_t){(uint32_t)*prediction->predicted_class},
                      sizeof(uint32_t), &entry, error));
    if (outcomes->promises.calibration)
        MC_TRY(add_calibrated(outcomes, prediction, error));
    outcomes->rows++;
    outcomes->samples_drawn += prediction->samples;
    return MC_OK;
}

void mc_outcomes_free(mc_outcomes *outcomes) {
    mc_buffer *columns[] = {&outcomes->mean,          &outcomes->std,
                            &outcomes->deterministic, &outcomes->measures,
                            &outcomes->classes,       &outcomes->calibrated,
                            &outcomes->sets,          &outcomes->intervals,
                            &outcomes->referrals,     NULL};
    for (mc_buffer **column = columns; *column; column++)
        mc_buffer_free(*column);
}
