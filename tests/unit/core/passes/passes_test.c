/* That the passes find what they are for. The oracle checks that they keep the values. */
#include <criterion/criterion.h>
#include <string.h>

#include "core/lowerings/attention.h"
#include "core/lowerings/norms.h"
#include "tests/oracle/networks.h"

static mc_value channels_first_conv(test_network *network, mc_value x, int64_t channels, int64_t filters) {
    mc_graph *graph = network->graph;
    x = mc_graph_transpose(graph, x, (int[]){0, 2, 3, 1});
    x = mc_graph_conv(graph, x, network_weights(network, MC_SHAPE(3, 3, channels, filters), 1),
                      (mc_window){.stride = {1, 1}, .dilation = {1, 1}, .padding = MC_PAD_SAME_UPPER}, 1);
    return mc_graph_transpose(graph, x, (int[]){0, 3, 1, 2});
}

Test(passes, a_channels_first_network_comes_down_to_its_products) {
    test_network network;
    network_start(&network, MC_TASK_CLASSIFICATION, 0);
    mc_graph *graph = network.graph;
    mc_value x = channels_first_conv(&network, mc_graph_input(graph, MC_SHAPE(1, 1, 6, 6)), 1, 4);
    mc_value mean = network_weights(&network, MC_SHAPE(4, 1, 1), 1);
    x = mc_graph_batch_norm(graph, x, mean, mc_graph_fill(graph, MC_SHAPE(4, 1, 1), 2), mean, mean, 1e-5F);
    x = mc_graph_activation(graph, network_dropout(&network, x, 0.1F), (mc_activation){.kind = MC_RELU});
    x = network_dropout(&network, channels_first_conv(&network, x, 4, 5), 0.5F);
    x = network_dense(&network, mc_graph_reshape(graph, x, MC_SHAPE(1, 180)), 3);
    mc_model *model = network_finish(&network, mc_graph_softmax(graph, x, 1, MC_SOFTMAX), NULL);

    static const char *const steps[][2] = {{"convolution", "once: skips zeros"},
                                           {"convolution", "once: skips zeros"},
                                           {"convolution", "each sample: subtracts"},
                                           {"dense", "each sample: skips zeros"}};
    const mc_model_info *info = mc_model_describe(model);
    cr_assert_eq(info->step_count, MC_COUNT(steps));
    for (size_t i = 0; i < MC_COUNT(steps); i++) {
        cr_expect_str_eq(info->steps[i].operation, steps[i][0]);
        cr_expect_eq(strstr(info->steps[i].method, steps[i][1]), info->steps[i].method);
    }
    mc_model_free(model);
}

Test(passes, channel_dropout_still_drops_whole_channels_after_the_layout_changes) {
    test_network network;
    network_start(&network, MC_TASK_REGRESSION, 0);
    mc_value x = channels_first_conv(&network, mc_graph_input(network.graph, MC_SHAPE(1, 1, 2, 3)), 1, 40);
    mc_model *model =
        network_finish(&network, mc_graph_dropout(network.graph, x, MC_DROPOUT_PLAIN, 0.5F, 4 | 8), NULL);
    mc_job *job = network_run(
        model, &(mc_request){(float[]){1, 2, 3, 4, 5, 6}, .count = 1, .samples = 1, .draws = true}, 1);
    const mc_prediction *answer = mc_job_prediction(job, 0);
    size_t dropped = 0;
    for (size_t i = 0; i < 240; i++) {
        bool channel_dropped = answer->draws[i / 6 * 6] == 0;
        cr_assert_eq(answer->draws[i], channel_dropped ? 0 : 2 * answer->deterministic[i]);
        dropped += channel_dropped;
    }
    cr_expect(dropped > 0 && dropped < 240);
    mc_job_free(job);
    mc_model_free(model);
}

