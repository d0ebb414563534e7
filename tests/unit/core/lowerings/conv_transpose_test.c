/* The lowering against the definition: each input position and tap add to one output position. */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "core/lowerings/conv_transpose.h"
#include "tests/oracle/interpreter.h"
#include "tests/oracle/networks.h"

typedef struct {
    int axes;
    int64_t groups, channels, filters; /* the last two of one group */
    mc_window window;
    mc_shape x, weights, y;
} layer;

static layer random_layer(test_random *random) {
    layer own = {.axes = (int)random_between(random, 1, 3)};
    own.groups = random_between(random, 1, 3);
    own.channels = random_between(random, 1, 2);
    own.filters = random_between(random, 1, 2);
    own.x = MC_SHAPE(1, own.groups * own.channels);
    own.y = MC_SHAPE(1, own.groups * own.filters);
    own.weights = MC_SHAPE(own.channels, own.groups * own.filters);
    for (int axis = 0; axis < own.axes; axis++) {
        int64_t length = random_between(random, 1, 4), size = random_between(random, 1, 4);
        own.window.stride[axis] = random_between(random, 1, 3);
        own.window.dilation[axis] = random_between(random, 1, 2);
        int64_t full = (length - 1) * own.window.stride[axis] + (size - 1) * own.window.dilation[axis] + 1;
        own.window.before[axis] = random_between(random, 0, full - 1);
        own.window.after[axis] = random_between(random, -3, full - 1 - own.window.before[axis]);
        own.x = mc_shape_with(&own.x, axis + 1, length);
        own.y = mc_shape_with(&own.y, axis + 1, full - own.window.before[axis] - own.window.after[axis]);
        own.weights = mc_shape_with(&own.weights, axis, size);
    }
    return own;
}

/* The output position, or -1 for one that is cropped. */
static int64_t find_target(const layer *own, int64_t position, int64_t tap) {
    int64_t target = 0, place = 1;
    for (int axis = own->axes - 1; axis >= 0; axis--) {
        int64_t at = position % own->x.dims[axis + 1] * own->window.stride[axis] +
                     tap % own->weights.dims[axis] * own->window.dilation[axis] - own->window.before[axis];
        if (at < 0 || at >= own->y.dims[axis + 1])
            return -1;
        target += at * place;
        place *= own->y.dims[axis + 1];
        position /= own->x.dims[axis + 1];
        tap /= own->weights.dims[axis];
    }
    return target;
}

static void scatter(const layer *own, const float *x, const float *weights, double *y) {
    int64_t channels = own->groups * own->channels, filters = own->groups * own->filters;
    for (int64_t i = 0; i < (int64_t)mc_shape_count(&own->x); i++) {
        int64_t first_filter = i % channels / own->channels * own->filters;
        for (int64_t tap = 0; tap < (int64_t)mc_shape_span(&own->weights, 0, own->axes); tap++) {
            int64_t target = find_target(own, i / channels, tap);
            for (int64_t f = first_filter; target >= 0 && f < first_filter + own->filters; f++)
                y[target * filters + f] +=
                    (double)x[i] * weights[(tap * own->channels + i % own->channels) * filters + f];
        }
    }
}

Test(lowerings, transposed_convolution_scatters_each_input) {
    for (uint64_t seed = 0; seed < 300; seed++) {
        test_network network;
        network_start(&network, MC_TASK_REGRESSION, seed);
        mc_graph *graph = network.graph;
        layer own = random_layer(&network.random);
        mc_value weights = network_weights(&network, own.weights, 1);
        const float *x = mc_graph_data(graph, network_weights(&network, own.x, 1));
        mc_value input = mc_graph_input(graph, own.x);
        mc_graph_set_output(graph, mc_graph_conv_transpose(graph, input, weights, own.window, own.groups));
        cr_assert_eq(mc_graph_status(graph), MC_OK, "seed %ju: %s", (uintmax_t)seed, network.error.message);

        oracle_tensor got = oracle_run(graph, x, own.x, (oracle_pass){0});
        cr_assert(mc_shape_equal(&got.shape, &own.y), "seed %ju", (uintmax_t)seed);
        double *want = calloc(mc_shape_count(&own.y), sizeof *want), worst = 0;
        scatter(&own, x, mc_graph_data(graph, weights), want);
        for (size_t i = 0; i < mc_shape_count(&own.y); i++)
            worst = fmax(worst, fabs(got.values[i] - want[i]));
        cr_assert_lt(worst, 1e-12, "seed %ju", (uintmax_t)seed);
        free(want);
        free(got.values);
        mc_import_free(&network.import);
    }
}
