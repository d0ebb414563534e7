/* A depthwise convolution's scratch. The oracle checks its values. */
#include <criterion/criterion.h>

#include "core/plan/binding.h"
#include "tests/oracle/networks.h"

/* For a signal of two channels. */
static size_t scratch_bytes(int64_t length, int64_t stride) {
    test_network network;
    network_start(&network, MC_TASK_REGRESSION, 0);
    mc_value x = mc_graph_input(network.graph, MC_SHAPE(1, length, 2));
    x = mc_graph_conv(network.graph, x, network_weights(&network, MC_SHAPE(3, 1, 2), 1),
                      (mc_window){.stride = {stride}, .dilation = {1}}, 2);
    mc_model *model = network_finish(&network, network_dropout(&network, x, 0.5F), NULL);
    cr_assert_not_null(model, "%s", network.error.message);
    size_t bytes = model->plan.fixed->needs.scratch_bytes;
    mc_model_free(model);
    return bytes;
}

Test(depthwise, scratch_grows_with_neither_the_length_nor_the_stride) {
    cr_expect_lt(scratch_bytes(1000000, 1), 64 << 10);
    cr_expect_lt(scratch_bytes(1000000, 1000), 64 << 10);
    cr_expect_lt(scratch_bytes(10, 1 << 24), 64 << 10);
}
