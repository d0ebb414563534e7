/* The rows are cut into folds, and each fold is checked against summaries of the others. That gives every row
 * a score that a new input's is exchangeable with, so a small table wastes none. The summaries that are kept
 * then come from all the rows, and so flag a little less than they might. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/floats.h"
#include "core/base/memory.h"
#include "core/base/shuffle.h"
#include "core/ood/contents.h"

enum {
    FOLDS = 5,
    CLUSTERED_ROWS = 2560, /* more gain nothing for this many centroids */
    ROWS_A_CENTROID = 10,
    FEWEST_MEMBERS = 5, /* a centroid of fewer would be too near to being someone's row */
    ROUNDS = 8,
};

mc_status mc_observations_add(mc_observations *observations, const float *observation, mc_error *error) {
    mc_buffer *rows = &observations->rows;
    size_t bytes = observations->observer->size * sizeof *observation, count = observations->added++;
    size_t place = mc_splitmix_next(&observations->random) % (count + 1);
    if (bytes == 0)
        return MC_OK;
    if (count < MC_MOST_DETECTOR_ROWS) {
        mc_buffer_append(rows, observation, bytes);
        if (rows->failed)
            return mc_fail_memory(error);
        memmove(rows->data + count * bytes, rows->data + place * bytes, bytes);
    }
    if (place < MC_MOST_DETECTOR_ROWS)
        memcpy(rows->data + place * bytes, observation, bytes);
    return MC_OK;
}

void mc_observations_free(mc_observations *observations) {
    mc_buffer_free(&observations->rows);
}

typedef struct {
    mc_detector *detector;
    const float *all;   /* [rows][the observer's size] */
    const float **rows; /* those that the summaries are made of */
    size_t count;
    float *numbers;           /* room for one for each row */
    float *directions, *sums; /* [CLUSTERED_ROWS] and [MC_MAX_CENTROIDS] of [the largest padded size] */
    mc_finding (*findings)[MC_CHECK_COUNT];
} fitting;

static float quantile(const float *ascending, size_t count, double share) {
    return ascending[(size_t)lround(share * (double)(count - 1))];
}

/* One round of spherical k-means. A centroid with too few members goes, and they join others in the next. */
static void move_centroids(const fitting *fit, size_t hidden, size_t count) {
    mc_detector *detector = fit->detector;
    size_t size = detector->observer->hidden_sizes[hidden], padded = mc_padded_size(size);
    size_t members[MC_MAX_CENTROIDS] = {0}, kept = 0;
    memset(fit->sums, 0, MC_MAX_CENTROIDS * padded * sizeof(float));
    for (const float *row = fit->directions; row < fit->directions + count * padded; row += padded) {
        float cosine;
        size_t nearest = mc_nearest_centroid(detector, hidden, row, &cosine);
        members[nearest]++;
        for (size_t i = 0; i < size; i++)
            fit->sums[nearest * padded + i] += row[i];
    }
    for (size_t i = 0; i < detector->centroid_counts[hidden]; i++)
        if (members[i] >= FEWEST_MEMBERS)
            mc_direction_of(fit->sums + i * padded, size, detector->centroids[hidden] + kept++ * padded);
    detector->centroid_counts[hidden] = kept; /* at least 1, as they have ROWS_A_CENTROID on average */
}

/* `offset` is that of the features in an observation. */
static void cluster(const fitting *fit, size_t hidden, size_t offset) {
    mc_detector *detector = fit->detector;
    size_t size = detector->observer->hidden_sizes[hidden], padded = mc_padded_size(size);
    size_t count = mc_size_min(fit->count, CLUSTERED_ROWS);
    for (size_t row = 0; row < count; row++)
        mc_direction_of(fit->rows[row] + offset, size, fit->directions + row * padded);
    detector->centroid_counts[hidden] = mc_size_min(count / ROWS_A_CENTROID, MC_MAX_CENTROIDS);
    memcpy(detector->centroids[hidden], fit->directions,
           detector->centroid_counts[hidden] * padded * sizeof(float));
    for (int round = 0; round < ROUNDS; round++)
        move_centroids(fit, hidden, count);
}

static void summarise_scale(const fitting *fit, size_t offset, float *seen) {
    for (size_t row = 0; row < fit->count; row++)
        fit->numbers[row] = fit->rows[row][offset];
    qsort(fit->numbers, fit->count, sizeof(float), mc_floats_compare);
    seen[MC_SCALE_LOW] = quantile(fit->numbers, fit->count, 0.01);
    seen[MC_SCALE_MIDDLE] = quantile(fit->numbers, fit->count, 0.5);
    seen[MC_SCALE_HIGH] = quantile(fit->numbers, fit->count, 0.99);
}

