#include "core/heads/field.h"

const mc_field mc_field_mean_probabilities = {"mean_probabilities", MC_FIELD_FLOAT,
                                              MC_BY_VALUE,          "The mean over the samples",
                                              MC_STORED(mean),      .range = MC_RANGE_TO_ONE};
const mc_field mc_field_std_probabilities = {
    "std_probabilities", MC_FIELD_FLOAT,
    MC_BY_VALUE,         "The population standard deviation over the samples",
    MC_STORED(std),      .range = MC_RANGE_TO_HALF,
    .is_spread = true};
const mc_field mc_field_deterministic_probabilities = {"probabilities",
                                                       MC_FIELD_FLOAT,
                                                       MC_BY_VALUE,
                                                       "The output with dropout off",
                                                       MC_STORED(deterministic),
                                                       .group = MC_GROUP_DETERMINISTIC,
                                                       .range = MC_RANGE_TO_ONE};

const mc_field mc_field_predictive_entropy = {"predictive_entropy",
                                              MC_FIELD_FLOAT,
                                              MC_BY_POSITION,
                                              "The entropy of the mean, in nats",
                                              MC_STORED(predictive_entropy),
                                              .range = MC_RANGE_TO_ENTROPY,
                                              .is_uncertainty = true};
const mc_field mc_field_expected_entropy = {"expected_entropy",
                                            MC_FIELD_FLOAT,
                                            MC_BY_POSITION,
                                            "The mean of the samples' entropies",
                                            MC_STORED(expected_entropy),
                                            .range = MC_RANGE_TO_ENTROPY,
                                            .is_uncertainty = true};
const mc_field mc_field_mutual_information = {"mutual_information",
                                              MC_FIELD_FLOAT,
                                              MC_BY_POSITION,
                                              "Predictive less expected entropy",
                                              MC_STORED(mutual_information),
                                              .range = MC_RANGE_TO_ENTROPY,
                                              .is_spread = true,
                                              .is_uncertainty = true};

const mc_field mc_field_mean = {"mean", MC_FIELD_FLOAT, MC_BY_VALUE, "The mean over the samples",
                                MC_STORED(mean)};
const mc_field mc_field_std = {"std",
                               MC_FIELD_FLOAT,
                               MC_BY_VALUE,
                               "The population standard deviation over the samples",
                               MC_STORED(std),
                               .is_spread = true,
                               .is_uncertainty = true};
const mc_field mc_field_deterministic_values = {"values",
                                                MC_FIELD_FLOAT,
                                                MC_BY_VALUE,
                                                "The output with dropout off",
                                                MC_STORED(deterministic),
                                                .group = MC_GROUP_DETERMINISTIC};
