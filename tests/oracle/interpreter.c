#include "tests/oracle/interpreter.h"

#include <stdlib.h>

#include "core/ops/index.h"
#include "tests/oracle/formulas.h"

/* One output value's surroundings. */
typedef struct {
    const mc_node *node;
    const oracle_tensor *in[MC_MAX_INPUTS];
    mc_shape shape;
    oracle_pass pass;
    double magnitude; /* of the terms that it sums */
    double fill;      /* of a padding */
} site;

typedef struct {
    int64_t at[MC_MAX_RANK];
} place;

static place place_of(const mc_shape *shape, size_t index) {
    place found = {0};
    for (int axis = shape->rank - 1; axis >= 0; index /= (size_t)shape->dims[axis--])
        found.at[axis] = (int64_t)(index % (size_t)shape->dims[axis]);
    return found;
}

/* Broadcasts when the place has `rank` axes and the tensor fewer, or one of size 1. */
static int64_t index_of(const oracle_tensor *x, place where, int rank) {
    int64_t index = 0;
    for (int axis = 0; axis < x->shape.rank; axis++) {
        int64_t size = x->shape.dims[axis];
        index = index * size + (size == 1 ? 0 : where.at[axis + rank - x->shape.rank]);
    }
    return index;
}

static double value_at(const oracle_tensor *x, place where, int rank) {
    return x->values[index_of(x, where, rank)];
}

static double term(site *own, double value) {
    own->magnitude += fabs(value);
    return value;
}

static double product(site *own, place out) {
    int rank = own->shape.rank, last = rank - 1;
    double sum = 0;
    for (int64_t k = 0; k < (int64_t)mc_last_size(&own->in[0]->shape); k++) {
        place a = out, b = out;
        a.at[last] = b.at[last - 1] = k;
        sum += term(own, value_at(own->in[0], a, rank) * value_at(own->in[1], b, rank));
    }
    return sum;
}

static int64_t padding_before(const site *own, int axis, int64_t *after) {
    const mc_window *window = &own->node->as.filter.window;
    *after = window->after[axis];
    if (window->padding == MC_PAD_EXPLICIT)
        return window->before[axis];
    int64_t needed = (own->shape.dims[axis + 1] - 1) * window->stride[axis] +
                     (window->size[axis] - 1) * window->dilation[axis] + 1 - own->in[0]->shape.dims[axis + 1];
    needed = needed > 0 ? needed : 0;
    *after = (needed + (window->padding == MC_PAD_SAME_UPPER)) / 2;
    return needed - *after;
}

static double slide(site *own, place out) {
    const mc_window *window = &own->node->as.filter.window;
    const oracle_tensor *x = own->in[0];
    int rank = own->shape.rank;
    int64_t channels = x->shape.dims[rank - 1], filters = own->shape.dims[rank - 1];
    mc_shape taps = {rank - 2, {window->size[0], window->size[1], window->size[2]}};
    double sum = 0, peak = -INFINITY, count = 0;
    for (int64_t tap = 0; tap < (int64_t)mc_shape_count(&taps); tap++) {
        place from = out, offset = place_of(&taps, (size_t)tap);
        bool inside = true, padded = true;
        for (int axis = 0; axis < taps.rank; axis++) {
            int64_t after, before = padding_before(own, axis, &after), *at = &from.at[axis + 1];
            *at = *at * window->stride[axis] + offset.at[axis] * window->dilation[axis] - before;
            inside &= *at >= 0 && *at < x->shape.dims[axis + 1];
            padded &= *at < x->shape.dims[axis + 1] + after;
        }
        count += window->count_padding ? padded : inside;
        if (!inside)
            continue;
        if (own->node->op == &mc_op_conv) {
            from.at[rank - 1] = 0;
            const double *pixel = x->values + index_of(x, from, rank);
            for (int64_t c = 0; c < channels; c++)
                sum += term(own,
                            pixel[c] * own->in[1]->values[(tap * channels + c) * filters + out.at[rank - 1]]);
        } else {
            double weight = own->in[1] ? own->in[1]->values[tap * channels + out.at[rank - 1]] : 1;
            sum += term(own, weight * value_at(x, from, rank));
            peak = fmax(peak, value_at(x, from, rank));
        }
    }
    if (own->in[1])
        return sum;
    return own->node->as.filter.reduction == MC_REDUCE_MAX ? peak : sum / count;
}

