#include "core/lowerings/dynamic_axes.h"

#include "core/graph/numbers.h"

static mc_value clamp(mc_graph *graph, mc_value x, float low, mc_value high) {
    return mc_graph_binary(graph, MC_MINIMUM, mc_graph_with_scalar(graph, MC_MAXIMUM, x, low), high);
}

mc_value mc_graph_range_between(mc_graph *graph, mc_value first, mc_value limit, float step) {
    mc_value steps =
        mc_graph_with_scalar(graph, MC_DIVIDE, mc_graph_binary(graph, MC_SUBTRACT, limit, first), step);
    mc_value count = mc_graph_with_scalar(
        graph, MC_MULTIPLY,
        mc_graph_apply(graph, MC_FLOOR, mc_graph_with_scalar(graph, MC_MULTIPLY, steps, -1)), -1);
    mc_value range = mc_graph_range(graph, count);
    if (step != 1)
        range = mc_graph_with_scalar(graph, MC_MULTIPLY, range, step);
    const float *known = mc_graph_data(graph, first);
    return known && *known == 0 ? range : mc_graph_binary(graph, MC_ADD, range, first);
}

static mc_value from_start(mc_graph *graph, mc_value index, mc_value length) {
    mc_value is_negative = mc_graph_with_scalar(graph, MC_LESS, index, 0);
    return mc_graph_binary(graph, MC_ADD, index, mc_graph_binary(graph, MC_GATE, length, is_negative));
}

mc_value mc_graph_slice_between(mc_graph *graph, mc_value x, int axis, mc_value start, mc_value end,
                                int64_t step) {
    if (step == 0)
        return mc_graph_fail(graph, MC_INVALID, "a slice's step is out of range");
    mc_value length = mc_graph_size(graph, x, axis);
    float low = step > 0 ? 0 : -1;
    mc_value high = mc_graph_with_scalar(graph, MC_ADD, length, low);
    /* Left to run past the table, the lookup says that the sequence is too long. */
    bool must_reach = mc_graph_data(graph, x) && step > 0 && mc_graph_is_size_tensor(graph, end);
    start = clamp(graph, from_start(graph, start, length), low, high);
    end = from_start(graph, end, length);
    if (!must_reach)
        end = clamp(graph, end, low, high);
    return mc_graph_gather(graph, x, mc_graph_range_between(graph, start, end, (float)step), axis);
}

mc_value mc_graph_pad_by(mc_graph *graph, mc_value x, int axis, mc_value before, mc_value after,
                         mc_border border, float fill) {
    mc_value length = mc_graph_size(graph, x, axis),
             last = mc_graph_with_scalar(graph, MC_SUBTRACT, length, 1);
    mc_value padded = mc_graph_binary(graph, MC_ADD, length, mc_graph_binary(graph, MC_ADD, before, after));
    if (border == MC_BORDER_CONSTANT)
        return mc_graph_crop_or_pad(graph, x, axis, mc_graph_with_scalar(graph, MC_MULTIPLY, before, -1),
                                    padded, fill);
    mc_value sources = mc_graph_binary(graph, MC_SUBTRACT, mc_graph_range(graph, padded), before);
    if (border == MC_BORDER_EDGE) {
        sources = clamp(graph, sources, 0, last);
    } else if (border == MC_BORDER_REFLECT) { /* about the first position, and then the last */
        mc_value to_last = mc_graph_binary(graph, MC_SUBTRACT, last, mc_graph_apply(graph, MC_ABS, sources));
        sources = mc_graph_binary(graph, MC_SUBTRACT, last, mc_graph_apply(graph, MC_ABS, to_last));
        sources = mc_graph_require_range(graph, sources, sources, 0, MC_EXACT_INTEGER_LIMIT,
                                         "the input is too small for the model to pad it by reflection");
    } else {
        sources = mc_graph_modulo(graph, sources, length);
    }
    return mc_graph_gather(graph, x, sources, axis);
}

mc_value mc_graph_tile_by(mc_graph *graph, mc_value x, int axis, mc_value times) {
    mc_value length = mc_graph_size(graph, x, axis);
    mc_value positions = mc_graph_range(graph, mc_graph_binary(graph, MC_MULTIPLY, length, times));
    return mc_graph_gather(graph, x, mc_graph_binary(graph, MC_REMAINDER, positions, length), axis);
}
