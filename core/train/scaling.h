/* Brings columns of numbers to a size that a network learns well from. */
#pragma once

#include "core/base/error.h"
#include "core/base/shape.h"

/* A value becomes (value - offset) * scale. Start from {0}. */
typedef struct {
    float *offsets; /* NULL for images, whose zeros stay zero */
    float *scales;
} mc_scaling;

/* Whether the rows look like pixels: many values, none negative, and columns that share one range. */
bool mc_looks_like_images(const float *values, size_t rows, const mc_shape *shape);

/* Finds the scaling for `values`, [rows][width]: images by their largest value, and otherwise each column to
 * mean 0 and variance 1. Free the scaling even after a failure. */
mc_status mc_scaling_fit(mc_scaling *scaling, const float *values, size_t rows, size_t width, bool images,
                         mc_error *error);
void mc_scaling_apply(const mc_scaling *scaling, const float *row, size_t width, float *scaled);
void mc_scaling_free(mc_scaling *scaling);
