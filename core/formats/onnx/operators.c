#include "core/formats/onnx/operators.h"

#include "core/base/sizes.h"
#include "core/formats/onnx/walk.h"

#include <string.h>

#define FIXED MC_ONNX_NO_SIZES
#define FOLDS MC_ONNX_FOLDS_SIZES
#define READS MC_ONNX_READS_SIZES

#define CAST "saturate round_mode"
#define RANDOM "dtype seed"
#define REDUCE "axes keepdims=0|1 noop_with_empty_axes=0|1"
#define WINDOW "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations kernel_shape pads strides"
#define RESIZE                                                                                               \
    "antialias=0 axes "                                                                                      \
    "coordinate_transformation_mode=half_pixel|pytorch_half_pixel|align_corners|asymmetric "                 \
    "cubic_coeff_a exclude_outside extrapolation_value keep_aspect_ratio_policy=stretch "                    \
    "mode=nearest|linear "                                                                                   \
    "nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil"
#define RECURRENT                                                                                            \
    "activation_alpha activation_beta activations direction=forward|reverse|bidirectional hidden_size "      \
    "layout=0|1"

static const mc_onnx_operator operators[] = {
    {"Abs", mc_onnx_op_function, 1, "", MC_ABS, FIXED},
    {"Add", mc_onnx_op_arithmetic, 2, "", MC_ADD, FOLDS},
    {"And", mc_onnx_op_arithmetic, 2, "", MC_MINIMUM, FIXED},
    {"Attention", mc_onnx_op_attention, 3,
     "is_causal=0|1 kv_num_heads q_num_heads qk_matmul_output_mode scale softcap=0 softmax_precision", 0,
     FIXED},
    {"AveragePool", mc_onnx_op_pool, 1, WINDOW " ceil_mode=0|1 count_include_pad=0|1", MC_REDUCE_MEAN, FIXED},
    {"BatchNormalization", mc_onnx_op_batch_norm, 5, "epsilon momentum spatial=1 training_mode", 0, FIXED},
    {"Bernoulli", mc_onnx_op_bernoulli, 1, RANDOM, 0, FIXED},
    {"Cast", mc_onnx_op_cast, 1, CAST " to", 0, READS},
    {"CastLike", mc_onnx_op_cast, 2, CAST, 0, READS},
    {"Ceil", mc_onnx_op_ceil, 1, "", 0, FIXED},
    {"Celu", mc_onnx_op_celu, 1, "alpha", 0, FIXED},
    {"Clip", mc_onnx_op_clip, 1, "max min", 0, FIXED},
    {"Concat", mc_onnx_op_concat, 1, "axis", 0, FOLDS},
    {"Constant", mc_onnx_op_constant, 0, "value value_float value_floats value_int value_ints", 0, FIXED},
    {"ConstantOfShape", mc_onnx_op_constant_of_shape, 1, "value", 0, FOLDS},
    {"Conv", mc_onnx_op_conv, 2, WINDOW " group", 0, FIXED},
    {"ConvTranspose", mc_onnx_op_conv_transpose, 2,
     "auto_pad=NOTSET|VALID dilations group kernel_shape output_padding pads strides", 0, FIXED},
    {"Cos", mc_onnx_op_function, 1, "", MC_COS, FIXED},
    {"DepthToSpace", mc_onnx_op_depth_to_space, 1, "blocksize mode=DCR|CRD", 0, FIXED},
    {"Div", mc_onnx_op_arithmetic, 2, "", MC_DIVIDE, FOLDS},
    {"Dropout", mc_onnx_op_dropout, 1, "ratio seed", 0, FIXED},
    {"Einsum", mc_onnx_op_einsum, 1, "equation", 0, FIXED},
    {"Elu", mc_onnx_op_function, 1, "alpha", MC_ELU, FIXED},
    {"Equal", mc_onnx_op_compare, 2, "", MC_ONNX_EQUAL, FOLDS},
    {"Erf", mc_onnx_op_function, 1, "", MC_ERF, FIXED},
    {"Erfc", mc_onnx_op_erfc, 1, "", 0, FIXED},
    {"Exp", mc_onnx_op_function, 1, "", MC_EXP, FIXED},
    {"Expand", mc_onnx_op_expand, 2, "", 0, READS},
    {"Flatten", mc_onnx_op_flatten, 1, "axis", 0, FOLDS},
    {"Floor", mc_onnx_op_function, 1, "", MC_FLOOR, FIXED},
    {"GRU", mc_onnx_op_recurrent, 3, RECURRENT " linear_before_reset", MC_CELL_GRU, READS},
    {"Gather", mc_onnx_op_gather, 2, "axis", 0, FOLDS},
    {"GatherND", mc_onnx_op_gather_nd, 2, "batch_dims=0", 0, FIXED},
    {"Gelu", mc_onnx_op_gelu, 1, "approximate=none|tanh", 0, FIXED},
    {"Gemm", mc_onnx_op_gemm, 2, "alpha beta transA transB", 0, FIXED},
    {"GlobalAveragePool", mc_onnx_op_global_pool, 1, "", MC_REDUCE_MEAN, FIXED},
    {"GlobalMaxPool", mc_onnx_op_global_pool, 1, "", MC_REDUCE_MAX, FIXED},
    {"Greater", mc_onnx_op_compare, 2, "", MC_ONNX_SWAPPED, FIXED},
    {"GreaterOrEqual", mc_onnx_op_compare, 2, "", MC_ONNX_NEGATED, FIXED},
    {"GroupNormalization", mc_onnx_op_group_norm, 3, "epsilon num_groups stash_type", 0, FIXED},
    {"HardSigmoid", mc_onnx_op_function, 1, "alpha beta", MC_HARD_SIGMOID, FIXED},
    {"HardSwish", mc_onnx_op_function, 1, "", MC_HARD_SILU, FIXED},
    {"Identity", mc_onnx_op_identity, 1, "", 0, FOLDS},
    {"If", mc_onnx_op_if, 1, "else_branch then_branch", 0, FIXED},
    {"InstanceNormalization", mc_onnx_op_instance_norm, 3, "epsilon", 0, FIXED},
    {"IsNaN", mc_onnx_op_is_nan, 1, "", 0, FIXED},
    {"LSTM", mc_onnx_op_recurrent, 3, RECURRENT " input_forget=0", MC_CELL_LSTM, READS},
    {"LayerNormalization", mc_onnx_op_layer_norm, 2, "axis epsilon stash_type", 0, FIXED},
    {"LeakyRelu", mc_onnx_op_function, 1, "alpha", MC_LEAKY_RELU, FIXED},
    {"Less", mc_onnx_op_compare, 2, "", 0, FIXED},
    {"LessOrEqual", mc_onnx_op_compare, 2, "", MC_ONNX_SWAPPED | MC_ONNX_NEGATED, FIXED},
    {"Log", mc_onnx_op_function, 1, "", MC_LOG, FIXED},
    {"LogSoftmax", mc_onnx_op_softmax, 1, "axis", MC_LOG_SOFTMAX, FIXED},
    {"LpNormalization", mc_onnx_op_lp_norm, 1, "axis p=1|2", 0, FIXED},
    {"MatMul", mc_onnx_op_matmul, 2, "", 0, FIXED},
    {"Max", mc_onnx_op_arithmetic, 1, "", MC_MAXIMUM, FOLDS},
    {"MaxPool", mc_onnx_op_pool, 1, WINDOW " ceil_mode=0|1 storage_order", MC_REDUCE_MAX, FIXED},
    {"Mean", mc_onnx_op_mean, 1, "", MC_ADD, FIXED},
    {"Min", mc_onnx_op_arithmetic, 1, "", MC_MINIMUM, FOLDS},
    {"Mish", mc_onnx_op_function, 1, "", MC_MISH, FIXED},
    {"Mod", mc_onnx_op_mod, 2, "fmod", 0, FIXED},
    {"Mul", mc_onnx_op_arithmetic, 2, "", MC_MULTIPLY, FOLDS},
    {"Neg", mc_onnx_op_neg, 1, "", 0, FIXED},
    {"Not", mc_onnx_op_not, 1, "", 0, FIXED},
    {"Or", mc_onnx_op_arithmetic, 2, "", MC_MAXIMUM, FIXED},
    {"PRelu", mc_onnx_op_arithmetic, 2, "", MC_PRELU, FIXED},
    {"Pad", mc_onnx_op_pad, 1, "mode=constant|edge|reflect|wrap pads value", 0, FIXED},
    {"Pow", mc_onnx_op_arithmetic, 2, "", MC_POWER, FIXED},
    {"RMSNormalization", mc_onnx_op_rms_norm, 2, "axis epsilon stash_type", 0, FIXED},
    {"RNN", mc_onnx_op_recurrent, 3, RECURRENT, MC_CELL_SIMPLE, READS},
    {"RandomUniform", mc_onnx_op_uniform, 0, RANDOM " high low shape", 0, FIXED},
    {"RandomUniformLike", mc_onnx_op_uniform, 1, RANDOM " high low", 0, FIXED},
    {"Range", mc_onnx_op_range, 3, "stash_type", 0, FOLDS},
    {"Reciprocal", mc_onnx_op_reciprocal, 1, "", 0, FIXED},
    {"ReduceL1", mc_onnx_op_reduce, 1, REDUCE, MC_ONNX_L1, FIXED},
    {"ReduceL2", mc_onnx_op_reduce, 1, REDUCE, MC_ONNX_L2, FIXED},
    {"ReduceLogSumExp", mc_onnx_op_reduce, 1, REDUCE, MC_ONNX_LOG_SUM_EXP, FIXED},
    {"ReduceMax", mc_onnx_op_reduce, 1, REDUCE, MC_REDUCE_MAX, FIXED},
    {"ReduceMean", mc_onnx_op_reduce, 1, REDUCE, MC_REDUCE_MEAN, FIXED},
    {"ReduceMin", mc_onnx_op_reduce, 1, REDUCE, MC_REDUCE_MIN, FIXED},
    {"ReduceProd", mc_onnx_op_reduce_prod, 1, REDUCE, 0, FOLDS},
    {"ReduceSum", mc_onnx_op_reduce, 1, REDUCE, MC_REDUCE_SUM, FIXED},
    {"ReduceSumSquare", mc_onnx_op_reduce, 1, REDUCE, MC_ONNX_SUM_SQUARE, FIXED},
    {"Relu", mc_onnx_op_function, 1, "", MC_RELU, FIXED},
    {"Reshape", mc_onnx_op_reshape, 2, "allowzero=0|1", 0, READS},
    {"Resize", mc_onnx_op_resize, 1, RESIZE, 0, FIXED},
    {"Selu", mc_onnx_op_selu, 1, "alpha gamma", 0, FIXED},
    {"SequenceAt", mc_onnx_op_sequence_at, 2, "", 0, FIXED},
    {"Shape", mc_onnx_op_shape, 1, "end start", 0, FOLDS},
    {"Sigmoid", mc_onnx_op_function, 1, "", MC_SIGMOID, FIXED},
    {"Sign", mc_onnx_op_sign, 1, "", 0, FIXED},
    {"Sin", mc_onnx_op_function, 1, "", MC_SIN, FIXED},
    {"Size", mc_onnx_op_size, 1, "", 0, FOLDS},
    {"Slice", mc_onnx_op_slice, 1, "axes ends starts", 0, READS},
    {"Softmax", mc_onnx_op_softmax, 1, "axis", MC_SOFTMAX, FIXED},
    {"Softplus", mc_onnx_op_function, 1, "", MC_SOFTPLUS, FIXED},
    {"Softsign", mc_onnx_op_function, 1, "", MC_SOFTSIGN, FIXED},
    {"Split", mc_onnx_op_split, 1, "axis num_outputs split", 0, FOLDS},
    {"SplitToSequence", mc_onnx_op_split_to_sequence, 1, "axis keepdims=0|1", 0, FIXED},
    {"Sqrt", mc_onnx_op_function, 1, "", MC_SQRT, FIXED},
    {"Squeeze", mc_onnx_op_squeeze, 1, "axes", 0, FOLDS},
    {"Sub", mc_onnx_op_arithmetic, 2, "", MC_SUBTRACT, FOLDS},
    {"Sum", mc_onnx_op_arithmetic, 1, "", MC_ADD, FIXED},
    {"Swish", mc_onnx_op_swish, 1, "alpha", 0, FIXED},
    {"Tanh", mc_onnx_op_function, 1, "", MC_TANH, FIXED},
    {"ThresholdedRelu", mc_onnx_op_function, 1, "alpha", MC_THRESHOLD_RELU, FIXED},
    {"Tile", mc_onnx_op_tile, 2, "", 0, FIXED},
    {"Transpose", mc_onnx_op_transpose, 1, "perm", 0, FOLDS},
    {"Trilu", mc_onnx_op_trilu, 1, "upper", 0, FIXED},
    {"Unsqueeze", mc_onnx_op_unsqueeze, 1, "axes", 0, FOLDS},
    {"Upsample", mc_onnx_op_resize, 1, "mode=nearest|linear scales", 0, FIXED},
    {"Where", mc_onnx_op_where, 3, "", 0, FOLDS},
    {"Xor", mc_onnx_op_compare, 2, "", MC_ONNX_EQUAL | MC_ONNX_NEGATED, FIXED},
};

const mc_onnx_operator *mc_onnx_find_operator(const Onnx__Node *proto) {
    for (size_t i = 0; i < MC_COUNT(operators) && mc_onnx_is_own_domain(proto->domain); i++)
        if (strcmp(operators[i].name, proto->op_type) == 0)
            return &operators[i];
    return NULL;
}