typedef struct {
    double count, sum, low, high, squares, powers; /* squares about the mean, and e^(x - high) */
} summary;

/* Of the values that differ from `out` on axes first..end-1; of the first `limit` of them at most. */
static summary summarise(site *own, place out, int first, int end, size_t limit) {
    const oracle_tensor *x = own->in[0];
    size_t count = mc_size_min(limit, mc_shape_span(&x->shape, first, end));
    size_t stride = mc_shape_span(&x->shape, end, x->shape.rank);
    int64_t start = 0;
    for (int axis = 0; axis < x->shape.rank; axis++)
        start = start * x->shape.dims[axis] + (axis >= first && axis < end ? 0 : out.at[axis]);
    const double *values = x->values + start;
    summary all = {.count = (double)count, .low = INFINITY, .high = -INFINITY};
    for (size_t i = 0; i < count; i++) {
        all.sum += term(own, values[i * stride]);
        all.low = fmin(all.low, values[i * stride]);
        all.high = fmax(all.high, values[i * stride]);
    }
    for (size_t i = 0; i < count; i++) {
        all.squares += pow(values[i * stride] - all.sum / all.count, 2);
        all.powers += own->node->op == &mc_op_softmax ? exp(values[i * stride] - all.high) : 0;
    }
    return all;
}

static double reduce(site *own, place out) {
    summary all = summarise(own, out, own->node->as.reduce.first, own->node->as.reduce.end, SIZE_MAX);
    own->magnitude /= all.count;
    return (double[]){all.sum, all.sum / all.count, all.high, all.low}[own->node->as.reduce.kind];
}

static double softmax(site *own, place out) {
    int rank = own->shape.rank;
    size_t seen = own->node->as.softmax == MC_CAUSAL_SOFTMAX ? (size_t)out.at[rank - 2] + 1 : SIZE_MAX;
    summary all = summarise(own, out, rank - 1, rank, seen);
    double logarithm = value_at(own->in[0], out, rank) - all.high - log(all.powers);
    own->magnitude = own->node->as.softmax == MC_LOG_SOFTMAX;
    if (own->node->as.softmax == MC_LOG_SOFTMAX)
        return logarithm;
    return (size_t)out.at[rank - 1] < seen ? exp(logarithm) : 0;
}

static double layer_norm(site *own, place out) {
    summary all = summarise(own, out, own->node->as.norm.first_axis, own->shape.rank, SIZE_MAX);
    double deviation = sqrt(all.squares / all.count + own->node->as.norm.epsilon);
    own->magnitude /= all.count * deviation;
    return (value_at(own->in[0], out, own->shape.rank) - all.sum / all.count) / deviation;
}

static double group_norm(site *own, place out) {
    const oracle_tensor *x = own->in[0];
    int last = x->shape.rank - 1;
    int64_t channels = x->shape.dims[last], width = channels / own->node->as.filter.groups;
    int64_t positions = (int64_t)mc_shape_span(&x->shape, 1, last), count = positions * width;
    const double *group = x->values + out.at[0] * positions * channels + out.at[last] / width * width;
    double mean = 0, variance = 0;
    for (int64_t i = 0; i < count; i++)
        mean += term(own, group[i / width * channels + i % width] / (double)count);
    for (int64_t i = 0; i < count; i++)
        variance += pow(group[i / width * channels + i % width] - mean, 2) / (double)count;
    double deviation = sqrt(variance + own->node->as.filter.epsilon);
    own->magnitude /= deviation;
    return (value_at(x, out, last + 1) - mean) / deviation;
}

