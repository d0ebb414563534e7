/* The oracle's networks take plain tensors. These stand in for the model's preprocessing, whose libraries are
 * not at hand for another machine. */
#include "core/encode/build.h"
#include "core/model/inputs.h"
#include "core/model/targets.h"

mc_status mc_inputs_apply_spec(mc_import *import) {
    (void)import;
    return MC_OK;
}

mc_status mc_inputs_make_encoder(mc_model *model, mc_import *import) {
    (void)model, (void)import;
    return MC_OK;
}

mc_status mc_targets_resolve(mc_import *import) {
    (void)import;
    return MC_OK;
}

mc_status mc_targets_invert(mc_import *import, size_t output, mc_output_facts *facts) {
    (void)import, (void)output, (void)facts;
    return MC_OK;
}

void mc_encoder_free(mc_encoder *encoder) {
    (void)encoder;
}

void mc_preprocessing_free(mc_preprocessing *preprocessing) {
    (void)preprocessing;
}
