/* An operator: how to shape, prepare and run one kind of node. Each has a file here, with its builder. */
#pragma once

#include "core/graph/node.h"
#include "core/kernels/kernels.h"

/* Row r of a call reads its tensor at data + r * stride, so a stride of 0 gives all rows the same one. */
typedef struct {
    const float *data; /* NULL for an absent input */
    size_t stride;
    const mc_shape *shape;
} mc_operand;

enum { MC_MAX_MATRICES = 4 };

/* A node applied to `rows` inputs or samples at once, at most MC_MAX_ROWS. No shape is open. */
typedef struct {
    const mc_node *node;
    const mc_kernels *kernels;
    const mc_weights *weights; /* what `pack` made */
    mc_operand in[MC_MAX_INPUTS];
    const mc_shape *shape;
    size_t size; /* of one row of `out` */
    float *out;
    size_t rows;
    const uint8_t *const *masks; /* each row's, for node->dropout; NULL when dropout is off */
    size_t mask_units;
    void *scratch;      /* as `measure` asked, on a cache line */
    size_t *failed_row; /* set along with the error */
    mc_error *error;
} mc_call;

typedef struct {
    double cycles; /* a rough figure for one row */
    size_t scratch_bytes;
} mc_work;

struct mc_op {
    const char *name;
    bool two_inputs; /* the second is required too */
    bool in_place;   /* `out` may be the first input, if that has the same shape */
    bool uses_blas;
    /* Given shapes that may be open. `out` starts as the first input's shape, which is all if this is NULL.
     */
    mc_status (*infer)(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error);
    /* Optional. Packs the second input, a constant that `run` then never reads. */
    mc_status (*pack)(const mc_graph *graph, const mc_node *node, const mc_kernels *kernels,
                      mc_weights weights[MC_MAX_MATRICES], mc_error *error);
    /* Optional. The shape of what the node's dropout thins, if that is not the first input. Given NULL, the
     * shape with its open axes. */
    mc_shape (*dropped)(const mc_node *node, const mc_shape *const *in);
    /* Optional. The call has its shapes and weights, but no data. */
    mc_work (*measure)(const mc_call *call);
    mc_status (*run)(const mc_call *call);
};

extern const mc_op mc_op_attention;
extern const mc_op mc_op_input, mc_op_constant, mc_op_activation, mc_op_binary, mc_op_dense, mc_op_conv,
    mc_op_depthwise, mc_op_matmul, mc_op_pool, mc_op_reduce, mc_op_reshape, mc_op_transpose, mc_op_slice,
    mc_op_pad, mc_op_concat, mc_op_gather, mc_op_softmax, mc_op_layer_norm, mc_op_dropout, mc_op_recurrent,
    mc_op_gather_elements, mc_op_gather_nd, mc_op_cumulative_sum, mc_op_guard, mc_op_sizes, mc_op_range,
    mc_op_reshape_to, mc_op_round;

/* The inputs of a dense layer or a convolution. The bias and the scale are optional constants, one entry a
 * column. When all samples thin the same input, FULL is its product with the weights, without the bias. */
enum { MC_LINEAR_X, MC_LINEAR_WEIGHTS, MC_LINEAR_BIAS, MC_LINEAR_SCALE, MC_LINEAR_FULL };

/* The inputs of a layer norm; all but X are optional. The scale and the offset are constant vectors. */
enum { MC_NORM_X, MC_NORM_RESIDUAL, MC_NORM_SCALE, MC_NORM_OFFSET };

/* The inputs of attention. The last three are optional, and broadcast against [heads, queries, keys]. Where a
 * gate is 0, so is the score before the bias is added, or the weight after the softmax. */
enum {
    MC_ATTENTION_QUERIES,
    MC_ATTENTION_KEYS,
    MC_ATTENTION_VALUES,
    MC_ATTENTION_SCORE_GATE,
    MC_ATTENTION_BIAS,
    MC_ATTENTION_WEIGHT_GATE,
};

/* The inputs of a recurrent node, which starts from the input's product, [n, steps, gates * units]. The
 * state's masks are factors: [n, 1 or gates, units]. Where each gate has a product of its own, X is the first
 * gate's, and the others follow from MORE_X on. */
enum {
    MC_RECURRENT_X,
    MC_RECURRENT_WEIGHTS,
    MC_RECURRENT_BIAS,
    MC_RECURRENT_STATE,
    MC_RECURRENT_MEMORY,
    MC_RECURRENT_STEP_MASK,
    MC_RECURRENT_STATE_MASKS,
    MC_RECURRENT_MORE_X,
};

static inline const float *mc_operand_row(const mc_operand *operand, size_t row) {
    return operand->data + row * operand->stride;
}

/* The shape of the mask of `dropout` on a tensor. */
mc_shape mc_mask_shape(const mc_dropout *dropout, const mc_shape *tensor);
/* Whether unit i of the tensor goes by bit i % mask_units, where a mask spans the whole last axis. */
bool mc_mask_is_periodic(const mc_dropout *dropout, const mc_shape *tensor);
