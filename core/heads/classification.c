/* One class at each position: from a logit for each class, or for two classes from one logit. */
#include "core/base/floats.h"
#include "core/heads/entropy.h"
#include "core/heads/head.h"

static bool has_one_logit(const mc_output_facts *output) {
    return output->ending.class_count == 1;
}

static mc_value connect_binary(mc_graph *graph, const mc_output_facts *output) {
    if (output->ending.kind == MC_ENDS_IN_SOFTMAX)
        return mc_graph_fail(
            graph, MC_INVALID,
            "the model ends in a softmax over one value, which is always 1. It needs a sigmoid");
    return mc_ending_logits(graph, &output->ending, MC_LINK_BINARY);
}

static mc_value connect_softmax(mc_graph *graph, const mc_output_facts *output) {
    return mc_ending_logits(graph, &output->ending, MC_LINK_SOFTMAX);
}

static mc_shape two_classes(const mc_shape *tensor) {
    mc_shape shape = *tensor;
    shape.dims[shape.rank - 1] = 2;
    return shape;
}

static const mc_field predicted_class = {"class", MC_FIELD_CLASS, MC_BY_POSITION,
                                         "The class with the highest mean probability",
                                         MC_STORED(predicted_class)};
static const mc_field label = {"label",
                               MC_FIELD_LABEL,
                               MC_BY_POSITION,
                               "The class's name",
                               MC_STORED(predicted_class),
                               .requirements = MC_REQUIRES_NAMES};
static const mc_field variation_ratio = {"variation_ratio",
                                         MC_FIELD_FLOAT,
                                         MC_BY_POSITION,
                                         "The share of samples that differ from the most voted class",
                                         MC_STORED(variation_ratio),
                                         .range = MC_RANGE_TO_ONE,
                                         .is_spread = true,
                                         .is_uncertainty = true};
static const mc_field deterministic_class = {"class",
                                             MC_FIELD_CLASS,
                                             MC_BY_POSITION,
                                             "The class with dropout off",
                                             MC_STORED(deterministic_class),
                                             .group = MC_GROUP_DETERMINISTIC};
static const mc_field deterministic_label = {"label",
                                             MC_FIELD_LABEL,
                                             MC_BY_POSITION,
                                             "That class's name",
                                             MC_STORED(deterministic_class),
                                             .group = MC_GROUP_DETERMINISTIC,
                                             .requirements = MC_REQUIRES_NAMES};

static const mc_field *const fields[] = {&predicted_class,
                                         &label,
                                         &mc_field_mean_probabilities,
                                         &mc_field_std_probabilities,
                                         &mc_field_predictive_entropy,
                                         &mc_field_expected_entropy,
                                         &mc_field_mutual_information,
                                         &variation_ratio,
                                         &deterministic_class,
                                         &deterministic_label,
                                         &mc_field_deterministic_probabilities,
                                         NULL};

/* The top class's probability is taken from the others', which floats hold far more exactly near 0. */
static double entropy_of_mean(const mc_accumulator *accumulator, size_t position, size_t top) {
    const mc_output_layout *layout = &accumulator->layout;
    double others = 0, entropy = 0;
    for (size_t c = 0; c < layout->entries; c++) {
        if (c == top)
            continue;
        double p = accumulator->mean[c * layout->positions + position];
        others += p;
        entropy += mc_entropy_term(p);
    }
    return others < 1 ? entropy - (1 - others) * log1p(-others) : entropy;
}

static bool finish(const mc_accumulator *accumulator, mc_prediction *prediction) {
    size_t positions = accumulator->layout.positions, classes = accumulator->layout.entries;
    for (size_t position = 0; position < positions; position++) {
        size_t top = mc_floats_argmax(prediction->mean + position * classes, classes), most_votes = 0;
        for (size_t c = 0; c < classes; c++)
            most_votes = mc_size_max(most_votes, accumulator->votes[c * positions + position]);
        prediction->predicted_class[position] = (uint32_t)top;
        prediction->deterministic_class[position] =
            (uint32_t)mc_floats_argmax(prediction->deterministic + position * classes, classes);
        prediction->variation_ratio[position] = (float)(1 - (double)most_votes / *accumulator->samples);
        mc_entropies_set(prediction, accumulator, position, entropy_of_mean(accumulator, position, top));
    }
    return true;
}

const mc_head mc_head_binary = {.task = MC_TASK_CLASSIFICATION,
                                .link = MC_LINK_BINARY,
                                .width = 1,
                                .suits = has_one_logit,
                                .connect = connect_binary,
                                .shape = two_classes,
                                .fields = fields,
                                .finish = finish,
                                .miss_chance = mc_probabilities_miss_chance};

const mc_head mc_head_softmax = {.task = MC_TASK_CLASSIFICATION,
                                 .link = MC_LINK_SOFTMAX,
                                 .connect = connect_softmax,
                                 .fields = fields,
                                 .finish = finish,
                                 .miss_chance = mc_probabilities_miss_chance};
