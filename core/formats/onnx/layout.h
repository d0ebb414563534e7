/* Which axis of a model's inputs is their batch. ONNX does not say, so the reader tries the likely layouts in
 * order, and keeps the first in which no input of a batch affects another (batch.h). */
#pragma once

#include "core/formats/onnx/node.h"

enum { MC_ONNX_UNBATCHED = -1, MC_ONNX_MAX_LAYOUTS = 5 };

typedef struct {
    /* Of the leading input: 0, 1 as PyTorch's sequence layers have by default, or MC_ONNX_UNBATCHED. */
    int batch_axis;
    /* The sizes are made up, only to find out whether the model mixes a dynamic axis. If not, the layout to
     * use is the next one that has the same batch axis; if so, that one is skipped unless it is the last. */
    bool trial;
} mc_onnx_layout;

typedef struct {
    const Onnx__ValueInfo *leader; /* the input whose batch axis the others are matched to */
    mc_onnx_layout items[MC_ONNX_MAX_LAYOUTS];
    size_t count;
} mc_onnx_layouts;

/* Checks a pruned graph's inputs, and lists their possible layouts. */
mc_status mc_onnx_list_layouts(const Onnx__Graph *graph, mc_onnx_layouts *layouts, mc_error *error);

/* These take inputs that have been checked. A shape is the file's, batch included. */
mc_shape mc_onnx_declared_shape(const Onnx__ValueInfo *input);
/* NULL for an axis that is fixed or has no name. */
const char *mc_onnx_axis_name(const Onnx__ValueInfo *input, int axis);
/* The axis of `input` that goes with the leader's batch axis, or MC_ONNX_UNBATCHED. */
int mc_onnx_matching_batch_axis(const Onnx__ValueInfo *input, const Onnx__ValueInfo *leader, int batch_axis);
