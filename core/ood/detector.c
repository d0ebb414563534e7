#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/floats.h"
#include "core/base/memory.h"
#include "core/ood/contents.h"

#define FLAGGED_SHARE 0.01

mc_detector *mc_detector_new(const mc_observer *observer, size_t rows) {
    mc_detector *detector = malloc(sizeof *detector);
    if (!detector)
        return NULL;
    *detector = (mc_detector){observer, .rows = rows};
    detector->scales = calloc(observer->scale_count + 1, MC_SCALE_FLOATS * sizeof(float));
    detector->columns = calloc(observer->column_count + 1, MC_SUMMARY_FLOATS * sizeof(float));
    detector->scores = calloc(rows + 1, sizeof(float));
    bool complete = detector->scales && detector->columns && detector->scores;
    for (size_t i = 0; i < observer->hidden_count; i++) {
        size_t bytes = MC_MAX_CENTROIDS * mc_padded_size(observer->hidden_sizes[i]) * sizeof(float);
        detector->centroids[i] = mc_alloc_aligned(bytes);
        if (detector->centroids[i])
            memset(detector->centroids[i], 0, bytes);
        complete &= detector->centroids[i] != NULL;
    }
    if (complete)
        return detector;
    mc_detector_free(detector);
    return NULL;
}

void mc_detector_free(mc_detector *detector) {
    if (!detector)
        return;
    for (size_t i = 0; i < MC_MAX_HIDDEN; i++)
        free(detector->centroids[i]);
    free(detector->scales);
    free(detector->columns);
    free(detector->scores);
    free(detector);
}

size_t mc_detector_rows(const mc_detector *detector) {
    return detector->rows;
}

void mc_direction_of(const float *features, size_t size, float *direction) {
    double squares = 0;
    for (size_t i = 0; i < size; i++)
        squares += (double)features[i] * features[i];
    size_t kept = squares > 0 && isfinite(squares) ? size : 0;
    double inverse_length = kept ? 1 / sqrt(squares) : 0;
    for (size_t i = 0; i < kept; i++)
        direction[i] = (float)(features[i] * inverse_length);
    memset(direction + kept, 0, (mc_padded_size(size) - kept) * sizeof *direction);
}

size_t mc_nearest_centroid(const mc_detector *detector, size_t hidden, const float *direction,
                           float *cosine) {
    const mc_observer *observer = detector->observer;
    size_t count = detector->centroid_counts[hidden];
    mc_term all[MC_MAX_CENTROIDS];
    float cosines[MC_MAX_CENTROIDS];
    for (uint32_t i = 0; i < MC_MAX_CENTROIDS; i++)
        all[i] = (mc_term){.index = i};
    observer->kernels->dot_rows(all, count, detector->centroids[hidden], direction,
                                mc_padded_size(observer->hidden_sizes[hidden]), 1, cosines, 1);
    size_t nearest = mc_floats_argmax(cosines, count);
    *cosine = cosines[nearest];
    return nearest;
}

static void keep_highest(mc_finding *finding, double score, size_t index, float value) {
    if (score > finding->score)
        *finding = (mc_finding){(float)(score < 1e30 ? score : 1e30), index, value};
}

/* 1 at the 1% and the 99% point. Inputs that were each standardised all have one scale, hence the least
 * width. */
static double scale_score(const float *seen, float log_scale) {
    const double least_width = 0.05;
    double offset = (double)log_scale - seen[MC_SCALE_MIDDLE];
    double width = fabs((double)seen[offset > 0 ? MC_SCALE_HIGH : MC_SCALE_LOW] - seen[MC_SCALE_MIDDLE]);
    return fabs(offset) / fmax(width, least_width);
}

/* An excess counts in lengths of the column's own tail on that side, so a long-tailed column raises no more
 * false alarms than another. A tail may be one repeated value, hence the least lengths. */