static double resize(site *own, place out) {
    const mc_resize *how = &own->node->as.resize.how;
    int axis = own->node->as.resize.axis;
    double from = (double)own->in[0]->shape.dims[axis], to = (double)own->shape.dims[axis];
    double scale = how->scale != 0 ? how->scale : to / from, at = (double)out.at[axis];
    double centred = (at + 0.5) / scale - 0.5;
    double source =
        (double[]){centred, to > 1 ? centred : 0, to > 1 ? at * (from - 1) / (to - 1) : 0, at / scale,
                   (at + 0.5) * from / to - (how->method == MC_RESIZE_LINEAR) * 0.5}[how->coordinates];
    source =
        (double[]){source, floor(source), ceil(source), ceil(source - 0.5), floor(source + 0.5)}[how->method];
    double sum = 0; /* of the input under a tent */
    for (out.at[axis] = 0; (double)out.at[axis] < from; out.at[axis]++) {
        double distance = fabs((double)out.at[axis] - fmin(fmax(source, 0), from - 1));
        double value = value_at(own->in[0], out, own->shape.rank);
        sum += distance < 1 ? (1 - distance) * value : 0;
        own->magnitude += distance < 1.01 ? from * fabs(value) : 0;
    }
    return sum;
}

static double dropout_factor(const site *own, place out) {
    const mc_node *node = own->node;
    uint64_t line = 0, unit = 0, size = 1;
    for (int axis = 0; axis < own->shape.rank; axis++) {
        if (node->dropout.shared_axes >> axis & 1)
            continue;
        bool dynamic = node->shape.dims[axis] == MC_DYNAMIC;
        if (dynamic) { /* all that came before belongs to the line */
            line = line * size + unit;
            unit = 0;
            size = 1;
        }
        unit = unit * (uint64_t)own->shape.dims[axis] + (uint64_t)out.at[axis];
        size *= dynamic ? 1 << 20 : (uint64_t)own->shape.dims[axis];
    }
    return oracle_dropout_factor(&node->dropout, own->pass.seed, own->pass.balanced_group, own->pass.sample,
                                 line, unit);
}

/* Alpha dropout as Klambauer and others define it (2017). */
static double drop(site *own, place out, double x) {
    double factor = dropout_factor(own, out), rate = own->node->dropout.rate,
           saturation = -1.7580993408473766;
    if (own->node->dropout.kind == MC_DROPOUT_GAUSSIAN)
        own->magnitude = 4 * fabs(x);
    if (own->node->dropout.kind != MC_DROPOUT_ALPHA)
        return x * factor;
    double a = 1 / sqrt((1 - rate) * (1 + rate * saturation * saturation));
    own->magnitude = a * (fabs(x) - saturation);
    return a * (factor ? x : saturation) - a * saturation * rate;
}

static int64_t from_start(double index, int64_t length) {
    return (int64_t)index + (index < 0 ? length : 0);
}

