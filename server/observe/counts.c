#include "server/observe/counts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/sizes.h"

static const double seconds_bounds[] = {0.00005, 0.0001, 0.00025, 0.0005, 0.001,   0.0025, 0.005,
                                        0.01,    0.025,  0.05,    0.1,    0.25,    0.5,    1,
                                        2.5,     5,      10,      30,     INFINITY};
static const double nats_bounds[] = {0.001, 0.003, 0.01, 0.03, 0.05, 0.1, 0.2, 0.3,
                                     0.5,   0.75,  1,    1.5,  2,    3,   5,   INFINITY};
/* In the model's own units, which may be anything. */
static const double spread_bounds[] = {1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1,   3,
                                       10,   30,   100,  300,  1e3,  3e3,  1e4, 3e4, 1e5, INFINITY};
_Static_assert(MC_COUNT(seconds_bounds) <= MC_MAX_BUCKETS && MC_COUNT(nats_bounds) <= MC_MAX_BUCKETS &&
                   MC_COUNT(spread_bounds) <= MC_MAX_BUCKETS,
               "raise MC_MAX_BUCKETS");

static const mc_histogram_info histograms[MC_HISTOGRAM_COUNT] = {
    [MC_HISTOGRAM_DURATION] = {"request_duration_seconds",
                               "From a request's first line until its reply is ready.", seconds_bounds},
    [MC_HISTOGRAM_QUEUE_WAIT] = {"queue_wait_seconds", "How long a request waited for a thread.",
                                 seconds_bounds},
    [MC_HISTOGRAM_ENTROPY] = {"predictive_entropy_nats",
                              "Of each prediction; for maps and multilabel, the mean over positions.",
                              nats_bounds},
    [MC_HISTOGRAM_MUTUAL_INFORMATION] =
        {"mutual_information_nats", "Of each prediction; for maps and multilabel, the mean over positions.",
         nats_bounds},
    [MC_HISTOGRAM_REGRESSION_STD] = {"regression_std",
                                     "Of each regression prediction: the mean over outputs.", spread_bounds},
};

const mc_histogram_info *mc_histogram_describe(mc_histogram_id id) {
    return &histograms[id < MC_HISTOGRAM_QUEUE_WAIT ? MC_HISTOGRAM_DURATION : id];
}

static double read_counter(const mc_counter *counter) {
    return atomic_load_explicit(counter, memory_order_relaxed);
}

static void count(mc_counter *counter, double amount) {
    atomic_store_explicit(counter, read_counter(counter) + amount, memory_order_relaxed);
}

void mc_count_value(mc_counts *counts, mc_histogram_id id, double value) {
    const double *bounds = mc_histogram_describe(id)->bounds;
    size_t bucket = 0;
    while (value > bounds[bucket])
        bucket++;
    count(&counts->histograms[id].buckets[bucket], 1);
    count(&counts->histograms[id].sum, value);
}

void mc_count_request(mc_counts *counts, mc_route route, mc_problem_kind outcome, double seconds) {
    count(&counts->requests[route][outcome], 1);
    if (mc_route_computes(route))
        mc_count_value(counts, (mc_histogram_id)(MC_HISTOGRAM_DURATION + (int)route), seconds);
}

static double mean(const float *values, size_t size) {
    double sum = 0;
    for (size_t i = 0; i < size; i++)
        sum += values[i];
    return sum / (double)size;
}

void mc_count_prediction(mc_counts *counts, const mc_prediction *prediction) {
    count(&counts->predictions, 1);
    count(&counts->samples, prediction->samples);
    if (prediction->verdict) {
        count(&counts->ood_checks, 1);
        count(&counts->out_of_distribution, prediction->verdict->is_flagged);
    }
    bool regression = prediction->head->task == MC_TASK_REGRESSION;
    size_t size = regression ? prediction->size : prediction->layout.positions;
    if (!regression)
        mc_count_value(counts, MC_HISTOGRAM_ENTROPY, mean(prediction->predictive_entropy, size));
    if (prediction->samples > 1)
        mc_count_value(counts, regression ? MC_HISTOGRAM_REGRESSION_STD : MC_HISTOGRAM_MUTUAL_INFORMATION,
                       mean(regression ? prediction->std : prediction->mutual_information, size));
}

static void add_counters(mc_counter *totals, const mc_counter *counters, size_t size) {
    for (size_t i = 0; i < size; i++)
        count(&totals[i], read_counter(&counters[i]));
}

void mc_counts_add(mc_counts *total, const mc_counts *counts) {
    for (int route = 0; route < MC_ROUTE_COUNT; route++)
        add_counters(total->requests[route], counts->requests[route], MC_PROBLEM_COUNT);
    add_counters(&total->predictions, &counts->predictions, 1);
    add_counters(&total->samples, &counts->samples, 1);
    add_counters(&total->ood_checks, &counts->ood_checks, 1);
    add_counters(&total->out_of_distribution, &counts->out_of_distribution, 1);
    for (int id = 0; id < MC_HISTOGRAM_COUNT; id++) {
        add_counters(total->histograms[id].buckets, counts->histograms[id].buckets, MC_MAX_BUCKETS);
        add_counters(&total->histograms[id].sum, &counts->histograms[id].sum, 1);
    }
}

mc_model_counts *mc_model_counts_new(size_t thread_count) {
    size_t bytes = sizeof(mc_model_counts) + thread_count * sizeof(mc_counts);
    mc_model_counts *counts = aligned_alloc(_Alignof(mc_model_counts), bytes);
    if (!counts)
        return NULL;
    memset(counts, 0, bytes);
    counts->holders = 1;
    counts->thread_count = thread_count;
    return counts;
}

mc_model_counts *mc_model_counts_hold(mc_model_counts *counts) {
    counts->holders++;
    return counts;
}

void mc_model_counts_release(mc_model_counts *counts) {
    if (counts && --counts->holders == 0)
        free(counts);
}
