/* What noise.c, which follows random numbers through a file, needs of op_dropout.c, which makes the sites. */
#pragma once

#include "core/formats/onnx/node.h"

mc_onnx_value mc_onnx_refuse_noise(const mc_onnx_node *node);
/* The one number that a tensor is known to hold throughout, or NaN. */
double mc_onnx_sole_number(const mc_onnx_node *node, mc_onnx_value value);
/* The draw as a mask that is 1 with the given chance, and else 0. */
mc_onnx_value mc_onnx_to_mask(const mc_onnx_node *node, mc_onnx_value draw, double chance);
/* The same noisy value, in terms of its tensor before that was last multiplied by a number. */
mc_onnx_value mc_onnx_unscaled(mc_onnx_value value);
/* Makes a site of noise that has come to be dropout, and passes on any other. */
mc_onnx_value mc_onnx_settle(const mc_onnx_node *node, mc_onnx_value value);
