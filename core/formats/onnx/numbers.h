/* Keeps a file's integer and float64 arithmetic right, or refuses it, though the graph computes in float32.
 *
 * Integers: see core/graph/numbers.h. Each operator's row says what it does with them.
 * Minus infinity, cast to int32 or int64, is the type's lowest value on every CPU. It is kept as it is, and
 * may be added to: T5 and MPNet take the logarithm of distances that include 0, and then discard that entry.
 *
 * float64: a network's layers lose little in float32, but what prepares its input can lose everything, as the
 * difference of two timestamps does. So from a float64 input, or a cast to float64, up to the first dropout,
 * each node is also computed on a perturbed copy. A request for which the two disagree is refused. */
#pragma once

#include "core/formats/onnx/node.h"

/* Runs the node's translation with the checks that its types need. */
mc_onnx_value mc_onnx_translate_typed(mc_onnx_node *node);

/* A real tensor as integers of the type that `target` has. */
mc_onnx_value mc_onnx_truncate(mc_graph *graph, mc_value x, mc_onnx_value target);

/* Starts the perturbed copy of a float64 tensor. Any other is returned as it is. */
mc_onnx_value mc_onnx_perturb(mc_graph *graph, mc_onnx_value x);
/* Ends it: `result`, provided that x and its perturbed copy agree. */
mc_value mc_onnx_require_stable(mc_graph *graph, mc_value result, mc_onnx_value x);
