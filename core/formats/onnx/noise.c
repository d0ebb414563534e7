/* Dropout as exporters spell it out, and as people write it by hand.
 *
 * It comes as random numbers, a comparison and some arithmetic, in many forms. So no sequence of nodes is
 * matched. The reader follows what the arithmetic does to each outcome of the draw (mc_onnx_noise), and
 * op_dropout.c makes a site once that is what a kind of dropout does. Random numbers that go anywhere else
 * are refused. */
#include "core/formats/onnx/noise.h"

#include "core/formats/onnx/batch.h"
#include "core/formats/onnx/operators.h"
#include "core/formats/onnx/sizes.h"

#include <math.h>

bool mc_onnx_reads_noise(const mc_onnx_node *node) {
    for (size_t i = 0; i < node->proto->n_input; i++)
        if (node->inputs[i].noise.stage)
            return true;
    return false;
}

static bool is_bare_mask(mc_onnx_value value) {
    return value.noise.stage == MC_ONNX_MASK && !value.id;
}

/* The number that `other` holds throughout, if it is no larger than the noise; or NaN. */
static double number_beside(const mc_onnx_node *node, mc_onnx_value noise, mc_onnx_value other) {
    mc_shape own = mc_onnx_shape(node, noise), shape = mc_onnx_shape(node, other);
    bool fits = mc_shape_count(&shape) == 1 || mc_shape_equal(&own, &shape);
    return fits ? mc_onnx_sole_number(node, other) : NAN;
}

/* The chance that uniform noise is below a number. */
static double chance_below(const mc_onnx_noise *uniform, double number) {
    double slope = uniform->shift[1] - uniform->shift[0], crossing = (number - uniform->shift[0]) / slope;
    return slope > 0 ? crossing : 1 - crossing;
}

static mc_onnx_value follow_comparison(const mc_onnx_node *node, mc_onnx_value noise, mc_onnx_value other,
                                       bool noise_first) {
    int how = node->row->variant;
    bool noise_on_left = noise_first != !!(how & MC_ONNX_SWAPPED), negated = how & MC_ONNX_NEGATED;
    double number = mc_onnx_sole_number(node, other);
    if (is_bare_mask(noise) && !isnan(number)) {
        for (int outcome = 0; outcome <= 1; outcome++) {
            double value = noise.noise.shift[outcome];
            bool is_less = noise_on_left ? value < number : number < value;
            noise.noise.shift[outcome] = (how & MC_ONNX_EQUAL ? value == number : is_less) != negated;
        }
        return noise;
    }
    if (noise.noise.stage != MC_ONNX_UNIFORM || noise.id || (how & MC_ONNX_EQUAL))
        return mc_onnx_refuse_noise(node);
    double below = chance_below(&noise.noise, number);
    return mc_onnx_to_mask(node, noise, noise_on_left != negated ? below : 1 - below);
}

/* floor(keep + uniform) is 1 with the chance `keep`, and else 0. */
static mc_onnx_value follow_floor(const mc_onnx_node *node, mc_onnx_value noise) {
    const double *ends = noise.noise.shift;
    if (noise.noise.stage != MC_ONNX_UNIFORM || noise.id || fmin(ends[0], ends[1]) < 0 ||
        fmax(ends[0], ends[1]) > 2)
        return mc_onnx_refuse_noise(node);
    return mc_onnx_to_mask(node, noise, 1 - chance_below(&noise.noise, 1));
}

/* Noise that has not met a tensor yet, times `tensor`. */
static mc_onnx_value multiply_tensor(mc_onnx_noise noise, mc_onnx_value tensor) {
    for (int outcome = 0; outcome <= 1; outcome++) {
        noise.scale[outcome] = noise.shift[outcome];
        noise.shift[outcome] = 0;
    }
    tensor.noise = noise;
    return tensor;
}

