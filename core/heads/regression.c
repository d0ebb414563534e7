/* The mean and spread of every value that the network gives. Each value counts as a position. */
#include "core/heads/head.h"

static mc_value connect(mc_graph *graph, const mc_output_facts *output) {
    return mc_with_batch_axis(graph, output->ending.value);
}

static const mc_field *const fields[] = {&mc_field_mean, &mc_field_std, &mc_field_deterministic_values, NULL};

const mc_head mc_head_regression = {.task = MC_TASK_REGRESSION,
                                    .link = MC_LINK_IDENTITY,
                                    .width = 1,
                                    .connect = connect,
                                    .fields = fields,
                                    .miss_chance = mc_values_miss_chance};