/* Frees the model. */
static void expect_steps(mc_model *model, const char *wanted) {
    mc_buffer steps = {0};
    const mc_model_info *info = mc_model_describe(model);
    for (const mc_step_info *step = info->steps; step < info->steps + info->step_count; step++)
        mc_buffer_printf(&steps, "%s%s, ", step->operation,
                         mc_shape_is_dynamic(&step->shape) ? " of all" : "");
    cr_expect_str_eq(steps.data, wanted, "%s", steps.data);
    mc_buffer_free(&steps);
    mc_model_free(model);
}

Test(passes, a_transformer_computes_only_the_step_that_its_head_reads) {
    test_network network;
    network_start(&network, MC_TASK_REGRESSION, 0);
    mc_graph *graph = network.graph;
    mc_value x = mc_graph_input(graph, MC_SHAPE(1, MC_DYNAMIC, 8)), operands[3];
    x = network_dense(&network, network_dropout(&network, x, 0.1F), 8);
    for (int i = 0; i < 3; i++)
        operands[i] = mc_graph_split_heads(graph, network_dense(&network, x, 8), 2);
    mc_value scores = mc_graph_attention_scores(graph, operands[0], operands[1]);
    mc_value weights = mc_graph_attention_weights(graph, scores, &(mc_attention){.scale = 0.5F});
    weights = mc_graph_dropout(graph, weights, MC_DROPOUT_PLAIN, 0.1F, 0);
    mc_value y = mc_graph_merge_heads(graph, mc_graph_matmul(graph, weights, operands[2]));
    y = mc_graph_binary(graph, MC_ADD, network_dropout(&network, network_dense(&network, y, 8), 0.1F), x);
    mc_value vector = network_weights(&network, MC_SHAPE(8), 1);
    y = mc_graph_scale_and_offset(graph, mc_graph_layer_norm(graph, y, -1, 1e-5F), vector, vector);
    mc_model *model = network_finish(&network, mc_graph_gather(graph, y, mc_graph_scalar(graph, 0), 1), NULL);

    expect_steps(model, "dense of all, dense of all, slice, dense, dense of all, dense of all, attention, "
                        "dense, slice, layer norm, ");
}

static const mc_window same = {.stride = {1, 1}, .dilation = {1, 1}, .padding = MC_PAD_SAME_UPPER};

Test(passes, an_efficientnet_block_writes_only_one_wide_tensor) {
    const mc_activation silu = {.kind = MC_SILU};
    test_network network;
    network_start(&network, MC_TASK_REGRESSION, 0);
    mc_graph *graph = network.graph;
    mc_value x = mc_graph_input(graph, MC_SHAPE(1, 5, 5, 4));
    mc_value y = mc_graph_activation(graph, network_dense(&network, x, 24), silu);
    y = mc_graph_conv(graph, y, network_weights(&network, MC_SHAPE(3, 3, 1, 24), 1), same, 24);
    y = mc_graph_activation(graph, y, silu);
    mc_value gate = network_dense(&network, mc_graph_reduce(graph, y, MC_REDUCE_MEAN, 2 | 4, true), 24);
    y = network_dense(&network, mc_graph_binary(graph, MC_MULTIPLY, gate, y), 4);
    y = network_dropout(&network, mc_graph_binary(graph, MC_ADD, x, y), 0.1F);
    expect_steps(network_finish(&network, y, NULL),
                 "pointwise and depthwise convolution, reduction, dense, dense, dropout, ");
}

static mc_model *decoder(mc_resize upsampling) {
    test_network network;
    network_start(&network, MC_TASK_REGRESSION, 0);
    mc_graph *graph = network.graph;
    mc_value skip = mc_graph_input(graph, MC_SHAPE(1, 6, 6, 8));
    mc_value x = mc_graph_pool(graph, skip, MC_REDUCE_MAX, (mc_window){{2, 2}, {2, 2}, .dilation = {1, 1}});
    x = mc_graph_resize(graph, mc_graph_resize(graph, x, 1, upsampling), 2, upsampling);
    x = mc_graph_concat(graph, (mc_value[]){x, skip}, 2, -1);
    x = mc_graph_conv(graph, x, network_weights(&network, MC_SHAPE(3, 3, 16, 4), 1), same, 1);
    return network_finish(&network, network_dropout(&network, x, 0.1F), NULL);
}

