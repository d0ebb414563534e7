/* The preprocessing layers that turn numbers into categories, and categories into vectors. */
#include "core/formats/keras/layers/categories.h"

#include <math.h>
#include <stdlib.h>

#include "core/formats/keras/layers/classes.h"
#include "core/formats/keras/layers/tensors.h"
#include "core/graph/numbers.h"

mc_keras_output_mode mc_keras_read_output_mode(mc_keras_layer *layer) {
    const char *name = mc_keras_text(layer, "output_mode", "int");
    if (mc_keras_among(name, "binary")) /* these two are the names in TensorFlow 2.5 and before */
        return MC_KERAS_MULTI_HOT;
    if (mc_keras_among(name, "tf-idf"))
        return MC_KERAS_TF_IDF;
    return (mc_keras_output_mode)mc_keras_choice(
        layer, "output_mode", (const char *[]){"int", "one_hot", "multi_hot", "count", "tf_idf", NULL});
}

/* 0, 1, ... count - 1 */
static mc_value count_up_to(mc_keras_call *call, int64_t count) {
    if (count >= MC_EXACT_INTEGER_LIMIT)
        return mc_keras_refuse(call->layer, "it has %jd categories; the limit is 2^24", (intmax_t)count);
    mc_value ones = mc_graph_fill(call->graph, MC_SHAPE(count), 1);
    return mc_keras_with_number(call, MC_SUBTRACT, mc_graph_cumulative_sum(call->graph, ones, 0), 1);
}

mc_value mc_keras_encode_indices(mc_keras_call *call, mc_value indices, int64_t depth) {
    mc_keras_output_mode mode = mc_keras_read_output_mode(call->layer);
    call->output_dtype = mode == MC_KERAS_INT ? MC_KERAS_INT64 : MC_KERAS_FLOAT32;
    if (mode == MC_KERAS_INT)
        return indices;
    int rank = mc_keras_rank(call, indices);
    if (mode != MC_KERAS_ONE_HOT && rank != 2)
        return mc_keras_refuse(call->layer,
                               "this output_mode needs one list of values for each input; give the input the "
                               "shape (1,) for a single value");
    bool is_single = rank > 1 && mc_keras_dim(call, indices, -1) == 1;
    mc_value column = is_single ? indices : mc_keras_expand(call, indices, -1);
    mc_value one_hot = mc_graph_binary(call->graph, MC_EQUAL, column, count_up_to(call, depth));
    if (mode == MC_KERAS_ONE_HOT || is_single)
        return one_hot;
    return mc_graph_reduce(call->graph, one_hot, mode == MC_KERAS_MULTI_HOT ? MC_REDUCE_MAX : MC_REDUCE_SUM,
                           1U << 1, false);
}

static void prepare_without_idf(mc_keras_layer *layer) {
    if (mc_keras_read_output_mode(layer) == MC_KERAS_TF_IDF)
        mc_keras_refuse(layer, "tf-idf is supported only in TextVectorization and the lookup layers");
}

/* Keras 2 fails on an index out of range. Keras 3 ignores it, unless it is to count a negative one. */
static mc_value category_encoding(mc_keras_call *call) {
    int64_t depth = mc_keras_size(call->layer, "num_tokens");
    mc_value indices = mc_keras_cast(call->graph, call->x, call->inputs[0].dtype, MC_KERAS_INT64);
    if (call->version < MC_KERAS(3, 0))
        indices = mc_graph_require_range(call->graph, indices, indices, 0, (float)(depth - 1),
                                         "CategoryEncoding takes indices from 0 to num_tokens - 1");
    else if (mc_keras_read_output_mode(call->layer) != MC_KERAS_ONE_HOT)
        indices = mc_graph_require_range(call->graph, indices, indices, 0, INFINITY,
                                         "CategoryEncoding takes no negative index");
    return mc_keras_encode_indices(call, indices, depth);
}

/* After adapt(), Keras 2 saves a summary of the data in place of the boundaries. */
static void prepare_discretization(mc_keras_layer *layer) {
    prepare_without_idf(layer);
    if (mc_keras_json_get(layer->config, "bin_boundaries"))
        return;
    if (layer->reader->version >= MC_KERAS(3, 0))
        mc_keras_refuse(layer, "it has no bin_boundaries; call adapt() before saving the model");
    mc_keras_declare_statistic(layer, "summary");
}

/* Fills in `count` quantiles, `step` apart, of ascending values with weights. The precision of each step is
 * Keras's, since data often lie exactly on a boundary. */
