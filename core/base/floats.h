/* Small helpers for arrays of floats. */
#pragma once

#include <stddef.h>

/* The index of the first largest of `count` values. */
static inline size_t mc_floats_argmax(const float *values, size_t count) {
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        if (values[i] > values[best])
            best = i;
    return best;
}

/* Ascending order, for qsort. */
static inline int mc_floats_compare(const void *left, const void *right) {
    float a = *(const float *)left, b = *(const float *)right;
    return (a > b) - (a < b);
}
