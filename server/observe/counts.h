/* What one thread has counted. Only that thread writes it, so counting takes no lock and shares no cache
 * line; /metrics reads every thread's and adds them up. Start from {0}. */
#pragma once

#include <stdatomic.h>

#include "core/sampler/job.h"
#include "server/base/problem.h"
#include "server/base/route.h"

typedef enum {
    MC_HISTOGRAM_PREDICT_DURATION,
    MC_HISTOGRAM_INFER_DURATION,
    MC_HISTOGRAM_QUEUE_WAIT,
    MC_HISTOGRAM_ENTROPY,
    MC_HISTOGRAM_MUTUAL_INFORMATION,
    MC_HISTOGRAM_REGRESSION_STD,
    MC_HISTOGRAM_COUNT
} mc_histogram_id;

enum { MC_MAX_BUCKETS = 24 };

typedef struct {
    const char *name;
    const char *help;     /* NULL for more series of the histogram before */
    const double *bounds; /* rising to INFINITY */
    const char *route;    /* its label, if it has one */
} mc_histogram_info;

extern const mc_histogram_info mc_histograms[MC_HISTOGRAM_COUNT];

/* A double counts exactly up to 2^53. */
typedef _Atomic double mc_counter;

typedef struct {
    mc_counter buckets[MC_MAX_BUCKETS], sum; /* a value is in one bucket only */
} mc_histogram;

typedef struct {
    mc_counter requests[MC_ROUTE_COUNT][MC_PROBLEM_COUNT];
    mc_counter predictions, samples;
    mc_histogram histograms[MC_HISTOGRAM_COUNT];
} mc_counts;

void mc_count_value(mc_counts *counts, mc_histogram_id id, double value);
void mc_count_request(mc_counts *counts, mc_route route, mc_problem_kind outcome, double seconds);
/* Of the first output. */
void mc_count_prediction(mc_counts *counts, const mc_prediction *prediction);
/* `total` belongs to the caller. */
void mc_counts_add(mc_counts *total, const mc_counts *counts);