static void find_quantiles(const float *values, const float *weights, size_t size, double step,
                           float *quantiles, size_t count) {
    float total = 0, below = weights[0]; /* the weight of values[0..at] */
    for (size_t i = 0; i < size; i++)
        total += weights[i];
    size_t at = 0;
    for (size_t i = 0; i < count; i++) {
        double share = step + (double)i * step;
        while (at + 1 < size && (double)((below + weights[at + 1]) / total) <= share)
            below += weights[++at];
        double start = below / total;
        quantiles[i] = values[at];
        if (at + 1 < size && share > start) {
            double end = (below + weights[at + 1]) / total;
            quantiles[i] =
                (float)(((double)values[at + 1] - values[at]) / (end - start) * (share - start) + values[at]);
        }
    }
}

/* The summary is [2, size]: values and their weights. With fewer values than bins, they are the boundaries.
 */
static mc_value boundaries_from_summary(mc_keras_call *call) {
    mc_shape shape = mc_keras_slot_array(call->layer, "summary")->shape;
    int64_t size = shape.dims[1];
    const float *values =
        mc_graph_data(call->graph, mc_keras_weight(call->layer, "summary", MC_SHAPE(2, size)));
    if (!values || size == 0)
        return mc_keras_refuse(call->layer, "it has no bin_boundaries; call adapt() before saving the model");
    double step = 1.0 / (double)mc_keras_size(call->layer, "num_bins");
    if ((double)size * step < 1)
        return mc_graph_constant(call->graph, MC_SHAPE(size - 1), values);
    size_t count = (size_t)ceil(1 / step) - 1;
    float *boundaries = calloc(count + 1, sizeof *boundaries);
    if (!boundaries)
        return mc_graph_fail(call->graph, MC_NO_MEMORY, "out of memory");
    find_quantiles(values, values + size, (size_t)size, step, boundaries, count);
    return mc_graph_adopt(call->graph, MC_SHAPE((int64_t)count), boundaries);
}

/* A value's bin is the number of boundaries that are not above it. */
static mc_value discretization(mc_keras_call *call) {
    json_t *given = mc_keras_json_get(call->layer->config, "bin_boundaries");
    mc_value boundaries = given ? mc_keras_unpack(call->layer, given).value : boundaries_from_summary(call);
    mc_keras_expect_rank(call, boundaries, 1);
    int64_t count = mc_keras_dim(call, boundaries, 0);
    if (count == 0)
        return mc_keras_encode_indices(call, mc_keras_fill_like(call, call->x, 0), 1);
    mc_value above = mc_graph_binary(call->graph, MC_LESS, mc_keras_expand(call, call->x, -1), boundaries);
    mc_value bins = mc_graph_reduce(call->graph, mc_keras_not(call, above), MC_REDUCE_SUM,
                                    1U << mc_keras_axis(call, above, -1), false);
    return mc_keras_encode_indices(call, bins, count + 1);
}

static mc_value hashed_crossing(mc_keras_call *call) {
    int64_t bins = mc_keras_size(call->layer, "num_bins");
    bool has_no_axis = mc_keras_rank(call, call->x) == 1;
    for (size_t i = 0; i < call->input_count; i++) {
        mc_value x = call->inputs[i].value;
        if (mc_keras_is_float(call->inputs[i].dtype) || (!has_no_axis && mc_keras_dim(call, x, -1) != 1))
            return mc_keras_refuse(call->layer, "it crosses single integers only");
        call->inputs[i].value = has_no_axis ? mc_keras_expand(call, x, -1) : x;
    }
    mc_value indices = mc_graph_hashed_cross(call->graph, mc_keras_concatenate_inputs(call, -1), bins);
    return mc_keras_encode_indices(call, has_no_axis ? mc_keras_squeeze(call, indices, 1U << 1) : indices,
                                   bins);
}

/* FeatureSpace joins its features with this, which ignores masks. */
static mc_value join_features(mc_keras_call *call) {
    return mc_keras_concatenate_inputs(
        call, mc_keras_axis(call, call->x, mc_keras_integer(call->layer, "axis", -1)));
}

const mc_keras_class mc_keras_category_classes[] = {
    {"CategoryEncoding", prepare_without_idf, .translate = category_encoding},
    {"Discretization", prepare_discretization, .translate = discretization},
    {"HashedCrossing", prepare_without_idf, .translate = hashed_crossing},
    {"TFDConcat", .translate = join_features},
    {0},
};
