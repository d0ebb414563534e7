/* Steps that several layers share. As with the graph's own calls, a failure is sticky and needs no check.
 * Axes count from the end when negative. */
#pragma once

#include "core/formats/keras/base/call.h"

int mc_keras_rank(const mc_keras_call *call, mc_value x);
/* Refuses the layer unless x has this rank, the batch axis included. */
bool mc_keras_expect_rank(mc_keras_call *call, mc_value x, int rank);
/* The axis counted from 0; its size; and its size where that must not be dynamic. */
int mc_keras_axis(mc_keras_call *call, mc_value x, int64_t axis);
int64_t mc_keras_dim(mc_keras_call *call, mc_value x, int64_t axis);
int64_t mc_keras_fixed_dim(mc_keras_call *call, mc_value x, int64_t axis);

/* Sets of axes, as bits: from one axis or a list of them; and first..end-1. */
unsigned mc_keras_axes(mc_keras_call *call, mc_value x, json_t *axes);
unsigned mc_keras_axis_range(int first, int end);

/* Adds an axis of size 1, which is axis `axis` of the result; drops axes of size 1. */
mc_value mc_keras_expand(mc_keras_call *call, mc_value x, int64_t axis);
mc_value mc_keras_squeeze(mc_keras_call *call, mc_value x, unsigned axes);
/* Makes one axis of first..end-1; makes several axes of one. */
mc_value mc_keras_merge_axes(mc_keras_call *call, mc_value x, int first, int end);
mc_value mc_keras_split_axis(mc_keras_call *call, mc_value x, int64_t axis, mc_shape sizes);
/* `order` has each axis of x once. */
mc_value mc_keras_permute(mc_keras_call *call, mc_value x, mc_shape order);
/* x[..., index, ...], without that axis. */
mc_value mc_keras_pick(mc_keras_call *call, mc_value x, int axis, int64_t index);
mc_value mc_keras_flip(mc_keras_call *call, mc_value x, int axis);
/* Joins the tensors of the first argument. */
mc_value mc_keras_concatenate_inputs(mc_keras_call *call, int axis);

/* tf.image.resize of [n, height, width, channels]. */
mc_value mc_keras_resize(mc_keras_call *call, mc_value x, int64_t height, int64_t width,
                         mc_interpolation method);

/* The layer's input with its channels last, and its output with them back where its data_format has them. */
mc_value mc_keras_channels_in(mc_keras_call *call, int spatial_axes);
mc_value mc_keras_channels_out(mc_keras_call *call, mc_value y);

/* Arithmetic with a number; and with an optional tensor, without which x stays as it is. */
mc_value mc_keras_with_number(mc_keras_call *call, mc_binary_kind kind, mc_value x, float number);
mc_value mc_keras_with_optional(mc_keras_call *call, mc_binary_kind kind, mc_value x, mc_value other);
mc_value mc_keras_function(mc_keras_call *call, mc_activation_kind kind, mc_value x);

/* Truth values are 1 and 0. */
mc_value mc_keras_not(mc_keras_call *call, mc_value x);
mc_value mc_keras_differs(mc_keras_call *call, mc_value x, float number);
mc_value mc_keras_where(mc_keras_call *call, mc_value condition, mc_value then, mc_value otherwise);
/* A tensor of the shape of x, dynamic axes included, full of `number`. */
mc_value mc_keras_fill_like(mc_keras_call *call, mc_value x, float number);

/* x / sqrt(max(sum of squares, floor)) */
mc_value mc_keras_l2_normalize(mc_keras_call *call, mc_value x, unsigned axes, float floor);

/* The rate under `key`; 0 if an enclosing call has turned dropout off, which a user's own class exists to
 * ignore. */
float mc_keras_dropout_rate(mc_keras_layer *layer, const char *key);
