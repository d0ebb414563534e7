/* What one thread has counted. Only that thread writes it, so counting takes no lock and shares no cache
 * line; /metrics reads every thread's and adds them up. Start from {0}. */
#pragma once

#include <stdatomic.h>

#include "core/sampler/job.h"
#include "server/base/problem.h"
#include "server/base/route.h"

typedef enum {
    MC_HISTOGRAM_DURATION, /* the first of one for each route that computes */
    MC_HISTOGRAM_QUEUE_WAIT = MC_COMPUTING_ROUTES,
    MC_HISTOGRAM_ENTROPY,
    MC_HISTOGRAM_MUTUAL_INFORMATION,
    MC_HISTOGRAM_REGRESSION_STD,
    MC_HISTOGRAM_COUNT
} mc_histogram_id;

enum { MC_MAX_BUCKETS = 24 };

typedef struct {
    const char *name;
    const char *help;
    const double *bounds; /* rising to INFINITY */
} mc_histogram_info;

const mc_histogram_info *mc_histogram_describe(mc_histogram_id id);

/* A double counts exactly up to 2^53. */
typedef _Atomic double mc_counter;

typedef struct {
    mc_counter buckets[MC_MAX_BUCKETS], sum; /* a value is in one bucket only */
} mc_histogram;

typedef struct {
    _Alignas(64) mc_counter requests[MC_ROUTE_COUNT][MC_PROBLEM_COUNT];
    mc_counter predictions, samples;
    mc_counter ood_checks, out_of_distribution; /* inputs that a detector saw, and flagged */
    mc_histogram histograms[MC_HISTOGRAM_COUNT];
} mc_counts;

void mc_count_value(mc_counts *counts, mc_histogram_id id, double value);
void mc_count_request(mc_counts *counts, mc_route route, mc_problem_kind outcome, double seconds);
/* Of the first output. */
void mc_count_prediction(mc_counts *counts, const mc_prediction *prediction);
/* `total` belongs to the caller. */
void mc_counts_add(mc_counts *total, const mc_counts *counts);

/* What each thread has counted for one model. The last holder frees it. Thread-safe. */
typedef struct {
    atomic_size_t holders;
    size_t thread_count;
    mc_counts threads[];
} mc_model_counts;

/* NULL without memory. The caller is the first holder. */
mc_model_counts *mc_model_counts_new(size_t thread_count);
mc_model_counts *mc_model_counts_hold(mc_model_counts *counts);
/* Takes NULL too. */
void mc_model_counts_release(mc_model_counts *counts);
