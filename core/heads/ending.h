/* How a network ends, read from its graph: in logits or probabilities, and with its classes along which axis.
 * The graph has had its layout pass. */
#pragma once

#include "core/graph/graph.h"
#include "core/kernels/kernels.h"

typedef enum {
    MC_ENDS_LINEAR, /* logits or values */
    MC_ENDS_IN_SOFTMAX,
    MC_ENDS_IN_SIGMOID,
    MC_ENDS_IN_PROBABILITIES, /* made from softmaxes or sigmoids, as the mean of an ensemble is */
    MC_ENDS_IN_DROPPED_PROBABILITIES,
} mc_ending_kind;

/* In place of a class axis. */
enum {
    MC_AXIS_UNKNOWN = -1,
    MC_AXIS_SQUEEZED = -2, /* it had size 1, and the model removed it */
};

typedef struct {
    mc_value value;
    mc_ending_kind kind;
    int class_axis;      /* where the last layer's units went */
    int64_t class_count; /* the size of that axis, which may be dynamic; 0 when the axis is unknown */
} mc_ending;

/* `channels_first` is the convention of the file's format, for an image whose class axis can't be traced. */
mc_status mc_ending_find(mc_graph *graph, mc_value value, bool channels_first, mc_ending *ending);
/* Overrides the axis. One that is negative counts from the end. */
mc_status mc_ending_set_class_axis(mc_graph *graph, mc_ending *ending, int axis);

/* The logits that `link` turns into the network's probabilities, as [1, positions..., classes]. */
mc_value mc_ending_logits(mc_graph *graph, const mc_ending *ending, mc_link link);

/* x with a new axis of size 1; and x with a first axis of size 1, unless it has one. */
mc_value mc_with_unit_axis(mc_graph *graph, mc_value x, int axis);
mc_value mc_with_batch_axis(mc_graph *graph, mc_value x);
