#include "core/request/request.h"

#include <assert.h>

uint64_t mc_request_seed(const mc_parameters *parameters, mc_fresh *fresh) {
    return parameters->given[MC_PARAMETER_SEED] ? parameters->seed : mc_fresh_seed(fresh);
}

mc_status mc_request_build(const mc_model *model, const mc_calibration *calibration,
                           const mc_parameters *parameters, mc_fresh *fresh, mc_request *request,
                           mc_answer_context *answers, mc_error *error) {
    assert(parameters->samples > 0);
    bool has_guarantees = mc_calibration_has_labels(calibration);
    if (has_guarantees && parameters->given[MC_PARAMETER_MASKS] && parameters->masks == MC_MASKS_SHARED)
        return mc_fail(
            error, MC_INVALID,
            "masks can't be shared with a calibration: the inputs would share their sampling errors, "
            "and its guarantees would hold only on average over seeds");
    *request = (mc_request){
        /* Every member of an ensemble gets the same number. */
        .samples = (uint32_t)mc_round_up(parameters->samples, mc_model_describe(model)->member_count),
        .seed = mc_request_seed(parameters, fresh),
        .masks_per_input = has_guarantees || parameters->masks == MC_MASKS_PER_INPUT,
        .tolerance = (float)parameters->tolerance,
        .draws = parameters->draws,
        .detector = mc_detector_in_use(mc_model_describe(model), calibration),
        .calibration_samples = calibration ? mc_calibration_samples(calibration) : 0,
        .calibration_sampling = has_guarantees ? mc_calibration_sampling(calibration) : MC_BALANCED,
    };
    /* With the calibration's own sampling, one series of samples serves both. */
    request->sampling = parameters->given[MC_PARAMETER_SAMPLING] ? (mc_sampling)parameters->sampling
                                                                 : request->calibration_sampling;
    *answers = (mc_answer_context){.model = model,
                                   .request = request,
                                   .top_k = (uint32_t)parameters->top_k,
                                   .truncate = parameters->truncate};
    MC_TRY(mc_calibration_guarantee(calibration, parameters->coverage, parameters->max_error,
                                    &answers->guarantees, error));
    if (parameters->coverage_by == MC_COVERAGE_BY_CLASS)
        MC_TRY(mc_guarantee_each_class(&answers->guarantees, parameters->coverage, error));
    return mc_fields_choose(answers, parameters->given[MC_PARAMETER_FIELDS] ? parameters->fields : NULL,
                            error);
}

mc_encode_options mc_request_encode_options(const mc_model *model, const mc_parameters *parameters,
                                            size_t max_steps) {
    return (mc_encode_options){.max_steps = max_steps,
                               .truncate = parameters->truncate,
                               .tokens = mc_model_tags_tokens(mc_model_describe(model))};
}

void mc_request_set_inputs(mc_request *request, const mc_batch *batch) {
    request->values = (const float *)batch->values.data;
    request->shapes = mc_batch_shapes(batch, 0);
    request->count = batch->count;
}
