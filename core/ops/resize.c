/* Resamples one axis, to the nearest position or by interpolation. The arithmetic on positions is in
 * float32, as the frameworks' is, since it decides which of two neighbours is the nearest. */
#include <math.h>
#include <string.h>

#include "core/graph/dynamic_sizes.h"
#include "core/ops/op.h"

enum { INPUT, POSITIONS }; /* the second, if there is one, is as long as the result */

static mc_status infer(const mc_node *node, const mc_shape *const *in, mc_shape *out, mc_error *error) {
    int64_t *length = &out->dims[node->as.resize.axis];
    if (in[POSITIONS]) {
        *length = in[POSITIONS]->dims[0];
    } else if (*length != MC_DYNAMIC) {
        float scale = node->as.resize.how.scale, scaled = floorf((float)*length * scale);
        if (!(scaled >= 1 && scaled < MC_EXACT_INTEGER_LIMIT))
            return mc_fail(error, MC_INVALID, "an axis of size %jd can't be resized by %g", (intmax_t)*length,
                           scale);
        *length = (int64_t)scaled;
    }
    return MC_OK;
}

/* Where in the input an output position lies. */
static float find_source(const mc_resize *how, float position, float from, float to) {
    float scale = how->scale != 0 ? how->scale : to / from;
    switch (how->coordinates) {
    case MC_RESIZE_ASYMMETRIC:
        return position / scale;
    case MC_RESIZE_ALIGN_CORNERS:
        return to > 1 ? position * (from - 1) / (to - 1) : 0;
    case MC_RESIZE_PYTORCH_HALF_PIXEL:
        return to > 1 ? (position + 0.5F) / scale - 0.5F : 0;
    case MC_RESIZE_TENSORFLOW:
        return (position + 0.5F) * (from / to) - (how->method == MC_RESIZE_LINEAR ? 0.5F : 0);
    default:
        return (position + 0.5F) / scale - 0.5F;
    }
}

static float round_source(mc_interpolation method, float source) {
    switch (method) {
    case MC_RESIZE_FLOOR:
        return floorf(source);
    case MC_RESIZE_CEIL:
        return ceilf(source);
    case MC_RESIZE_ROUND_DOWN:
        return ceilf(source - 0.5F);
    case MC_RESIZE_ROUND_UP:
        return floorf(source + 0.5F);
    default:
        return source;
    }
}

static mc_blend find_blend(const mc_resize *how, size_t position, size_t from, size_t to) {
    float source = round_source(how->method, find_source(how, (float)position, (float)from, (float)to));
    source = fmaxf(source, 0);
    if (source >= (float)(from - 1))
        return (mc_blend){from - 1, 0};
    return (mc_blend){(size_t)source, source - floorf(source)};
}

static mc_step_cost measure(const mc_call *call) {
    size_t length = (size_t)call->shape->dims[call->node->as.resize.axis];
    double cycles_a_value = call->node->as.resize.how.method == MC_RESIZE_CUBIC ? 8 : 0.5;
    return (mc_step_cost){20 * (double)length + (double)call->size * cycles_a_value,
                          length * sizeof(mc_blend)};
}

/* Keys's cubic convolution kernel, at a distance of up to 2. */
static float cubic_weight(float slope, float distance) {
    if (distance <= 1)
        return ((slope + 2) * distance - (slope + 3)) * distance * distance + 1;
    return slope * (((distance - 5) * distance + 8) * distance - 4);
}

/* One position of the result, of `inner` values, from the four of x that lie nearest to its source. */
static void interpolate_cubic(const mc_resize *how, const float *x, size_t from, size_t inner, float source,
                              float *out) {
    float total = 0;
    memset(out, 0, inner * sizeof *out);
    for (int tap = -1; tap <= 2; tap++) {
        float place = floorf(source) + (float)tap, inside = fminf(fmaxf(place, 0), (float)(from - 1));
        if (how->excludes_outside && place != inside)
            continue;
        float weight = cubic_weight(how->cubic_slope, fabsf(source - place));
        total += weight;
        for (size_t i = 0; i < inner; i++)
            out[i] += weight * x[(size_t)inside * inner + i];
    }
    for (size_t i = 0; how->excludes_outside && i < inner; i++)
        out[i] /= total;
}

/* The input is [outer][from][inner], and the result [outer][to][inner]. */
static mc_status run(const mc_call *call) {
    const mc_shape *x = call->in[INPUT].shape;
    int axis = call->node->as.resize.axis;
    size_t from = (size_t)x->dims[axis], to = (size_t)call->shape->dims[axis];
    size_t outer = mc_shape_span(x, 0, axis), inner = mc_shape_span(x, axis + 1, x->rank);
    const mc_resize *how = &call->node->as.resize.how;
    mc_blend *blends = call->scratch;
    for (size_t i = 0; i < to; i++)
        blends[i] = find_blend(how, i, from, to);
    for (size_t line = 0; line < call->rows * outer; line++) {
        const float *in = mc_operand_row(&call->in[INPUT], line / outer) + line % outer * from * inner;
        float *out = call->out + line * to * inner;
        if (how->method != MC_RESIZE_CUBIC) {
            call->kernels->interpolate(in, blends, to, inner, out);
            continue;
        }
        for (size_t i = 0; i < to; i++)
            interpolate_cubic(how, in, from, inner, find_source(how, (float)i, (float)from, (float)to),
                              out + i * inner);
    }
    return MC_OK;
}

bool mc_resize_doubles(const mc_node *node, const mc_shape *input) {
    enum { SOME_LENGTH = 16 }; /* with a scale of 2, only the ends and aligned corners depend on the length */
    const mc_resize *how = &node->as.resize.how;
    int64_t from = input->dims[node->as.resize.axis], to = node->shape.dims[node->as.resize.axis];
    if (from == MC_DYNAMIC && !node->inputs[POSITIONS] && how->scale == 2 &&
        how->coordinates != MC_RESIZE_ALIGN_CORNERS) {
        from = SOME_LENGTH;
        to = 2 * from;
    }
    if (to != 2 * from || how->method == MC_RESIZE_LINEAR || how->method == MC_RESIZE_CUBIC)
        return false;
    for (size_t i = 0; i < (size_t)to; i++)
        if (find_blend(how, i, (size_t)from, (size_t)to).row != i / 2)
            return false;
    return true;
}

const mc_op mc_op_resize = {.name = "resize", .infer = infer, .measure = measure, .run = run};

mc_value mc_graph_resize(mc_graph *graph, mc_value x, int axis, mc_resize how) {
    if (!mc_graph_axis(graph, x, &axis))
        return MC_NO_VALUE;
    const float *length = mc_graph_data(graph, how.length);
    if (how.scale == 1 || (length && *length == (float)mc_graph_shape(graph, x).dims[axis] && *length > 0))
        return x;
    if (!how.length && !(how.scale > 0))
        return mc_graph_fail(graph, MC_INVALID, "an axis can't be resized by %g", how.scale);
    mc_node node = {.op = &mc_op_resize, .inputs = {x}};
    if (how.length)
        node.inputs[POSITIONS] = mc_graph_range(graph, how.length);
    how.length = MC_NO_VALUE; /* passes renumber values */
    node.as.resize.axis = axis;
    node.as.resize.how = how;
    return mc_graph_add(graph, node);
}
