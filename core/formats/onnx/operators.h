/* The translations of ONNX's operators, by the file that holds them. operators.c says which serves which. */
#pragma once

#include "core/formats/onnx/node.h"

typedef mc_onnx_value mc_onnx_translation(mc_onnx_node *node);

/* op_activation.c. The variant of mc_onnx_op_function is an mc_activation_kind, and that of
 * mc_onnx_op_trigonometric an mc_trigonometric. */
mc_onnx_translation mc_onnx_op_function, mc_onnx_op_selu, mc_onnx_op_celu, mc_onnx_op_gelu, mc_onnx_op_swish,
    mc_onnx_op_clip, mc_onnx_op_neg, mc_onnx_op_reciprocal, mc_onnx_op_ceil, mc_onnx_op_erfc, mc_onnx_op_sign,
    mc_onnx_op_round, mc_onnx_op_trigonometric, mc_onnx_op_is_inf;
/* With ONNX's defaults for alpha and beta. */
mc_activation mc_onnx_default_activation(mc_activation_kind kind);

/* op_arithmetic.c. The variant of mc_onnx_op_arithmetic is an mc_binary_kind. */
enum { MC_ONNX_EQUAL = 1, MC_ONNX_SWAPPED = 2, MC_ONNX_NEGATED = 4 }; /* bits that vary a comparison, a < b */
mc_onnx_translation mc_onnx_op_arithmetic, mc_onnx_op_mean, mc_onnx_op_mod, mc_onnx_op_compare,
    mc_onnx_op_not, mc_onnx_op_is_nan, mc_onnx_op_where, mc_onnx_op_cast;
/* The type and element that a cast gives, without a tensor. */
mc_onnx_value mc_onnx_cast_target(const mc_onnx_node *node);

/* op_attention.c */
mc_onnx_translation mc_onnx_op_attention;

/* op_constant.c */
mc_onnx_translation mc_onnx_op_constant, mc_onnx_op_constant_of_shape, mc_onnx_op_shape, mc_onnx_op_size,
    mc_onnx_op_range, mc_onnx_op_trilu, mc_onnx_op_eye_like;
/* The vector 0, 1, 2... as long as an axis of x. */
mc_value mc_onnx_positions(const mc_onnx_node *node, mc_onnx_value x, int axis);

/* op_dropout.c. The variant of mc_onnx_op_random is MC_ONNX_UNIFORM or MC_ONNX_NORMAL. */
mc_onnx_translation mc_onnx_op_dropout, mc_onnx_op_random, mc_onnx_op_bernoulli;

/* noise.c. It stands in for the translation of any node with random numbers among its inputs. */
mc_onnx_translation mc_onnx_follow_noise;
bool mc_onnx_reads_noise(const mc_onnx_node *node);

/* op_einsum.c */
mc_onnx_translation mc_onnx_op_einsum;

/* op_extremes.c */
mc_onnx_translation mc_onnx_op_arg_extreme, mc_onnx_op_top_k, mc_onnx_op_max_pool;

/* op_gather.c */
mc_onnx_translation mc_onnx_op_gather, mc_onnx_op_gather_elements, mc_onnx_op_gather_nd;
mc_onnx_value mc_onnx_gather(const mc_onnx_node *node, mc_onnx_value table, mc_onnx_value ids, int64_t axis);

/* op_index.c */
mc_onnx_translation mc_onnx_op_slice, mc_onnx_op_split, mc_onnx_op_split_to_sequence, mc_onnx_op_sequence_at,
    mc_onnx_op_concat, mc_onnx_op_pad;

/* op_matrix.c */
mc_onnx_translation mc_onnx_op_matmul, mc_onnx_op_gemm;
mc_onnx_value mc_onnx_matmul(const mc_onnx_node *node, mc_onnx_value a, mc_onnx_value b);

/* op_normalize.c. The variant of mc_onnx_op_softmax is an mc_softmax_kind. */
mc_onnx_translation mc_onnx_op_softmax, mc_onnx_op_batch_norm, mc_onnx_op_layer_norm, mc_onnx_op_rms_norm,
    mc_onnx_op_response_norm, mc_onnx_op_group_norm;

/* op_recurrent.c. The variant is an mc_cell. */
mc_onnx_translation mc_onnx_op_recurrent;

/* op_reduce.c. The variant is an mc_reduction, or one of these. */
enum { MC_ONNX_L1 = MC_REDUCE_MIN + 1, MC_ONNX_L2, MC_ONNX_SUM_SQUARE, MC_ONNX_LOG_SUM_EXP, MC_ONNX_PRODUCT };
mc_onnx_translation mc_onnx_op_reduce, mc_onnx_op_global_pool, mc_onnx_op_lp_norm, mc_onnx_op_cumulative_sum;
mc_onnx_value mc_onnx_reduce(const mc_onnx_node *node, mc_onnx_value x, int kind, unsigned axes, bool keep);

/* op_resize.c */
mc_onnx_translation mc_onnx_op_resize, mc_onnx_op_depth_to_space;

/* op_scatter.c */
mc_onnx_translation mc_onnx_op_scatter_elements, mc_onnx_op_scatter_nd, mc_onnx_op_one_hot;

/* op_shape.c */
mc_onnx_translation mc_onnx_op_identity, mc_onnx_op_reshape, mc_onnx_op_flatten, mc_onnx_op_squeeze,
    mc_onnx_op_unsqueeze, mc_onnx_op_transpose, mc_onnx_op_expand, mc_onnx_op_tile;
/* Broadcasts x against the shape that an input of the node holds. */
mc_onnx_value mc_onnx_expand(const mc_onnx_node *node, mc_onnx_value x, size_t shape_input);

/* op_window.c. The variant of mc_onnx_op_pool is an mc_reduction. */
mc_onnx_translation mc_onnx_op_conv, mc_onnx_op_conv_transpose, mc_onnx_op_pool;

/* walk.c */
mc_onnx_translation mc_onnx_op_if;
