/* Dense and embedding layers, masking, and the layers that do nothing at inference. */
#include <stdio.h>
#include <string.h>

#include "core/formats/keras/layers/activations.h"
#include "core/formats/keras/layers/classes.h"
#include "core/formats/keras/layers/tensors.h"

static void prepare_dense(mc_keras_layer *layer) {
    mc_keras_declare(layer, "kernel");
    if (mc_keras_flag(layer, "use_bias", true))
        mc_keras_declare(layer, "bias");
    mc_keras_prepare_activation(layer);
}

static mc_value dense(mc_keras_call *call) {
    mc_keras_layer *layer = call->layer;
    int64_t inputs = mc_keras_fixed_dim(call, call->x, -1), units = mc_keras_size(layer, "units");
    mc_value y =
        mc_graph_matmul(call->graph, call->x, mc_keras_weight(layer, "kernel", MC_SHAPE(inputs, units)));
    return mc_keras_activate(
        call, mc_keras_with_optional(call, MC_ADD, y, mc_keras_weight(layer, "bias", MC_SHAPE(units))));
}

static void prepare_einsum_dense(mc_keras_layer *layer) {
    mc_keras_declare(layer, "kernel");
    if (mc_keras_text(layer, "bias_axes", NULL))
        mc_keras_declare(layer, "bias");
    mc_keras_prepare_activation(layer);
}

/* An equation that is a dense layer over the last axes. "abcd,cde->abe" keeps "ab", sums over "cd" and adds
 * "e". */
typedef struct {
    char output[32];
    int summed, added;
} dense_equation;

static bool has_repeated_letter(const char *term) {
    for (const char *letter = term; *letter; letter++)
        if (*letter != '.' && strchr(letter + 1, *letter))
            return true;
    return false;
}

static bool parse_equation(const char *text, dense_equation *equation) {
    char input[32], kernel[32], all_letters[64];
    if (sscanf(text, "%31[a-zA-Z.],%31[a-zA-Z]->%31s", input, kernel, equation->output) != 3)
        return false;
    size_t kept = 0;
    while (input[kept] && input[kept] == equation->output[kept])
        kept++;
    const char *summed = input + kept, *added = equation->output + kept;
    equation->summed = (int)strlen(summed);
    equation->added = (int)strlen(added);
    snprintf(all_letters, sizeof all_letters, "%s%s", input, added);
    return kept > 0 && *summed && *added && strlen(kernel) <= MC_MAX_RANK &&
           !has_repeated_letter(all_letters) && strncmp(kernel, summed, strlen(summed)) == 0 &&
           strcmp(kernel + strlen(summed), added) == 0;
}

/* Keras's bias has the output's axes from the first of bias_axes on, with size 1 for those that it leaves
 * out. */
static mc_value einsum_bias(mc_keras_call *call, mc_value y, const char *output) {
    const char *axes = mc_keras_text(call->layer, "bias_axes", NULL);
    if (!axes)
        return MC_NO_VALUE;
    const char *letters = output + strcspn(output, axes);
    int rank = (int)strlen(letters);
    if (rank > MC_MAX_RANK)
        return mc_keras_refuse(call->layer, "its bias has more than %d axes", MC_MAX_RANK);
    mc_shape shape = {.rank = rank};
    for (int i = 0; i < rank; i++)
        shape.dims[i] = strchr(axes, letters[i]) ? mc_keras_fixed_dim(call, y, i - rank) : 1;
    return mc_keras_weight(call->layer, "bias", shape);
}

static mc_value einsum_dense(mc_keras_call *call) {
    mc_keras_layer *layer = call->layer;
    const char *text = mc_keras_text(layer, "equation", "");
    mc_shape output =
        mc_keras_to_shape(layer, json_object_get(layer->config, "output_shape"), "output_shape");
    dense_equation equation;
    if (!parse_equation(text, &equation) || output.rank < equation.added)
        return mc_keras_refuse(layer,
                               "the equation '%.40s' is not supported. The kernel must have the input's last "
                               "axes and then the new ones, in order, as in 'abc,cde->abde'",
                               text);

    mc_shape kernel_shape = {0}, added = {0};
    for (int axis = -equation.summed; axis < 0; axis++)
        kernel_shape.dims[kernel_shape.rank++] = mc_keras_fixed_dim(call, call->x, axis);
    for (int axis = output.rank - equation.added; axis < output.rank; axis++)
        kernel_shape.dims[kernel_shape.rank++] = added.dims[added.rank++] = output.dims[axis];

    mc_value x = mc_keras_merge_axes(call, call->x, mc_keras_axis(call, call->x, -equation.summed),
                                     mc_keras_rank(call, call->x));
    mc_value kernel = mc_graph_reshape(call->graph, mc_keras_weight(layer, "kernel", kernel_shape),
                                       MC_SHAPE(mc_keras_dim(call, x, -1), MC_DYNAMIC));
    mc_value y = mc_keras_split_axis(call, mc_graph_matmul(call->graph, x, kernel), -1, added);
    return mc_keras_activate(call,
                             mc_keras_with_optional(call, MC_ADD, y, einsum_bias(call, y, equation.output)));
}

static void prepare_embedding(mc_keras_layer *layer) {
    mc_keras_declare(layer, "embeddings");
}

static mc_value embedding(mc_keras_call *call) {
    mc_keras_layer *layer = call->layer;
    int64_t ids = mc_keras_size(layer, "input_dim"), width = mc_keras_size(layer, "output_dim");
    if (mc_keras_flag(layer, "mask_zero", false))
        call->output_mask = mc_keras_differs(call, call->x, 0);
    return mc_graph_gather(call->graph, mc_keras_weight(layer, "embeddings", MC_SHAPE(ids, width)), call->x,
                           0);
}

static mc_value masking(mc_keras_call *call) {
    float padding = mc_keras_real(call->layer, "mask_value", 0);
    unsigned features = 1U << mc_keras_axis(call, call->x, -1);
    call->output_mask = mc_graph_reduce(call->graph, mc_keras_differs(call, call->x, padding), MC_REDUCE_MAX,
                                        features, false);
    if (padding == 0)
        return call->x;
    return mc_graph_binary(call->graph, MC_GATE, call->x, mc_keras_expand(call, call->output_mask, -1));
}

static mc_value identity(mc_keras_call *call) {
    return call->x;
}

const mc_keras_class mc_keras_core_classes[] = {
    {"Dense", prepare_dense, dense, .keeps_mask = true},
    {"EinsumDense", prepare_einsum_dense, .translate = einsum_dense},
    {"Embedding", prepare_embedding, .translate = embedding},
    {"Masking", .translate = masking},
    {"Identity TFDIdentity ActivityRegularization GaussianNoise", .translate = identity, .keeps_mask = true},
    {MC_KERAS_AUGMENTATIONS, .translate = identity},
    {"TFOpLambda SlicingOpLambda TensorFlowOpLayer", mc_keras_prepare_operation,
     .translate = mc_keras_translate_operation},
    {0},
};
