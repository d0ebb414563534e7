#include "core/formats/onnx/onnx.h"

#include "core/base/blas.h"
#include "core/base/file.h"
#include "core/sampler/job.h"

#include <criterion/criterion.h>
#include <string.h>

static char *class_names[] = {"a \"quoted\" one", "naïve"}, *feature_names[] = {"x", "y, z"};
static const mc_names classes = {class_names, 2}, features = {feature_names, 2};

static const mc_dense_layer layers[] = {
    {.inputs = 2, .outputs = 3, .weights = (float[]){1, -1, 2, 3, 0, 1}, .bias = (float[]){0, 1, -1}},
    {.inputs = 3,
     .outputs = 2,
     .weights = (float[]){1, 0, 5, 5, 0, 1},
     .bias = (float[]){1, 2},
     .rate = 0.25F},
};

static mc_dense_network network_for(mc_task task) {
    static const float offset[] = {1, 2}, scale[] = {2, 0.5F};
    return (mc_dense_network){.task = task,
                              .input_shape = MC_SHAPE(2),
                              .input_offset = offset,
                              .input_scale = scale,
                              .output_scale = scale,
                              .output_offset = offset,
                              .layers = layers,
                              .layer_count = 2,
                              .metadata = {.name = "tiny",
                                           .classes = task == MC_TASK_REGRESSION ? NULL : &classes,
                                           .features = &features}};
}

static mc_buffer written(mc_task task) {
    mc_dense_network network = network_for(task);
    mc_buffer file = {0};
    mc_error error;
    cr_assert_eq(mc_onnx_write(&network, &file, &error), MC_OK, "%s", error.message);
    return file;
}

/* The input [2, 4] is scaled to [2, 1]. The layers then give [5, 0, 4] and [6, 6]. */
static void check_file(mc_buffer file, mc_task task, float first, float second) {
    mc_model *model;
    mc_job *job;
    mc_error error;
    mc_blas_configure();
    cr_assert_eq(mc_model_load_bytes(file.data, file.size, "file", &(mc_model_spec){0}, &model, &error),
                 MC_OK, "%s", error.message);
    mc_buffer_free(&file);
    const mc_model_info *info = mc_model_describe(model);
    cr_assert_str_eq(info->name, "tiny");
    cr_assert_eq(info->outputs->task, task);
    cr_assert(info->site_count == 1 && info->sites[0].rate == 0.25F);
    for (size_t i = 0; i < 2; i++) {
        cr_assert_str_eq(info->features.items[i], feature_names[i]);
        if (task != MC_TASK_REGRESSION)
            cr_assert_str_eq(info->outputs->classes.items[i], class_names[i]);
    }

    mc_request request = {.values = (float[]){2, 4}, .count = 1, .samples = 1};
    cr_assert_eq(mc_job_new(model, &request, &job, &error), MC_OK, "%s", error.message);
    mc_worker *worker = mc_worker_new();
    mc_job_run(job, &worker, 1);
    cr_assert_eq(mc_job_status(job, NULL, &error), MC_OK, "%s", error.message);
    cr_assert_float_eq(mc_job_prediction(job, 0)->deterministic[0], first, 1e-5);
    cr_assert_float_eq(mc_job_prediction(job, 0)->deterministic[1], second, 1e-5);
    mc_worker_free(worker);
    mc_job_free(job);
    mc_model_free(model);
}

static mc_buffer fixture(const char *path) {
    mc_buffer file = {0};
    mc_error error;
    cr_assert_eq(mc_file_read(path, SIZE_MAX / 2, &file, &error), MC_OK, "%s", error.message);
    return file;
}

Test(onnx, reads_what_it_writes) {
    check_file(written(MC_TASK_CLASSIFICATION), MC_TASK_CLASSIFICATION, 0.5F, 0.5F);
    check_file(written(MC_TASK_MULTILABEL), MC_TASK_MULTILABEL, 0.9975274F, 0.9975274F);
    check_file(written(MC_TASK_REGRESSION), MC_TASK_REGRESSION, 13, 5);
}

/* The fixture is written(MC_TASK_MULTILABEL) as of format 1. It stands for users' files: never replace it. */
Test(onnx, reads_format_1) {
    check_file(fixture("tests/fixtures/onnx/format_1.onnx"), MC_TASK_MULTILABEL, 0.9975274F, 0.9975274F);
}

Test(onnx, refuses_to_write_names_that_are_not_utf8) {
    mc_dense_network network = network_for(MC_TASK_CLASSIFICATION);
    network.metadata.classes = &(mc_names){(char *[]){"fine", "na\xefve"}, 2};
    mc_buffer file = {0};
    mc_error error;
    cr_assert_eq(mc_onnx_write(&network, &file, &error), MC_INVALID);
    cr_assert(strstr(error.message, "UTF-8"));
    mc_buffer_free(&file);
}

static void check_truncations(mc_buffer file) {
    mc_model_spec options = {.tasks = {(char *[]){"regression"}, 1}};
    for (size_t size = 0; size < file.size; size++) {
        mc_model *model;
        mc_error error;
        cr_assert_neq(mc_model_load_bytes(file.data, size, "cut", &options, &model, &error), MC_OK,
                      "%zu bytes", size);
        cr_assert(size < 8 || strstr(error.message, "truncated"), "%zu bytes: %s", size, error.message);
    }
    mc_buffer_free(&file);
}

Test(onnx, refuses_a_file_cut_at_any_length) {
    check_truncations(written(MC_TASK_REGRESSION));
    check_truncations(fixture("tests/fixtures/onnx/dense.legacy.onnx"));
}
