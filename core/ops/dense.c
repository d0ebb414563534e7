/* A dense layer on the last axis. It picks a kernel by the zeros that it meets. */
#include <assert.h>
#include <math.h>

#include "core/base/sizes.h"
#include "core/kernels/costs.h"
#include "core/ops/dense_sequence.h"
#include "core/ops/linear.h"

static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    (void)node;
    int64_t width = in[0]->dims[in[0]->rank - 1];
    if (width != in[1]->dims[0] && width != MC_DYNAMIC)
        return mc_fail(error, MC_INVALID, "an input of shape %s does not fit weights of shape %s",
                       mc_shape_format(in[0]).text, mc_shape_format(in[1]).text);
    out->dims[out->rank - 1] = in[1]->dims[1];
    return mc_linear_check_addend(in, out, error);
}

/* The most input vectors that one reading of large weights serves. */
enum { MOST_VECTORS = 276 };

/* Whether the weights are too many to stay in the L2 cache. */
static bool is_large(const mc_weights *weights) {
    return weights->depth * weights->columns >= (size_t)128 * 1024 && weights->columns >= 128;
}

/* How many input vectors are copied at a time, to apply their masks or their gate. Few columns read them only
 * once, so they are then kept few enough for L1. */
static size_t staged_vectors(const mc_call *call) {
    enum { FEW_COLUMNS = 64, L1_FLOATS = 4096, FEWEST = 4 * MC_ROW_GROUP };
    size_t vectors = mc_linear_chunk(call, SIZE_MAX);
    if (call->weights->columns > FEW_COLUMNS)
        return vectors;
    return mc_size_min(vectors, mc_size_max(1, L1_FLOATS / call->weights->depth / FEWEST) * FEWEST);
}

static mc_step_cost measure(const mc_call *call) {
    size_t depth = call->weights->depth;
    bool stages = call->node->dropout.rate > 0 || call->node->inputs[MC_LINEAR_GATE];
    size_t staged = stages ? staged_vectors(call) * depth : 0;
    return (mc_step_cost){mc_linear_cycles(call),
                          mc_size_max(mc_sequence_scratch_bytes(depth), staged * sizeof(float))};
}

/* Points `rows` to copies that have their gate or their masks applied. Rows that have the same gate follow
 * one another in memory. */
static void stage(const mc_call *call, const float **rows, const mc_row_mask *masks, const float *gate,
                  size_t count) {
    size_t depth = call->weights->depth;
    float *staged = call->scratch;
    if (gate)
        call->kernels->binary(MC_MULTIPLY, (mc_plane){rows[0], depth, false}, (mc_plane){gate, 0, false},
                              count, depth, staged);
    for (size_t r = 0; r < count; r++, staged += depth) {
        if (!gate)
            call->kernels->drop(rows[r], masks[r], 1, depth, staged);
        rows[r] = staged;
    }
}

static void multiply_dense(const mc_call *call, mc_product product, const float **rows,
                           const mc_row_mask *masks, const float *gate) {
    bool stages = call->masks || gate;
    size_t most = stages ? staged_vectors(call) : product.rows;
    for (size_t done = 0, count = product.rows; done < count; done += product.rows) {
        product.rows = mc_size_min(most, count - done);
        if (stages)
            stage(call, rows + done, masks + done, gate, product.rows);
        call->kernels->dense(&product, rows + done, &(mc_pieces){&(size_t){0}, 1, call->weights->depth});
        product.out += product.rows * product.out_stride;
    }
}

/* A sample's positions that share its mask leave out the same units, which costs the dense loop nothing. */
static bool shares_masks(const mc_call *call) {
    return call->masks && call->mask_units == call->weights->depth &&
           call->size >= 12 * call->weights->columns && call->weights->depth <= MC_MAX_LIST;
}

/* The kernels give the same bits, so a glance at two rows is enough to choose. */
static bool looks_sparse(const mc_call *call, const float *const *rows, size_t count) {
    assert(count > 0);
    size_t units = call->weights->depth, last = count - 1;
    float live = (float)call->kernels->count_nonzero(rows[last / 2], units);
    if (last)
        live = (live + (float)call->kernels->count_nonzero(rows[last], units)) / 2;
    if (call->masks)
        live *= 1 - call->node->dropout.rate;
    float depth = (float)units, vectors = mc_linear_vectors(call);
    return mc_sparse_cycles(depth, live, vectors, (float)count) <
           mc_dense_cycles(depth, vectors, (float)count) + (call->masks ? depth / 6 : 0);
}

/* How many of the `left` input vectors to multiply next. Each time reads all the weights. */
static size_t next_rows(const mc_call *call, size_t left) {
    if (is_large(call->weights) && !shares_masks(call))
        return mc_size_min(left, mc_round_up(mc_ceil_div(left, mc_ceil_div(left, MOST_VECTORS)), 6));
    return left <= MC_MAX_ROWS ? left : (size_t)MC_MAX_ROWS / 24 * 24; /* whole tiles of six or eight */
}

