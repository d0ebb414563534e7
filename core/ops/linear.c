#include "core/ops/linear.h"

#include <assert.h>
#include <math.h>

#include "core/base/sizes.h"
#include "core/kernels/costs.h"
#include "core/kernels/weights.h"

mc_node mc_linear_node(const mc_op *op, mc_value x, mc_value weights) {
    return (mc_node){.op = op, .inputs = {x, weights}, .as.filter = {.low = -INFINITY, .high = INFINITY}};
}

mc_status mc_linear_pack(const mc_graph *graph, const mc_node *node, const mc_kernels *kernels,
                         mc_weights *weights, mc_error *error) {
    mc_shape shape = mc_graph_shape(graph, node->inputs[MC_LINEAR_WEIGHTS]);
    size_t columns = mc_last_size(&shape);
    return mc_weights_pack(weights, kernels, mc_graph_data(graph, node->inputs[MC_LINEAR_WEIGHTS]),
                           mc_shape_span(&shape, 0, shape.rank - 1), columns, columns,
                           mc_graph_data(graph, node->inputs[MC_LINEAR_SCALE]), error);
}

float mc_linear_vectors(const mc_call *call) {
    return (float)mc_ceil_div(call->weights->columns, call->kernels->lanes);
}

double mc_linear_cycles(const mc_call *call) {
    size_t positions = call->size / call->weights->columns;
    /* What zeros and thinning usually leave of the work. */
    double share = 1;
    if (call->node->inputs[MC_LINEAR_FULL])
        share = 0.25;
    else if (call->node->op == &mc_op_dense)
        share = 0.6;
    return share * (double)positions *
           mc_dense_cycles((float)call->weights->depth, mc_linear_vectors(call), MC_ROW_GROUP);
}

mc_product mc_linear_product(const mc_call *call) {
    return (mc_product){.weights = call->weights,
                        .bias = call->in[MC_LINEAR_BIAS].data,
                        .scale = call->masks ? 1 / (1 - call->node->dropout.rate) : 1,
                        .low = call->node->as.filter.low,
                        .high = call->node->as.filter.high};
}

mc_interval mc_linear_columns(const mc_call *call, mc_share share) {
    size_t panel = 2 * call->kernels->lanes, columns = call->weights->columns;
    mc_interval panels = mc_share_of(share, mc_ceil_div(columns, panel));
    return (mc_interval){panels.first * panel, mc_size_min(columns, panels.end * panel)};
}

mc_product mc_linear_product_of(const mc_call *call, mc_interval columns, mc_weights *view) {
    mc_product product = mc_linear_product(call);
    *view = mc_weights_columns(call->weights, call->kernels, columns.first, columns.end);
    product.weights = view;
    product.out_stride = call->weights->columns;
    if (product.bias)
        product.bias += columns.first;
    return product;
}

size_t mc_linear_chunk_limit(const mc_call *call) {
    enum { L2_FLOATS = 64 * 1024, FEWEST = 4 * MC_ROW_GROUP }; /* every panel reads the chunk again */
    return mc_size_min(MC_MAX_ROWS, mc_size_max(FEWEST, L2_FLOATS / call->weights->depth));
}

size_t mc_linear_chunk(const mc_call *call, size_t left) {
    size_t most = mc_linear_chunk_limit(call);
    return left <= most ? left : most / MC_ROW_GROUP * MC_ROW_GROUP;
}

mc_status mc_linear_check_addend(const mc_shape *const *in, const mc_shape *out, mc_error *error) {
    const mc_shape *addend = in[MC_LINEAR_ADDEND];
    if (addend && !mc_shape_equal(addend, out))
        return mc_fail(error, MC_INVALID, "the shapes %s and %s don't fit together",
                       mc_shape_format(out).text, mc_shape_format(addend).text);
    return MC_OK;
}

