/* Dropout, as the operator and as exporters spell it out.
 *
 * PyTorch writes Dropout2d, AlphaDropout and their kin as uniform numbers, a comparison and some arithmetic,
 * in forms that change between releases. So no sequence of nodes is matched. The reader follows what the
 * arithmetic does to a kept and to a dropped unit (mc_onnx_noise), and makes a site once that is what a kind
 * of dropout does. Random numbers that go anywhere else are refused. */
#include "core/formats/onnx/batch.h"
#include "core/formats/onnx/operators.h"
#include "core/formats/onnx/tensor.h"
#include "core/formats/onnx/walk.h"

#include <math.h>

enum { DROPPED, KEPT };

/* A site whatever training_mode says: mcdrop decides when dropout is on. */
mc_onnx_value mc_onnx_op_dropout(mc_onnx_node *node) {
    mc_onnx_value x = node->inputs[0];
    float rate = mc_onnx_number(node, "ratio", 1, 0.5F);
    return mc_onnx_like(x, mc_graph_dropout(node->graph, x.id, MC_DROPOUT_PLAIN, rate, 0));
}

static mc_onnx_value refuse(const mc_onnx_node *node) {
    return mc_onnx_fail(
        node, MC_UNSUPPORTED,
        "%s uses random numbers in a way that is not dropout, and only dropout may be random; "
        "export the model with its noise and augmentation layers in eval mode",
        node->row->name);
}

static mc_onnx_value new_draw(const mc_onnx_node *node, mc_shape shape) {
    mc_buffer *draws = &node->reader->draws_spent;
    mc_onnx_value uniform = {.noise = {.stage = MC_ONNX_UNIFORM, .draw = draws->size, .shape = shape}};
    mc_buffer_append(draws, "", 1);
    return draws->failed ? mc_onnx_fail(node, MC_NO_MEMORY, "out of memory") : uniform;
}

mc_onnx_value mc_onnx_op_uniform(mc_onnx_node *node) {
    mc_shape shape = mc_onnx_shape(node, mc_onnx_input(node, 0));
    mc_onnx_list sizes = mc_onnx_integers(node, "shape", MC_ONNX_NO_INPUT);
    if (mc_onnx_float(node, "low", 0) != 0 || mc_onnx_float(node, "high", 1) != 1 ||
        sizes.count > MC_MAX_RANK)
        return refuse(node);
    for (int i = 0; i < sizes.count; i++)
        shape.dims[i] = sizes.at[i];
    shape.rank = sizes.given ? sizes.count : shape.rank;
    return new_draw(node, shape);
}

/* The one number that a constant holds throughout, or NaN. */
static double sole_number(const mc_onnx_node *node, mc_onnx_value value) {
    const float *data = value.noise.stage ? NULL : mc_graph_data(node->graph, value.id);
    mc_shape shape = mc_graph_shape(node->graph, value.id);
    size_t count = data ? mc_shape_count(&shape) : 0;
    for (size_t i = 1; i < count; i++)
        if (data[i] != data[0])
            return NAN;
    return count ? data[0] : NAN;
}

/* 1 with the given chance, or else 0. */
static mc_onnx_value to_mask(const mc_onnx_node *node, mc_onnx_value uniform, double chance) {
    if (!(chance >= 0 && chance <= 1) || !uniform.noise.stage)
        return refuse(node);
    uniform.noise.stage = MC_ONNX_MASK;
    uniform.noise.keep = chance;
    uniform.noise.shift[KEPT] = 1;
    return uniform;
}

