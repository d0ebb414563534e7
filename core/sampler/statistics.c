#include "core/sampler/statistics.h"

#include <math.h>
#include <string.h>

#include "core/base/floats.h"

static size_t entropy_count(mc_head head, size_t entries) {
    return head == MC_HEAD_VALUES ? 0 : head == MC_HEAD_SIGMOIDS ? entries : 1;
}

static bool has_classes(mc_head head) {
    return head == MC_HEAD_SOFTMAX || head == MC_HEAD_BINARY;
}

size_t mc_tally_doubles(size_t entries) {
    return 1 + 4 * entries;
}

mc_tally mc_tally_view(mc_head head, size_t entries, double *memory) {
    double *sums = memory + 1;
    return (mc_tally){head, entries, memory, sums, sums + entries, sums + 2 * entries, sums + 3 * entries};
}

void mc_tally_clear(mc_tally tally) {
    memset(tally.samples, 0, mc_tally_doubles(tally.entries) * sizeof(double));
}

/* Chan's update. `share` is the new samples' share of all. */
static void merge_entry(mc_tally tally, size_t entry, double share, double mean, double squares) {
    double gap = mean - tally.mean[entry];
    tally.mean[entry] += gap * share;
    tally.squares[entry] += squares + gap * gap * share * *tally.samples;
}

void mc_tally_add(mc_tally tally, const mc_kernels *kernels, const mc_outputs *outputs, size_t first,
                  size_t count) {
    double share = (double)count / (*tally.samples + (double)count), mean, squares;
    for (size_t e = 0; e < tally.entries; e++) {
        kernels->moments(outputs->values + e * outputs->stride + first, count, &mean, &squares);
        merge_entry(tally, e, share, mean, squares);
    }
    for (size_t e = 0; e < entropy_count(tally.head, tally.entries); e++) {
        kernels->moments(outputs->entropies + e * outputs->stride + first, count, &mean, &squares);
        tally.entropy[e] += (mean - tally.entropy[e]) * share;
    }
    for (size_t row = first, end; has_classes(tally.head) && row < first + count; row = end) {
        for (end = row + 1; end < first + count && outputs->classes[end] == outputs->classes[row];)
            end++;
        tally.votes[outputs->classes[row]] += (double)(end - row);
    }
    *tally.samples += (double)count;
}

void mc_tally_merge(mc_tally tally, mc_tally later) {
    double share = *later.samples / (*tally.samples + *later.samples);
    for (size_t e = 0; e < tally.entries; e++) {
        merge_entry(tally, e, share, later.mean[e], later.squares[e]);
        tally.entropy[e] += (later.entropy[e] - tally.entropy[e]) * share;
        tally.votes[e] += later.votes[e];
    }
    *tally.samples += *later.samples;
}

static double largest(const double *values, size_t count) {
    double peak = 0;
    for (size_t i = 0; i < count; i++)
        peak = values[i] > peak ? values[i] : peak;
    return peak;
}

/* Samples that happen to agree say little about a rare sub-network that doesn't. So a probability's spread
 * counts one unseen sample half the range away; values have no range, and wait for 64 samples instead. The
 * margin allows for stopping at the first look that passes, and for there being several entries. */
bool mc_tally_is_accurate(mc_tally tally, float tolerance) {
    const double margin = 1.15;
    double samples = *tally.samples, unseen = tally.head == MC_HEAD_VALUES ? 0 : 0.25;
    if (samples < (tally.head == MC_HEAD_VALUES ? 64 : 16))
        return false;
    return margin * sqrt(largest(tally.squares, tally.entries) + unseen) / samples <= tolerance;
}

bool mc_tally_moments(mc_tally tally, float *mean, float *std) {
    bool finite = true;
    for (size_t e = 0; e < tally.entries; e++) {
        mean[e] = (float)tally.mean[e];
        std[e] = (float)sqrt(tally.squares[e] / *tally.samples);
        finite &= isfinite(std[e]) != 0;
    }
    return finite;
}

static double surprise(double p) {
    return p > 0 && p < 1 ? -p * log(p) : 0;
}

/* The top class's probability is taken from the others', which floats hold far more exactly near 0. */
static double class_entropy(mc_tally tally, size_t top) {
    double others = 0, entropy = 0;
    for (size_t e = 0; e < tally.entries; e++) {
        others += e == top ? 0 : tally.mean[e];
        entropy += e == top ? 0 : surprise(tally.mean[e]);
    }
    return others < 1 ? entropy - (1 - others) * log1p(-others) : entropy;
}

size_t mc_prediction_floats(mc_head head, size_t entries) {
    return 2 * entries + 3 * entropy_count(head, entries);
}

bool mc_tally_finish(mc_tally tally, float *memory, mc_prediction *prediction) {
    size_t entries = tally.entries, count = entropy_count(tally.head, entries);
    float *mean = memory, *std = mean + entries, *predictive = std + entries, *expected = predictive + count;
    float *information = expected + count;
    bool finite = mc_tally_moments(tally, mean, std);
    prediction->samples = (uint32_t)*tally.samples;
    prediction->mean = mean;
    prediction->std = std;
    prediction->standard_error = (float)(sqrt(largest(tally.squares, entries)) / *tally.samples);
    if (count == 0)
        return finite;
    if (has_classes(tally.head)) {
        prediction->predicted_class = mc_floats_argmax(mean, entries);
        prediction->variation_ratio = (float)(1 - largest(tally.votes, entries) / *tally.samples);
    }
    for (size_t e = 0; e < count; e++) {
        double total = has_classes(tally.head) ? class_entropy(tally, prediction->predicted_class)
                                               : surprise(tally.mean[e]) + surprise(1 - tally.mean[e]);
        /* Only rounding can put the mean of the entropies above the entropy of the mean. */
        double part = *tally.samples > 1 && tally.entropy[e] < total ? tally.entropy[e] : total;
        predictive[e] = (float)total;
        expected[e] = (float)part;
        information[e] = (float)(total - part);
    }
    prediction->predictive_entropy = predictive;
    prediction->expected_entropy = expected;
    prediction->mutual_information = information;
    return finite;
}