void mc_linear_epilogue(const mc_call *call, float *out, size_t count) {
    const mc_operand *addend = &call->in[MC_LINEAR_ADDEND];
    mc_activation activation = call->node->as.filter.activation;
    if (!addend->data && activation.kind == MC_IDENTITY)
        return;
    assert(out >= call->out && out + count <= call->out + call->rows * call->size);
    for (size_t length; count; count -= length, out += length) {
        length = mc_size_min(count, MC_EPILOGUE_FLOATS);
        if (addend->data) {
            size_t row = (size_t)(out - call->out) / call->size, at = (size_t)(out - call->out) % call->size;
            if (addend->stride == 0) /* every row starts it again */
                length = mc_size_min(length, call->size - at);
            call->kernels->binary(MC_ADD, (mc_plane){out, 0, false},
                                  (mc_plane){mc_operand_row(addend, row) + at, 0, false}, 1, length, out);
        }
        if (activation.kind != MC_IDENTITY)
            call->kernels->activate(activation, out, length, out);
    }
}

void mc_linear_epilogue_of(const mc_call *call, mc_interval columns, float *out, size_t vectors) {
    size_t width = call->weights->columns;
    if (columns.end - columns.first == width) {
        mc_linear_epilogue(call, out, vectors * width);
        return;
    }
    for (size_t i = 0; i < vectors; i++)
        mc_linear_epilogue(call, out + i * width + columns.first, columns.end - columns.first);
}

bool mc_linear_has_sums(const mc_call *call) {
    return !call->masks && call->in[MC_LINEAR_FULL].data;
}

void mc_linear_finish(const mc_call *call, const float *sums) {
    mc_linear_finish_vectors(call, sums, call->out, call->rows * call->size / call->weights->columns);
}

void mc_linear_finish_vectors(const mc_call *call, const float *sums, float *out, size_t vectors) {
    mc_product product = mc_linear_product(call);
    size_t columns = call->weights->columns, count = vectors * columns;
    if (product.bias) {
        call->kernels->binary(MC_ADD, (mc_plane){sums, columns, false}, (mc_plane){product.bias, 0, false},
                              vectors, columns, out);
        sums = out;
    }
    call->kernels->activate((mc_activation){MC_CLIP, product.low, product.high}, sums, count, out);
    mc_linear_epilogue(call, out, count);
}

bool mc_linear_should_thin(const mc_call *call, size_t spans, float own_cycles) {
    const mc_operand *x = &call->in[MC_LINEAR_X];
    if (!call->in[MC_LINEAR_FULL].data || x->stride || call->rows < 4)
        return false;
    size_t count = mc_shape_count(x->shape);
    float depth = (float)call->weights->depth, vectors = mc_linear_vectors(call), rows = (float)call->rows;
    float live = depth * (float)call->kernels->count_nonzero(x->data, count) / (float)count;
    float rate = call->node->dropout.rate;
    /* Each row packs its mask bits for the live units, and has a share in listing those. */
    float gathering = 2 * (depth / 56 + (float)spans) + (150 + 4 * live) / rows;
    float thinned =
        fminf(mc_subtract_cycles(live, rate, vectors, rows), mc_lookup_cycles(live, vectors, rows));
    /* The other ways first copy the row with its mask applied, or scan it. */
    float plain = fminf(mc_dense_cycles(depth, vectors, MC_ROW_GROUP) + depth / 8,
                        mc_sparse_cycles(depth, live * (1 - rate), vectors, 100));
    return thinned + gathering < fminf(plain, own_cycles + depth / 16);
}

void mc_linear_thin(const mc_call *call, mc_interval columns, size_t position, const mc_span *spans,
                    size_t span_count, float *out, size_t out_stride) {
    assert(call->masks && call->in[MC_LINEAR_FULL].data && call->in[MC_LINEAR_X].stride == 0);
    size_t width = call->weights->columns;
    mc_weights weights;
    mc_product product = mc_linear_product_of(call, columns, &weights);
    product.out = out + columns.first;
    product.out_stride = out_stride;
    product.rows = call->rows;
    const float *full = call->in[MC_LINEAR_FULL].data + position * width + columns.first;
    call->kernels->thinned(
        &product, &(mc_thinned){spans, span_count, call->masks, full, call->node->dropout.rate, width});
}