static mc_onnx_value apply_affine(mc_onnx_value noise, double factor, double term) {
    for (int outcome = 0; outcome <= 1; outcome++) {
        noise.noise.scale[outcome] *= factor;
        noise.noise.shift[outcome] = noise.noise.shift[outcome] * factor + term;
    }
    return noise;
}

/* x + x * noise, where the two are the same tensor. */
static mc_onnx_value add_own_tensor(const mc_onnx_node *node, mc_onnx_value noise, mc_onnx_value tensor,
                                    double sign) {
    if (noise.id != tensor.id)
        noise = mc_onnx_unscaled(noise);
    if (noise.id != tensor.id)
        return mc_onnx_refuse_noise(node);
    noise.noise.scale[0] += sign;
    noise.noise.scale[1] += sign;
    return noise;
}

static mc_onnx_value follow_arithmetic(const mc_onnx_node *node, mc_onnx_value noise, mc_onnx_value other,
                                       bool noise_first) {
    mc_binary_kind kind = node->row->variant;
    mc_shape other_shape = mc_onnx_shape(node, other);
    double number = mc_shape_count(&other_shape) == 1 ? mc_onnx_sole_number(node, other) : NAN;
    bool adds = kind == MC_ADD || kind == MC_SUBTRACT;
    if (adds && isnan(number))
        number = number_beside(node, noise, other);
    if (node->proto->n_input != 2)
        return mc_onnx_refuse_noise(node);

    if (other.noise.stage) {
        if (kind != MC_ADD || noise.noise.stage != MC_ONNX_MASK || !is_bare_mask(other) ||
            other.noise.draw != noise.noise.draw || other.noise.keep != noise.noise.keep)
            return mc_onnx_refuse_noise(node);
        noise.noise.shift[0] += other.noise.shift[0];
        noise.noise.shift[1] += other.noise.shift[1];
    } else if (adds) {
        double sign = kind == MC_SUBTRACT && noise_first ? -1 : 1; /* of `other` */
        noise = apply_affine(noise, kind == MC_SUBTRACT && !noise_first ? -1 : 1, 0);
        noise =
            isnan(number) ? add_own_tensor(node, noise, other, sign) : apply_affine(noise, 1, sign * number);
    } else if (!isnan(number) && (kind == MC_MULTIPLY || (kind == MC_DIVIDE && noise_first))) {
        noise = apply_affine(noise, kind == MC_MULTIPLY ? number : 1 / number, 0);
    } else if (kind == MC_MULTIPLY && !noise.id) {
        noise = multiply_tensor(noise.noise, other);
    } else {
        return mc_onnx_refuse_noise(node);
    }
    return mc_onnx_settle(node, noise);
}

/* where(mask, a, b), and so masked_fill. Each of a and b is one number throughout, or else the same tensor.
 */
static mc_onnx_value follow_where(const mc_onnx_node *node) {
    mc_onnx_value mask = node->inputs[0], result = mask;
    if (!is_bare_mask(mask) || node->inputs[1].noise.stage || node->inputs[2].noise.stage)
        return mc_onnx_refuse_noise(node);
    for (int outcome = 0; outcome <= 1; outcome++) {
        mc_onnx_value chosen = node->inputs[mask.noise.shift[outcome] != 0 ? 1 : 2];
        double number = mc_onnx_sole_number(node, chosen);
        if (isnan(number)) {
            if (result.id)
                return mc_onnx_refuse_noise(node);
            chosen.noise = result.noise;
            result = chosen;
        }
        result.noise.scale[outcome] = isnan(number) ? 1 : 0;
        result.noise.shift[outcome] = isnan(number) ? 0 : number;
    }
    return mc_onnx_settle(node, result);
}

