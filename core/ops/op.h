/* The operators. Each has a file here, with its builder. */
#pragma once

#include "core/graph/operator.h"

extern const mc_op mc_op_activation, mc_op_binary, mc_op_dense, mc_op_conv, mc_op_depthwise, mc_op_matmul,
    mc_op_pool, mc_op_reduce, mc_op_reshape, mc_op_transpose, mc_op_slice, mc_op_pad, mc_op_concat,
    mc_op_gather, mc_op_softmax, mc_op_layer_norm, mc_op_dropout, mc_op_recurrent, mc_op_gather_elements,
    mc_op_gather_nd, mc_op_cumulative_sum, mc_op_guard, mc_op_sizes, mc_op_range, mc_op_reshape_to,
    mc_op_round, mc_op_resize, mc_op_depth_to_space, mc_op_group_norm, mc_op_attention,
    mc_op_expand_depthwise;

/* The inputs of a dense layer or a convolution. The bias and the scale are optional constants, one entry a
 * column. When all samples thin the same input, FULL is its product with the weights, without the bias.
 * ADDEND is an optional tensor of the output's shape, such as a residual, that is added after the clamp.
 * GATE, of a dense layer with no dropout, is [images, 1, ..., channels], and multiplies the input. */
enum {
    MC_LINEAR_X,
    MC_LINEAR_WEIGHTS,
    MC_LINEAR_BIAS,
    MC_LINEAR_SCALE,
    MC_LINEAR_FULL,
    MC_LINEAR_ADDEND,
    MC_LINEAR_GATE
};

/* mc_op_expand_depthwise is a dense layer, with those inputs, and then a depthwise convolution with these. */
enum { MC_DEPTHWISE_WEIGHTS = MC_LINEAR_GATE + 1, MC_DEPTHWISE_BIAS, MC_DEPTHWISE_SCALE };

/* The inputs of a layer norm; all but X are optional. The scale and the offset are constant vectors. */
enum { MC_NORM_X, MC_NORM_RESIDUAL, MC_NORM_SCALE, MC_NORM_OFFSET };

/* The inputs of attention. The last three are optional, and broadcast against [heads, queries, keys]. Where a
 * gate is 0, so is the score before the bias is added, or the weight after the softmax. */
enum {
    MC_ATTENTION_QUERIES,
    MC_ATTENTION_KEYS,
    MC_ATTENTION_VALUES,
    MC_ATTENTION_SCORE_GATE,
    MC_ATTENTION_BIAS,
    MC_ATTENTION_WEIGHT_GATE,
};

/* The inputs of a recurrent node, which starts from the input's product, [n, steps, gates * units]. The
 * state's masks are factors: [n, 1 or gates, units]. Where each gate has a product of its own, X is the first
 * gate's, and the others follow from MORE_X on. */
enum {
    MC_RECURRENT_X,
    MC_RECURRENT_WEIGHTS,
    MC_RECURRENT_BIAS,
    MC_RECURRENT_STATE,
    MC_RECURRENT_MEMORY,
    MC_RECURRENT_STEP_MASK,
    MC_RECURRENT_STATE_MASKS,
    MC_RECURRENT_MORE_X,
};

static inline bool mc_is_product(const mc_node *node) {
    return node->op == &mc_op_dense || node->op == &mc_op_conv;
}

/* Whether the node heeds the bias, the clamp and the activation of a product (linear.h). All but a
 * depthwise convolution heed the addend too. */
static inline bool mc_takes_epilogue(const mc_node *node) {
    return mc_is_product(node) || node->op == &mc_op_depthwise || node->op == &mc_op_group_norm;
}

static inline const float *mc_operand_row(const mc_operand *operand, size_t row) {
    return operand->data + row * operand->stride;
}

/* Of an operand that is [images, ...], counted through all the rows. Each has `floats`. */
static inline const float *mc_operand_image(const mc_operand *operand, size_t image, size_t floats) {
    size_t per_row = (size_t)operand->shape->dims[0];
    return mc_operand_row(operand, image / per_row) + image % per_row * floats;
}

/* Whether a resize only repeats each position twice. */
bool mc_resize_doubles(const mc_node *node, const mc_shape *input);

/* The shape of the mask of `dropout` on a tensor. */
mc_shape mc_mask_shape(const mc_dropout *dropout, const mc_shape *tensor);
/* Whether unit i of the tensor goes by bit i % mask_units, where a mask spans the whole last axis. */
bool mc_mask_is_periodic(const mc_dropout *dropout, const mc_shape *tensor);
