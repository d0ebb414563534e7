#include "core/scoring/stored.h"

#include "core/heads/head.h"
#include "core/ood/detector.h"

enum { ITEM_BYTES = 4 }; /* float and uint32_t */

typedef struct {
    uint32_t samples;
    float standard_error;
    mc_verdict verdict;
} scalars;

/* The arrays that only a calibration reads, and then the head's fields. NULL after the last. */
static const mc_field *field_at(const mc_prediction *prediction, size_t index) {
    static const mc_field calibration_fields[] = {{.extent = MC_BY_VALUE, MC_STORED(calibration_mean)},
                                                  {.extent = MC_BY_VALUE, MC_STORED(calibration_std)}};
    if (index < MC_COUNT(calibration_fields))
        return &calibration_fields[index];
    index -= MC_COUNT(calibration_fields);
    return index < MC_MAX_HEAD_FIELDS ? prediction->head->fields[index] : NULL;
}

/* 0 for a field without an array of its own. */
static size_t bytes_of(const mc_field *field, const mc_prediction *prediction) {
    if (field->compute || field->type == MC_FIELD_LABEL || !*mc_field_array(field, prediction))
        return 0;
    return ITEM_BYTES * (field->extent == MC_BY_POSITION ? prediction->layout.positions : prediction->size);
}

void mc_prediction_store(const mc_prediction *prediction, mc_buffer *bytes) {
    scalars own = {.samples = prediction->samples, .standard_error = prediction->standard_error};
    if (prediction->verdict)
        own.verdict = *prediction->verdict;
    mc_buffer_append(bytes, &own, sizeof own);
    const mc_field *field;
    for (size_t i = 0; (field = field_at(prediction, i)); i++)
        if (bytes_of(field, prediction))
            mc_buffer_append(bytes, *mc_field_array(field, prediction), bytes_of(field, prediction));
}

mc_prediction mc_prediction_stored(const mc_prediction *example, char *bytes) {
    mc_prediction view = *example;
    view.draws = view.observation = NULL;
    view.verdict = example->verdict ? &((scalars *)bytes)->verdict : NULL;
    view.samples = ((const scalars *)bytes)->samples;
    view.standard_error = ((const scalars *)bytes)->standard_error;
    bytes += sizeof(scalars);
    const mc_field *field;
    for (size_t i = 0; (field = field_at(example, i)); i++)
        if (bytes_of(field, example)) {
            *mc_field_array(field, &view) = bytes;
            bytes += bytes_of(field, example);
        }
    return view;
}
