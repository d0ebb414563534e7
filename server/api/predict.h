/* What the files of mc_predict_protocol share. */
#pragma once

#include "server/api/inference.h"

mc_status mc_predict_open_npy(mc_inputs *inputs, const char *bytes, size_t size);
mc_status mc_predict_open_form(mc_inference *inference);
