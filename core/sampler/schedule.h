/* Cuts a request into parts and blocks, by the model and the request alone. */
#pragma once

#include "core/model/build.h"
#include "core/plan/binding.h"
#include "core/sampler/job.h"

/* Consecutive samples from number 0: the request's own, or the calibration's. They are counted in passes of
 * the network, each of which gives an ensemble one sample of every member. */
typedef struct {
    uint32_t samples, block;
    uint32_t part_samples; /* a multiple of `block` */
    size_t parts;          /* for each input */
    float tolerance;
    uint32_t balanced_group; /* the samples in a group of balanced masks; 0 for independent ones */
    uint32_t error_group;    /* the pooled samples that are independent of all others; 0 for one */
} mc_series;

enum { MC_OWN_SERIES, MC_CALIBRATION_SERIES, MC_MAX_SERIES };

typedef enum {
    MC_WHOLE_INPUTS, /* a part has all the samples of `part_inputs` inputs */
    /* In the others, a part has some samples of one series of one input. */
    MC_SPLIT_AND_MERGE, /* it leaves its statistics to be merged */
    MC_SPLIT_IN_TURN, /* they are too large to copy, or it ends within a group, so it waits its turn and adds
                         one block to the job's */
} mc_split;

typedef struct {
    mc_series series[MC_MAX_SERIES];
    size_t series_count;
    mc_split split;
    size_t part_inputs, parts;
    size_t step_parts;  /* that one call of mc_job_step runs */
    size_t group, rows; /* the most inputs in a prefix, and rows in a block */

    /* The largest of each over the inputs. */
    mc_needs needs;
    size_t output_floats;     /* of one sample */
    size_t accumulator_bytes; /* for all the outputs */
    size_t block_bytes;       /* the scratch of the outputs' blocks of MC_MAX_ROWS rows */

    size_t prediction_bytes; /* of the arrays of all the predictions */
} mc_schedule;

/* Where the schedule lays out a job's results. */
typedef struct {
    size_t *first_values;       /* [inputs]: where each starts among the request's values */
    mc_prediction *predictions; /* [series][inputs][outputs] */
    mc_arena arena;             /* for their arrays */
} mc_results;

/* Fills in the estimate but for its bytes. */
mc_status mc_schedule_plan(const mc_model *model, const mc_request *request, mc_schedule *schedule,
                           mc_estimate *estimate, mc_error *error);
mc_status mc_schedule_place(const mc_model *model, const mc_request *request, const mc_schedule *schedule,
                            mc_results *results, mc_error *error);

/* An input's shapes, one for each port, or NULL when the model's are fixed. */
const mc_shape *mc_request_shapes(const mc_model *model, const mc_request *request, size_t input);
/* The end of the run of inputs, from `first` to at most `limit`, that have the same shapes. */
size_t mc_request_run_end(const mc_model *model, const mc_request *request, size_t first, size_t limit);
