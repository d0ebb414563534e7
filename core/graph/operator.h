/* What an operator must supply: how to shape, prepare and run one kind of node. They are in core/ops. */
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

/* Which of `count` shares of a call's work to do. A count of 0 is 1. */
typedef struct {
    size_t index, count;
} mc_share;

/* Items first..end-1. */
typedef struct {
    size_t first, end;
} mc_interval;

static inline mc_interval mc_share_of(mc_share share, size_t items) {
    if (share.count < 2)
        return (mc_interval){0, items};
    return (mc_interval){items * share.index / share.count, items * (share.index + 1) / share.count};
}

/* A node applied to `rows` inputs or samples at once, at most MC_MAX_ROWS. No shape is dynamic. */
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
    mc_share share;
    void *scratch;      /* as `measure` asked, on a cache line */
    size_t *failed_row; /* set along with the error */
    mc_error *error;
} mc_call;

/* For an output of [images, ...]: the images of all the rows together. */
static inline size_t mc_count_images(const mc_call *call) {
    return call->rows * (size_t)call->shape->dims[0];
}

typedef struct {
    double cycles; /* a rough figure for one row */
    size_t scratch_bytes;
} mc_step_cost;

struct mc_op {
    const char *name;
    bool two_inputs; /* the second is required too */
    bool in_place;   /* `out` may be the first input, if that has the same shape */
    bool uses_blas;
    /* Given shapes that may be dynamic. `out` starts as the first input's shape, which is all if this is
     * NULL.
     */
    mc_status (*infer)(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error);
    /* Optional. Packs the second input, a constant that `run` then never reads. */
    mc_status (*pack)(const mc_graph *graph, const mc_node *node, const mc_kernels *kernels,
                      mc_weights weights[MC_MAX_MATRICES], mc_error *error);
    /* Optional. The shape of what the node's dropout thins, if that is not the first input. Given NULL, the
     * shape with its dynamic axes. */
    mc_shape (*dropped)(const mc_node *node, const mc_shape *const *in);
    /* Optional. The call has its shapes and weights, but no data. */
    mc_step_cost (*measure)(const mc_call *call);
    /* Optional. Into how many shares the call can be divided, which may run at once, each with its own
     * scratch. Together they give the bits of the whole, and none may fail. */
    size_t (*most_shares)(const mc_call *call);
    /* NULL for a node that is only another view of its input's memory. */
    mc_status (*run)(const mc_call *call);
};

extern const mc_op mc_op_input, mc_op_constant;
