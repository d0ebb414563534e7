/* Operators that give the places of extremes: ArgMax and ArgMin, TopK, and a MaxPool's second output. */
#include "core/formats/onnx/batch.h"
#include "core/formats/onnx/operators.h"
#include "core/formats/onnx/walk.h"
#include "core/graph/indexing.h"

#include <string.h>

/* The first or last position where x equals its extreme. */
mc_onnx_value mc_onnx_op_arg_extreme(mc_onnx_node *node) {
    mc_graph *graph = node->graph;
    mc_onnx_value x = node->inputs[0];
    int axis = mc_onnx_working_axis(node, x, mc_onnx_int(node, "axis", 0));
    bool keep = mc_onnx_int(node, "keepdims", 1), last = mc_onnx_int(node, "select_last_index", 0);
    mc_value lines = mc_graph_move_axis(graph, x.id, axis, mc_onnx_rank(node, x) - 1);
    unsigned along = mc_onnx_failed(node) ? 0 : 1U << (mc_onnx_rank(node, x) - 1);
    mc_value is_extreme = mc_graph_binary(graph, MC_EQUAL, lines,
                                          mc_graph_reduce(graph, lines, node->row->variant, along, true));
    /* Gating gives 0 elsewhere. For the first position they are shifted below 0, so that 0 never wins. */
    float shift = last ? 0 : MC_ONNX_MAX_EXACT;
    mc_value positions = mc_graph_with_scalar(graph, MC_SUBTRACT, mc_onnx_positions(node, x, axis), shift);
    mc_value y = mc_graph_reduce(graph, mc_graph_binary(graph, MC_GATE, positions, is_extreme),
                                 last ? MC_REDUCE_MAX : MC_REDUCE_MIN, along, keep);
    y = mc_graph_with_scalar(graph, MC_ADD, y, shift);
    if (keep)
        y = mc_graph_move_axis(graph, y, mc_onnx_rank(node, x) - 1, axis);
    else if (x.batch.axis > axis)
        x.batch.axis--;
    return mc_onnx_like((mc_onnx_value){.type = MC_ONNX_INTEGER, .batch = x.batch}, y);
}

mc_onnx_value mc_onnx_op_top_k(mc_onnx_node *node) {
    mc_graph *graph = node->graph;
    mc_onnx_value x = node->inputs[0];
    int axis = mc_onnx_working_axis(node, x, mc_onnx_int(node, "axis", -1)), last = mc_onnx_rank(node, x) - 1;
    int64_t k = mc_onnx_input(node, 1).id ? mc_onnx_to_integer(node, mc_onnx_number(node, "k", 1, 0))
                                          : mc_onnx_int(node, "k", 0);
    if (k < 1)
        return mc_onnx_fail(node, MC_INVALID, "TopK needs a 'k' of at least 1");
    mc_value lines = mc_graph_move_axis(graph, x.id, axis, last);
    mc_value order = mc_graph_argsort(graph, lines, mc_onnx_int(node, "largest", 1));
    /* A lookup, where a slice would make do with an input shorter than k. */
    order = mc_graph_gather(graph, order, mc_graph_range(graph, mc_graph_scalar(graph, (float)k)), last);
    if (node->proto->n_output > 1)
        node->outputs[1] = mc_onnx_like((mc_onnx_value){.type = MC_ONNX_INTEGER, .batch = x.batch},
                                        mc_graph_move_axis(graph, order, last, axis));
    return mc_onnx_like(
        x, mc_graph_move_axis(graph, mc_graph_gather_elements(graph, lines, order, last), last, axis));
}

/* The pool has checked these attributes. */
static int32_t window_entry(const mc_onnx_node *node, const char *name, int index, int32_t fallback) {
    mc_onnx_list list = mc_onnx_integers(node, name, MC_ONNX_NO_INPUT);
    return index < list.count ? (int32_t)list.at[index] : fallback;
}

mc_onnx_value mc_onnx_op_max_pool(mc_onnx_node *node) {
    mc_onnx_value x = node->inputs[0], pooled = mc_onnx_op_pool(node);
    if (!mc_onnx_readers(node, 1) || mc_onnx_failed(node))
        return pooled;
    if (mc_onnx_int(node, "storage_order", 0) ||
        strcmp(mc_onnx_text(node, "auto_pad", "NOTSET"), "NOTSET") != 0)
        return mc_onnx_fail(node, MC_UNSUPPORTED,
                            "MaxPool gives its indices only without 'auto_pad' and 'storage_order'");
    mc_pool_axis windows[MC_MAX_RANK] = {{1, 1, 1, 0}, {1, 1, 1, 0}};
    for (int i = 0; i < mc_onnx_rank(node, x) - 2; i++)
        windows[2 + i] =
            (mc_pool_axis){window_entry(node, "kernel_shape", i, 1), window_entry(node, "strides", i, 1),
                           window_entry(node, "dilations", i, 1), window_entry(node, "pads", i, 0)};
    mc_onnx_value *indices = &node->outputs[1];
    *indices = mc_onnx_like((mc_onnx_value){.type = MC_ONNX_INTEGER, .batch = x.batch},
                            mc_graph_pool_argmax(node->graph, x.id, pooled.id, windows));
    if (!x.batch.present)
        return pooled;
    /* They count through the whole batch. */
    mc_shape one = mc_graph_shape(node->graph, x.id);
    indices->row_step = (mc_onnx_row_step){(int64_t)mc_shape_count(&one), MC_ONNX_ALL_COLUMNS};
    if (mc_shape_is_dynamic(&one) || one.dims[0] != 1)
        indices->row_step.column = MC_ONNX_UNKNOWN_COLUMNS;
    return pooled;
}
