/* The product of two computed tensors, as in attention. Neither can be packed ahead, so OpenBLAS does it. */
#include "core/base/blas.h"
#include "core/ops/linear.h"
#include "core/ops/strided.h"

static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    (void)node;
    const mc_shape *a = in[0], *b = in[1];
    int64_t across = a->dims[a->rank - 1], down = b->dims[b->rank - 2];
    if (across != down && across != MC_DYNAMIC && down != MC_DYNAMIC)
        return mc_fail(error, MC_INVALID, "matrices of shapes %s and %s can't be multiplied",
                       mc_shape_format(a).text, mc_shape_format(b).text);
    MC_TRY(mc_broadcast_shapes(a, b, 2, out, error));
    out->dims[out->rank - 2] = a->dims[a->rank - 2];
    out->dims[out->rank - 1] = b->dims[b->rank - 1];
    return MC_OK;
}

static mc_step_cost measure(const mc_call *call) {
    return (mc_step_cost){.cycles = 200 + (double)call->size * (double)mc_last_size(call->in[0].shape) / 12};
}

static mc_status run(const mc_call *call) {
    MC_TRY(mc_blas_load(call->error));
    int batch_rank = call->shape->rank - 2;
    size_t m = (size_t)call->shape->dims[batch_rank], n = mc_last_size(call->shape);
    size_t k = mc_last_size(call->in[0].shape);
    mc_loops loops = mc_broadcast_loops(&call->in[0], &call->in[1], call->rows, call->shape, batch_rank);
    for (size_t i = 0, count = mc_loops_count(&loops, loops.rank); i < count; i++) {
        ptrdiff_t offsets[2];
        mc_loops_offsets(&loops, loops.rank, i, offsets);
        mc_blas_gemm(false, false, m, n, k, call->in[0].data + offsets[0], k, call->in[1].data + offsets[1],
                     n, 0, call->out + i * m * n, n);
    }
    return MC_OK;
}

const mc_op mc_op_matmul = {.name = "matrix product",
                            .two_inputs = true,
                            .uses_blas = true,
                            .infer = infer,
                            .measure = measure,
                            .run = run};

static mc_value without_axis(mc_graph *graph, mc_value x, int from_end) {
    mc_shape shape = mc_graph_shape(graph, x);
    if (!x)
        return MC_NO_VALUE;
    shape.dims[shape.rank - from_end] = shape.dims[shape.rank - 1];
    shape.rank--;
    return mc_graph_reshape(graph, x, shape);
}

mc_value mc_graph_matmul(mc_graph *graph, mc_value a, mc_value b) {
    mc_shape left = mc_graph_shape(graph, a), right = mc_graph_shape(graph, b);
    if (left.rank == 0 || right.rank == 0)
        return mc_graph_fail(graph, MC_INVALID, "a matrix product can't take a scalar");
    if (right.rank == 1) {
        b = mc_graph_reshape(graph, b, MC_SHAPE(right.dims[0], 1));
        return without_axis(graph, mc_graph_matmul(graph, a, b), 1);
    }
    if (right.rank == 2 && mc_graph_data(graph, b) && !mc_graph_data(graph, a))
        return mc_graph_add(graph, mc_linear_node(&mc_op_dense, a, b));
    if (left.rank == 1) {
        a = mc_graph_reshape(graph, a, MC_SHAPE(1, left.dims[0]));
        return without_axis(graph, mc_graph_matmul(graph, a, b), 2);
    }
    return mc_graph_add(graph, (mc_node){.op = &mc_op_matmul, .inputs = {a, b}});
}
