#include "tests/oracle/screens.h"

#include <stdlib.h>
#include <string.h>

#include "core/kernels/weights.h"
#include "tests/oracle/random.h"

enum { MOST_UNITS = 900, ROOM = MC_MAX_ROWS * MOST_UNITS + MC_SLACK };

typedef struct {
    mc_weights weights;
    float bias[MOST_UNITS + MC_SLACK], whole[ROOM], narrow[ROOM];
    uint8_t bits[MC_MAX_ROWS][MOST_UNITS / 8 + MC_SLACK];
    mc_subset subset;
} layer;

typedef struct {
    const mc_kernels *kernels;
    test_random random;
    size_t rows;
    float rate, x[MOST_UNITS + MC_SLACK], full[MOST_UNITS + MC_SLACK], matrix[MOST_UNITS * MOST_UNITS];
    layer layers[2];
    void *lists;
} trial;

/* Columns differ a hundredfold in size. */
static mc_status draw_layer(trial *own, layer *made, size_t depth, mc_error *error) {
    size_t columns = (size_t)random_between(&own->random, 128, MOST_UNITS);
    float scales[MOST_UNITS];
    for (size_t j = 0; j < columns; j++)
        scales[j] = (float)pow(10, random_signed(&own->random));
    for (size_t i = 0; i < depth * columns; i++)
        own->matrix[i] = (float)(random_signed(&own->random) - 0.3);
    for (size_t r = 0; r < own->rows; r++)
        for (size_t i = 0; i < depth; i++)
            made->bits[r][i / 8] |= (uint8_t)(!random_chance(&own->random, own->rate) << i % 8);
    return mc_weights_pack(&made->weights, own->kernels, own->matrix, depth, columns, columns, scales, error);
}

/* Layer 0 thins x. Layer 1 reads layer 0's rows: the narrow ones, if it is to write such. */
static void multiply(trial *own, size_t index, const mc_product *product) {
    const layer *first = &own->layers[0];
    const mc_subset *subset = product->subset && first->subset.count ? &first->subset : NULL;
    const uint8_t *bits[MC_MAX_ROWS];
    const float *rows[MC_MAX_ROWS];
    mc_row_mask masks[MC_MAX_ROWS];
    for (size_t r = 0; r < own->rows; r++) {
        masks[r] = (mc_row_mask){bits[r] = own->layers[index].bits[r], 0};
        rows[r] = subset ? first->narrow + r * subset->stride : first->whole + r * first->weights.columns;
    }
    mc_run run = {own->x, 0, 0, first->weights.depth};
    if (index == 0)
        own->kernels->thinned(product, &(mc_thinned){&run, 1, bits, own->full, own->rate});
    else
        own->kernels->sparse(product, &(mc_sparse){rows, masks, subset}, own->lists);
}

/* From the sums without a bias: a few units wake in most rows, a few only just, and the rest sleep. */
static void choose_biases(trial *own, layer *made) {
    size_t columns = made->weights.columns;
    for (size_t j = 0; j < columns; j++) {
        float most = -INFINITY, least = INFINITY;
        for (size_t r = 0; r < own->rows; r++) {
            most = fmaxf(most, made->whole[r * columns + j]);
            least = fminf(least, made->whole[r * columns + j]);
        }
        made->bias[j] = random_chance(&own->random, 0.04)   ? -(most + least) / 2
                        : random_chance(&own->random, 0.05) ? nextafterf(-most, INFINITY)
                                                            : -most - 2 * (most - least);
    }
}

static mc_status compare_layer(trial *own, size_t index, mc_error *error) {
    layer *made = &own->layers[index];
    size_t columns = made->weights.columns;
    mc_product product = {&made->weights, NULL,    1 / (1 - own->rate), -INFINITY, INFINITY,
                          made->whole,    columns, own->rows,           NULL};
    multiply(own, index, &product);
    choose_biases(own, made);
    product.bias = made->bias;
    product.low = 0;
    multiply(own, index, &product);
    product.out = made->narrow;
    product.subset = &made->subset;
    multiply(own, index, &product);
    const mc_subset *subset = &made->subset;
    for (size_t r = 0; r < own->rows; r++) {
        for (size_t j = 0, place = 0; j < columns; j++) {
            float got = subset->count ? 0 : made->narrow[r * columns + j],
                  want = made->whole[r * columns + j];
            if (place < subset->count && subset->units[place] == j)
                got = made->narrow[r * subset->stride + place++];
            if (got != want)
                return mc_fail(error, MC_INVALID, "layer %zu, row %zu, unit %zu: %g, and not %g", index, r, j,
                               got, want);
        }
    }
    return MC_OK;
}

static mc_status run_trial(trial *own, mc_error *error) {
    static const float rates[] = {0.02F, 0.1F, 0.2F, 0.25F};
    own->rows = (size_t)random_between(&own->random, 32, MC_MAX_ROWS);
    own->rate = RANDOM_ITEM(&own->random, rates);
    size_t depth = (size_t)random_between(&own->random, 60, MOST_UNITS);
    double size = pow(10, 4 * random_signed(&own->random));
    for (size_t i = 0; i < depth; i++)
        own->x[i] =
            random_chance(&own->random, 0.4) ? (float)(size * (random_signed(&own->random) + 0.7)) : 0;
    layer *first = &own->layers[0];
    MC_TRY(draw_layer(own, first, depth, error));
    MC_TRY(draw_layer(own, &own->layers[1], first->weights.columns, error));
    own->kernels->dense(&(mc_product){&first->weights, NULL, 1, -INFINITY, INFINITY, own->full, 0, 1, NULL},
                        &(const float *){own->x}, &(mc_pieces){&(size_t){0}, 1, depth});
    MC_TRY(compare_layer(own, 0, error));
    return compare_layer(own, 1, error);
}

mc_status oracle_check_screens(const mc_kernels *kernels, size_t count, mc_error *error) {
    size_t narrowed = 0;
    for (uint64_t seed = 0; seed < count; seed++) {
        trial *own = calloc(1, sizeof *own);
        if (!own)
            abort();
        own->kernels = kernels;
        own->random = (test_random){seed};
        own->lists = malloc(mc_sparse_list_bytes(MOST_UNITS));
        mc_status status = run_trial(own, error);
        narrowed += own->layers[0].subset.count && own->layers[1].subset.count;
        for (size_t i = 0; i < 2; i++)
            mc_weights_free(&own->layers[i].weights);
        free(own->lists);
        free(own);
        if (status != MC_OK)
            return mc_fail(error, status, "%s, seed %d: %s", kernels->name, (int)seed, error->message);
    }
    if (2 * narrowed <= count)
        return mc_fail(error, MC_INVALID, "%s narrowed only %zu of %zu", kernels->name, narrowed, count);
    return MC_OK;
}
