/* Scaled dot-product attention as one step, which passes/attention.c makes of the plain ones. The scores of a
 * few queries at a time are masked, normalised, dropped and used while they are in the cache.
 *
 * Queries, keys, values and the result are [steps, heads, size], perhaps after an axis of size 1; a line is
 * one head of one step. The keys and the values may have a single head, which all heads of queries share. */
#include <math.h>
#include <string.h>

#include "core/base/sizes.h"
#include "core/kernels/costs.h"
#include "core/kernels/weights.h"
#include "core/ops/op.h"

enum { QUERIES_AT_ONCE = 24 };

/* From the end of a shape. */
enum { SIZE_AXIS = 1, HEAD_AXIS, STEP_AXIS };

static int64_t size_from_end(const mc_shape *shape, int axis) {
    return axis <= shape->rank ? shape->dims[shape->rank - axis] : 1;
}

static bool may_equal(int64_t a, int64_t b) {
    return a == b || a == MC_DYNAMIC || b == MC_DYNAMIC;
}

static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    (void)node;
    const mc_shape *keys = in[MC_ATTENTION_KEYS], *values = in[MC_ATTENTION_VALUES];
    int64_t key_count = size_from_end(keys, STEP_AXIS);
    if (!may_equal(key_count, size_from_end(values, STEP_AXIS)))
        return mc_fail(error, MC_INVALID, "keys of shape %s do not fit values of shape %s",
                       mc_shape_format(keys).text, mc_shape_format(values).text);
    mc_shape scores = MC_SHAPE(size_from_end(out, HEAD_AXIS), size_from_end(out, STEP_AXIS), key_count);
    for (int i = MC_ATTENTION_SCORE_GATE; i <= MC_ATTENTION_WEIGHT_GATE; i++) {
        for (int axis = 1; in[i] && axis <= in[i]->rank; axis++) {
            int64_t size = size_from_end(in[i], axis);
            if (size != 1 && !may_equal(size, size_from_end(&scores, axis)))
                return mc_fail(error, MC_INVALID, "a mask of shape %s does not fit scores of shape %s",
                               mc_shape_format(in[i]).text, mc_shape_format(&scores).text);
        }
    }
    out->dims[out->rank - SIZE_AXIS] = size_from_end(values, SIZE_AXIS);
    return MC_OK;
}

static mc_shape weights_shape(const mc_node *node, const mc_shape *queries, const mc_shape *keys) {
    mc_shape shape = node->as.attention.weights;
    int64_t *last_two = shape.dims + shape.rank - 2;
    if (last_two[0] == MC_DYNAMIC)
        last_two[0] = size_from_end(queries, STEP_AXIS);
    if (last_two[1] == MC_DYNAMIC)
        last_two[1] = size_from_end(keys, STEP_AXIS);
    return shape;
}

static mc_shape dropped(const mc_node *node, const mc_shape *const *in) {
    if (!in)
        return node->as.attention.weights;
    return weights_shape(node, in[MC_ATTENTION_QUERIES], in[MC_ATTENTION_KEYS]);
}

typedef struct {
    size_t heads, key_heads, keys, key_size, value_size;
    size_t lines_a_head; /* of queries, for each head of keys */
    size_t score_stride;
    size_t values_at, scores_at, end; /* places in scratch, in floats; the packed keys come first */
} layout;

static layout layout_of(const mc_call *call) {
    const mc_shape *keys = call->in[MC_ATTENTION_KEYS].shape;
    layout own = {.heads = (size_t)size_from_end(call->shape, HEAD_AXIS),
                  .key_heads = (size_t)size_from_end(keys, HEAD_AXIS),
                  .keys = (size_t)size_from_end(keys, STEP_AXIS),
                  .key_size = mc_last_size(keys),
                  .value_size = mc_last_size(call->shape)};
    own.lines_a_head = call->size / own.value_size / own.key_heads;
    /* An odd number of cache lines keeps the rows out of each other's cache sets. */
    own.score_stride = (mc_ceil_div(own.keys, 16) | 1) * 16;
    own.values_at = mc_weights_floats(call->kernels, own.key_size, own.keys);
    own.scores_at = own.values_at + mc_weights_floats(call->kernels, own.keys, own.value_size);
    own.end = own.scores_at + QUERIES_AT_ONCE * own.score_stride;
    return own;
}

static mc_step_cost measure(const mc_call *call) {
    layout own = layout_of(call);
    float key_vectors = (float)mc_ceil_div(own.keys, call->kernels->lanes);
    float value_vectors = (float)mc_ceil_div(own.value_size, call->kernels->lanes);
    double query = mc_dense_cycles((float)own.key_size, key_vectors, 6) + 100 + 14 * key_vectors +
                   mc_dense_cycles((float)own.keys, value_vectors, 6);
    double packing = (double)(own.keys * own.key_size);
    return (mc_step_cost){(double)own.key_heads * (packing + (double)own.lines_a_head * query),
                          own.end * sizeof(float)};
}

