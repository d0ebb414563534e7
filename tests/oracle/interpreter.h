/* Runs a graph as its builder left it, the plain way: every node, every sample, in double precision. */
#pragma once

#include "core/graph/node.h"
#include "tests/oracle/random.h"

typedef struct {
    bool dropping;
    uint64_t seed;
    uint32_t sample;
    /* When set, each value is disturbed by about a float's rounding of the terms that it was summed from. The
     * change in the output then shows how much rounding this graph and input allow. */
    test_random *rounding;
    uint32_t balanced_group; /* 0 for independent masks */
} oracle_pass;

typedef struct {
    mc_shape shape;
    double *values;
} oracle_tensor;

/* `shape` has its batch axis. The caller frees the values, which are NULL if the shape doesn't fit. */
oracle_tensor oracle_run(const mc_graph *graph, const float *input, mc_shape shape, oracle_pass pass);

/* The interpreter's own parts. */
double oracle_rounding(oracle_pass pass, double magnitude);
void oracle_recurrent(const mc_recurrent *layer, const oracle_tensor *const *in, oracle_pass pass,
                      double *out);
