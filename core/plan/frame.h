/* Runs a plan in one thread's memory: the prefix for a group of inputs, then blocks of their samples. */
#pragma once

#include "core/plan/binding.h"
#include "core/plan/helpers.h"
#include "core/plan/masks.h"

typedef struct {
    const mc_plan *plan;
    const mc_binding *binding;
    size_t inputs, rows; /* the most that a prefix and a block may have; neither above MC_MAX_ROWS */
    float *prefix, *sampled;
    uint32_t *masks, *line_masks;
    void *scratch;
    mc_samples drawn;
    size_t failed_input; /* of the group, after a failure */
    mc_helpers *helpers; /* or NULL */
    mc_error *error;
} mc_frame;

size_t mc_frame_bytes(const mc_needs *needs, size_t inputs, size_t rows);
/* `memory` starts on a cache line. */
void mc_frame_init(mc_frame *frame, const mc_plan *plan, const mc_binding *binding, size_t inputs,
                   size_t rows, void *memory);

/* `values` has `count` inputs one after another, each with its ports in order. */
mc_status mc_frame_run_prefix(mc_frame *frame, const float *values, size_t count);

/* Runs these samples of inputs first..first+count-1 of the group; no samples means the deterministic pass.
 * Masks that the frame still holds are not drawn again. */
mc_status mc_frame_run_block(mc_frame *frame, size_t first, size_t count, mc_samples samples);

/* Of the last block: [input][sample][the output's values]. */
const float *mc_frame_output(const mc_frame *frame, size_t output);
/* An output that is hidden features, for one row of the deterministic pass on the inputs from `first` on. */
const float *mc_frame_hidden(const mc_frame *frame, size_t output, size_t first, size_t row);
