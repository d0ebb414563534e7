/* Which axis of a model's input is its batch. ONNX does not say, so the reader tries the likely layouts in
 * order, and keeps the first in which no input of a batch affects another (batch.h). */
#pragma once

#include "core/formats/onnx/node.h"

enum { MC_ONNX_UNBATCHED = -1, MC_ONNX_MAX_LAYOUTS = 5 };

typedef struct {
    mc_shape shape; /* of the file's input, batch included */
    int batch_axis; /* 0, 1 as PyTorch's sequence layers have by default, or MC_ONNX_UNBATCHED */
    /* The sizes are made up, only to find out whether the model mixes an open axis. If not, the layout to use
     * is the next one that has the same batch axis; if so, that one is skipped unless it is the last. */
    bool trial;
} mc_onnx_layout;

typedef struct {
    const char *name;
    mc_onnx_type type;
    int element;
    mc_onnx_layout layouts[MC_ONNX_MAX_LAYOUTS];
    size_t layout_count;
} mc_onnx_entrance;

/* Finds a pruned graph's one input, and its possible layouts. The name is borrowed from `graph`. */
mc_status mc_onnx_find_entrance(const Onnx__Graph *graph, mc_onnx_entrance *entrance, mc_error *error);

/* Makes the graph's input, and returns it as the file's first node expects it. Sets reader->batch_size. */
mc_onnx_value mc_onnx_enter(mc_onnx_reader *reader, const mc_onnx_entrance *entrance,
                            const mc_onnx_layout *layout);
/* Makes the graph's output, with a batch axis in front. */
void mc_onnx_leave(mc_onnx_reader *reader, const mc_onnx_layout *layout, mc_onnx_value output);
