/* What dense layers and convolutions share: packed weights, a bias, a clamp, and dropout on their input. */
#pragma once

#include "core/ops/op.h"

/* A node of `op` with no bias and no clamp. */
mc_node mc_linear_node(const mc_op *op, mc_value x, mc_value weights);
mc_status mc_linear_pack(const mc_graph *graph, const mc_node *node, const mc_kernels *kernels,
                         mc_weights weights[MC_MAX_MATRICES], mc_error *error);
/* For one row of the call. */
double mc_linear_cycles(const mc_call *call);

/* The call's product, but for `out`, `out_stride` and `rows`. */
mc_product mc_linear_product(const mc_call *call);
/* The width of the weights, in vectors. */
float mc_linear_vectors(const mc_call *call);
/* How many input vectors to give a kernel at once, when `left` are left. */
size_t mc_linear_chunk(const mc_call *call, size_t left);

/* Whether this is the deterministic pass, and MC_LINEAR_FULL has its sums. */
bool mc_linear_has_sums(const mc_call *call);
/* Writes the output from its sums, which may be in the same place: adds the bias, and clamps. */
void mc_linear_finish(const mc_call *call, const float *sums);
/* Whether the `thinned` kernel applies and is cheapest, when an output position reads `runs` runs, and
 * the operator's own way would take `own_cycles` for it. */
bool mc_linear_should_thin(const mc_call *call, size_t runs, float own_cycles);
/* Computes one output position of every row with that kernel. */
void mc_linear_thin(const mc_call *call, size_t position, const mc_run *runs, size_t run_count, float *out,
                    size_t out_stride);
