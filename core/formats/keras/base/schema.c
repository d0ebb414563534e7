#include "core/formats/keras/base/schema.h"

#include <string.h>

#include "core/base/sizes.h"
#include "core/formats/keras/base/json.h"

/* Any layer may have these. The shapes repeat that of the input. */
static const char common_options[] = "name trainable dtype batch_input_shape";
static const char common_harmless[] = "dynamic autocast seed rng_type input_shape input_dim input_length";
static const char harmless_endings[] = "_initializer _regularizer _constraint";

/* A .keras file has the LoRA weights merged into the kernel, and weights.c refuses an .h5 file. */
#define LORA "lora_rank lora_alpha "
#define CONVOLUTION "kernel_size strides padding data_format dilation_rate activation use_bias "
#define CELL                                                                                                 \
    "units activation recurrent_activation use_bias dropout recurrent_dropout implementation reset_after "
#define SEQUENCE                                                                                             \
    "return_sequences return_state go_backwards stateful unroll time_major zero_output_for_mask "            \
    "num_constants "
#define VOCABULARY "vocabulary vocabulary_size idf_weights max_tokens pad_to_max_tokens output_mode encoding "
#define RECURRENT_HARMLESS "unit_forget_bias use_cudnn enable_caching_device"
#define MULTI_HEAD_ARGUMENTS                                                                                 \
    "value key query_mask value_mask key_mask attention_mask return_attention_scores training "              \
    "use_causal_mask"
#define KEEPS .integers = MC_KERAS_KEEPS_INTEGERS

