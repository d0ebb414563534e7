/* The builder's shapes, folding and refusals. */
#include <criterion/criterion.h>
#include <string.h>

#include "tests/oracle/networks.h"

static test_network network;
static mc_graph *graph;

static void set_up(void) {
    network_start(&network, MC_TASK_REGRESSION, 0);
    graph = network.graph;
}

static void tear_down(void) {
    mc_import_free(&network.import);
}

TestSuite(graph, .init = set_up, .fini = tear_down);

static void expect_shape(mc_value value, const char *text) {
    mc_shape shape = mc_graph_shape(graph, value);
    mc_shape_text got = mc_shape_format(&shape);
    cr_expect_str_eq(got.text, text);
}

static void expect_failure(mc_value value, mc_status status, const char *cause) {
    cr_expect(value == MC_NO_VALUE && mc_graph_status(graph) == status);
    cr_expect_not_null(strstr(network.error.message, cause), "%s", network.error.message);
}

Test(graph, folds_constants) {
    mc_value x = mc_graph_constant(graph, MC_SHAPE(2, 3), (float[]){1, 2, 3, 4, 5, 6});
    x = mc_graph_slice(graph, mc_graph_transpose(graph, x, (int[]){1, 0}), 0, -1, INT64_MIN, -2);
    x = mc_graph_concat(graph, (mc_value[]){mc_graph_slice(graph, x, 0, 1, 1, 1), x}, 2, 0);
    x = mc_graph_binary(graph, MC_SUBTRACT, x, mc_graph_constant(graph, MC_SHAPE(2, 1), (float[]){10, 20}));
    expect_shape(x, "[2, 2]");
    cr_expect_arr_eq(mc_graph_data(graph, x), ((float[]){-7, -4, -19, -16}), 4 * sizeof(float));
}

/* The sizes that PyTorch and Keras give. */
Test(graph, sizes_windows) {
    mc_value x = mc_graph_input(graph, MC_SHAPE(1, 7, 5, 2));
    mc_window window = {.size = {2, 2}, .stride = {2, 2}, .dilation = {1, 1}};
    expect_shape(mc_graph_pool(graph, x, MC_REDUCE_MAX, window), "[1, 3, 2, 2]");
    window.ceil_mode = true;
    expect_shape(mc_graph_pool(graph, x, MC_REDUCE_MAX, window), "[1, 4, 3, 2]");
    window.before[1] = window.after[1] = 1;
    expect_shape(mc_graph_pool(graph, x, MC_REDUCE_MAX, window), "[1, 4, 3, 2]");
    window = (mc_window){.size = {3, 3}, .stride = {3, 1}, .dilation = {1, 2}, .padding = MC_PAD_SAME_UPPER};
    expect_shape(mc_graph_pool(graph, x, MC_REDUCE_MAX, window), "[1, 3, 5, 2]");
}

Test(graph, carries_dynamic_axes) {
    mc_value x = mc_graph_input(graph, MC_SHAPE(1, MC_DYNAMIC, 6));
    expect_shape(mc_graph_slice(graph, x, 1, -1, INT64_MAX, 1), "[1, 1, 6]");
    expect_shape(mc_graph_slice(graph, x, 1, 0, 5, 1), "[1, ?, 6]");
    expect_shape(mc_graph_matmul(graph, x, mc_graph_transpose(graph, x, (int[]){0, 2, 1})), "[1, ?, ?]");
    expect_failure(mc_graph_reshape(graph, x, MC_SHAPE(MC_DYNAMIC, MC_DYNAMIC)), MC_UNSUPPORTED, "undecided");
}

Test(graph, keeps_its_first_failure_and_names_the_layer) {
    mc_value x = mc_graph_input(graph, MC_SHAPE(1, 3));
    mc_graph_label(graph, "hidden");
    x = mc_graph_matmul(graph, x, network_weights(&network, MC_SHAPE(4, 2), 1));
    mc_graph_label(graph, "later");
    expect_failure(mc_graph_softmax(graph, x, 5, MC_SOFTMAX), MC_INVALID,
                   "layer 'hidden': an input of shape [1, 3] does not fit weights of shape [4, 2]");
}

Test(graph, refuses_a_huge_tensor) {
    expect_failure(mc_graph_input(graph, MC_SHAPE(1, 1LL << 40, 1LL << 40)), MC_TOO_LARGE, "past the limit");
}

Test(graph, refuses_huge_constants_from_a_small_file) {
    expect_failure(mc_graph_fill(graph, MC_SHAPE(10000, 10000), 0), MC_TOO_LARGE, "MiB of constants");
}

Test(graph, refuses_a_rate_of_one) {
    expect_failure(network_dropout(&network, mc_graph_input(graph, MC_SHAPE(1, 3)), 1), MC_INVALID,
                   "below 1");
}

Test(graph, refuses_weights_that_are_not_finite) {
    test_network own;
    network_start(&own, MC_TASK_REGRESSION, 0);
    mc_value x = network_dropout(&own, mc_graph_input(own.graph, MC_SHAPE(1, 2)), 0.5F);
    x = mc_graph_matmul(own.graph, x, mc_graph_constant(own.graph, MC_SHAPE(2, 1), (float[]){1, NAN}));
    cr_assert_null(network_finish(&own, x, NULL));
    cr_expect_not_null(strstr(own.error.message, "NaN or infinity"));
}
