#include "core/formats/onnx/operators.h"

#include "core/base/sizes.h"
#include "core/formats/onnx/walk.h"

#include <string.h>

#define REALS MC_ONNX_REALS_ONLY
#define MOVES MC_ONNX_MOVES
#define COMPARES MC_ONNX_COMPARES
#define CALCULATES MC_ONNX_CALCULATES

#define ANY SIZE_MAX

#define ARG "axis keepdims=0|1 select_last_index=0|1"
#define CAST "saturate round_mode"
#define RANDOM "dtype seed"
#define REDUCE "axes keepdims=0|1 noop_with_empty_axes=0|1"
#define SCATTER "reduction=none|add|mul|max|min"
#define WINDOW "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations kernel_shape pads strides"
#define RESIZE                                                                                               \
    "antialias=0 axes "                                                                                      \
    "coordinate_transformation_mode=half_pixel|pytorch_half_pixel|align_corners|asymmetric "                 \
    "cubic_coeff_a exclude_outside extrapolation_value keep_aspect_ratio_policy=stretch "                    \
    "mode=nearest|linear|cubic "                                                                             \
    "nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil"
#define RECURRENT                                                                                            \
    "activation_alpha activation_beta activations direction=forward|reverse|bidirectional hidden_size "      \
    "layout=0|1"

