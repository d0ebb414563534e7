/* The fields of top_k: at each position the likeliest classes, in falling order, and the lower class first
 * where two are equal. */
#include <stdlib.h>

#include "core/answer/common.h"

enum { FEW_RANKS = 32 }; /* up to here an insertion into the best so far beats sorting all */

static void rank_few(const float *probabilities, size_t classes, size_t k, uint32_t *top) {
    for (size_t c = 0; c < classes; c++) {
        size_t place = mc_size_min(c, k);
        for (; place > 0 && probabilities[top[place - 1]] < probabilities[c]; place--)
            if (place < k)
                top[place] = top[place - 1];
        if (place < k)
            top[place] = (uint32_t)c;
    }
}

static int compare_classes(const void *a, const void *b, void *probabilities) {
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    const float *p = probabilities;
    if (p[first] != p[second])
        return p[first] > p[second] ? -1 : 1;
    return first < second ? -1 : 1;
}

/* `top` has room for all the classes. */
static void rank_many(const float *probabilities, size_t classes, uint32_t *top) {
    for (size_t c = 0; c < classes; c++)
        top[c] = (uint32_t)c;
    qsort_r(top, classes, sizeof *top, compare_classes, (void *)probabilities);
}

/* Gives [positions][k]: the classes, or if `values` is given, their entries of it. */
static const void *rank(const mc_field_source *source, const float *values) {
    const mc_prediction *prediction = source->prediction;
    size_t classes = mc_last_size(&prediction->shape), positions = prediction->size / classes;
    size_t k = mc_size_min(source->context->top_k, classes);
    uint32_t *ranked = (void *)mc_buffer_reserve(source->scratch, (positions * k + classes) * sizeof *ranked);
    for (size_t position = 0; ranked && position < positions; position++) {
        uint32_t *top = ranked + position * k;
        if (k <= FEW_RANKS)
            rank_few(prediction->mean + position * classes, classes, k, top);
        else
            rank_many(prediction->mean + position * classes, classes, top);
        for (size_t i = 0; values && i < k; i++)
            memcpy(&top[i], &values[position * classes + top[i]], sizeof(float));
    }
    return ranked;
}

const void *mc_compute_top_classes(const mc_field_source *source) {
    return rank(source, NULL);
}

const void *mc_compute_top_probabilities(const mc_field_source *source) {
    return rank(source, source->prediction->mean);
}

const void *mc_compute_top_stds(const mc_field_source *source) {
    return rank(source, source->prediction->std);
}
