/* Declares this instruction set's kernels, each with the type of its field in mc_kernels. */
#pragma once

#include "core/kernels/kernels.h"

#ifndef KERNEL
#include "core/kernels/isa/portable.h"
#endif

#define DECLARE_KERNEL(name) extern __typeof__(*((mc_kernels *)0)->name) KERNEL(name)

DECLARE_KERNEL(dense);
DECLARE_KERNEL(sparse);
DECLARE_KERNEL(thinned);
DECLARE_KERNEL(winograd_weights);
DECLARE_KERNEL(can_subtract);
DECLARE_KERNEL(winograd);
DECLARE_KERNEL(count_nonzero);
DECLARE_KERNEL(activate);
DECLARE_KERNEL(activate_panel);
DECLARE_KERNEL(binary);
DECLARE_KERNEL(drop);
DECLARE_KERNEL(softmax);
DECLARE_KERNEL(layer_norm);
DECLARE_KERNEL(reduce);
DECLARE_KERNEL(pool);
DECLARE_KERNEL(depthwise);
DECLARE_KERNEL(column_moments);
DECLARE_KERNEL(normalize_columns);
DECLARE_KERNEL(interpolate);
DECLARE_KERNEL(cell);
DECLARE_KERNEL(reset_gate);
DECLARE_KERNEL(combine_rows);
DECLARE_KERNEL(dot_rows);
DECLARE_KERNEL(nadam);
DECLARE_KERNEL(bernoulli);
DECLARE_KERNEL(gaussian);
DECLARE_KERNEL(first_not_finite);
DECLARE_KERNEL(link);
DECLARE_KERNEL(link_wide);
DECLARE_KERNEL(moments);
DECLARE_KERNEL(welford);
