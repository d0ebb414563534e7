/* Transposed convolution. */
#pragma once

#include "core/graph/graph.h"

/* Along each axis, input position i and tap k add to position i * stride + k * dilation. Then the window's
 * `before` and `after` are cropped from the result; a negative `after` lengthens it with zeros. x and the
 * weights are as for mc_graph_conv, and the weights give the window's size. */
mc_value mc_graph_conv_transpose(mc_graph *graph, mc_value x, mc_value weights, mc_window window,
                                 int64_t groups);
