/* OpenBLAS. It picks its kernels and starts its threads as it loads, going by the environment alone, so
 * mcdrop loads it at run time, after setting that environment. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "core/base/error.h"

/* Sets the environment that OpenBLAS will see. Call it first in main, before any thread exists. */
void mc_blas_configure(void);

/* Loads the library, unless that is done. Thread-safe. */
mc_status mc_blas_load(mc_error *error);

/* c[m][n] = op(a)[m][k] * op(b)[k][n] + beta * c, row-major, on the calling thread. Needs mc_blas_load. */
void mc_blas_gemm(bool transpose_a, bool transpose_b, size_t m, size_t n, size_t k, const float *a,
                  size_t a_stride, const float *b, size_t b_stride, float beta, float *c, size_t c_stride);
