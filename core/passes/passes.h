/* Rewrites of a finished graph. They keep its values, up to rounding. Failures go to the graph's status. */
#pragma once

#include "core/ops/op.h"

/* Moves transpositions towards the output until they cancel, so that channels-first models run
 * channels-last. A mask follows the order of memory, so this pass is part of what a seed means. */
void mc_pass_layout(mc_graph *graph);

/* Folds scales, shifts, clamps and dropout into dense layers and convolutions. Masks keep their meaning. */
void mc_pass_fuse(mc_graph *graph);

/* Gives each product that thins an input common to all samples the full product to start from. */
void mc_pass_share(mc_graph *graph);

/* A rule sees a copy of a node. It returns the value that replaces the node, or MC_NO_VALUE. */
typedef mc_value (*mc_rule)(mc_graph *graph, mc_node node);
/* Applies the rules until none applies, and leaves the graph compact. */
void mc_rewrite(mc_graph *graph, const mc_rule *rules, size_t rule_count);

/* Which values differ between samples, by value, from malloc. NULL fails the graph. */
bool *mc_find_sampled(mc_graph *graph);
