/* A plan's sizes for one shape of input: every tensor's shape and place, and the memory and time it needs. */
#pragma once

#include "core/plan/plan.h"

typedef struct {
    size_t input_floats;   /* of all the ports */
    size_t prefix_floats;  /* for each input */
    size_t sampled_floats; /* for each sample */
    size_t mask_words;     /* for each sample */
    size_t mask_count;
    uint32_t group_size;  /* of balanced masks */
    size_t scratch_bytes; /* of the neediest operator */
    size_t weight_floats; /* that each block of samples reads */
    double prefix_cycles, sample_cycles;
    double thinned_cycles; /* of a sample's, those in products that start from the full one */
} mc_needs;

typedef struct {
    mc_shape shape;
    size_t size;
    size_t capacity, offset;                    /* of a slot, in floats a row of its phase */
    size_t mask_units, mask_words, mask_offset; /* of a node with dropout, in words a sample */
    size_t mask_index;
    mc_step_cost cost;
} mc_bound;

struct mc_binding {
    mc_needs needs;
    mc_bound values[];
};

size_t mc_binding_bytes(const mc_plan *plan);

/* `shapes` has one for each input port, without the batch axis. It is NULL when no port is dynamic. */
mc_status mc_bind(const mc_plan *plan, const mc_shape *shapes, mc_binding *binding, mc_error *error);

static inline const mc_bound *mc_bound_output(const mc_plan *plan, const mc_binding *binding, size_t output) {
    return &binding->values[plan->graph->outputs[output]];
}

/* The shape of the mask of a node with dropout: with its inputs' sizes, and with its dynamic axes. */
mc_shape mc_bound_mask_shape(const mc_binding *binding, const mc_node *node);
mc_shape mc_dynamic_mask_shape(const mc_graph *graph, const mc_node *node);

/* The parts of a call that hold for any data. */
void mc_call_init(mc_call *call, const mc_plan *plan, const mc_binding *binding, mc_value value);
