/* Builds the graph that every file format is translated into: a DAG of shaped float tensors.
 *
 * - The graph computes ONE input. A batch axis is an ordinary axis of size 1, wherever it moves.
 * - Each call checks its arguments, shapes and sizes, so a reader may pass on what a file says. Axes count
 *   from 0, or from the end when negative.
 * - Failure is sticky: the first fills the graph's error, and from then on every call returns MC_NO_VALUE.
 *   So a reader may chain calls and check mc_graph_status once a layer.
 * - A call whose inputs are all constants gives a constant, dropout excepted. Constants may be empty.
 * - Images and sequences are channels-last. A reader of channels-first layers transposes before and after
 *   each; the rewriting passes cancel those, fold scales and shifts into weights, and fuse activations.
 *
 * Not thread-safe. */
#pragma once

#include "core/kernels/kinds.h"
#include "core/signature/signature.h"

enum { MC_MAX_NODES = 50000 };
#define MC_MAX_TENSOR_VALUES ((size_t)1 << 29)
#define MC_MAX_CONSTANT_BYTES ((size_t)4 << 30)

typedef struct mc_graph mc_graph;

/* A tensor of the graph. Zero is none, so an optional field may be left out of an initialiser. */
typedef int32_t mc_value;
enum { MC_NO_VALUE = 0 };

/* `error` receives the first failure and must outlive the building. NULL when out of memory. */
mc_graph *mc_graph_new(mc_error *error);
void mc_graph_free(mc_graph *graph);
mc_status mc_graph_status(const mc_graph *graph);