/* For the operators that only move values: where this one comes from. */
static const double *move(site *own, place out) {
    const mc_node *node = own->node;
    const oracle_tensor *x = own->in[0];
    place from = out;
    if (node->op == &mc_op_transpose) {
        for (int axis = 0; axis < x->shape.rank; axis++)
            from.at[node->as.order[axis]] = out.at[axis];
    } else if (node->op == &mc_op_slice) {
        int64_t length = x->shape.dims[node->as.slice.axis], start = node->as.slice.start;
        start = start < -length ? 0 : start < 0 ? start + length : start < length ? start : length - 1;
        from.at[node->as.slice.axis] = start + out.at[node->as.slice.axis] * node->as.slice.step;
    } else if (node->op == &mc_op_pad) {
        int64_t start = own->in[2] ? (int64_t)own->in[2]->values[0] : -node->as.pad.before;
        int64_t at = from.at[node->as.pad.axis] += start;
        if (at < 0 || at >= x->shape.dims[node->as.pad.axis]) {
            own->fill = node->as.pad.value;
            return &own->fill;
        }
    } else if (node->op == &mc_op_depth_to_space) {
        int last = x->shape.rank - 1;
        int64_t in_block = 0;
        for (int axis = 1; axis < last; axis++) {
            int64_t size = node->as.blocks.size[axis - 1],
                    at = out.at[axis] + node->as.blocks.crop_before[axis - 1];
            from.at[axis] = at / size;
            in_block = in_block * size + at % size;
        }
        from.at[last] += in_block * own->shape.dims[last];
    } else if (node->op == &mc_op_concat) {
        for (int i = 1, axis = node->as.along.axis; from.at[axis] >= x->shape.dims[axis]; x = own->in[i++])
            from.at[axis] -= x->shape.dims[axis];
    } else if (node->op == &mc_op_gather_elements) {
        int axis = node->as.along.axis;
        from.at[axis] = from_start(value_at(own->in[1], out, own->shape.rank), x->shape.dims[axis]);
    } else if (node->op == &mc_op_gather_nd) {
        int last = own->in[1]->shape.rank - 1, axis = node->as.along.axis;
        place entry = out;
        for (entry.at[last] = 0; entry.at[last] < own->in[1]->shape.dims[last]; entry.at[last]++, axis++)
            from.at[axis] = from_start(value_at(own->in[1], entry, last + 1), x->shape.dims[axis]);
        for (int rest = last; axis < x->shape.rank; axis++, rest++)
            from.at[axis] = out.at[rest];
    } else {
        int axis = node->as.along.axis, ids = own->in[1]->shape.rank;
        from.at[axis] = from_start(value_at(own->in[1], out, axis + ids), x->shape.dims[axis]);
        for (int later = axis + 1; later < x->shape.rank; later++)
            from.at[later] = out.at[later + ids - 1];
    }
    return &x->values[index_of(x, from, x->shape.rank)];
}

static double assign(mc_scatter_kind kind, double held, double update) {
    static const mc_binary_kind arithmetic[] = {[MC_SCATTER_ADD] = MC_ADD,
                                                [MC_SCATTER_MULTIPLY] = MC_MULTIPLY,
                                                [MC_SCATTER_MAX] = MC_MAXIMUM,
                                                [MC_SCATTER_MIN] = MC_MINIMUM};
    return kind == MC_SCATTER_REPLACE ? update : oracle_combine(arithmetic[kind], held, update);
}

/* An update goes where a lookup by the same indices would have taken it from. */
static double scatter(site *own, size_t index) {
    const oracle_tensor *updates = own->in[2];
    mc_node lookup = *own->node;
    lookup.op = lookup.op == &mc_op_scatter_nd ? &mc_op_gather_nd : &mc_op_gather_elements;
    site reader = {.node = &lookup, .in = {own->in[0], own->in[1]}, .shape = updates->shape};
    double value = term(own, own->in[0]->values[index]);
    for (size_t i = 0; i < mc_shape_count(&updates->shape); i++)
        if (move(&reader, place_of(&updates->shape, i)) == &own->in[0]->values[index])
            value = assign(lookup.as.along.scatter, value, term(own, updates->values[i]));
    return value;
}

static double size_at(const site *own, size_t index) {
    const mc_shape *shapes[MC_MAX_INPUTS] = {0};
    for (int i = 0; i < MC_MAX_INPUTS && own->in[i]; i++)
        shapes[i] = &own->in[i]->shape;
    double sizes[MC_MAX_LISTED_FORMULAS];
    mc_formula_list_evaluate(&own->node->as.sizes.list, shapes, sizes);
    return sizes[index];
}

