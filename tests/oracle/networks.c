#include "tests/oracle/networks.h"

#include <stdlib.h>

void network_start(test_network *network, mc_task task, uint64_t seed) {
    network->task = (char *)mc_task_name(task);
    network->spec = (mc_model_spec){.tasks = {&network->task, task != MC_TASK_UNKNOWN}};
    network->random = (test_random){seed};
    if (mc_import_init(&network->import, &network->spec, NULL, (mc_buffer){0}, &network->error) != MC_OK)
        abort();
    network->graph = network->import.graph;
}

mc_model *network_finish(test_network *network, mc_value output, const mc_kernels *kernels) {
    mc_model *model = NULL;
    mc_graph_set_output(network->graph, output);
    mc_model_build(&network->import, "test", kernels ? kernels : mc_kernels_available(0), &model);
    mc_import_free(&network->import);
    return model;
}

mc_job *network_run(const mc_model *model, const mc_request *request, size_t threads) {
    mc_worker *workers[8];
    mc_job *job;
    mc_error error;
    if (threads > MC_COUNT(workers) || mc_job_new(model, request, &job, &error) != MC_OK)
        return NULL;
    for (size_t i = 0; i < threads; i++)
        workers[i] = mc_worker_new();
    mc_job_run(job, workers, threads);
    for (size_t i = 0; i < threads; i++)
        mc_worker_free(workers[i]);
    return job;
}

mc_value network_weights(test_network *network, mc_shape shape, double scale) {
    size_t count = mc_shape_count(&shape);
    float *values = calloc(count + 1, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(scale * random_signed(&network->random));
    return mc_graph_adopt(network->graph, shape, values);
}

mc_value network_dense(test_network *network, mc_value x, int64_t units) {
    mc_shape shape = mc_graph_shape(network->graph, x);
    int64_t width = (int64_t)mc_last_size(&shape);
    x = mc_graph_matmul(network->graph, x,
                        network_weights(network, MC_SHAPE(width, units), 2 / sqrt((double)width)));
    return mc_graph_binary(network->graph, MC_ADD, x, network_weights(network, MC_SHAPE(units), 0.5));
}

mc_value network_dropout(test_network *network, mc_value x, float rate) {
    return mc_graph_dropout(network->graph, x, MC_DROPOUT_PLAIN, rate, 0);
}
