/* A rewritten graph with its weights packed and its tensors given places. It never changes. */
#pragma once

#include "core/ops/op.h"

typedef enum {
    MC_PHASE_CONSTANT,
    MC_PHASE_PREFIX,  /* once for each input */
    MC_PHASE_SAMPLED, /* once for each sample */
} mc_phase;

typedef struct {
    mc_phase phase;
    mc_value slot; /* the first value to use its memory; those that follow it there are never alive with it */
    mc_weights *weights;
    bool owns_weights;
    bool is_answered; /* an answer needs it; the others make hidden features, and so skip the samples */
    /* From its node, which a large model's weights push out of the caches between runs. */
    bool runs, has_masks;
    const float *constant; /* NULL once it is packed */
} mc_step;

typedef struct mc_binding mc_binding;

typedef struct {
    mc_graph *graph;
    const mc_kernels *kernels;
    uint32_t group_size;       /* the samples in a group of balanced masks */
    mc_step *steps;            /* by value, which is also the order in which each phase runs */
    size_t transformed_floats; /* of the weights that Winograd's method keeps beside the model's own */
    mc_binding *fixed;         /* the one binding of a plan whose input has no dynamic axis; else NULL */
} mc_plan;

/* Takes over a graph that has had its layout pass, also on failure. Errors go to the graph's error. Free the
 * plan in any case. */
mc_status mc_plan_init(mc_plan *plan, mc_graph *graph, const mc_kernels *kernels);
void mc_plan_free(mc_plan *plan);

/* What a step does, and how it runs, in words. */
const char *mc_plan_operation(const mc_node *node);
const char *mc_plan_method(const mc_plan *plan, mc_value value);