static void check_column(const float *seen, const float *own, size_t index,
                         mc_finding findings[MC_CHECK_COUNT]) {
    double low = seen[MC_COLUMN_LOW], high = seen[MC_COLUMN_HIGH], smallest = seen[MC_COLUMN_SMALLEST];
    if (own[MC_COLUMN_HIGH] > high || own[MC_COLUMN_LOW] < low) {
        double least = high > low ? (high - low) / 10 : fmax(fabs(high), 1);
        double upper_tail = fmax(high - seen[MC_INNER + MC_COLUMN_HIGH], least);
        double lower_tail = fmax(seen[MC_INNER + MC_COLUMN_LOW] - low, least);
        keep_highest(&findings[MC_CHECK_RANGE], (own[MC_COLUMN_HIGH] - high) / upper_tail, index,
                     own[MC_COLUMN_HIGH]);
        keep_highest(&findings[MC_CHECK_RANGE], (low - own[MC_COLUMN_LOW]) / lower_tail, index,
                     own[MC_COLUMN_LOW]);
    }
    /* A value in too large a unit is near 0, which may be close to the range or within it. A column that
     * changes its sign passes through such values anyway. */
    if ((low >= 0 || high <= 0) && own[MC_COLUMN_SMALLEST] > 0 && own[MC_COLUMN_SMALLEST] < smallest) {
        /* However long the tail, a value that is many times smaller than any is rare. */
        double log_tail = fmin(fmax(log(seen[MC_INNER + MC_COLUMN_SMALLEST] / smallest), 0.5), 1.5);
        keep_highest(&findings[MC_CHECK_MAGNITUDE], log(smallest / own[MC_COLUMN_SMALLEST]) / log_tail, index,
                     high > 0 ? own[MC_COLUMN_SMALLEST] : -own[MC_COLUMN_SMALLEST]);
    }
}

void mc_run_checks(const mc_detector *detector, const float *observation,
                   mc_finding findings[MC_CHECK_COUNT]) {
    const mc_observer *observer = detector->observer;
    memset(findings, 0, MC_CHECK_COUNT * sizeof *findings);
    for (size_t i = 0, at = 0; i < observer->hidden_count; at += observer->hidden_sizes[i++]) {
        _Alignas(MC_CACHE_LINE) float direction[MC_MOST_HIDDEN_FEATURES];
        float cosine;
        mc_direction_of(observation + at, observer->hidden_sizes[i], direction);
        mc_nearest_centroid(detector, i, direction, &cosine);
        findings[MC_CHECK_EARLY + i].score = 1 - cosine;
    }
    for (size_t i = 0; i < observer->scale_count; i++) {
        float log_scale = observation[observer->first_scale + i];
        keep_highest(&findings[MC_CHECK_SCALE],
                     scale_score(detector->scales + i * MC_SCALE_FLOATS, log_scale), i, log_scale);
    }
    for (size_t i = 0; i < observer->column_count; i++)
        check_column(detector->columns + i * MC_SUMMARY_FLOATS,
                     observation + observer->first_column + i * MC_COLUMN_FLOATS, i, findings);
}

/* 0 for a usual row, and 1 at the 99% point. */
static float standardise(const mc_detector *detector, const mc_finding *findings, mc_check check) {
    return (findings[check].score - detector->medians[check]) / detector->spreads[check];
}

float mc_combine_checks(const mc_detector *detector, const mc_finding findings[MC_CHECK_COUNT],
                        mc_check *cause) {
    /* A blunder in the units lies far out. So those checks can give way, and leave most of the false alarms
     * to the distances, which need them to notice a subtle difference. */
    const float handicap = 0.5F;
    size_t hidden_count = detector->observer->hidden_count;
    float distance = hidden_count ? 0 : -handicap, units = -handicap;
    for (size_t i = 0; i < hidden_count; i++)
        distance += standardise(detector, findings, MC_CHECK_EARLY + i) / (float)hidden_count;
    mc_check worst = MC_CHECK_EARLY;
    for (mc_check check = MC_CHECK_SCALE; check < MC_CHECK_COUNT; check++) {
        float score = standardise(detector, findings, check) - handicap;
        if (findings[check].score > 0 && score > units) {
            units = score;
            worst = check;
        }
    }
    /* A wrong unit also moves the hidden features, but says more than they do. */
    *cause = units > distance || units > 1 ? worst : MC_CHECK_EARLY;
    return worst == MC_CHECK_EARLY ? distance : fmaxf(distance, units);
}

/* How many of the rows' scores are at least this one. */
static size_t count_as_high(const mc_detector *detector, float score) {
    size_t low = 0, high = detector->rows;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (detector->scores[middle] < score)
            low = middle + 1;
        else
            high = middle;
    }
    return detector->rows - low;
}

mc_verdict mc_detector_judge(const mc_detector *detector, const float *observation) {
    mc_finding findings[MC_CHECK_COUNT];
    mc_verdict verdict;
    mc_run_checks(detector, observation, findings);
    float score = mc_combine_checks(detector, findings, &verdict.check);
    double p_value = (double)(count_as_high(detector, score) + 1) / (double)(detector->rows + 1);
    /* Fewer than 99 rows give no p-value of 1%. Then an input must be half as far again as any of them. */
    bool is_far_beyond = score > 1.5F * fmaxf(detector->scores[detector->rows - 1], 1);
    verdict.is_flagged = p_value <= FLAGGED_SHARE || is_far_beyond;
    verdict.p_value = (float)p_value;
    verdict.index = (uint32_t)findings[verdict.check].index;
    verdict.value = findings[verdict.check].value;
    return verdict;
}