static const mc_keras_schema schemas[] = {
    /* Models. A sparse or ragged input means the same as a dense one, when inputs are computed alone. */
    {"Sequential Pipeline", "layers build_input_shape", .arguments = "training mask", .takes_raw = true},
    {"Functional Model", "layers input_layers output_layers", .arguments = "training mask",
     .takes_list = true, .takes_raw = true},
    {"InputLayer", "batch_shape", .harmless = "sparse ragged optional", .takes_raw = true},
    {"TimeDistributed", "layer", .arguments = "training mask"},

    {"Dense", "units activation use_bias quantization_config", LORA, .arguments = "training"},
    {"EinsumDense", "equation output_shape bias_axes activation quantization_config", LORA,
     .arguments = "training"},
    {"Embedding", "input_dim output_dim mask_zero quantization_config", .harmless = LORA},
    {"Masking", "mask_value", KEEPS},
    {"Identity TFDIdentity", KEEPS, .keeps_levels = true},
    {"ActivityRegularization", .harmless = "l1 l2", KEEPS},

    {"Activation", "activation", KEEPS},
    {"ReLU", "max_value negative_slope threshold", KEEPS},
    {"LeakyReLU", .options = "alpha negative_slope"},
    {"ELU", .options = "alpha"},
    {"ThresholdedReLU", .options = "theta"},
    {"PReLU", .options = "shared_axes"},
    {"Softmax", "axis robust_masking", .arguments = "mask", .takes_any_mask = true},

    {"Dropout AlphaDropout GaussianDropout", "rate noise_shape", .arguments = "training", KEEPS},
    {"SpatialDropout1D SpatialDropout2D SpatialDropout3D", "rate data_format", "noise_shape", "training",
     KEEPS},

    {"Conv1D Conv2D Conv3D Convolution1D Convolution2D Convolution3D", CONVOLUTION "filters groups",
     .harmless = LORA "rank"},
    {"DepthwiseConv1D DepthwiseConv2D", CONVOLUTION "depth_multiplier", .harmless = "filters groups rank"},
    {"SeparableConv1D SeparableConv2D", CONVOLUTION "filters depth_multiplier", .harmless = "groups rank"},
    {"Conv1DTranspose Conv2DTranspose Conv3DTranspose", CONVOLUTION "filters output_padding",
     .harmless = "groups rank"},
    {"MaxPooling1D MaxPooling2D MaxPooling3D MaxPool1D MaxPool2D MaxPool3D",
     "pool_size strides padding data_format", KEEPS},
    {"AveragePooling1D AveragePooling2D AveragePooling3D AvgPool1D AvgPool2D AvgPool3D",
     "pool_size strides padding data_format", .integers = MC_KERAS_AVERAGES_INTEGERS},
    {"GlobalMaxPooling1D GlobalMaxPooling2D GlobalMaxPooling3D", "data_format keepdims", KEEPS},
    {"GlobalAveragePooling1D GlobalAveragePooling2D GlobalAveragePooling3D", "data_format keepdims",
     .arguments = "mask", .integers = MC_KERAS_AVERAGES_INTEGERS},

    {"BatchNormalization BatchNormalizationV1 BatchNormalizationV2 SyncBatchNormalization",
     "axis epsilon center scale renorm virtual_batch_size",
     "momentum renorm_clipping renorm_momentum synchronized fused adjustment", "training mask",
     .differs_in_training = true},
    {"LayerNormalization", .options = "axis epsilon center scale rms_scaling"},
    {"GroupNormalization", .options = "groups axis epsilon center scale"},
    {"RMSNormalization", .options = "axis epsilon"},
    {"UnitNormalization", .options = "axis"},
    {"Normalization", .options = "axis mean variance invert"},
    {"Rescaling", .options = "scale offset"},

    /* A sparse or ragged output means the same as a dense one. Only a hash has a salt, and it is never taken.
     */
    {"StringLookup IntegerLookup", VOCABULARY "invert num_oov_indices mask_token oov_token oov_method",
     "sparse salt vocabulary_dtype has_input_vocabulary", .takes_raw = true, .gives_categories = true},
    {"TextVectorization", VOCABULARY "standardize split ngrams output_sequence_length",
     "sparse ragged has_input_vocabulary", .takes_raw = true, .gives_categories = true},
    {"CategoryEncoding", "num_tokens output_mode", "sparse", .gives_categories = true},
    {"Discretization", "bin_boundaries num_bins output_mode", "sparse epsilon", .gives_categories = true},
    {"HashedCrossing", "num_bins output_mode", "sparse", .takes_list = true, .gives_categories = true},

    {"Add Subtract Multiply", .integers = MC_KERAS_COMPUTES_INTEGERS, .takes_list = true},
    {"Dot", "axes normalize", .integers = MC_KERAS_COMPUTES_INTEGERS, .takes_list = true},
    {"Average", .integers = MC_KERAS_AVERAGES_INTEGERS, .takes_list = true},
    {"Maximum Minimum", KEEPS, .takes_list = true},
    {"Concatenate TFDConcat", "axis", KEEPS, .takes_list = true},

    {"Flatten", "data_format", KEEPS, .keeps_levels = true},
    {"Reshape", "target_shape", KEEPS, .keeps_levels = true},
    {"Permute", "dims", KEEPS, .keeps_levels = true},
    {"RepeatVector", "n", KEEPS},
    {"ZeroPadding1D ZeroPadding2D ZeroPadding3D", "padding data_format", KEEPS, .keeps_levels = true},
    {"Cropping1D Cropping2D Cropping3D", "cropping data_format", KEEPS, .keeps_levels = true},
    {"UpSampling1D UpSampling2D UpSampling3D", "size data_format interpolation", KEEPS, .keeps_levels = true},

    /* The fill applies only to the padding, which is refused. */
    {"Resizing", "height width interpolation crop_to_aspect_ratio pad_to_aspect_ratio antialias data_format",
     .harmless = "fill_mode fill_value bounding_box_format", .keeps_levels = true},
    {"CenterCrop", "height width data_format", .harmless = "bounding_box_format", .keeps_levels = true},
    {"RandomCrop", "height width data_format", "bounding_box_format", "training", .differs_in_training = true,
     .keeps_levels = true},
    {"GaussianNoise " MC_KERAS_AUGMENTATIONS, .harmless = "*", .arguments = "training",
     .differs_in_training = true, .keeps_levels = true},

    {"LSTM GRU SimpleRNN CuDNNLSTM CuDNNGRU", CELL SEQUENCE, RECURRENT_HARMLESS,
     "initial_state mask training", .takes_list = true, .takes_any_mask = true},
    {"RNN", SEQUENCE "cell", .arguments = "initial_state mask training", .takes_list = true,
     .takes_any_mask = true},
    {"Bidirectional", "layer backward_layer merge_mode", .arguments = "initial_state mask training",
     .takes_list = true, .takes_any_mask = true},
    {"LSTMCell GRUCell SimpleRNNCell", CELL, .harmless = RECURRENT_HARMLESS},
    {"StackedRNNCells", .options = "cells"},

    {"MultiHeadAttention",
     "num_heads key_dim value_dim dropout use_bias output_shape attention_axes use_gate sliding_window",
     "query_shape key_shape value_shape flash_attention softmax_robust_masking",
     .arguments = MULTI_HEAD_ARGUMENTS},
    {"GroupedQueryAttention GroupQueryAttention",
     "num_query_heads num_key_value_heads head_dim dropout use_bias use_gate sliding_window",
     "flash_attention", .arguments = MULTI_HEAD_ARGUMENTS},
    {"Attention AdditiveAttention", "use_scale score_mode dropout causal",
     .arguments = "mask training return_attention_scores use_causal_mask", .takes_list = true},
};

const mc_keras_schema *mc_keras_schema_of(const char *class_name) {
    static const mc_keras_schema without_options;
    for (size_t i = 0; i < MC_COUNT(schemas); i++)
        if (mc_keras_among(class_name, schemas[i].classes))
            return &schemas[i];
    return &without_options;
}

bool mc_keras_schema_has_option(const mc_keras_schema *schema, const char *key) {
    const char *ending = strrchr(key, '_');
    if (ending && mc_keras_among(ending, harmless_endings))
        return true;
    return mc_keras_among(key, common_options) || mc_keras_among(key, common_harmless) ||
           mc_keras_among(key, schema->options) || mc_keras_among(key, schema->harmless) ||
           mc_keras_among("*", schema->harmless);
}
