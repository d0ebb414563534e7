#include "server/observe/counts.h"

#include <math.h>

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

/* In the order of mc_histogram_id. */
const mc_histogram_info mc_histograms[MC_HISTOGRAM_COUNT] = {
    {"request_duration_seconds", "From a request's first line until its reply is ready.", seconds_bounds,
     "/predict"},
    {"request_duration_seconds", NULL, seconds_bounds, "/v2/models/{name}/infer"},
    {"queue_wait_seconds", "How long a request waited for a thread.", seconds_bounds, NULL},
    {"predictive_entropy_nats", "Of each prediction; for maps and multilabel, the mean over positions.",
     nats_bounds, NULL},
    {"mutual_information_nats", "Of each prediction; for maps and multilabel, the mean over positions.",
     nats_bounds, NULL},
    {"regression_std", "Of each regression prediction: the mean over outputs.", spread_bounds, NULL},
};

static double read_counter(const mc_counter *counter) {
    return atomic_load_explicit(counter, memory_order_relaxed);
}

static void count(mc_counter *counter, double amount) {
    atomic_store_explicit(counter, read_counter(counter) + amount, memory_order_relaxed);
}

void mc_count_value(mc_counts *counts, mc_histogram_id id, double value) {
    size_t bucket = 0;
    while (value > mc_histograms[id].bounds[bucket])
        bucket++;
    count(&counts->histograms[id].buckets[bucket], 1);
    count(&counts->histograms[id].sum, value);
}

void mc_count_request(mc_counts *counts, mc_route route, mc_problem_kind outcome, double seconds) {
    count(&counts->requests[route][outcome], 1);
    if (mc_routes[route].computes)
        mc_count_value(
            counts, route == MC_ROUTE_PREDICT ? MC_HISTOGRAM_PREDICT_DURATION : MC_HISTOGRAM_INFER_DURATION,
            seconds);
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
    for (int id = 0; id < MC_HISTOGRAM_COUNT; id++) {
        add_counters(total->histograms[id].buckets, counts->histograms[id].buckets, MC_MAX_BUCKETS);
        add_counters(&total->histograms[id].sum, &counts->histograms[id].sum, 1);
    }
}