Test(passes, repeated_positions_are_neither_written_nor_concatenated) {
    const char *kept = "pool, resize, resize, concatenation, convolution, dropout, ";
    const char *fused = "pool, upsampling and convolution, convolution, dropout, ";
    expect_steps(decoder((mc_resize){MC_RESIZE_FLOOR, MC_RESIZE_ASYMMETRIC, .scale = 2}), fused);
    expect_steps(decoder((mc_resize){MC_RESIZE_FLOOR, MC_RESIZE_TENSORFLOW, .scale = 2}), fused);
    expect_steps(decoder((mc_resize){MC_RESIZE_CEIL, MC_RESIZE_ASYMMETRIC, .scale = 2}), kept);
    expect_steps(decoder((mc_resize){MC_RESIZE_FLOOR, MC_RESIZE_ALIGN_CORNERS, .scale = 2}), kept);
    expect_steps(decoder((mc_resize){MC_RESIZE_LINEAR, MC_RESIZE_ASYMMETRIC, .scale = 2}), kept);
}

/* The server's memory budget goes by this. */
Test(passes, a_models_memory_counts_the_weights_that_are_transformed) {
    for (int64_t stride = 1; stride <= 2; stride++) {
        test_network network;
        network_start(&network, MC_TASK_REGRESSION, 0);
        mc_window window = same;
        window.stride[0] = stride;
        mc_value x = mc_graph_conv(network.graph, mc_graph_input(network.graph, MC_SHAPE(1, 6, 6, 32)),
                                   network_weights(&network, MC_SHAPE(3, 3, 32, 32), 1), window, 1);
        mc_model *model = network_finish(&network, network_dropout(&network, x, 0.1F), NULL);
        size_t matrices = stride == 1 ? 9 + 16 : 9;
        cr_expect_eq(mc_model_describe(model)->weight_bytes, matrices * 32 * 32 * sizeof(float));
        mc_model_free(model);
    }
}

/* A constant is one image for all the inputs of a batch. */
Test(passes, a_convolution_of_a_constant_is_the_same_for_each_input) {
    enum { CHANNELS = 16, INPUTS = 5 };
    static const float zeros[INPUTS];
    for (int trial = 0; trial < 4; trial++) {
        int64_t groups = trial % 2 ? CHANNELS : 1;
        mc_window window = same;
        window.padding = trial / 2 ? MC_PAD_SAME_UPPER : MC_PAD_EXPLICIT;
        test_network network;
        network_start(&network, MC_TASK_REGRESSION, 0);
        mc_graph *graph = network.graph;
        mc_value ones = mc_graph_fill(graph, MC_SHAPE(3, 3, CHANNELS / groups, CHANNELS), 1);
        mc_value x =
            mc_graph_conv(graph, mc_graph_fill(graph, MC_SHAPE(1, 4, 4, CHANNELS), 1), ones, window, groups);
        x = mc_graph_binary(graph, MC_SUBTRACT, x, mc_graph_input(graph, MC_SHAPE(1, 1, 1, 1)));
        mc_model *model = network_finish(&network, network_dropout(&network, x, 0.5F), NULL);
        mc_job *job = network_run(model, &(mc_request){zeros, .count = INPUTS, .samples = 1}, 1);
        float corner_taps = trial / 2 ? 4 : 9;
        for (size_t i = 0; i < INPUTS; i++)
            cr_expect_eq(mc_job_prediction(job, i)->deterministic[0], corner_taps * CHANNELS / (float)groups);
        mc_job_free(job);
        mc_model_free(model);
    }
}
