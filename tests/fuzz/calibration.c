/* Parses the input as a calibration of a three-class model, and asks it for promises and answers. */
#include "core/calibration/calibration.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const mc_model_info model = {.hash = "0", .task = MC_TASK_CLASSIFICATION, .output_size = 3};
    mc_calibration *calibration;
    mc_error error;
    if (mc_calibration_parse((const char *)data, size, &model, &calibration, &error) != MC_OK)
        return 0;
    const mc_prediction prediction = {.size = 3, .calibration_mean = (float[]){0.75F, 0.25F, 0}};
    mc_calibrated_probabilities(calibration, &prediction, (float[3]){0});
    mc_promises promises;
    if (mc_calibration_promise(calibration, 0.6, 0.5, &promises, &error) == MC_OK) {
        mc_prediction_set(&promises, &prediction, (uint32_t[3]){0});
        mc_prediction_refer(&promises, &prediction);
    }
    mc_calibration_free(calibration);
    return 0;
}
