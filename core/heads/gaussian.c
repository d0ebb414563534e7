/* A regression that predicts its own noise (Kendall and Gal, 2017). Each target is a position with two
 * entries: the predicted mean, and the predicted variance. */
#include <math.h>

#include "core/heads/head.h"

static bool predicts_noise(const mc_output_facts *output) {
    return output->noise_form != MC_NOISE_NONE;
}

static mc_value variance_of(mc_graph *graph, mc_value noise, mc_noise_form form) {
    if (form == MC_NOISE_LOG_VARIANCE)
        return mc_graph_activation(graph, noise, (mc_activation){.kind = MC_EXP});
    return form == MC_NOISE_STD ? mc_graph_binary(graph, MC_MULTIPLY, noise, noise) : noise;
}

static mc_value connect(mc_graph *graph, const mc_output_facts *output) {
    mc_value entries[] = {output->ending.value, variance_of(graph, output->noise, output->noise_form)};
    mc_shape mean = mc_graph_shape(graph, entries[0]), noise = mc_graph_shape(graph, entries[1]);
    if (mc_shape_count(&mean) != mc_shape_count(&noise) ||
        mc_shape_is_dynamic(&mean) != mc_shape_is_dynamic(&noise))
        return mc_graph_fail(graph, MC_INVALID, "the mean has the shape %s, but its noise has the shape %s",
                             mc_shape_format(&mean).text, mc_shape_format(&noise).text);
    entries[0] = mc_with_batch_axis(graph, entries[0]);
    mean = mc_graph_shape(graph, entries[0]);
    for (size_t i = 0; i < MC_COUNT(entries); i++)
        entries[i] = mc_with_unit_axis(graph, mc_graph_reshape(graph, entries[i], mean), mean.rank);
    return mc_graph_concat(graph, entries, MC_COUNT(entries), -1);
}

static mc_shape targets(const mc_shape *tensor) {
    return mc_shape_without(tensor, tensor->rank - 1);
}

static const mc_field aleatoric_std = {
    "aleatoric_std",          MC_FIELD_FLOAT,        MC_BY_VALUE, "The root of the mean predicted variance",
    MC_STORED(aleatoric_std), .is_uncertainty = true};
static const mc_field total_std = {
    "total_std",           MC_FIELD_FLOAT,
    MC_BY_VALUE,           "The root of the sum of the squares of std and aleatoric_std",
    MC_STORED(total_std),  .is_spread = true,
    .is_uncertainty = true};

static const mc_field *const fields[] = {
    &mc_field_mean, &mc_field_std, &aleatoric_std, &total_std, &mc_field_deterministic_values, NULL};

static bool finish(const mc_accumulator *accumulator, mc_prediction *prediction) {
    const double *predicted_variance = accumulator->mean + prediction->size;
    bool finite = true;
    for (size_t i = 0; i < prediction->size; i++) {
        double epistemic_variance = accumulator->squares[i] / *accumulator->samples;
        prediction->aleatoric_std[i] = (float)sqrt(predicted_variance[i]);
        prediction->total_std[i] = (float)sqrt(predicted_variance[i] + epistemic_variance);
        finite &= isfinite(prediction->aleatoric_std[i]) && isfinite(prediction->total_std[i]);
    }
    return finite;
}

const mc_head mc_head_gaussian = {.task = MC_TASK_REGRESSION,
                                  .link = MC_LINK_IDENTITY,
                                  .width = 2,
                                  .suits = predicts_noise,
                                  .connect = connect,
                                  .shape = targets,
                                  .fields = fields,
                                  .finish = finish,
                                  .miss_chance = mc_values_miss_chance};
