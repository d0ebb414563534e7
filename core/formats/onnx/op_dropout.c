/* The Dropout operator, the operators that draw random numbers, and the sites that noise.c finds in what a
 * file does with those. */
#include "core/formats/onnx/batch.h"
#include "core/formats/onnx/noise.h"
#include "core/formats/onnx/operators.h"
#include "core/formats/onnx/walk.h"

#include <math.h>

enum { DROPPED, KEPT };

/* A site whatever training_mode says: mcdrop decides when dropout is on. */
mc_onnx_value mc_onnx_op_dropout(mc_onnx_node *node) {
    mc_onnx_value x = node->inputs[0];
    float rate = mc_onnx_number(node, "ratio", 1, 0.5F);
    return mc_onnx_like(x, mc_graph_dropout(node->graph, x.id, MC_DROPOUT_PLAIN, rate, 0));
}

mc_onnx_value mc_onnx_refuse_noise(const mc_onnx_node *node) {
    return mc_onnx_fail(
        node, MC_UNSUPPORTED,
        "%s uses random numbers in a way that is not dropout as mcdrop knows it: x * mask / keep, or "
        "x * (1 + sigma * normal). If they are meant as dropout, write it in one of those forms or with "
        "torch.nn.functional.dropout. If they only augment the data, call eval() on that layer alone, and "
        "export again",
        node->row->name);
}

/* A draw in the shape of `like`, whose value is `low` where it is 0 and `high` where it is 1. */
static mc_onnx_value new_draw(const mc_onnx_node *node, int stage, mc_onnx_value like, double low,
                              double high) {
    mc_buffer *draws = &node->reader->draws_spent;
    mc_onnx_noise noise = {.stage = stage,
                           .draw = draws->size,
                           .shape = mc_onnx_shape(node, like),
                           .like = like.id,
                           .like_batch = like.batch,
                           .shift = {low, high}};
    mc_buffer_append(draws, "", 1);
    return draws->failed ? mc_onnx_fail(node, MC_NO_MEMORY, "out of memory")
                         : (mc_onnx_value){.noise = noise};
}

mc_onnx_value mc_onnx_op_random(mc_onnx_node *node) {
    mc_onnx_value like = mc_onnx_input(node, 0);
    mc_onnx_list sizes = mc_onnx_integers(node, "shape", MC_ONNX_NO_INPUT);
    if (sizes.count > MC_MAX_RANK)
        return mc_onnx_fail(node, MC_UNSUPPORTED, "a tensor has more than %d axes", MC_MAX_RANK);
    if (!like.id) {
        mc_shape shape = {.rank = sizes.count};
        for (int i = 0; i < sizes.count; i++)
            shape.dims[i] = sizes.at[i];
        like.id = mc_graph_fill(node->graph, shape, 0);
    }
    if (node->row->variant == MC_ONNX_UNIFORM)
        return new_draw(node, MC_ONNX_UNIFORM, like, mc_onnx_float(node, "low", 0),
                        mc_onnx_float(node, "high", 1));
    double mean = mc_onnx_float(node, "mean", 0);
    return new_draw(node, MC_ONNX_NORMAL, like, mean, mean + mc_onnx_float(node, "scale", 1));
}

double mc_onnx_sole_number(const mc_onnx_node *node, mc_onnx_value value) {
    if (value.noise.stage)
        return NAN;
    if (value.origin.known && !value.origin.unscaled)
        return value.origin.factor;
    const float *data = mc_graph_data(node->graph, value.id);
    mc_shape shape = mc_graph_shape(node->graph, value.id);
    size_t count = data ? mc_shape_count(&shape) : 0;
    for (size_t i = 1; i < count; i++)
        if (data[i] != data[0])
            return NAN;
    return count ? data[0] : NAN;
}

mc_onnx_value mc_onnx_to_mask(const mc_onnx_node *node, mc_onnx_value draw, double chance) {
    if (!(chance >= 0 && chance <= 1) || !draw.noise.stage)
        return mc_onnx_refuse_noise(node);
    draw.noise.stage = MC_ONNX_MASK;
    draw.noise.keep = chance;
    draw.noise.shift[DROPPED] = 0;
    draw.noise.shift[KEPT] = 1;
    return draw;
}

mc_onnx_value mc_onnx_op_bernoulli(mc_onnx_node *node) {
    return mc_onnx_to_mask(node, new_draw(node, MC_ONNX_UNIFORM, node->inputs[0], 0, 1),
                           mc_onnx_sole_number(node, node->inputs[0]));
}

static bool near(double a, double b) {
    return fabs(a - b) <= 1e-5 * fmax(1, fabs(b));
}

static bool is_plain(const double factor[2], double keep) {
    return factor[DROPPED] == 0 && near(factor[KEPT] * keep, 1);
}