static mc_onnx_value follow_cast(const mc_onnx_node *node, mc_onnx_value noise) {
    mc_onnx_type type = mc_onnx_cast_target(node).type;
    if (type == MC_ONNX_REAL)
        return noise;
    if (type == MC_ONNX_INTEGER && noise.noise.stage == MC_ONNX_UNIFORM)
        return follow_floor(node, noise);
    if (!is_bare_mask(noise))
        return mc_onnx_refuse_noise(node);
    for (int outcome = 0; outcome <= 1; outcome++) {
        double *value = &noise.noise.shift[outcome];
        if (type == MC_ONNX_BOOLEAN)
            *value = *value != 0;
        else if (*value != 0 && *value != 1)
            return mc_onnx_refuse_noise(node);
    }
    return noise;
}

/* Gives noise the shape that the node makes of the tensor that it imitates. */
static mc_onnx_value change_shape(mc_onnx_node *node, mc_onnx_value noise) {
    node->inputs[0] = (mc_onnx_value){.id = noise.noise.like, .batch = noise.noise.like_batch};
    mc_onnx_value like = node->row->translate(node);
    noise.noise.like = like.id;
    noise.noise.like_batch = like.batch;
    noise.noise.shape = mc_onnx_shape(node, like);
    return noise;
}

/* mask.expand_as(x), or mask.repeat() along axes of size 1: one draw serves each axis that grows. */
static mc_onnx_value follow_expand(mc_onnx_node *node, mc_onnx_value noise) {
    if (noise.id)
        return mc_onnx_refuse_noise(node);
    mc_shape from = noise.noise.shape, given = mc_onnx_read_shape(node, 1).shape;
    noise = change_shape(node, noise);
    const mc_shape *to = &noise.noise.shape;
    for (int from_end = 1; from_end <= to->rank; from_end++) {
        int64_t size = from_end <= from.rank ? from.dims[from.rank - from_end] : 1;
        if (size == 1 && to->dims[to->rank - from_end] != 1)
            noise.noise.shared_axes |= 1U << (from_end - 1);
        if (size != 1 && node->row->translate == mc_onnx_op_tile && given.dims[to->rank - from_end] != 1)
            return mc_onnx_refuse_noise(node);
    }
    return mc_onnx_settle(node, noise);
}

/* Independent draws stay so in any order. */
static mc_onnx_value follow_reshape(mc_onnx_node *node, mc_onnx_value noise) {
    if (noise.id || noise.noise.shared_axes)
        return mc_onnx_refuse_noise(node);
    return change_shape(node, noise);
}

mc_onnx_value mc_onnx_follow_noise(mc_onnx_node *node) {
    mc_onnx_translation *translate = node->row->translate;
    mc_onnx_value first = node->inputs[0], second = mc_onnx_input(node, 1);
    /* Of two masks, the one that has met a tensor leads. */
    bool noise_first = first.noise.stage && !(second.noise.stage && second.id);
    mc_onnx_value noise = noise_first ? first : second, other = noise_first ? second : first;
    if (translate == mc_onnx_op_shape || (translate == mc_onnx_op_cast && !first.noise.stage))
        return translate(node);
    if (translate == mc_onnx_op_cast)
        return follow_cast(node, first);
    if (translate == mc_onnx_op_where)
        return follow_where(node);
    if (translate == mc_onnx_op_compare)
        return follow_comparison(node, noise, other, noise_first);
    if (translate == mc_onnx_op_arithmetic)
        return follow_arithmetic(node, noise, other, noise_first);
    if (!noise_first || other.noise.stage)
        return mc_onnx_refuse_noise(node);

    if (translate == mc_onnx_op_identity)
        return noise;
    if (translate == mc_onnx_op_not)
        return apply_affine(noise, -1, 1);
    if (translate == mc_onnx_op_function && node->row->variant == MC_FLOOR)
        return follow_floor(node, noise);
    if (translate == mc_onnx_op_expand || translate == mc_onnx_op_tile)
        return follow_expand(node, noise);
    if (translate == mc_onnx_op_reshape || translate == mc_onnx_op_unsqueeze ||
        translate == mc_onnx_op_squeeze || translate == mc_onnx_op_transpose)
        return follow_reshape(node, noise);
    return mc_onnx_refuse_noise(node);
}
