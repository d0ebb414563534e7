/* What dense layers and convolutions share: packed weights, dropout on their input, and what follows the
 * product, in this order: a bias, a clamp, and the epilogue, which is an addend and an activation. */
#pragma once

#include "core/ops/op.h"

/* A node of `op` with no bias and no clamp. */
mc_node mc_linear_node(const mc_op *op, mc_value x, mc_value weights);
mc_status mc_linear_pack(const mc_graph *graph, const mc_node *node, const mc_kernels *kernels,
                         mc_weights *weights, mc_error *error);
/* For one row of the call. */
double mc_linear_cycles(const mc_call *call);

/* The call's product, but for `out`, `out_stride` and `rows`. */
mc_product mc_linear_product(const mc_call *call);
/* A share of the columns, in whole panels. */
mc_interval mc_linear_columns(const mc_call *call, mc_share share);
/* The product for some of the columns, from the start of a panel on. Their weights are stored in `view`. */
mc_product mc_linear_product_of(const mc_call *call, mc_interval columns, mc_weights *view);
/* The width of the weights, in vectors. */
float mc_linear_vectors(const mc_call *call);
/* How many input vectors to give a kernel at once, when `left` are left. */
size_t mc_linear_chunk(const mc_call *call, size_t left);
/* The most that this can be. */
size_t mc_linear_chunk_limit(const mc_call *call);

/* For `infer`, once it has the output's shape. */
mc_status mc_linear_check_addend(const mc_shape *const *in, const mc_shape *out, mc_error *error);
/* Applies the epilogue to `count` floats of call->out, from `out` on. Call it while they are in cache. */
void mc_linear_epilogue(const mc_call *call, float *out, size_t count);
enum { MC_EPILOGUE_FLOATS = 2048 }; /* a share of L1 */
/* The same for some columns of so many output vectors. */
void mc_linear_epilogue_of(const mc_call *call, mc_interval columns, float *out, size_t vectors);

/* Whether this is the deterministic pass, and MC_LINEAR_FULL has its sums. */
bool mc_linear_has_sums(const mc_call *call);
/* Writes the output from its sums, which may be in the same place: all that follows the product. */
void mc_linear_finish(const mc_call *call, const float *sums);
/* The same for some of the output's vectors, from `out` on. */
void mc_linear_finish_vectors(const mc_call *call, const float *sums, float *out, size_t vectors);
/* Whether the `thinned` kernel applies and is cheapest, when an output position reads `spans` spans, and
 * the operator's own way would take `own_cycles` for it. */
bool mc_linear_should_thin(const mc_call *call, size_t spans, float own_cycles);
/* Computes some columns of one output position of every row with that kernel, but for the epilogue. */
void mc_linear_thin(const mc_call *call, mc_interval columns, size_t position, const mc_span *spans,
                    size_t span_count, float *out, size_t out_stride);