/* Names the layer that the next calls belong to, for messages, dropout sites and `inspect`. */
void mc_graph_label(mc_graph *graph, const char *name);
/* Fails the graph with "layer 'LABEL': message", unless it has failed already. Returns MC_NO_VALUE. */
mc_value mc_graph_fail(mc_graph *graph, mc_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The shape has rank 0 for MC_NO_VALUE. The data is NULL unless the value is a constant, and stays in
 * place until the graph is planned. */
mc_shape mc_graph_shape(const mc_graph *graph, mc_value value);
const float *mc_graph_data(const mc_graph *graph, mc_value value);

/* A new input port, whose first axis is the batch, of size 1. `axis_names` is NULL, or has a name or NULL for
 * each axis; dynamic axes with one name must have one size in a request. A request's values are checked
 * against `type`, so those of an integer port are whole, within its range, and below 2^24. */
mc_value mc_graph_add_input(mc_graph *graph, const char *name, mc_dtype type, mc_shape shape,
                            const char *const *axis_names);
void mc_graph_add_output(mc_graph *graph, const char *name, mc_value value);

/* The same for a model's only input, of floats, and its only output. */
mc_value mc_graph_input(mc_graph *graph, mc_shape shape);
void mc_graph_set_output(mc_graph *graph, mc_value value);

/* Copies `data`. */
mc_value mc_graph_constant(mc_graph *graph, mc_shape shape, const float *data);
/* Takes over `data`, which came from malloc, also on failure. For weights, which are too large to copy. */
mc_value mc_graph_adopt(mc_graph *graph, mc_shape shape, float *data);
mc_value mc_graph_fill(mc_graph *graph, mc_shape shape, float value);
mc_value mc_graph_scalar(mc_graph *graph, float value);

mc_value mc_graph_activation(mc_graph *graph, mc_value x, mc_activation activation);
typedef enum {
    MC_TAN,
    MC_ASIN,
    MC_ACOS,
    MC_ATAN,
    MC_SINH,
    MC_COSH,
    MC_ASINH,
    MC_ACOSH,
    MC_ATANH
} mc_trigonometric;
mc_value mc_graph_trigonometric(mc_graph *graph, mc_value x, mc_trigonometric kind);
/* Broadcasts as NumPy does. */
mc_value mc_graph_binary(mc_graph *graph, mc_binary_kind kind, mc_value a, mc_value b);
/* Shorthands, for an activation without parameters and for a number on the right. */
mc_value mc_graph_apply(mc_graph *graph, mc_activation_kind kind, mc_value x);
mc_value mc_graph_with_scalar(mc_graph *graph, mc_binary_kind kind, mc_value x, float scalar);

/* NumPy's matmul. With a constant matrix for `b` it is a dense layer, on any rank. */
mc_value mc_graph_matmul(mc_graph *graph, mc_value a, mc_value b);

typedef enum { MC_PAD_EXPLICIT, MC_PAD_SAME_UPPER, MC_PAD_SAME_LOWER } mc_padding;

/* A sliding window, an entry for each spatial axis. Keras's "same" is MC_PAD_SAME_UPPER. */
typedef struct {
    int64_t size[MC_SPATIAL_AXES], stride[MC_SPATIAL_AXES], dilation[MC_SPATIAL_AXES];
    mc_padding padding;
    int64_t before[MC_SPATIAL_AXES], after[MC_SPATIAL_AXES]; /* for MC_PAD_EXPLICIT */
    bool ceil_mode;                                          /* pooling only, as ONNX and PyTorch define it */
    bool count_padding;                                      /* average pooling only */
} mc_window;

/* x is [n, one to three spatial axes..., channels]. The weights are a constant
 * [window..., channels / groups, filters], and give the window's size. Add a bias with mc_graph_binary. */
mc_value mc_graph_conv(mc_graph *graph, mc_value x, mc_value weights, mc_window window, int64_t groups);

/* x as for a convolution; MC_REDUCE_MAX or MC_REDUCE_MEAN. */
mc_value mc_graph_pool(mc_graph *graph, mc_value x, mc_reduction kind, mc_window window);

/* An entry for each spatial axis. */
typedef struct {
    int64_t size[MC_SPATIAL_AXES];
    int64_t crop_before[MC_SPATIAL_AXES], crop_after[MC_SPATIAL_AXES]; /* of the result; not negative */
} mc_blocks;

/* x as for a convolution. The channels of each position, read as [block..., channels], become a block of
 * positions. */
mc_value mc_graph_depth_to_space(mc_graph *graph, mc_value x, mc_blocks blocks);

typedef enum {
    MC_RESIZE_LINEAR,
    MC_RESIZE_FLOOR, /* the others take the nearest position, rounded in this way */
    MC_RESIZE_CEIL,
    MC_RESIZE_ROUND_DOWN, /* a tie goes down */
    MC_RESIZE_ROUND_UP,
    MC_RESIZE_CUBIC,
} mc_interpolation;

/* How the result's positions map to the input's. All but the last are ONNX's modes of these names. */
typedef enum {
    MC_RESIZE_HALF_PIXEL,
    MC_RESIZE_PYTORCH_HALF_PIXEL,
    MC_RESIZE_ALIGN_CORNERS,
    MC_RESIZE_ASYMMETRIC,
    MC_RESIZE_TENSORFLOW, /* tf.image.resize, which is MC_RESIZE_LINEAR or MC_RESIZE_FLOOR */
} mc_resize_coordinates;

/* Give the length or the scale. */
typedef struct {
    mc_interpolation method;
    mc_resize_coordinates coordinates;
    mc_value length; /* a constant or a size tensor (dynamic_sizes.h) */
    float scale;
    float cubic_slope;     /* of the cubic kernel at distance 1: -0.75 in PyTorch */
    bool excludes_outside; /* the cubic kernel gives no weight beyond the ends */
} mc_resize;

/* Resamples one axis. Positions beyond the input's ends take the value there. */
mc_value mc_graph_resize(mc_graph *graph, mc_value x, int axis, mc_resize how);

/* Bit i of `axes` stands for axis i. */
mc_value mc_graph_reduce(mc_graph *graph, mc_value x, mc_reduction kind, unsigned axes, bool keep_axes);

/* When `shape` has as many MC_DYNAMIC as x, and the same count otherwise, they take x's dynamic sizes in
 * order. Otherwise it may have one, which takes what is left. */
mc_value mc_graph_reshape(mc_graph *graph, mc_value x, mc_shape shape);
/* Axis i of the result is axis order[i] of x; `order` has an entry for each axis. */
mc_value mc_graph_transpose(mc_graph *graph, mc_value x, const int *order);
/* NumPy's moveaxis. */
mc_value mc_graph_move_axis(mc_graph *graph, mc_value x, int from, int to);
/* Python's x[start:end:step] on one axis; INT64_MAX and INT64_MIN reach the ends. */
mc_value mc_graph_slice(mc_graph *graph, mc_value x, int axis, int64_t start, int64_t end, int64_t step);
mc_value mc_graph_pad(mc_graph *graph, mc_value x, int axis, int64_t before, int64_t after, float value);
/* `length` positions of an axis from `start` on, with `value` for those that x lacks. The two are
 * constants or size tensors (dynamic_sizes.h). */
mc_value mc_graph_crop_or_pad(mc_graph *graph, mc_value x, int axis, mc_value start, mc_value length,
                              float value);

mc_value mc_graph_concat(mc_graph *graph, const mc_value *parts, size_t count, int axis);
/* NumPy's take. Ids may count from the end, except computed ids into a constant table, as of an embedding. An
 * id that is out of range or not whole fails the request with MC_INVALID. */
mc_value mc_graph_gather(mc_graph *graph, mc_value table, mc_value ids, int axis);
/* ONNX's GatherElements and GatherND, whose indices may count from the end. */
mc_value mc_graph_gather_elements(mc_graph *graph, mc_value x, mc_value indices, int axis);
mc_value mc_graph_gather_nd(mc_graph *graph, mc_value x, mc_value coordinates, int shared_axes);
/* TensorFlow's sparse.cross_hashed of the integers along the last axis, which is left with the size 1. */
mc_value mc_graph_hashed_cross(mc_graph *graph, mc_value x, int64_t bins);
/* NumPy's cumsum. */
mc_value mc_graph_cumulative_sum(mc_graph *graph, mc_value x, int axis);

typedef enum {
    MC_SOFTMAX,
    MC_LOG_SOFTMAX,
    MC_CAUSAL_SOFTMAX, /* last axis only: row i of the last two axes gives weight to columns 0..i alone */
} mc_softmax_kind;
mc_value mc_graph_softmax(mc_graph *graph, mc_value x, int axis, mc_softmax_kind kind);

/* (x - mean) / sqrt(variance + epsilon) over the axes from `first_axis` on. */
mc_value mc_graph_layer_norm(mc_graph *graph, mc_value x, int first_axis, float epsilon);
/* The same for x of [n, positions..., channels], over the positions and each of `groups` runs of channels. */
mc_value mc_graph_normalize_groups(mc_graph *graph, mc_value x, int64_t groups, float epsilon);
/* (x - mean) / sqrt(variance + epsilon) * scale + offset. The four are constants that broadcast against x;
 * scale and offset are optional. */
mc_value mc_graph_batch_norm(mc_graph *graph, mc_value x, mc_value mean, mc_value variance, mc_value scale,
                             mc_value offset, float epsilon);

typedef enum { MC_DROPOUT_PLAIN, MC_DROPOUT_ALPHA, MC_DROPOUT_GAUSSIAN } mc_dropout_kind;

/* A new dropout site; rate 0 gives x itself. One draw serves all positions along each axis whose bit is set
 * in `shared_axes`. The order of these calls numbers the sites, and so decides what a seed means. */
mc_value mc_graph_dropout(mc_graph *graph, mc_value x, mc_dropout_kind kind, float rate,
                          unsigned shared_axes);

typedef struct {
    mc_cell cell;
    mc_activation activation, gate_activation;
    mc_value weights;           /* constant [features, gates * units] */
    mc_value recurrent_weights; /* constant [units, gates * units] */
    mc_value bias;              /* optional constant [gates * units], added to the input's product */
    mc_value recurrent_bias;    /* the same, added to the state's product */
    mc_value initial_state;     /* optional [n, units] or [1, units] */
    mc_value initial_cell;      /* the same, for an LSTM */
    mc_value step_mask;         /* optional [n, steps]; where it is 0 the state is carried over */
    bool reset_after;           /* a GRU applies its reset gate after the state's product */
    bool reverse;               /* reads the steps from last to first; outputs stay at their own steps */
    bool zero_masked_output;    /* a masked step's output is 0, and not the last output repeated */
    bool sequences;             /* gives [n, steps, units], and not the last output, [n, units] */
    bool final_cell;            /* without `sequences`: gives an LSTM's last cell state */
    /* Dropout on the input and on the state has a mask for each gate, or one that the gates share. */
    float input_rate, state_rate;
    bool input_mask_per_gate, state_mask_per_gate;
    bool masks_per_step; /* masks are drawn anew for each step, and not once a sequence */
    /* A shared mask thins the state itself, and so also the part of it that a GRU keeps. */
    bool drops_kept_state;
} mc_recurrent;

/* One direction of a recurrent layer over x, [n, steps, features]. */
mc_value mc_graph_recurrent(mc_graph *graph, mc_value x, const mc_recurrent *layer);
/* The same, and unless `final_cell` is NULL, an LSTM's last cell state under the same dropout masks. */
mc_value mc_graph_recurrent_with_cell(mc_graph *graph, mc_value x, const mc_recurrent *layer,
                                      mc_value *final_cell);
