/* Runs mcdrop's engine alone: engine MODEL INPUTS.f32 SIZE... [--task TASK] [--layer CUSTOM=BUILTIN]
 *
 * The sizes are an input's shape. A call makes a job with a fresh seed, runs it and frees it. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/blas.h"
#include "core/base/fresh.h"
#include "core/sampler/job.h"
#include "tests/bench/programs/driver.h"

/* Leaves optind at the argument after the model's path. */
static mc_model *load(int argc, char **argv) {
    static const struct option flags[] = {
        {"task", required_argument, NULL, 't'}, {"layer", required_argument, NULL, 'l'}, {0}};
    char *task = NULL, *layer = NULL;
    mc_model_spec spec = {.tasks = {&task}, .layers = {&layer}};
    for (int flag; (flag = getopt_long(argc, argv, "", flags, NULL)) != -1;) {
        if (flag == 't' && spec.tasks.count++ == 0)
            task = optarg;
        else if (flag == 'l' && spec.layers.count++ == 0)
            layer = optarg;
        else
            mc_bench_fail("the flags are --task and one --layer");
    }
    if (argc - optind < 3)
        mc_bench_fail("usage: engine MODEL INPUTS.f32 SIZE...");
    mc_model *model;
    mc_error error;
    if (mc_model_load(argv[optind++], &spec, &model, &error) != MC_OK)
        mc_bench_fail(error.message);
    return model;
}

static void call(const mc_model *model, const mc_request *request, mc_worker *worker) {
    mc_job *job;
    mc_error error;
    if (mc_job_new(model, request, &job, &error) != MC_OK)
        mc_bench_fail(error.message);
    mc_job_run(job, &worker, 1);
    if (mc_job_status(job, NULL, &error) != MC_OK)
        mc_bench_fail(error.message);
    mc_job_free(job);
}

int main(int argc, char **argv) {
    mc_blas_configure();
    mc_model *model = load(argc, argv);
    mc_bench_inputs inputs = {.floats = mc_bench_read(argv[optind++])};
    mc_shape shape = {0};
    while (optind < argc && shape.rank < MC_MAX_RANK)
        shape.dims[shape.rank++] = strtol(argv[optind++], NULL, 10);
    inputs.width = mc_shape_count(&shape);

    size_t input_count = inputs.floats.size / sizeof(float) / inputs.width;
    mc_shape *shapes = mc_bench_allocate(input_count, sizeof *shapes);
    for (size_t i = 0; i < input_count; i++)
        shapes[i] = shape;
    bool dynamic = mc_ports_are_dynamic(&mc_model_describe(model)->signature->inputs);

    mc_worker *worker = mc_worker_new();
    mc_fresh fresh = mc_fresh_start();
    for (mc_bench_order order; mc_bench_next_order(&order); puts("done")) {
        mc_request request = {
            .shapes = dynamic ? shapes : NULL, .count = order.batch, .samples = (uint32_t)order.samples};
        for (size_t i = 0; i < order.calls; i++) {
            request.values = mc_bench_next_batch(&inputs, order.batch);
            request.seed = mc_fresh_seed(&fresh);
            call(model, &request, worker);
        }
    }
    mc_worker_free(worker);
    free(shapes);
    mc_buffer_free(&inputs.floats);
    mc_model_free(model);
    return 0;
}
