#include "core/ood/observer.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/sizes.h"
#include "core/graph/node.h"

/* Past these, a port is more likely an image or a signal than a table or a few series. */
enum { MOST_COLUMNS = 512, MOST_UNNAMED_SERIES = 16 };

/* Ids, masks and flags have no scale. */
static bool holds_measurements(const mc_port *port, const mc_port_origin *origin) {
    return !origin->is_text && !port->token_count &&
           (port->type == MC_FLOAT32 || port->type == MC_UINT8 || origin->count);
}

/* 0 for a port that is checked by its scale alone. */
static size_t column_count(const mc_port *port, const mc_port_origin *origin) {
    if (origin->count)
        return origin->count <= MOST_COLUMNS ? origin->count : 0;
    const mc_shape *shape = &port->shape;
    if (shape->rank > 2 || (shape->rank && shape->dims[shape->rank - 1] == MC_DYNAMIC))
        return 0;
    size_t last = mc_last_size(shape);
    return last <= (shape->rank == 2 ? MOST_UNNAMED_SERIES : MOST_COLUMNS) ? last : 0;
}

static mc_status add_port(mc_observer *observer, size_t index, const mc_port_origin *origin,
                          mc_error *error) {
    const mc_port *port = &observer->signature->inputs.items[index];
    if (!holds_measurements(port, origin))
        return MC_OK;
    size_t width = column_count(port, origin);
    if (width == 0) {
        observer->scale_ports[observer->scale_count++] = index;
        return MC_OK;
    }
    mc_observed_column *columns =
        reallocarray(observer->columns, observer->column_count + width, sizeof *columns);
    if (!columns)
        return mc_fail_memory(error);
    observer->columns = columns;
    for (size_t i = 0; i < width; i++) {
        mc_column_origin own =
            origin->count ? origin->columns[i] : (mc_column_origin){MC_ORIGIN_NUMBER, .scale = 1};
        if (own.kind != MC_ORIGIN_CODE)
            columns[observer->column_count++] =
                (mc_observed_column){index, i, width, origin->count && origin->columns_first, own};
    }
    return MC_OK;
}

mc_status mc_observer_init(mc_observer *observer, const mc_graph *graph, const mc_encoder *encoder,
                           const mc_kernels *kernels, mc_error *error) {
    const mc_signature *signature = &graph->signature;
    *observer = (mc_observer){signature, kernels, .hidden_count = graph->hidden_count};
    for (size_t i = 0; i < graph->hidden_count; i++) {
        mc_shape shape =
            mc_graph_shape(graph, graph->outputs[signature->outputs.count - graph->hidden_count + i]);
        observer->hidden_sizes[i] = mc_shape_count(&shape);
        observer->first_scale += observer->hidden_sizes[i];
    }
    observer->scale_ports = calloc(signature->inputs.count, sizeof *observer->scale_ports);
    if (!observer->scale_ports)
        return mc_fail_memory(error);
    for (size_t port = 0; port < signature->inputs.count; port++)
        MC_TRY(add_port(observer, port, mc_encoder_origin(encoder, port), error));
    observer->first_column = observer->first_scale + observer->scale_count;
    observer->size = observer->first_column + MC_COLUMN_FLOATS * observer->column_count;
    return MC_OK;
}

void mc_observer_free(mc_observer *observer) {
    free(observer->scale_ports);
    free(observer->columns);
}

static float log_root_mean_square(const mc_kernels *kernels, const float *values, size_t count) {
    double mean, squares;
    kernels->moments(values, count, &mean, &squares);
    return (float)(log(mean * mean + squares / (double)count + FLT_MIN) / 2);
}

static void observe_column(const mc_observed_column *column, const float *values, size_t count,
                           float *extremes) {
    size_t rows = count / column->row_width, stride = column->columns_first ? 1 : column->row_width;
    values += column->columns_first ? column->index * rows : column->index;
    /* Undoing a scaler leaves a user's 0 as its rounding error. */
    double noise = 4 * FLT_EPSILON * fabs(column->origin.offset), low = FLT_MAX, high = -FLT_MAX,
           smallest = 0;
    for (size_t row = 0; row < rows; row++) {
        double value = values[row * stride] * column->origin.scale + column->origin.offset;
        double magnitude = fabs(value);
        if (magnitude <= noise)
            value = 0;
        else if (magnitude < smallest || smallest == 0)
            smallest = magnitude;
        low = value < low ? value : low;
        high = value > high ? value : high;
    }
    extremes[MC_COLUMN_LOW] = (float)(low > -FLT_MAX ? low : -FLT_MAX);
    extremes[MC_COLUMN_HIGH] = (float)(high < FLT_MAX ? high : FLT_MAX);
    extremes[MC_COLUMN_SMALLEST] = (float)(smallest < FLT_MAX ? smallest : FLT_MAX);
}

void mc_observe(const mc_observer *observer, const float *const *hidden, const float *values,
                const mc_shape *shapes, float *observation) {
    for (size_t i = 0, at = 0; i < observer->hidden_count; at += observer->hidden_sizes[i++])
        memcpy(observation + at, hidden[i], observer->hidden_sizes[i] * sizeof(float));
    const mc_ports *ports = &observer->signature->inputs;
    size_t scale = 0, column = 0;
    for (size_t port = 0; port < ports->count; port++) {
        size_t count = mc_shape_count(shapes ? &shapes[port] : &ports->items[port].shape);
        if (scale < observer->scale_count && observer->scale_ports[scale] == port)
            observation[observer->first_scale + scale++] =
                log_root_mean_square(observer->kernels, values, count);
        for (; column < observer->column_count && observer->columns[column].port == port; column++)
            observe_column(&observer->columns[column], values, count,
                           observation + observer->first_column + MC_COLUMN_FLOATS * column);
        values += count;
    }
}