static const mc_onnx_operator operators[] = {
    {"Abs", mc_onnx_op_function, 1, 1, "", MC_ABS, CALCULATES},
    {"Acos", mc_onnx_op_trigonometric, 1, 1, "", MC_ACOS, REALS},
    {"Acosh", mc_onnx_op_trigonometric, 1, 1, "", MC_ACOSH, REALS},
    {"Add", mc_onnx_op_arithmetic, 2, 2, "", MC_ADD, CALCULATES},
    {"And", mc_onnx_op_arithmetic, 2, 2, "", MC_MINIMUM, MOVES},
    {"ArgMax", mc_onnx_op_arg_extreme, 1, 1, ARG, MC_REDUCE_MAX, COMPARES},
    {"ArgMin", mc_onnx_op_arg_extreme, 1, 1, ARG, MC_REDUCE_MIN, COMPARES},
    {"Asin", mc_onnx_op_trigonometric, 1, 1, "", MC_ASIN, REALS},
    {"Asinh", mc_onnx_op_trigonometric, 1, 1, "", MC_ASINH, REALS},
    {"Atan", mc_onnx_op_trigonometric, 1, 1, "", MC_ATAN, REALS},
    {"Atanh", mc_onnx_op_trigonometric, 1, 1, "", MC_ATANH, REALS},
    {"Attention", mc_onnx_op_attention, 3, 4,
     "is_causal=0|1 kv_num_heads left_window_size=-1 q_num_heads qk_matmul_output_mode right_window_size=-1 "
     "scale "
     "softcap=0 softmax_precision",
     0, REALS},
    {"AveragePool", mc_onnx_op_pool, 1, 1, WINDOW " ceil_mode=0|1 count_include_pad=0|1", MC_REDUCE_MEAN,
     REALS},
    {"BatchNormalization", mc_onnx_op_batch_norm, 5, 5, "epsilon momentum spatial=1 training_mode", 0, REALS},
    {"Bernoulli", mc_onnx_op_bernoulli, 1, 1, RANDOM, 0, REALS},
    {"Cast", mc_onnx_op_cast, 1, 1, CAST " to", 0, MOVES},
    {"CastLike", mc_onnx_op_cast, 2, 2, CAST, 0, MOVES},
    {"Ceil", mc_onnx_op_ceil, 1, 1, "", 0, MOVES},
    {"Celu", mc_onnx_op_celu, 1, 1, "alpha", 0, REALS},
    {"Clip", mc_onnx_op_clip, 1, 3, "max min", 0, MOVES},
    {"Concat", mc_onnx_op_concat, 1, ANY, "axis", 0, MOVES},
    {"Constant", mc_onnx_op_constant, 0, 0, "value value_float value_floats value_int value_ints", 0, MOVES},
    {"ConstantOfShape", mc_onnx_op_constant_of_shape, 1, 1, "value", 0, MOVES},
    {"Conv", mc_onnx_op_conv, 2, 3, WINDOW " group", 0, REALS},
    {"ConvTranspose", mc_onnx_op_conv_transpose, 2, 3, WINDOW " group output_padding output_shape", 0, REALS},
    {"Cos", mc_onnx_op_function, 1, 1, "", MC_COS, REALS},
    {"Cosh", mc_onnx_op_trigonometric, 1, 1, "", MC_COSH, REALS},
    {"CumSum", mc_onnx_op_cumulative_sum, 2, 2, "exclusive=0|1 reverse=0|1", 0, CALCULATES},
    {"DepthToSpace", mc_onnx_op_depth_to_space, 1, 1, "blocksize mode=DCR|CRD", 0, MOVES},
    {"Div", mc_onnx_op_arithmetic, 2, 2, "", MC_DIVIDE, CALCULATES},
    {"Dropout", mc_onnx_op_dropout, 1, 3, "ratio seed", 0, REALS},
    {"Einsum", mc_onnx_op_einsum, 1, ANY, "equation", 0, CALCULATES},
    {"Elu", mc_onnx_op_function, 1, 1, "alpha", MC_ELU, REALS},
    {"Equal", mc_onnx_op_compare, 2, 2, "", MC_ONNX_EQUAL, COMPARES},
    {"Erf", mc_onnx_op_function, 1, 1, "", MC_ERF, REALS},
    {"Erfc", mc_onnx_op_erfc, 1, 1, "", 0, REALS},
    {"Exp", mc_onnx_op_function, 1, 1, "", MC_EXP, REALS},
    {"Expand", mc_onnx_op_expand, 2, 2, "", 0, MOVES},
    {"EyeLike", mc_onnx_op_eye_like, 1, 1, "dtype k", 0, MOVES},
    {"Flatten", mc_onnx_op_flatten, 1, 1, "axis", 0, MOVES},
    {"Floor", mc_onnx_op_function, 1, 1, "", MC_FLOOR, MOVES},
    {"GRU", mc_onnx_op_recurrent, 3, 6, RECURRENT " linear_before_reset", MC_CELL_GRU, REALS},
    {"Gather", mc_onnx_op_gather, 2, 2, "axis", 0, MOVES},
    {"GatherElements", mc_onnx_op_gather_elements, 2, 2, "axis", 0, MOVES},
    {"GatherND", mc_onnx_op_gather_nd, 2, 2, "batch_dims", 0, MOVES},
    {"Gelu", mc_onnx_op_gelu, 1, 1, "approximate=none|tanh", 0, REALS},
    {"Gemm", mc_onnx_op_gemm, 2, 3, "alpha beta transA transB", 0, REALS},
    {"GlobalAveragePool", mc_onnx_op_global_pool, 1, 1, "", MC_REDUCE_MEAN, REALS},
    {"GlobalMaxPool", mc_onnx_op_global_pool, 1, 1, "", MC_REDUCE_MAX, REALS},
    {"Greater", mc_onnx_op_compare, 2, 2, "", MC_ONNX_SWAPPED, COMPARES},
    {"GreaterOrEqual", mc_onnx_op_compare, 2, 2, "", MC_ONNX_NEGATED, COMPARES},
    {"GroupNormalization", mc_onnx_op_group_norm, 3, 3, "epsilon num_groups stash_type", 0, REALS},
    {"HardSigmoid", mc_onnx_op_function, 1, 1, "alpha beta", MC_HARD_SIGMOID, REALS},
    {"HardSwish", mc_onnx_op_function, 1, 1, "", MC_HARD_SILU, REALS},
    {"Identity", mc_onnx_op_identity, 1, 1, "", 0, MOVES},
    {"If", mc_onnx_op_if, 1, 1, "else_branch then_branch", 0, MOVES},
    {"InstanceNormalization", mc_onnx_op_group_norm, 3, 3, "epsilon", 1, REALS},
    {"IsInf", mc_onnx_op_is_inf, 1, 1, "detect_negative=0|1 detect_positive=0|1", 0, REALS},
    {"IsNaN", mc_onnx_op_is_nan, 1, 1, "", 0, MOVES},
    {"LRN", mc_onnx_op_response_norm, 1, 1, "alpha beta bias size", 0, REALS},
    {"LSTM", mc_onnx_op_recurrent, 3, 8, RECURRENT " input_forget=0", MC_CELL_LSTM, REALS},
    {"LayerNormalization", mc_onnx_op_layer_norm, 2, 3, "axis epsilon stash_type", 0, REALS},
    {"LeakyRelu", mc_onnx_op_function, 1, 1, "alpha", MC_LEAKY_RELU, REALS},
    {"Less", mc_onnx_op_compare, 2, 2, "", 0, COMPARES},
    {"LessOrEqual", mc_onnx_op_compare, 2, 2, "", MC_ONNX_SWAPPED | MC_ONNX_NEGATED, COMPARES},
    {"Log", mc_onnx_op_function, 1, 1, "", MC_LOG, REALS},
    {"LogSoftmax", mc_onnx_op_softmax, 1, 1, "axis", MC_LOG_SOFTMAX, REALS},
    {"LpNormalization", mc_onnx_op_lp_norm, 1, 1, "axis p=1|2", 0, REALS},
    {"MatMul", mc_onnx_op_matmul, 2, 2, "", 0, CALCULATES},
    {"Max", mc_onnx_op_arithmetic, 1, ANY, "", MC_MAXIMUM, MOVES},
    {"MaxPool", mc_onnx_op_max_pool, 1, 1, WINDOW " ceil_mode=0|1 storage_order", MC_REDUCE_MAX, MOVES},
    {"Mean", mc_onnx_op_mean, 1, ANY, "", MC_ADD, REALS},
    {"Min", mc_onnx_op_arithmetic, 1, ANY, "", MC_MINIMUM, MOVES},
    {"Mish", mc_onnx_op_function, 1, 1, "", MC_MISH, REALS},
    {"Mod", mc_onnx_op_mod, 2, 2, "fmod", 0, CALCULATES},
    {"Mul", mc_onnx_op_arithmetic, 2, 2, "", MC_MULTIPLY, CALCULATES},
    {"Neg", mc_onnx_op_neg, 1, 1, "", 0, CALCULATES},
    {"Not", mc_onnx_op_not, 1, 1, "", 0, MOVES},
    {"OneHot", mc_onnx_op_one_hot, 3, 3, "axis", 0, MOVES},
    {"Or", mc_onnx_op_arithmetic, 2, 2, "", MC_MAXIMUM, MOVES},
    {"PRelu", mc_onnx_op_arithmetic, 2, 2, "", MC_PRELU, CALCULATES},
    {"Pad", mc_onnx_op_pad, 1, 4, "mode=constant|edge|reflect|wrap pads value", 0, MOVES},
    {"Pow", mc_onnx_op_arithmetic, 2, 2, "", MC_POWER, CALCULATES},
    {"RMSNormalization", mc_onnx_op_rms_norm, 2, 2, "axis epsilon stash_type", 0, REALS},
    {"RNN", mc_onnx_op_recurrent, 3, 6, RECURRENT, MC_CELL_SIMPLE, REALS},
    {"RandomNormal", mc_onnx_op_random, 0, 0, RANDOM " mean scale shape", MC_ONNX_NORMAL, MOVES},
    {"RandomNormalLike", mc_onnx_op_random, 1, 1, RANDOM " mean scale", MC_ONNX_NORMAL, MOVES},
    {"RandomUniform", mc_onnx_op_random, 0, 0, RANDOM " high low shape", MC_ONNX_UNIFORM, MOVES},
    {"RandomUniformLike", mc_onnx_op_random, 1, 1, RANDOM " high low", MC_ONNX_UNIFORM, MOVES},
    {"Range", mc_onnx_op_range, 3, 3, "stash_type", 0, CALCULATES},
    {"Reciprocal", mc_onnx_op_reciprocal, 1, 1, "", 0, REALS},
    {"ReduceL1", mc_onnx_op_reduce, 1, 2, REDUCE, MC_ONNX_L1, CALCULATES},
    {"ReduceL2", mc_onnx_op_reduce, 1, 2, REDUCE, MC_ONNX_L2, REALS},
    {"ReduceLogSumExp", mc_onnx_op_reduce, 1, 2, REDUCE, MC_ONNX_LOG_SUM_EXP, REALS},
    {"ReduceMax", mc_onnx_op_reduce, 1, 2, REDUCE, MC_REDUCE_MAX, MOVES},
    {"ReduceMean", mc_onnx_op_reduce, 1, 2, REDUCE, MC_REDUCE_MEAN, CALCULATES},
    {"ReduceMin", mc_onnx_op_reduce, 1, 2, REDUCE, MC_REDUCE_MIN, MOVES},
    {"ReduceProd", mc_onnx_op_reduce, 1, 2, REDUCE, MC_ONNX_PRODUCT, CALCULATES},
    {"ReduceSum", mc_onnx_op_reduce, 1, 2, REDUCE, MC_REDUCE_SUM, CALCULATES},
    {"ReduceSumSquare", mc_onnx_op_reduce, 1, 2, REDUCE, MC_ONNX_SUM_SQUARE, CALCULATES},
    {"Relu", mc_onnx_op_function, 1, 1, "", MC_RELU, MOVES},
    {"Reshape", mc_onnx_op_reshape, 2, 2, "allowzero=0|1", 0, MOVES},
    {"Resize", mc_onnx_op_resize, 1, 4, RESIZE, 0, MOVES},
    {"Round", mc_onnx_op_round, 1, 1, "", 0, MOVES},
    {"Scatter", mc_onnx_op_scatter_elements, 3, 3, "axis", 0, MOVES},
    {"ScatterElements", mc_onnx_op_scatter_elements, 3, 3, "axis " SCATTER, 0, MOVES},
    {"ScatterND", mc_onnx_op_scatter_nd, 3, 3, SCATTER, 0, MOVES},
    {"Selu", mc_onnx_op_selu, 1, 1, "alpha gamma", 0, REALS},
    {"SequenceAt", mc_onnx_op_sequence_at, 2, 2, "", 0, MOVES},
    {"Shape", mc_onnx_op_shape, 1, 1, "end start", 0, MOVES},
    {"Sigmoid", mc_onnx_op_function, 1, 1, "", MC_SIGMOID, REALS},
    {"Sign", mc_onnx_op_sign, 1, 1, "", 0, MOVES},
    {"Sin", mc_onnx_op_function, 1, 1, "", MC_SIN, REALS},
    {"Sinh", mc_onnx_op_trigonometric, 1, 1, "", MC_SINH, REALS},
    {"Size", mc_onnx_op_size, 1, 1, "", 0, MOVES},
    {"Slice", mc_onnx_op_slice, 1, 5, "axes ends starts", 0, MOVES},
    {"Softmax", mc_onnx_op_softmax, 1, 1, "axis", MC_SOFTMAX, REALS},
    {"Softplus", mc_onnx_op_function, 1, 1, "", MC_SOFTPLUS, REALS},
    {"Softsign", mc_onnx_op_function, 1, 1, "", MC_SOFTSIGN, REALS},
    {"Split", mc_onnx_op_split, 1, 2, "axis num_outputs split", 0, MOVES},
    {"SplitToSequence", mc_onnx_op_split_to_sequence, 1, 2, "axis keepdims=0|1", 0, MOVES},
    {"Sqrt", mc_onnx_op_function, 1, 1, "", MC_SQRT, REALS},
    {"Squeeze", mc_onnx_op_squeeze, 1, 2, "axes", 0, MOVES},
    {"Sub", mc_onnx_op_arithmetic, 2, 2, "", MC_SUBTRACT, CALCULATES},
    {"Sum", mc_onnx_op_arithmetic, 1, ANY, "", MC_ADD, CALCULATES},
    {"Swish", mc_onnx_op_swish, 1, 1, "alpha", 0, REALS},
    {"Tan", mc_onnx_op_trigonometric, 1, 1, "", MC_TAN, REALS},
    {"Tanh", mc_onnx_op_function, 1, 1, "", MC_TANH, REALS},
    {"ThresholdedRelu", mc_onnx_op_function, 1, 1, "alpha", MC_THRESHOLD_RELU, REALS},
    {"Tile", mc_onnx_op_tile, 2, 3, "", 0, MOVES},
    {"TopK", mc_onnx_op_top_k, 1, 2, "axis k largest=0|1 sorted", 0, COMPARES},
    {"Transpose", mc_onnx_op_transpose, 1, 1, "perm", 0, MOVES},
    {"Trilu", mc_onnx_op_trilu, 1, 2, "upper", 0, MOVES},
    {"Unsqueeze", mc_onnx_op_unsqueeze, 1, 2, "axes", 0, MOVES},
    {"Upsample", mc_onnx_op_resize, 1, 2, "mode=nearest|linear scales", 0, MOVES},
    {"Where", mc_onnx_op_where, 3, 3, "", 0, MOVES},
    {"Xor", mc_onnx_op_compare, 2, 2, "", MC_ONNX_EQUAL | MC_ONNX_NEGATED, MOVES},
};

const mc_onnx_operator *mc_onnx_find_operator(const Onnx__Node *proto) {
    for (size_t i = 0; i < MC_COUNT(operators) && mc_onnx_is_own_domain(proto->domain); i++)
        if (strcmp(operators[i].name, proto->op_type) == 0)
            return &operators[i];
    return NULL;
}