static void summarise_column(const fitting *fit, size_t offset, float *seen) {
    for (size_t extreme = 0; extreme < MC_COLUMN_FLOATS; extreme++) {
        size_t count = 0;
        for (size_t row = 0; row < fit->count; row++)
            if (extreme != MC_COLUMN_SMALLEST || fit->rows[row][offset + extreme] > 0)
                fit->numbers[count++] = fit->rows[row][offset + extreme];
        if (count == 0) /* the column is always 0 */
            fit->numbers[count++] = 0;
        qsort(fit->numbers, count, sizeof(float), mc_floats_compare);
        seen[extreme] = quantile(fit->numbers, count, extreme == MC_COLUMN_HIGH ? 1 : 0);
        seen[MC_INNER + extreme] = quantile(fit->numbers, count, extreme == MC_COLUMN_HIGH ? 0.8 : 0.2);
    }
}

/* Of the rows outside a fold; FOLDS stands for none. */
static void summarise(fitting *fit, size_t fold) {
    mc_detector *detector = fit->detector;
    const mc_observer *observer = detector->observer;
    fit->count = 0;
    for (size_t row = 0; row < detector->rows; row++)
        if (row % FOLDS != fold)
            fit->rows[fit->count++] = fit->all + row * observer->size;
    for (size_t i = 0, at = 0; i < observer->hidden_count; at += observer->hidden_sizes[i++])
        cluster(fit, i, at);
    for (size_t i = 0; i < observer->scale_count; i++)
        summarise_scale(fit, observer->first_scale + i, detector->scales + i * MC_SCALE_FLOATS);
    for (size_t i = 0; i < observer->column_count; i++)
        summarise_column(fit, observer->first_column + i * MC_COLUMN_FLOATS,
                         detector->columns + i * MC_SUMMARY_FLOATS);
}

static void standardise_checks(const fitting *fit) {
    /* With many rows, 99% are within every column's range, and their spread would be 0. */
    static const float least_spreads[MC_CHECK_COUNT] = {1e-4F, 1e-4F, 0.5F, 0.25F, 0.25F};
    mc_detector *detector = fit->detector;
    for (mc_check check = 0; check < MC_CHECK_COUNT; check++) {
        for (size_t row = 0; row < detector->rows; row++)
            fit->numbers[row] = fit->findings[row][check].score;
        qsort(fit->numbers, detector->rows, sizeof(float), mc_floats_compare);
        detector->medians[check] = quantile(fit->numbers, detector->rows, 0.5);
        detector->spreads[check] = fmaxf(
            quantile(fit->numbers, detector->rows, 0.99) - detector->medians[check], least_spreads[check]);
    }
}

static void fit_all(fitting *fit) {
    mc_detector *detector = fit->detector;
    for (size_t fold = 0; fold < FOLDS; fold++) {
        summarise(fit, fold);
        for (size_t row = fold; row < detector->rows; row += FOLDS)
            mc_run_checks(detector, fit->all + row * detector->observer->size, fit->findings[row]);
    }
    summarise(fit, FOLDS);
    standardise_checks(fit);
    mc_check cause;
    for (size_t row = 0; row < detector->rows; row++)
        detector->scores[row] = mc_combine_checks(detector, fit->findings[row], &cause);
    qsort(detector->scores, detector->rows, sizeof(float), mc_floats_compare);
}

mc_status mc_detector_fit(const mc_observations *observations, mc_fitted_in fitted_in, mc_detector **detector,
                          mc_error *error) {
    const mc_observer *observer = observations->observer;
    size_t rows = mc_size_min(observations->added, MC_MOST_DETECTOR_ROWS);
    *detector = NULL;
    if (rows < MC_FEWEST_DETECTOR_ROWS || observer->size == 0)
        return MC_OK;
    size_t widest =
        mc_padded_size(mc_size_max(1, mc_size_max(observer->hidden_sizes[0], observer->hidden_sizes[1])));
    fitting fit = {.detector = mc_detector_new(observer, rows),
                   .all = (const float *)observations->rows.data,
                   .rows = calloc(rows, sizeof *fit.rows),
                   .numbers = calloc(rows, sizeof *fit.numbers),
                   .directions = mc_alloc_aligned(mc_size_min(rows, CLUSTERED_ROWS) * widest * sizeof(float)),
                   .sums = calloc(MC_MAX_CENTROIDS * widest, sizeof(float)),
                   .findings = calloc(rows, sizeof *fit.findings)};
    if (fit.detector && fit.rows && fit.numbers && fit.directions && fit.sums && fit.findings) {
        fit.detector->fitted_in = fitted_in;
        fit_all(&fit);
        *detector = fit.detector;
    } else {
        mc_detector_free(fit.detector);
    }
    free(fit.rows);
    free(fit.numbers);
    free(fit.directions);
    free(fit.sums);
    free(fit.findings);
    return *detector ? MC_OK : mc_fail_memory(error);
}
