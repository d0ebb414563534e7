/* What a classifier's draws say by definition, in double precision. */
#pragma once

#include <stddef.h>

enum { ORACLE_MAX_CLASSES = 133 };

typedef struct {
    double mean[ORACLE_MAX_CLASSES], std[ORACLE_MAX_CLASSES];
    double predictive_entropy, expected_entropy, variation_ratio;
} oracle_statistics;

/* One class's term of an entropy. */
double oracle_entropy_term(double p);

/* Sample i has its probabilities at draws + i * stride. */
oracle_statistics oracle_statistics_of(const float *draws, size_t samples, size_t stride, size_t classes);