static double compute(site *own, size_t index) {
    const mc_op *op = own->node->op;
    place out = place_of(&own->shape, index);
    int rank = own->shape.rank;
    if (op == &mc_op_reshape || op == &mc_op_guard)
        return own->in[0]->values[index];
    if (op == &mc_op_round) /* the other kinds are compared with NumPy's types in the service tests */
        return rint(own->in[0]->values[index]);
    if (op == &mc_op_cumulative_sum) {
        int axis = own->node->as.along.axis;
        return summarise(own, out, axis, axis + 1, (size_t)out.at[axis] + 1).sum;
    }
    if (op == &mc_op_activation) {
        mc_activation_kind kind = own->node->as.activation.kind;
        own->magnitude = kind == MC_GELU || kind == MC_HARD_SIGMOID || kind == MC_HARD_SILU;
        return oracle_activate(own->node->as.activation, own->in[0]->values[index]);
    }
    if (op == &mc_op_binary)
        return oracle_combine(own->node->as.binary, value_at(own->in[0], out, rank),
                              value_at(own->in[1], out, rank));
    if (op == &mc_op_dropout)
        return own->pass.dropping ? drop(own, out, own->in[0]->values[index]) : own->in[0]->values[index];
    if (op == &mc_op_dense || op == &mc_op_matmul)
        return product(own, out);
    if (op == &mc_op_conv || op == &mc_op_depthwise || op == &mc_op_pool)
        return slide(own, out);
    if (op == &mc_op_resize)
        return resize(own, out);
    if (op == &mc_op_group_norm)
        return group_norm(own, out);
    if (op == &mc_op_scatter_elements || op == &mc_op_scatter_nd)
        return scatter(own, index);
    if (op == &mc_op_range)
        return (double)index;
    if (op == &mc_op_sizes)
        return size_at(own, index);
    if (op == &mc_op_reduce)
        return reduce(own, out);
    if (op == &mc_op_softmax)
        return softmax(own, out);
    return op == &mc_op_layer_norm ? layer_norm(own, out) : *move(own, out);
}

static bool run_node(const mc_graph *graph, mc_value value, oracle_tensor *tensors, oracle_pass pass) {
    site own = {.node = &graph->nodes[value], .pass = pass};
    const mc_shape *shapes[MC_MAX_INPUTS] = {0};
    for (int i = 0; i < MC_MAX_INPUTS; i++) {
        own.in[i] = own.node->inputs[i] ? &tensors[own.node->inputs[i]] : NULL;
        shapes[i] = own.in[i] ? &own.in[i]->shape : NULL;
    }
    mc_error error;
    if (mc_node_infer(own.node, shapes, &own.shape, &error) != MC_OK || mc_shape_count(&own.shape) == 0)
        return false;
    size_t count = mc_shape_count(&own.shape);
    double *out = calloc(count, sizeof *out);
    tensors[value] = (oracle_tensor){own.shape, out};
    if (own.node->op == &mc_op_recurrent) {
        oracle_recurrent(&own.node->as.recurrent, own.in, pass, out);
        return true;
    }
    /* Ids, sizes and step masks must stay exact, and so must arithmetic on them. */
    bool exact = own.node->op == &mc_op_sizes || own.node->op == &mc_op_range ||
                 own.node->op == &mc_op_reshape ||
                 (own.node->op == &mc_op_binary && own.node->as.binary >= MC_EQUAL);
    for (size_t i = 0; i < count; i++) {
        own.magnitude = 0;
        out[i] = compute(&own, i);
        out[i] += exact || (own.magnitude == 0 && out[i] == rint(out[i]))
                      ? 0
                      : oracle_rounding(pass, fmax(own.magnitude, fabs(out[i])));
    }
    return true;
}

double oracle_rounding(oracle_pass pass, double magnitude) {
    return pass.rounding ? 0x1p-23 * magnitude * random_signed(pass.rounding) : 0;
}

oracle_tensor oracle_run(const mc_graph *graph, const float *input, mc_shape shape, oracle_pass pass) {
    oracle_tensor *tensors = calloc((size_t)graph->count, sizeof *tensors);
    bool fits = true;
    for (mc_value value = 1; fits && value < graph->count; value++) {
        const float *given = value == graph->inputs[0] ? input : mc_graph_data(graph, value);
        if (!given) {
            fits = run_node(graph, value, tensors, pass);
            continue;
        }
        oracle_tensor *tensor = &tensors[value];
        tensor->shape = value == graph->inputs[0] ? shape : graph->nodes[value].shape;
        size_t count = mc_shape_count(&tensor->shape);
        tensor->values = calloc(count + 1, sizeof(double));
        for (size_t i = 0; i < count; i++)
            tensor->values[i] = given[i];
    }
    oracle_tensor result = tensors[graph->outputs[0]];
    for (mc_value value = 1; value < graph->count; value++)
        if (value != graph->outputs[0])
            free(tensors[value].values);
    free(tensors);
    return result;
}
