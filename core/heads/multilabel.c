/* A yes or no for each label. Each label counts as a position, and so has entropies of its own. */
#include "core/heads/entropy.h"
#include "core/heads/head.h"

static mc_value connect(mc_graph *graph, const mc_output_facts *output) {
    return mc_ending_logits(graph, &output->ending, MC_LINK_SIGMOID);
}

static bool finish(const mc_accumulator *accumulator, mc_prediction *prediction) {
    for (size_t label = 0; label < accumulator->layout.positions; label++) {
        double p = accumulator->mean[label];
        mc_entropies_set(prediction, accumulator, label, mc_entropy_term(p) + mc_entropy_term(1 - p));
    }
    return true;
}

static const mc_field *const fields[] = {&mc_field_mean_probabilities,
                                         &mc_field_std_probabilities,
                                         &mc_field_predictive_entropy,
                                         &mc_field_expected_entropy,
                                         &mc_field_mutual_information,
                                         &mc_field_deterministic_probabilities,
                                         NULL};

const mc_head mc_head_multilabel = {.task = MC_TASK_MULTILABEL,
                                    .link = MC_LINK_SIGMOID,
                                    .width = 1,
                                    .connect = connect,
                                    .fields = fields,
                                    .finish = finish,
                                    .miss_chance = mc_probabilities_miss_chance};
