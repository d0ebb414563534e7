/* The hidden features that show an input to be unlike others: those after a network's first layer of weights,
 * and those before its last. A stored detector depends on this choice, so it must not change. */
#pragma once

#include "core/graph/graph.h"

enum { MC_MAX_HIDDEN = 2, MC_MOST_HIDDEN_FEATURES = 4096 };

/* Adds up to MC_MAX_HIDDEN outputs to a graph that has had its layout pass, and counts them in its
 * `hidden_count`. Each has a fixed size: features with positions, such as pixels or tokens, are averaged over
 * those. They come from the values before `end`, which for an ensemble are its first member's. */
mc_status mc_hidden_add_outputs(mc_graph *graph, mc_value end);
