/* Runs mcdrop's engine alone, for the benchmark: engine MODEL INPUTS.f32 WIDTH
 *
 * For each line "CALLS SAMPLES" of standard input, it makes that many calls and prints a line; the caller
 * times it. A call makes a job of the next WIDTH floats with a fresh seed, runs it and frees it. */
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/blas.h"
#include "core/base/file.h"
#include "core/base/fresh.h"
#include "core/sampler/job.h"

static void call(const mc_model *model, const mc_request *request, mc_worker *worker) {
    mc_job *job;
    mc_error error;
    if (mc_job_new(model, request, &job, &error) != MC_OK)
        errx(1, "%s", error.message);
    mc_job_run(job, &worker, 1);
    if (mc_job_status(job, NULL, &error) != MC_OK)
        errx(1, "%s", error.message);
    mc_job_free(job);
}

int main(int argc, char **argv) {
    if (argc != 4)
        errx(1, "usage: engine MODEL INPUTS.f32 WIDTH");
    mc_blas_configure();
    mc_model *model;
    mc_buffer inputs = {0};
    mc_error error;
    if (mc_model_load(argv[1], &(mc_model_spec){0}, &model, &error) != MC_OK ||
        mc_file_read(argv[2], SIZE_MAX / 2, &inputs, &error) != MC_OK)
        errx(1, "%s", error.message);
    size_t width = strtoul(argv[3], NULL, 10), total = inputs.size / sizeof(float);
    if (width == 0 || total == 0 || total % width != 0)
        errx(1, "%s does not hold inputs of %zu floats", argv[2], width);

    mc_worker *worker = mc_worker_new();
    mc_fresh fresh = mc_fresh_start();
    size_t next = 0;
    for (size_t calls, samples; scanf("%zu %zu", &calls, &samples) == 2;) {
        for (size_t i = 0; i < calls; i++) {
            mc_request request = {.values = (const float *)inputs.data + next,
                                  .count = 1,
                                  .samples = (uint32_t)samples,
                                  .seed = mc_fresh_seed(&fresh)};
            call(model, &request, worker);
            next = (next + width) % total;
        }
        puts("done");
        fflush(stdout);
    }
    mc_worker_free(worker);
    mc_buffer_free(&inputs);
    mc_model_free(model);
    return 0;
}
