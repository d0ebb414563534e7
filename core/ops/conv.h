/* The two ways of running a convolution, which may have absorbed a max pool over pairs. */
#pragma once

#include "core/ops/linear.h"

/* The output is a grid of cells, each the largest of the window positions that it covers. */
typedef struct {
    mc_geometry window;
    size_t grid[2], cell[2], cell_positions;
    size_t line, image; /* floats in the input */
} mc_conv;

/* One product whose rows are the windows of all the samples. */
size_t mc_conv_stacked_bytes(const mc_call *call, const mc_conv *conv);
void mc_conv_stacked(const mc_call *call, const mc_conv *conv);

/* A window position at a time, where all the samples thin the same input. */
size_t mc_conv_thinned_bytes(const mc_call *call, const mc_conv *conv);
void mc_conv_thinned(const mc_call *call, const mc_conv *conv);
