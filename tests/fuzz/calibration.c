/* Parses the input as a calibration of a three-class model, and asks it for guarantees and answers. */
#include "core/calibration/calibration.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    mc_calibration *calibration = NULL;
    mc_error error;
    for (int is_map = 0; is_map <= 1 && !calibration; is_map++) {
        const mc_output_form form = {.task = MC_TASK_CLASSIFICATION,
                                     .is_map = is_map,
                                     .positions = !is_map,
                                     .width = 3,
                                     .truth_width = 1};
        mc_calibration_parse((const char *)data, size, "0", NULL, &form, 1, &calibration, &error);
    }
    if (!calibration)
        return 0;
    const mc_prediction prediction = {
        .size = 3, .calibration_mean = (float[]){0.75F, 0.25F, 0}, .predicted_class = &(uint32_t){0}};
    mc_calibrated_probabilities(calibration, 0, &prediction, (float[3]){0});
    mc_guarantees guarantees;
    if (mc_calibration_guarantee(calibration, 0.6, 0.5, &guarantees, &error) == MC_OK) {
        mc_prediction_set(&guarantees, 0, &prediction, 0, (uint32_t[3]){0});
        mc_prediction_refer(&guarantees, 0, &prediction, 0);
    }
    mc_calibration_free(calibration);
    return 0;
}
