/* An observation is a fixed number of floats that sum up one input, for telling whether it is unlike others:
 *
 *   the hidden features | for each scale, the log of a port's root mean square | for each column, its
 * extremes
 *
 * An observer says which a model has. It never changes, so any number of threads may use it. */
#pragma once

#include "core/encode/encoder.h"
#include "core/kernels/kernels.h"
#include "core/ood/hidden.h"

/* What is observed of a column's values, of which a table's row has one and a time series many. */
enum { MC_COLUMN_LOW, MC_COLUMN_HIGH, MC_COLUMN_SMALLEST /* magnitude but 0; else 0 */, MC_COLUMN_FLOATS };

typedef struct {
    size_t port, index;
    size_t row_width;   /* the port's columns */
    bool columns_first; /* the port has each column's values together */
    mc_column_origin origin;
} mc_observed_column;

typedef struct {
    const mc_signature *signature;
    const mc_kernels *kernels;
    size_t hidden_count, hidden_sizes[MC_MAX_HIDDEN];
    size_t scale_count, *scale_ports;
    size_t column_count;
    mc_observed_column *columns;
    size_t first_scale, first_column, size; /* among the floats of an observation */
} mc_observer;

/* The graph has its hidden outputs. It and the encoder must outlive the observer, which is to be freed even
 * after a failure. */
mc_status mc_observer_init(mc_observer *observer, const mc_graph *graph, const mc_encoder *encoder,
                           const mc_kernels *kernels, mc_error *error);
void mc_observer_free(mc_observer *observer);

/* `hidden` has the features of the deterministic pass. `values` has each port's tensor in turn, and `shapes`
 * their shapes, or is NULL if they are the signature's. */
void mc_observe(const mc_observer *observer, const float *const *hidden, const float *values,
                const mc_shape *shapes, float *observation);