/* A dropped unit takes SELU's lowest value; a scale and a shift then restore the mean and the variance. */
static bool is_alpha(const mc_onnx_noise *mask) {
    const double lowest = -1.7580993408473766;
    double rate = 1 - mask->keep, scale = 1 / sqrt(mask->keep * (1 + rate * lowest * lowest));
    double shift = -scale * lowest * rate;
    return mask->scale[DROPPED] == 0 && near(mask->scale[KEPT], scale) && near(mask->shift[KEPT], shift) &&
           near(mask->shift[DROPPED], scale * lowest + shift);
}

static mc_onnx_value make_site(const mc_onnx_node *node, mc_onnx_value x, mc_dropout_kind kind) {
    const mc_onnx_noise *mask = &x.noise;
    mc_shape shape = mc_onnx_shape(node, x);
    /* Sites are independent, so a draw can give only one. */
    char *spent = &node->reader->draws_spent.data[mask->draw];
    if (*spent || mask->shape.rank > shape.rank)
        return mc_onnx_refuse_noise(node);
    *spent = true;
    unsigned shared_axes = 0;
    for (int axis = 0; axis < shape.rank; axis++) {
        int from_end = shape.rank - 1 - axis;
        int64_t size = from_end < mask->shape.rank ? mask->shape.dims[mask->shape.rank - 1 - from_end] : 1;
        if (size != 1 && size != shape.dims[axis])
            return mc_onnx_refuse_noise(node);
        if (shape.dims[axis] != 1 && (size == 1 || (mask->shared_axes >> from_end & 1)))
            shared_axes |= 1U << axis;
    }
    /* The file holds the chance to keep as a float. Rounding gives back the rate that its author wrote. */
    float rate = (float)(round((1 - mask->keep) * 1e6) / 1e6);
    if (kind == MC_DROPOUT_GAUSSIAN) { /* its factors have the variance rate / (1 - rate) */
        double variance = pow(mask->scale[1] - mask->scale[0], 2);
        rate = (float)(variance / (1 + variance));
    }
    return mc_onnx_like(x, mc_graph_dropout(node->graph, x.id, kind, rate, shared_axes));
}

/* Ones in the shape of a mask. Its units are all alike, so any axis of the right size may be the batch. */
static mc_onnx_value ones_under(const mc_onnx_node *node, mc_onnx_value mask) {
    mc_shape shape = mask.noise.shape;
    for (int axis = 0; axis < shape.rank && !mask.batch.present; axis++) {
        if (shape.dims[axis] > 1 && shape.dims[axis] == node->reader->batch_size) {
            mask.batch = (mc_onnx_batch){true, axis, 1};
            shape.dims[axis] = 1;
        }
    }
    mask.id = mc_graph_fill(node->graph, shape, 1);
    return mask;
}

/* The same mask with the two outcomes exchanged, for a file whose comparison picks the units to drop. */
static mc_onnx_value reversed(mc_onnx_value value) {
    mc_onnx_noise mask = value.noise;
    value.noise.keep = 1 - mask.keep;
    for (int state = DROPPED; state <= KEPT; state++) {
        value.noise.scale[state] = mask.scale[!state];
        value.noise.shift[state] = mask.shift[!state];
    }
    return value;
}

mc_onnx_value mc_onnx_unscaled(mc_onnx_value value) {
    if (!value.origin.known || !value.origin.unscaled)
        return value;
    value.id = value.origin.unscaled;
    value.noise.scale[0] *= value.origin.factor;
    value.noise.scale[1] *= value.origin.factor;
    value.origin.known = false;
    return value;
}

/* Whether the value is its tensor under a kind of dropout, which is then stored. */
static bool is_dropout(const mc_onnx_noise *noise, mc_dropout_kind *kind) {
    bool only_scales = noise->shift[0] == 0 && noise->shift[1] == 0;
    if (noise->stage == MC_ONNX_NORMAL) {
        *kind = MC_DROPOUT_GAUSSIAN;
        return only_scales && near(noise->scale[0], 1);
    }
    *kind = only_scales ? MC_DROPOUT_PLAIN : MC_DROPOUT_ALPHA;
    return noise->stage == MC_ONNX_MASK &&
           (only_scales ? is_plain(noise->scale, noise->keep) : is_alpha(noise));
}

mc_onnx_value mc_onnx_settle(const mc_onnx_node *node, mc_onnx_value value) {
    const double *factor = value.id ? value.noise.scale : value.noise.shift;
    bool is_mask = value.noise.stage == MC_ONNX_MASK;
    mc_onnx_value x = is_mask && factor[DROPPED] != 0 ? reversed(value) : value,
                  unscaled = mc_onnx_unscaled(x);
    mc_dropout_kind kind;
    if (x.id && is_dropout(&x.noise, &kind))
        return make_site(node, x, kind);
    if (x.id && is_dropout(&unscaled.noise, &kind))
        return make_site(node, unscaled, kind);
    /* One mask for several tensors, such as the steps of a loop: dropout on ones, which multiply them. */
    if (!x.id && is_mask && is_plain(x.noise.shift, x.noise.keep) && mc_onnx_readers(node, 0) > 1 &&
        !mc_shape_is_dynamic(&x.noise.shape))
        return make_site(node, ones_under(node, x), MC_DROPOUT_PLAIN);
    return value;
}