mc_onnx_value mc_onnx_op_bernoulli(mc_onnx_node *node) {
    return to_mask(node, new_draw(node, mc_onnx_shape(node, node->inputs[0])),
                   sole_number(node, node->inputs[0]));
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
        return refuse(node);
    *spent = true;
    unsigned shared_axes = 0;
    for (int axis = 0; axis < shape.rank; axis++) {
        int from_end = shape.rank - 1 - axis;
        int64_t size = from_end < mask->shape.rank ? mask->shape.dims[mask->shape.rank - 1 - from_end] : 1;
        if (size != 1 && size != shape.dims[axis])
            return refuse(node);
        if (shape.dims[axis] != 1 && (size == 1 || (mask->shared_axes >> from_end & 1)))
            shared_axes |= 1U << axis;
    }
    /* The file holds the chance to keep as a float. Rounding gives back the rate that its author wrote. */
    float rate = (float)(round((1 - mask->keep) * 1e6) / 1e6);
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

/* Makes a site of a mask that has come to be dropout, and passes on any other. */
static mc_onnx_value settle(const mc_onnx_node *node, mc_onnx_value value) {
    const double *factor = value.id ? value.noise.scale : value.noise.shift;
    mc_onnx_value x = factor[DROPPED] == 0 ? value : reversed(value);
    const mc_onnx_noise *mask = &x.noise;
    if (x.id && is_plain(mask->scale, mask->keep) && mask->shift[DROPPED] == 0 && mask->shift[KEPT] == 0)
        return make_site(node, x, MC_DROPOUT_PLAIN);
    if (x.id && is_alpha(mask))
        return make_site(node, x, MC_DROPOUT_ALPHA);
    /* One mask for several tensors, such as the steps of a loop: dropout on ones, which multiply them. */
    if (!x.id && is_plain(mask->shift, mask->keep) && mc_onnx_readers(node, 0) > 1 &&
        !mc_shape_is_open(&mask->shape))
        return make_site(node, ones_under(node, x), MC_DROPOUT_PLAIN);
    return value;
}

static mc_onnx_value follow_comparison(const mc_onnx_node *node, mc_onnx_value noise, mc_onnx_value other,
                                       bool noise_first) {
    int how = node->row->variant;
    if (noise.noise.stage != MC_ONNX_UNIFORM || (how & MC_ONNX_EQUAL))
        return refuse(node);
    bool below = noise_first ^ !!(how & MC_ONNX_SWAPPED) ^ !!(how & MC_ONNX_NEGATED);
    double threshold = sole_number(node, other);
    return to_mask(node, noise, below ? threshold : 1 - threshold);
}

static mc_onnx_value follow_arithmetic(const mc_onnx_node *node, mc_onnx_value noise, mc_onnx_value other,
                                       bool noise_first) {
    mc_binary_kind kind = node->row->variant;
    mc_onnx_noise *mask = &noise.noise;
    mc_shape other_shape = mc_onnx_shape(node, other);
    double number = mc_shape_count(&other_shape) == 1 ? sole_number(node, other) : NAN;
    if (mask->stage != MC_ONNX_MASK || node->proto->n_input != 2)
        return refuse(node);

    if (other.noise.stage) {
        if (kind != MC_ADD || other.id || other.noise.stage != MC_ONNX_MASK ||
            other.noise.draw != mask->draw || other.noise.keep != mask->keep)
            return refuse(node);
        mask->shift[DROPPED] += other.noise.shift[DROPPED];
        mask->shift[KEPT] += other.noise.shift[KEPT];
    } else if (isnan(number)) {
        if (kind != MC_MULTIPLY || noise.id)
            return refuse(node);
        for (int state = DROPPED; state <= KEPT; state++) {
            mask->scale[state] = mask->shift[state];
            mask->shift[state] = 0;
        }
        other.noise = *mask;
        noise = other;
    } else {
        double factor = 1, term = 0;
        if (kind == MC_MULTIPLY || (kind == MC_DIVIDE && noise_first)) {
            factor = kind == MC_MULTIPLY ? number : 1 / number;
        } else if (kind == MC_ADD || kind == MC_SUBTRACT) {
            factor = kind == MC_SUBTRACT && !noise_first ? -1 : 1;
            term = kind == MC_SUBTRACT && noise_first ? -number : number;
        } else {
            return refuse(node);
        }
        for (int state = DROPPED; state <= KEPT; state++) {
            mask->scale[state] *= factor;
            mask->shift[state] = mask->shift[state] * factor + term;
        }
    }
    return settle(node, noise);
}

/* mask.expand_as(x): one draw serves each axis that grows. */
static mc_onnx_value follow_expand(const mc_onnx_node *node, mc_onnx_value noise) {
    size_t rank;
    const float *sizes = mc_onnx_constant_input(node, 1, &rank);
    mc_shape *shape = &noise.noise.shape;
    if (!sizes || noise.id || rank != (size_t)shape->rank)
        return refuse(node);
    for (int i = 0; i < shape->rank; i++) {
        if (shape->dims[i] != 1)
            continue;
        shape->dims[i] = isnan(sizes[i]) ? MC_OPEN : mc_onnx_to_integer(node, fabsf(sizes[i]));
        noise.noise.shared_axes |= 1U << (shape->rank - 1 - i);
    }
    return noise.noise.stage == MC_ONNX_MASK ? settle(node, noise) : noise;
}

mc_onnx_value mc_onnx_follow_noise(mc_onnx_node *node) {
    mc_onnx_translation *translate = node->row->translate;
    mc_onnx_value first = node->inputs[0], second = mc_onnx_input(node, 1);
    /* Of two masks, the one that has met a tensor leads. */
    bool noise_first = first.noise.stage && !(second.noise.stage && second.id);
    mc_onnx_value noise = noise_first ? first : second, other = noise_first ? second : first;
    if (translate == mc_onnx_op_shape || (translate == mc_onnx_op_cast && !first.noise.stage))
        return translate(node);
    if (translate == mc_onnx_op_cast) {
        mc_onnx_type type = second.type;
        bool real =
            (node->row->required_inputs == 2 || mc_onnx_element_type(mc_onnx_int(node, "to", 0), &type)) &&
            type == MC_ONNX_REAL;
        bool bits = first.noise.stage == MC_ONNX_MASK && !first.id && first.noise.shift[DROPPED] == 0 &&
                    first.noise.shift[KEPT] == 1;
        return real || bits ? first : refuse(node);
    }
    if (translate == mc_onnx_op_identity && noise_first)
        return first;
    if (translate == mc_onnx_op_expand && noise_first)
        return follow_expand(node, noise);
    if (translate == mc_onnx_op_compare)
        return follow_comparison(node, noise, other, noise_first);
    if (translate == mc_onnx_op_arithmetic)
        return follow_arithmetic(node, noise, other, noise_first);
    return refuse(node);
}
