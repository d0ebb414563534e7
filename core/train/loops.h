/* The inner loops of training that are not dense matrix products. On x86-64 each is built for AVX2 with FMA
 * and for any CPU, and the loader picks. Thread-safe. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Every `width` below is a multiple of this. */
enum { MC_TRAIN_LANES = 16 };

/* A value that is not zero, and its place. */
typedef struct {
    uint32_t index;
    float value;
} mc_term;

/* out = max(in, floor) / (1 - rate), or with chance `rate` 0. `key` decides the mask. */
void mc_train_drop(const float *in, size_t count, float floor, float rate, uint32_t key, float *out);
size_t mc_train_count_terms(const float *values, size_t count);
/* Lists those of `count` values, `stride` apart, that are not zero. `terms` has room for `count`. */
size_t mc_train_list_terms(const float *values, size_t count, size_t stride, mc_term *terms);

/* out[0..width) = the sum over the terms of value * rows[index * stride + 0..width). */
void mc_train_combine(const mc_term *terms, size_t count, const float *rows, size_t stride, size_t width,
                      float *out);
/* For each term, out[index * out_stride] = scale * (with . rows[index * width + 0..width)). */
void mc_train_dots(const mc_term *terms, size_t count, const float *rows, const float *with, size_t width,
                   float scale, float *out, size_t out_stride);

/* One step of Nadam, with the bias corrections and the learning rate folded into the factors. */
typedef struct {
    float beta1, beta2, epsilon;
    float gradient_factor, mean_factor, square_factor, decay_factor;
} mc_nadam_step;
void mc_train_nadam(const mc_nadam_step *step, const float *gradients, size_t count, float *weights,
                    float *means, float *squares);
