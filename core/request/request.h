/* Turns parameters into what the sampler and the answer need, for the server and the commands alike. */
#pragma once

#include "core/answer/tokens.h"
#include "core/base/fresh.h"
#include "core/request/parameters.h"

/* The seed that was given, or else a new one. */
uint64_t mc_request_seed(const mc_parameters *parameters, mc_fresh *fresh);

/* Fills `request`, all but its inputs, and `answers`, which points to it. `calibration` may be NULL.
 * MC_INVALID says which parameter this model and calibration can't honour. */
mc_status mc_request_build(const mc_model *model, const mc_calibration *calibration,
                           const mc_parameters *parameters, mc_fresh *fresh, mc_request *request,
                           mc_answer_context *answers, mc_error *error);

/* How to encode the request's raw inputs. */
mc_encode_options mc_request_encode_options(const mc_model *model, const mc_parameters *parameters,
                                            size_t max_steps);

/* The request borrows the batch's memory. */
void mc_request_set_inputs(mc_request *request, const mc_batch *batch);
