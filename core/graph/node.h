/* The inside of a graph, for operators, passes and the planner. Readers use graph.h. */
#pragma once

#include "core/base/names.h"
#include "core/graph/formula.h"
#include "core/graph/graph.h"
#include "core/graph/indexing.h"
#include "core/graph/numbers.h"

enum { MC_MAX_INPUTS = 10 };

typedef struct mc_op mc_op;

/* A constant's values, which its reshapes share. MC_SLACK zeros follow them. */
typedef struct {
    size_t references;
    float *values;
} mc_storage;

/* Dropout on a node's first input, or on an attention's weights. */
typedef struct {
    float rate; /* 0 for none */
    uint32_t site;
    mc_dropout_kind kind;
    unsigned shared_axes;
    bool is_added; /* by the spec, and not by the file */
} mc_dropout;

typedef struct {
    const mc_op *op;
    mc_value inputs[MC_MAX_INPUTS]; /* an optional one may be MC_NO_VALUE */
    mc_shape shape;
    const char *label;
    mc_storage *constant;
    mc_dropout dropout;
    uint32_t uses; /* never fewer than the nodes that read it, plus one for each output that it is */
    bool sampled;  /* it differs between samples: it has dropout, or reads a node that is sampled */
    union {
        size_t port; /* of an input */
        mc_activation activation;
        mc_binary_kind binary;
        mc_softmax_kind softmax;
        int order[MC_MAX_RANK];
        struct {
            mc_window window;
            float low, high;          /* a product's output is clamped to these */
            bool pooled;              /* a convolution goes on to a max pool over pairs along each axis */
            bool upsamples;           /* a convolution reads each position twice along each axis; see
                                         passes/upsampling.c */
            mc_reduction reduction;   /* of a pool */
            mc_activation activation; /* comes last, after the clamp and the addend */
            int64_t groups;           /* of a group norm */
            float epsilon;
            struct {
                float low, high;
                mc_activation activation;
            } depthwise; /* the same again, for a depthwise convolution that follows a product in one node */
        } filter;
        mc_blocks blocks;
        struct {
            int axis;
            mc_resize how;
        } resize;
        struct {
            mc_reduction kind;
            int first, end;
        } reduce;
        struct {
            mc_shape target;
            bool copies_dynamic; /* its dynamic axes take the input's in order, and not the remainder */
            unsigned dynamic_inputs;
        } reshape;
        struct {
            int axis;
            int64_t start, end, step;
        } slice;
        struct {
            int axis;
            int64_t before, after;
            float value;
        } pad;
        struct {
            int axis;
            bool wraps;     /* a gather's ids may count from the end */
            bool positions; /* they count the positions of a sequence */
            mc_scatter_kind scatter;
        } along;
        bool descending; /* of a sort */
        mc_pool_axis pool_axes[MC_MAX_RANK];
        struct {
            float low, high;
            const char *reason;
        } guard;
        mc_rounding rounding;
        mc_trigonometric trigonometric;
        struct {
            mc_shape shape; /* of the node */
            mc_formula_list list;
        } sizes;
        struct {
            int first_axis;
            float epsilon;
        } norm;
        struct {
            mc_shape weights; /* [heads, queries, keys] as the file has them, perhaps after an axis of 1 */
            float scale;
            bool causal, zero_if_nan;
        } attention;
        mc_recurrent recurrent; /* but for its values, which are among the inputs */
    } as;
} mc_node;

struct mc_graph {
    mc_node *nodes; /* by value, so nodes[0] is unused; adding a node may move them */
    mc_value count; /* one more than the last value */
    size_t capacity;
    mc_signature signature;
    mc_value inputs[MC_MAX_INPUT_PORTS], outputs[MC_MAX_OUTPUTS]; /* by port */
    size_t hidden_count; /* the last outputs, which are features of the deterministic pass and no answers */
    uint32_t site_count;
    size_t given_bytes, derived_bytes; /* of constants */
    /* Of dynamic sizes; made on first use. The sizes of the axes of values up to `last_sized` are known,
     * until the graph is compacted. */
    mc_formulas *formulas;
    mc_formula (*axis_formulas)[MC_MAX_RANK];
    mc_value last_sized;
    mc_names labels;
    const char *label;
    mc_status status;
    mc_error *error;
};

/* Infers the node's shape, and adds it or the constant that it comes to. */
mc_value mc_graph_add(mc_graph *graph, mc_node node);
/* Counts a new node among the uses of its inputs, and finds whether it is sampled. */
void mc_node_link(mc_graph *graph, mc_node *node);
/* Adds the node as it is. */
mc_value mc_graph_append(mc_graph *graph, mc_node node);
void mc_graph_remove_output(mc_graph *graph, size_t index);
/* Makes the failure that is in the graph's error the graph's own. Returns MC_NO_VALUE. */
mc_value mc_graph_take_failure(mc_graph *graph);

/* Holds a tensor's shape to the limits. */
mc_status mc_shape_check(const mc_shape *shape, mc_error *error);
/* The shape of the node's output, checked against the limits. An absent input's shape is NULL. */
mc_status mc_node_infer(const mc_node *node, const mc_shape *const *inputs, mc_shape *shape, mc_error *error);
/* Puts the layer's name before the message. */
mc_status mc_error_at_layer(mc_error *error, const char *label);

/* Whether a node whose shape is inferred comes to a size tensor (dynamic_sizes.h), and that tensor. */
bool mc_sizes_can_fold(const mc_graph *graph, const mc_node *node);
mc_value mc_sizes_fold(mc_graph *graph, mc_node node);

/* Turns an axis that may count from the end into one that doesn't; else fails the graph and returns false. */
bool mc_graph_axis(mc_graph *graph, mc_value x, int *axis);
/* Drops a constant's hold on its values. */
void mc_node_release(mc_node *node);

/* Deletes what the outputs do not need, puts inputs before their readers and counts uses. Values change. */
void mc_graph_compact(mc_graph *graph);
