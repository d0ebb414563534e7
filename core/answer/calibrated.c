/* The fields that a calibration adds. */
#include "core/answer/common.h"

const void *mc_compute_calibrated_probabilities(const mc_field_source *source) {
    float *probabilities =
        (void *)mc_buffer_reserve(source->scratch, source->prediction->size * sizeof(float));
    if (probabilities)
        mc_calibrated_probabilities(source->context->guarantees.calibration, source->output,
                                    source->prediction, probabilities);
    return probabilities;
}

const void *mc_compute_prediction_set(const mc_field_source *source) {
    size_t size = source->prediction->size, width = source->prediction->layout.entries;
    uint32_t *classes =
        (void *)mc_buffer_reserve(source->scratch, width * sizeof *classes + size * sizeof(bool));
    if (!classes)
        return NULL;
    bool *members = memset(classes + width, 0, size);
    for (size_t position = 0; position < source->prediction->layout.positions; position++) {
        size_t count = mc_prediction_set(&source->context->guarantees, source->output, source->prediction,
                                         position, classes);
        for (size_t i = 0; i < count; i++)
            members[position * width + classes[i]] = true;
    }
    return members;
}

const void *mc_compute_interval(const mc_field_source *source) {
    float *ends = (void *)mc_buffer_reserve(source->scratch, 2 * source->prediction->size * sizeof(float));
    if (ends)
        mc_prediction_interval(&source->context->guarantees, source->output, source->prediction, ends);
    return ends;
}

const void *mc_compute_refer(const mc_field_source *source) {
    bool *refer = (void *)mc_buffer_reserve(source->scratch, source->prediction->layout.positions);
    for (size_t position = 0; refer && position < source->prediction->layout.positions; position++)
        refer[position] =
            mc_prediction_refer(&source->context->guarantees, source->output, source->prediction, position);
    return refer;
}
