/* Small networks for tests, built straight into a graph. */
#pragma once

#include "core/model/build.h"
#include "core/sampler/job.h"
#include "tests/oracle/random.h"

/* A graph being built, with what it takes to make a model of it. It must not move. */
typedef struct {
    mc_model_spec spec;
    char *task;
    mc_import import;
    mc_error error;
    mc_graph *graph;
    test_random random;
} test_network;

void network_start(test_network *network, mc_task task, uint64_t seed);
/* The model with this output, or NULL and an error. Either way the network's graph is gone. */
mc_model *network_finish(test_network *network, mc_value output, const mc_kernels *kernels);

/* Uniform between -scale and scale. */
mc_value network_weights(test_network *network, mc_shape shape, double scale);
/* With a bias. */
mc_value network_dense(test_network *network, mc_value x, int64_t units);
mc_value network_dropout(test_network *network, mc_value x, float rate);

typedef enum {
    FAMILY_DENSE,
    FAMILY_SPARSE, /* ReLU layers that are mostly 0 */
    FAMILY_IMAGES,
    FAMILY_CHANNELS_FIRST,
    FAMILY_SEQUENCES,
    FAMILY_U_NETS,
    FAMILY_LARGE_IMAGES,
    FAMILY_WIDE_LAYERS,
    FAMILY_ATTENTION,
    FAMILY_INDEXING,
    FAMILY_HUGE_LAYERS,
    FAMILY_DECODERS, /* that upsample by repeating */
    FAMILY_MOBILE_BLOCKS
} network_family;

enum { NETWORK_TOKENS = 11 };

/* A random network with at least one dropout site. Sequences may take ids below NETWORK_TOKENS. */
mc_value network_random(test_network *network, network_family family);

/* Most of FAMILY_ATTENTION. It may have no site. */
mc_value network_random_transformer(test_network *network);

/* FAMILY_INDEXING. It may have no site. */
mc_value network_random_indexing(test_network *network);

/* FAMILY_MOBILE_BLOCKS and FAMILY_DECODERS. They may have no site. */
mc_value network_random_decoder(test_network *network);
mc_value network_random_blocks(test_network *network);

/* Runs a request to its end on `threads` threads. The caller frees the job. */
mc_job *network_run(const mc_model *model, const mc_request *request, size_t threads);
