/* Loads any bytes as a model. The seeds are ONNX files, so this exercises that reader, and the planner. */
#include "core/model/model.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    mc_model_spec options = {.tasks = {(char *[]){"regression"}, 1}};
    mc_model *model = NULL;
    mc_error error;
    if (mc_model_load_bytes(data, size, "fuzz", &options, &model, &error) == MC_OK)
        mc_model_free(model);
    return 0;
}
