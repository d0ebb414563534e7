#include "core/data/fingerprint.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

#include "core/base/sizes.h"

enum { MOST_HASHES = 4096, HASH_DIGITS = 8 };

/* Of a float's 23 bits of fraction, these are rounded away, so that saving with six digits seldom changes a
 * hash. */
enum { DROPPED_BITS = 11 };

static uint32_t hash_row(const float *values, size_t count) {
    uint32_t rounded[256];
    uint64_t hash = 0;
    for (size_t done = 0; done < count; done += MC_COUNT(rounded)) {
        size_t piece = mc_size_min(count - done, MC_COUNT(rounded));
        for (size_t i = 0; i < piece; i++) {
            float value = values[done + i] + 0.0F; /* -0 + 0 is 0 */
            memcpy(&rounded[i], &value, sizeof value);
            rounded[i] = (rounded[i] + (1U << (DROPPED_BITS - 1))) >> DROPPED_BITS;
        }
        hash = XXH3_64bits_withSeed(rounded, piece * sizeof *rounded, hash);
    }
    return (uint32_t)hash;
}

void mc_fingerprint_hash_rows(const mc_rows *rows, mc_buffer *hashes) {
    for (size_t row = 0; row < rows->inputs.count; row++) {
        size_t width = rows->inputs.values.size / sizeof(float) / rows->inputs.count;
        uint32_t hash = hash_row((const float *)rows->inputs.values.data + row * width, width);
        mc_buffer_append(hashes, &hash, sizeof hash);
    }
}

static int compare_hashes(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static uint64_t sum_of(const uint32_t *hashes, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += hashes[i];
    return sum;
}

void mc_fingerprint_write(mc_buffer *hashes, mc_buffer *text) {
    uint32_t *sorted = (uint32_t *)hashes->data;
    size_t rows = hashes->size / sizeof *sorted, repeated = 0, written = 0;
    text->failed |= hashes->failed;
    if (text->failed || rows == 0)
        return;
    qsort(sorted, rows, sizeof *sorted, compare_hashes);
    for (size_t i = 0; i < rows; i++)
        repeated += (i > 0 && sorted[i] == sorted[i - 1]) || (i + 1 < rows && sorted[i] == sorted[i + 1]);
    mc_buffer_printf(text, "%zu %zu %" PRIx64 " ", rows, repeated, sum_of(sorted, rows));
    for (size_t i = 0; i < rows && written < MOST_HASHES; i++)
        if (i == 0 || sorted[i] != sorted[i - 1]) {
            mc_buffer_printf(text, "%08" PRIx32, sorted[i]);
            written++;
        }
}

typedef struct {
    size_t rows, repeated, count;
    uint64_t sum;
    uint32_t hashes[MOST_HASHES];
} summary;

static bool parse(const char *text, summary *training) {
    char *end;
    training->rows = strtoull(text, &end, 10);
    training->repeated = strtoull(end, &end, 10);
    training->sum = strtoull(end, &end, 16);
    const char *digits = end + (*end == ' ');
    size_t length = strspn(digits, "0123456789abcdef");
    training->count = length / HASH_DIGITS;
    if (digits[length] || length % HASH_DIGITS || training->count == 0 || training->count > MOST_HASHES)
        return false;
    for (size_t i = 0; i < training->count; i++) {
        char one[HASH_DIGITS + 1] = "";
        memcpy(one, digits + i * HASH_DIGITS, HASH_DIGITS);
        training->hashes[i] = (uint32_t)strtoul(one, NULL, 16);
    }
    return training->rows > 0 && training->repeated <= training->rows;
}

/* The most of `tested` new rows that may equal a training row. Where columns take few values, many do: about
 * the share of training rows that equal another (the Good-Turing estimate). */
static double most_by_chance(const summary *training, size_t tested) {
    const double deviations = 4, tolerated_share = 0.01;
    double n = (double)tested, rows = (double)training->rows;
    double chance = ((double)training->repeated + 1) / (rows + 2);
    double variance_of_new_rows = n * chance * (1 - chance);
    double variance_of_estimate = n * n * 2 * chance * (1 - chance) / rows;
    return n * (chance + tolerated_share) + deviations * sqrt(variance_of_new_rows + variance_of_estimate) +
           1;
}

mc_status mc_fingerprint_check(const char *fingerprint, const mc_buffer *hashes, mc_error *error) {
    summary training;
    if (hashes->failed)
        return mc_fail_memory(error);
    if (!parse(fingerprint, &training))
        return mc_fail(error, MC_INVALID, "the model's record of its training rows is damaged");
    const uint32_t *rows = (const uint32_t *)hashes->data;
    size_t count = hashes->size / sizeof *rows, tested = 0, found = 0;
    /* A full list tells nothing about a row whose hash is past its end. */
    uint32_t last = training.count == MOST_HASHES ? training.hashes[MOST_HASHES - 1] : UINT32_MAX;
    for (size_t i = 0; i < count; i++) {
        tested += rows[i] <= last;
        found += bsearch(&rows[i], training.hashes, training.count, sizeof *rows, compare_hashes) != NULL;
    }
    bool same_rows = count == training.rows && sum_of(rows, count) == training.sum;
    if (!same_rows && (double)found <= most_by_chance(&training, tested))
        return MC_OK;
    return mc_fail(
        error, MC_INVALID,
        "the model was trained on about %.0f%% of these rows, so it does better on them than on new "
        "ones, and no guarantee would hold. Calibrate on rows that `train` was not given",
        same_rows ? 100 : 100 * (double)found / (double)tested);
}
