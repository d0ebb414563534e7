/* The product kernels, below, at and above every tile's size. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "core/kernels/weights.h"
#include "tests/oracle/random.h"

enum { GUARD = 7, UNTOUCHED = -12345 };

typedef struct {
    const mc_kernels *kernels;
    size_t rows, depth, columns;
    float rate, *x, *matrix, *bias;
    uint8_t *bits; /* [rows][depth] bits, each row on a byte */
    mc_weights weights;
} problem;

static float *floats(test_random *random, size_t count, double density) {
    float *values = calloc(count + MC_SLACK, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = random_chance(random, density) ? (float)random_signed(random) : 0;
    return values;
}

static const uint8_t *mask_of(const problem *own, size_t row) {
    return own->bits + row * (own->depth / 8 + 1);
}

static bool keeps(const problem *own, size_t row, size_t unit) {
    return mask_of(own, row)[unit / 8] >> unit % 8 & 1;
}

static problem make(const mc_kernels *kernels, size_t rows, size_t depth, size_t columns, float rate) {
    test_random random = {rows * 1000003 + depth * 1009 + columns};
    problem own = {kernels, rows, depth, columns, rate, .x = floats(&random, depth, 0.7)};
    own.matrix = floats(&random, depth * columns, 1);
    own.bias = floats(&random, columns, 1);
    own.bits = calloc(rows * (depth / 8 + 1) + MC_SLACK, 1);
    for (size_t bit = 0; bit < rows * (depth / 8 + 1) * 8; bit++)
        own.bits[bit / 8] |= (uint8_t)(!random_chance(&random, rate) << bit % 8);
    mc_error error;
    cr_assert_eq(mc_weights_pack(&own.weights, kernels, own.matrix, depth, columns, columns, NULL, &error),
                 MC_OK);
    return own;
}

static void release(problem *own) {
    mc_weights_free(&own->weights);
    free(own->x);
    free(own->matrix);
    free(own->bias);
    free(own->bits);
}

static mc_product start(const problem *own) {
    size_t stride = own->columns + GUARD, count = own->rows * stride;
    float *out = calloc(count + MC_SLACK, sizeof *out);
    for (size_t i = 0; i < count; i++)
        out[i] = UNTOUCHED;
    return (mc_product){&own->weights, own->bias, 2, -1e9F, 3, out, stride, .rows = own->rows};
}

/* The error allowed is in proportion to the terms that the sample keeps, and not to those that it drops. */
static void verify(const problem *own, const mc_product *product, const char *kernel) {
    size_t wrong = 0;
    for (size_t r = 0; r < own->rows; r++) {
        const float *out = product->out + r * product->out_stride;
        for (size_t j = 0; j < own->columns; j++) {
            double sum = own->bias[j], magnitude = 1;
            for (size_t k = 0; k < own->depth; k++) {
                double term = keeps(own, r, k) ? 2.0 * own->x[k] * own->matrix[k * own->columns + j] : 0;
                sum += term;
                magnitude += fabs(term);
            }
            wrong += !(fabs(out[j] - fmin(sum, 3)) <= 4e-6 * magnitude);
        }
        for (size_t j = own->columns; j < product->out_stride; j++)
            wrong += out[j] != UNTOUCHED;
    }
    cr_assert_eq(wrong, 0, "%s %s: %zu rows, %zu x %zu, rate %g", own->kernels->name, kernel, own->rows,
                 own->depth, own->columns, own->rate);
}

static void check(const problem *own) {
    const mc_kernels *kernels = own->kernels;
    const float *rows[MC_MAX_ROWS], *same[MC_MAX_ROWS];
    const uint8_t *bits[MC_MAX_ROWS];
    mc_row_mask masks[MC_MAX_ROWS];
    float *dropped = calloc(own->rows * own->depth + MC_SLACK, sizeof *dropped);
    for (size_t r = 0; r < own->rows; r++) {
        masks[r] = (mc_row_mask){bits[r] = mask_of(own, r), 0};
        kernels->drop(own->x, masks[r], 1, own->depth, dropped + r * own->depth);
        rows[r] = dropped + r * own->depth;
        same[r] = own->x;
    }
    mc_pieces whole = {&(size_t){0}, 1, own->depth};
    mc_product dense = start(own), sparse = start(own), thinned = start(own), full = start(own);
    kernels->dense(&dense, rows, &whole);
    verify(own, &dense, "dense");

    void *lists = malloc(mc_sparse_list_bytes(own->depth));
    kernels->sparse(&sparse, &(mc_sparse){same, masks}, lists);
    cr_assert_eq(memcmp(dense.out, sparse.out, own->rows * dense.out_stride * sizeof(float)), 0);

    full = (mc_product){&own->weights, NULL, 1, -INFINITY, INFINITY, full.out, .rows = 1};
    kernels->dense(&full, same, &whole);
    kernels->thinned(&thinned, &(mc_thinned){&(mc_span){own->x, 0, 0, own->depth}, 1, bits, full.out,
                                             own->rate, own->columns});
    verify(own, &thinned, "thinned");
    void *owned[] = {dropped, lists, dense.out, sparse.out, thinned.out, full.out};
    for (size_t i = 0; i < MC_COUNT(owned); i++)
        free(owned[i]);
}

Test(products, every_width_and_row_count) {
    const mc_kernels *kernels;
    for (size_t i = 0; (kernels = mc_kernels_available(i)); i++) {
        for (size_t columns = 1; columns <= 200; columns++) {
            problem own = make(kernels, 1 + columns % 13, 37, columns, columns % 2 ? 0.05F : 0.5F);
            check(&own);
            release(&own);
        }
    }
}

Test(products, depths_around_words_batches_and_lists) {
    static const size_t depths[] = {1,  7,  8,  9,   47,  48,  49,  56,   57,   64,
                                    91, 92, 93, 731, 732, 768, 769, 1024, 1025, 2100};
    static const float rates[] = {0.001F, 0.1F, 0.5F, 0.99F};
    const mc_kernels *kernels;
    for (size_t i = 0; (kernels = mc_kernels_available(i)); i++) {
        for (size_t j = 0; j < MC_COUNT(depths) * MC_COUNT(rates); j++) {
            size_t depth = depths[j / MC_COUNT(rates)];
            problem own = make(kernels, depth < 60 ? MC_MAX_ROWS : 9, depth, 41, rates[j % MC_COUNT(rates)]);
            check(&own);
            release(&own);
        }
    }
}

Test(products, a_sample_that_drops_a_huge_feature_keeps_its_accuracy) {
    const mc_kernels *kernels;
    for (size_t i = 0; (kernels = mc_kernels_available(i)); i++) {
        problem own = make(kernels, 100, 200, 96, 0.1F);
        own.x[17] = 1e7F;
        size_t dropping = 0;
        for (size_t r = 0; r < own.rows; r++)
            dropping += !keeps(&own, r, 17);
        cr_assert_gt(dropping, 0);
        check(&own);
        release(&own);
    }
}
