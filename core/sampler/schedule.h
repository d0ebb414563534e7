/* Cuts a request into parts and blocks, by the model and the request alone. */
#pragma once

#include "core/model/build.h"
#include "core/plan/binding.h"

#include "core/sampler/job.h"

/* One run of samples from number 0: the request's own, or the calibration's. */
typedef struct {
    uint32_t samples, block;
    uint32_t part_samples; /* a multiple of `block` */
    size_t parts;          /* for each input */
    float tolerance;
} mc_pass;

typedef struct {
    mc_pass passes[2];
    size_t pass_count;
    /* A part is either `part_inputs` whole inputs or, when split, one input's samples of one pass. */
    bool split;
    size_t part_inputs, parts;
    size_t group, rows; /* the most inputs in a prefix, and rows in a block */
    size_t entries;     /* of the largest answer */
    mc_needs needs;     /* the largest of each over the inputs */
    size_t output_values;
    double cost_us;
} mc_schedule;

/* Where an input's values start in the request, and how many entries its answer has. */
typedef struct {
    size_t first_value, entries;
} mc_extent;

/* `extents`, one for each input, may be NULL. */
mc_status mc_schedule_plan(const mc_model *model, const mc_request *request, mc_schedule *schedule,
                           mc_extent *extents, mc_error *error);
