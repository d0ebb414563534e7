/* The normalisation layers. Bit i of `axes` stands for axis i. */
#pragma once

#include "core/graph/graph.h"

/* x * scale + offset. Either may be MC_NO_VALUE. */
mc_value mc_graph_scale_and_offset(mc_graph *graph, mc_value x, mc_value scale, mc_value offset);

/* (x - mean) / sqrt(variance + epsilon) over `axes`: layer norm, or instance norm. */
mc_value mc_graph_standardize(mc_graph *graph, mc_value x, unsigned axes, float epsilon);
/* The same within each of `groups` runs of channels, over all the other axes but the first. */
mc_value mc_graph_group_norm(mc_graph *graph, mc_value x, int channel_axis, int64_t groups, float epsilon);

/* x - mean(x) */
mc_value mc_graph_center(mc_graph *graph, mc_value x, unsigned axes);
/* x / sqrt(mean(spread^2) + epsilon), which is RMS norm when `spread` is x. */
mc_value mc_graph_divide_by_rms(mc_graph *graph, mc_value x, mc_value spread, unsigned axes, float epsilon);