static void multiply_sparse(const mc_call *call, mc_product product, const float *const *rows,
                            const mc_row_mask *masks) {
    for (size_t done = 0, count = product.rows; done < count; done += product.rows) {
        product.rows = mc_size_min(MC_MAX_ROWS, count - done);
        call->kernels->sparse(&product, &(mc_sparse){rows + done, masks + done}, call->scratch);
        product.out += product.rows * product.out_stride;
    }
}

/* Lists `count` input vectors, and their masks, from number `first` of the call on. */
static void list_vectors(const mc_call *call, size_t positions, size_t first, size_t count,
                         const float **rows, mc_row_mask *masks) {
    size_t depth = call->weights->depth, row = first / positions, position = first % positions;
    size_t bit = call->masks ? position * depth % call->mask_units : 0;
    for (size_t done = 0; done < count; row++, position = 0) {
        const float *x = mc_operand_row(&call->in[MC_LINEAR_X], row) + position * depth;
        size_t end = mc_size_min(count, done + positions - position);
        for (size_t i = done; i < end; i++, x += depth)
            rows[i] = x;
        for (size_t i = done; call->masks && i < end; i++) {
            masks[i] = (mc_row_mask){call->masks[row], bit};
            bit = bit + depth < call->mask_units ? bit + depth : 0;
        }
        done = end;
    }
}

/* The gate of input vector `first`, or NULL. `count` is cut to the vectors that have the same gate. */
static const float *find_gate(const mc_call *call, size_t positions, size_t first, size_t *count) {
    const mc_operand *gate = &call->in[MC_LINEAR_GATE];
    if (!gate->data)
        return NULL;
    size_t each = positions / (size_t)call->shape->dims[0];
    *count = mc_size_min(*count, each - first % each);
    return mc_operand_image(gate, first / each, call->weights->depth);
}

static void multiply_each(const mc_call *call, size_t positions, mc_interval vectors, mc_interval columns) {
    static const mc_row_mask unmasked[MOST_VECTORS];
    mc_weights weights;
    mc_product product = mc_linear_product_of(call, columns, &weights);
    for (size_t first = vectors.first; first < vectors.end; first += product.rows) {
        const float *rows[MOST_VECTORS];
        mc_row_mask listed[MOST_VECTORS];
        size_t left = vectors.end - first;
        const float *gate = find_gate(call, positions, first, &left);
        if (shares_masks(call))
            left = mc_size_min(left, positions - first % positions);
        float *out = call->out + first * product.out_stride;
        product.rows = next_rows(call, left);
        product.out = out + columns.first;
        assert(product.rows > 0);
        list_vectors(call, positions, first, product.rows, rows, listed);
        const mc_row_mask *masks = call->masks ? listed : unmasked;
        if (!gate && (shares_masks(call) || looks_sparse(call, rows, product.rows)))
            multiply_sparse(call, product, rows, masks);
        else
            multiply_dense(call, product, rows, masks, gate);
        mc_linear_epilogue_of(call, columns, out, product.rows);
    }
}

static void thin_each(const mc_call *call, size_t positions, mc_interval columns) {
    size_t depth = call->weights->depth;
    for (size_t position = 0; position < positions; position++) {
        size_t first = position * depth;
        mc_linear_thin(call, columns, position,
                       &(mc_span){call->in[MC_LINEAR_X].data + first, first % call->mask_units, 0, depth}, 1,
                       call->out + position * call->weights->columns, call->size);
    }
    mc_linear_epilogue_of(call, columns, call->out, call->rows * positions);
}

static size_t count_vectors(const mc_call *call) {
    return call->rows * call->size / call->weights->columns;
}

/* Shares of the input vectors each read all the weights, and shares of the columns all the input. */
static bool shares_columns(const mc_call *call) {
    enum { MANY = 256 };
    size_t columns = call->weights->columns;
    return call->in[MC_LINEAR_FULL].data || (columns >= MANY && columns >= 4 * count_vectors(call));
}

static size_t most_shares(const mc_call *call) {
    enum { FEWEST_COLUMNS = 128 };
    bool has_positions = call->size > call->weights->columns;
    if (mc_linear_has_sums(call) || (call->in[MC_LINEAR_FULL].data && has_positions))
        return 1;
    return shares_columns(call) ? call->weights->columns / FEWEST_COLUMNS
                                : count_vectors(call) / MC_ROW_GROUP;
}

static mc_status run(const mc_call *call) {
    size_t positions = call->size / call->weights->columns;
    mc_interval vectors = {0, call->rows * positions}, columns = {0, call->weights->columns};
    if (call->share.count > 1 && shares_columns(call))
        columns = mc_linear_columns(call, call->share);
    else
        vectors = mc_share_of(call->share, vectors.end);
    if (mc_linear_has_sums(call))
        mc_linear_finish(call, call->in[MC_LINEAR_FULL].data);
    else if (is_large(call->weights) && mc_sequence_should_subtract(call))
        mc_sequence_subtract(call);
    else if (mc_linear_should_thin(call, 1, INFINITY))
        thin_each(call, positions, columns);
    else
        multiply_each(call, positions, vectors, columns);
    return MC_OK;
}

const mc_op mc_op_dense = {.name = "dense",
                           .two_inputs = true,
                           .infer = infer,
                           .pack = mc_linear_pack,
                           .measure = measure,
                           .most_shares = most_shares,
                           .run = run};