/* Lines of one row of the call that meet the same head of keys. They lie key_heads lines apart. */
typedef struct {
    size_t row, first_line, count;
} query_block;

typedef struct {
    size_t row, head, query;
} query_place;

/* Combines one query's scores with the part of an optional input that broadcasts to them. */
static void apply(const mc_call *call, int input, mc_binary_kind kind, query_place place, size_t keys,
                  float *scores) {
    const mc_operand *operand = &call->in[input];
    if (!call->node->inputs[input])
        return;
    size_t heads = (size_t)size_from_end(operand->shape, 3),
           queries = (size_t)size_from_end(operand->shape, 2);
    size_t width = mc_last_size(operand->shape), line = place.head % heads * queries + place.query % queries;
    mc_plane part = {mc_operand_row(operand, place.row) + line * width, 0, width == 1};
    call->kernels->binary(kind, (mc_plane){scores, 0, false}, part, 1, keys, scores);
}

/* Turns one query's scores into its weights, before dropout. */
static void normalize(const mc_call *call, query_place place, size_t keys, float *scores) {
    size_t seen = call->node->as.attention.causal ? mc_size_min(keys, place.query + 1) : keys;
    apply(call, MC_ATTENTION_SCORE_GATE, MC_GATE, place, seen, scores);
    apply(call, MC_ATTENTION_BIAS, MC_ADD, place, seen, scores);
    call->kernels->softmax(scores, seen, false, scores);
    /* A softmax is NaN everywhere or nowhere. */
    if (call->node->as.attention.zero_if_nan && isnan(scores[0]))
        seen = 0;
    memset(scores + seen, 0, (keys - seen) * sizeof(float));
    apply(call, MC_ATTENTION_WEIGHT_GATE, MC_GATE, place, seen, scores);
}

static void multiply(const mc_call *call, const mc_weights *weights, float scale, size_t count,
                     const float *x, size_t x_stride, float *out, size_t out_stride) {
    const float *rows[QUERIES_AT_ONCE];
    for (size_t i = 0; i < count; i++)
        rows[i] = x + i * x_stride;
    mc_product product = {.weights = weights,
                          .scale = scale,
                          .low = -INFINITY,
                          .high = INFINITY,
                          .out = out,
                          .out_stride = out_stride,
                          .rows = count};
    call->kernels->dense(&product, rows, &(mc_pieces){&(size_t){0}, 1, weights->depth});
}

static void attend(const mc_call *call, const layout *own, const query_block *block, const mc_weights *keys,
                   const mc_weights *values) {
    const float *queries = mc_operand_row(&call->in[MC_ATTENTION_QUERIES], block->row);
    float *scores = (float *)call->scratch + own->scores_at;
    multiply(call, keys, call->node->as.attention.scale, block->count,
             queries + block->first_line * own->key_size, own->key_heads * own->key_size, scores,
             own->score_stride);
    for (size_t i = 0; i < block->count; i++) {
        size_t line = block->first_line + i * own->key_heads;
        query_place place = {block->row, line % own->heads, line / own->heads};
        float *weights = scores + i * own->score_stride;
        normalize(call, place, own->keys, weights);
        if (!call->masks)
            continue;
        /* The mask may have more queries than are computed. */
        size_t first_bit = place.head * (call->mask_units / own->heads) + place.query * own->keys;
        call->kernels->drop(weights, (mc_row_mask){call->masks[block->row], first_bit}, 1, own->keys,
                            weights);
    }
    float *out = call->out + block->row * call->size + block->first_line * own->value_size;
    multiply(call, values, call->masks ? 1 / (1 - call->node->dropout.rate) : 1, block->count, scores,
             own->score_stride, out, own->key_heads * own->value_size);
}

static mc_status run(const mc_call *call) {
    layout own = layout_of(call);
    float *scratch = call->scratch;
    for (size_t row = 0; row < call->rows; row++) {
        const float *all_keys = mc_operand_row(&call->in[MC_ATTENTION_KEYS], row);
        const float *all_values = mc_operand_row(&call->in[MC_ATTENTION_VALUES], row);
        for (size_t head = 0; head < own.key_heads; head++) {
            mc_weights keys = mc_weights_arrange(call->kernels, all_keys + head * own.key_size, own.key_size,
                                                 own.keys, 1, own.key_heads * own.key_size, scratch);
            mc_weights values = mc_weights_arrange(call->kernels, all_values + head * own.value_size,
                                                   own.keys, own.value_size, own.key_heads * own.value_size,
                                                   1, scratch + own.values_at);
            for (size_t first = 0; first < own.lines_a_head; first += QUERIES_AT_ONCE) {
                query_block block = {row, head + first * own.key_heads,
                                     mc_size_min(QUERIES_AT_ONCE, own.lines_a_head - first)};
                attend(call, &own, &block, &keys, &values);
            }
        }
    }
    return MC_OK;
}

const mc_op mc_op_attention = {.name = "attention",
                               .two_inputs = true,
                               .infer = infer,
                               .dropped = dropped,
                               .measure = measure,
                               .run = run};
