/* Rewrites of a finished graph. They keep its values, up to rounding. Failures go to the graph's status. */
#pragma once

#include "core/ops/op.h"

/* Moves transpositions towards the output until they cancel, so that channels-first models run
 * channels-last. A mask follows the order of memory, so this pass is part of what a seed means. */
void mc_pass_layout(mc_graph *graph);

/* Runs the next two, then joins GELU, and each layer norm with its dropout, residual, scale and offset. Masks
 * keep their meaning in all three. */
void mc_pass_transformer(mc_graph *graph);
/* Makes attention one step. */
void mc_pass_attention(mc_graph *graph);
/* Computes only the first step of a sequence where nothing reads the others. The graph must be compact. */
void mc_pass_first_step(mc_graph *graph);

/* Folds scales, shifts, clamps and dropout into dense layers and convolutions. Masks keep their meaning. */
void mc_pass_fuse(mc_graph *graph);

/* Part of that: where a product reads a concatenation, the channels that all samples share get a product of
 * their own, and so do those that are upsampled. */
void mc_pass_split(mc_graph *graph);

/* Moves residual additions and activations into the layers before them, and gates and expansions into those
 * after them. Other rules don't expect those. */
void mc_pass_epilogues(mc_graph *graph);

/* Gives each product that thins an input common to all samples the full product to start from. */
void mc_pass_share(mc_graph *graph);

/* A rule sees a copy of a node. It returns the value that replaces the node, or MC_NO_VALUE. */
typedef mc_value (*mc_rule)(mc_graph *graph, mc_node node);
/* Applies the rules until none applies, and leaves the graph compact. */
void mc_rewrite(mc_graph *graph, const mc_rule *rules, size_t rule_count);

/* The rule that spares attention with one query the projection of its keys and values. */
mc_value mc_project_single_query(mc_graph *graph, mc_node node);
/* The rule that lets a convolution do the upsampling before it. Other rules don't expect that. */
mc_value mc_absorb_upsampling(mc_graph *graph, mc_node node);
/* What x is an upsampling of, if the node could do that for its input x. Otherwise MC_NO_VALUE. */
mc_value mc_find_upsampled(const mc_graph *graph, const mc_node *conv, mc_value x);
/* The rule that makes two transpositions one, or none. */
mc_value mc_merge_transposes(mc_graph *graph, mc_node node);

bool mc_is_binary(const mc_node *node, mc_binary_kind kind);
/* Whether the value is a constant that holds one number. */
bool mc_is_scalar(const mc_graph *graph, mc_value value, float *number);
/* Whether the node only multiplies or divides its first input by a number, which is finite and not 0. */
bool mc_is_scaling(const mc_graph *graph, const mc_node *node, float *factor);
/* Whether the node is plain dropout with a draw for each unit. */
bool mc_is_unit_dropout(const mc_node *node);
