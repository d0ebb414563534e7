#include "server/api/inference.h"

#include <stdlib.h>

#include "core/base/memory.h"
#include "core/base/sizes.h"
#include "core/request/request.h"
#include "server/api/gzip.h"
#include "server/base/clock.h"

#define WRITE_BYTES_PER_US 500.0
#define COMPRESS_BYTES_PER_US 100.0

/* A smaller answer leaves in one round trip, and gains nothing from gzip. */
enum { COMPRESSED_BYTES = 8 << 10 };
enum { SEGMENT_BYTES = 256 << 10, ANSWER_HEADER_BYTES = 4096 };
/* The columns and one input's object, each in a buffer that may be half empty. */
enum { COLUMNAR_COPIES = 4 };

void mc_inference_init(mc_inference *inference, const mc_protocol *protocol, const mc_registered *model,
                       mc_budget *budget, size_t threads) {
    const mc_served *served = model->served;
    *inference = (mc_inference){
        .protocol = protocol,
        .served = served,
        .counts = model->counts,
        .budget = budget,
        .threads = threads,
        .width = 1,
        .cost_us = 1,
        .parameters = {.values = served->defaults, .max_samples = served->limits.max_samples},
        .inputs = {.encoder = served->info->encoder,
                   .limits = &served->limits,
                   .budget = budget,
                   .held_bytes = &inference->held_bytes,
                   .problem = &inference->problem,
                   .batch.ports = &served->info->signature->inputs},
        .frame_bytes = ANSWER_HEADER_BYTES,
        .items_per_input = 1,
    };
}

static mc_status hold(mc_inference *inference, size_t bytes) {
    return mc_budget_hold(inference->budget, &inference->held_bytes, bytes, &inference->problem);
}

static mc_status begin_stage(mc_inference *inference, mc_stage stage, size_t parts) {
    inference->stage = stage;
    inference->width = mc_size_min(parts, inference->threads);
    atomic_store_explicit(&inference->next_part, 0, memory_order_relaxed);
    return MC_OK;
}

static mc_status build_request(mc_inference *inference, mc_thread_context *thread) {
    const mc_loaded *loaded = &inference->served->loaded;
    mc_error error;
    mc_status status = mc_request_build(loaded->model, loaded->calibration, &inference->parameters.values,
                                        &thread->fresh, &inference->request, &inference->context, &error);
    inference->context.name = inference->served->name;
    return mc_problem_adopt(&inference->problem, status, &error, MC_PROBLEM_INVALID_PARAMETER);
}

/* What the request holds while its job runs, apart from the threads' scratch. */
static mc_status estimate_job(mc_inference *inference, mc_estimate *estimate, size_t *bytes) {
    mc_error error;
    mc_status status = mc_job_estimate(inference->context.model, &inference->request, estimate, &error);
    MC_TRY(mc_problem_adopt(&inference->problem, status, &error, MC_PROBLEM_WRONG_SHAPE));
    size_t field_bytes = mc_answer_bytes(&inference->context, estimate, inference->served->label_bytes);
    const mc_batch *batch = &inference->inputs.batch;
    size_t token_bytes =
        mc_answer_token_bytes(batch->count, batch->tokens.size / sizeof(mc_token_span), batch->text.size);
    inference->answer_bytes = mc_size_add(mc_size_add(field_bytes, token_bytes), inference->frame_bytes);
    size_t input_bytes = mc_batch_bytes(batch) + inference->ids.texts.size + inference->ids.entries.size;
    *bytes = mc_size_add(mc_size_add(input_bytes, estimate->job_bytes), inference->answer_bytes);
    if (inference->is_columnar)
        *bytes = mc_size_add(*bytes, mc_size_mul(COLUMNAR_COPIES, inference->answer_bytes));
    return MC_OK;
}

/* Encoding may be slow, so a job that could never fit is refused before it, where the shapes are known. */
static mc_status refuse_if_never_fits(mc_inference *inference) {
    if (inference->inputs.encoding_us <= MC_CHEAP_US || mc_ports_are_dynamic(inference->inputs.batch.ports))
        return MC_OK;
    mc_estimate estimate;
    size_t bytes;
    inference->request.count = inference->inputs.count;
    MC_TRY(estimate_job(inference, &estimate, &bytes));
    return bytes > mc_budget_largest(inference->budget) ? hold(inference, bytes) : MC_OK;
}

static mc_status open_body(mc_inference *inference, mc_thread_context *thread) {
    mc_inputs *inputs = &inference->inputs;
    if (inference->is_compressed)
        MC_TRY(mc_gzip_inflate_body(inference));
    MC_TRY(hold(inference, inference->body.size));
    MC_TRY(inference->protocol->open(inference));
    MC_TRY(build_request(inference, thread));
    if (inference->protocol->prepare)
        MC_TRY(inference->protocol->prepare(inference));
    inputs->options = mc_request_encode_options(inference->context.model, &inference->parameters.values,
                                                inputs->limits->max_steps);
    MC_TRY(mc_inputs_prepare(inputs, inference->threads));
    MC_TRY(refuse_if_never_fits(inference));
    inference->cost_us += inputs->encoding_us;
    return begin_stage(inference, MC_STAGE_READ, inputs->readers);
}

/* Holds `bytes`, and as many threads' scratch as can be had. */
static mc_status hold_job(mc_inference *inference, const mc_estimate *estimate, size_t bytes) {
    size_t scratch_bytes =
        estimate->scratch_bytes > inference->budget->thread_scratch_bytes ? estimate->scratch_bytes : 0;
    inference->job_width = mc_size_min(estimate->parts, inference->threads);
    return mc_budget_hold_for_threads(inference->budget, &inference->held_bytes, bytes, scratch_bytes,
                                      &inference->job_width, &inference->problem);
}

static mc_status plan_job(mc_inference *inference) {
    MC_TRY(mc_inputs_finish(&inference->inputs));
    mc_inference_free_body(inference);
    mc_request_set_inputs(&inference->request, &inference->inputs.batch);
    mc_estimate estimate;
    size_t bytes;
    MC_TRY(estimate_job(inference, &estimate, &bytes));
    MC_TRY(hold_job(inference, &estimate, bytes));
    inference->cost_us += estimate.cost_us + (double)inference->answer_bytes / WRITE_BYTES_PER_US;
    if (inference->may_compress && inference->answer_bytes - inference->frame_bytes >= COMPRESSED_BYTES)
        inference->cost_us += (double)inference->answer_bytes / COMPRESS_BYTES_PER_US;
    inference->forecast = (mc_forecast){.model = inference->context.model,
                                        .request = &inference->request,
                                        .threads = inference->job_width,
                                        .cost_us = estimate.cost_us,
                                        .timeout_us = 1e6 * inference->served->timeout_s};
    return begin_stage(inference, MC_STAGE_ADMIT, 1);
}

static mc_status start_job(mc_inference *inference, const mc_request *request, mc_stage stage, size_t width) {
    mc_error error;
    mc_status status = mc_job_new(inference->context.model, request, &inference->job, &error);
    MC_TRY(mc_problem_adopt(&inference->problem, status, &error, MC_PROBLEM_WRONG_SHAPE));
    return begin_stage(inference, stage, width);
}

static mc_status admit(mc_inference *inference) {
    mc_request pilot;
    if (mc_forecast_needs_pilot(&inference->forecast, &pilot))
        return start_job(inference, &pilot, MC_STAGE_PILOT, 1);
    return start_job(inference, &inference->request, MC_STAGE_SAMPLE, inference->job_width);
}

static bool step_pilot(mc_inference *inference, mc_thread_context *thread) {
    int64_t wall_ns = mc_now_ns(), cpu_ns = mc_thread_cpu_ns();
    bool has_more = mc_job_step(inference->job, thread->worker);
    inference->forecast.cpu_us += mc_to_us(mc_thread_cpu_ns() - cpu_ns);
    inference->forecast.wall_us += mc_to_us(mc_now_ns() - wall_ns);
    return has_more;
}

/* A pilot job that failed has timed nothing, and the real one will report the cause. */
static mc_status end_pilot(mc_inference *inference) {
    mc_error error;
    bool was_timed = mc_job_status(inference->job, NULL, &error) == MC_OK;
    mc_job_free(inference->job);
    inference->job = NULL;
    if (was_timed)
        MC_TRY(mc_forecast_judge(&inference->forecast, &inference->problem));
    return start_job(inference, &inference->request, MC_STAGE_SAMPLE, inference->job_width);
}

static mc_status cut_answer(mc_inference *inference) {
    mc_problem *problem = &inference->problem;
    mc_error error;
    size_t input = 0;
    mc_status status = mc_job_status(inference->job, &input, &error);
    if (inference->inputs.is_batch && (status == MC_INVALID || status == MC_NOT_FINITE))
        mc_error_set(&error, status, "inputs[%zu]: %s", input, error.message);
    MC_TRY(mc_problem_adopt(problem, status, &error, MC_PROBLEM_INVALID_VALUE));
    if (inference->protocol->check)
        MC_TRY(inference->protocol->check(inference));

    size_t count = mc_size_min(inference->items_per_input * inference->request.count,
                               1 + inference->answer_bytes / SEGMENT_BYTES);
    if (inference->is_columnar)
        count = 1;
    inference->segments = calloc(count, sizeof *inference->segments);
    if (!inference->segments)
        return mc_refuse_memory(problem);
    inference->segment_count = count;
    return begin_stage(inference, MC_STAGE_WRITE, count);
}

static void write_segment(mc_inference *inference, size_t index, mc_thread_context *thread) {
    size_t count = inference->request.count, items = inference->items_per_input * count,
           segments = inference->segment_count;
    mc_segment segment = {0}; /* apart from its neighbours, which other threads write */
    if (mc_buffer_reserve(&segment.bytes, inference->answer_bytes / segments))
        mc_advise_huge_pages(segment.bytes.data, segment.bytes.capacity);
    inference->protocol->write(inference, items * index / segments, items * (index + 1) / segments, &segment);
    bool is_large = segments > 1 || segment.bytes.size >= COMPRESSED_BYTES;
    if (inference->may_compress && is_large)
        mc_gzip_segment(&segment, index == 0, index + 1 == segments);
    inference->segments[index] = segment;
    for (size_t i = count * index / segments; i < count * (index + 1) / segments; i++)
        mc_count_prediction(&inference->counts->threads[thread->index], mc_job_prediction(inference->job, i));
}

static mc_status end_answer(mc_inference *inference) {
    if (inference->segments->plain_bytes)
        mc_gzip_finish(inference->segments, inference->segment_count);
    for (size_t i = 0; i < inference->segment_count; i++)
        if (inference->segments[i].bytes.failed)
            return mc_refuse_memory(&inference->problem);
    return begin_stage(inference, MC_STAGE_DONE, 0);
}

bool mc_inference_step(mc_inference *inference, mc_thread_context *thread) {
    if (inference->abandoned)
        return false;
    if (inference->stage == MC_STAGE_PILOT)
        return step_pilot(inference, thread);
    if (inference->stage == MC_STAGE_SAMPLE)
        return mc_job_step(inference->job, thread->worker);
    size_t parts = inference->stage == MC_STAGE_READ    ? inference->inputs.chunk_count
                   : inference->stage == MC_STAGE_WRITE ? inference->segment_count
                                                        : 0;
    size_t part = parts ? inference->next_part++ : 0;
    if (part < parts && inference->stage == MC_STAGE_READ)
        mc_inputs_read_chunk(&inference->inputs, part);
    else if (part < parts)
        write_segment(inference, part, thread);
    return part + 1 < parts;
}

static mc_status end_stage(mc_inference *inference, mc_thread_context *thread) {
    if (inference->abandoned)
        return MC_CANCELLED;
    switch (inference->stage) {
    case MC_STAGE_OPEN:
        return open_body(inference, thread);
    case MC_STAGE_READ:
        return plan_job(inference);
    case MC_STAGE_ADMIT:
        return admit(inference);
    case MC_STAGE_PILOT:
        return end_pilot(inference);
    case MC_STAGE_SAMPLE:
        return cut_answer(inference);
    default:
        return end_answer(inference);
    }
}

static void next_stage(mc_inference *inference, mc_thread_context *thread) {
    if (end_stage(inference, thread) != MC_OK || inference->stage == MC_STAGE_DONE)
        mc_inference_conclude(inference);
}

void mc_inference_run_cheap(mc_inference *inference, mc_thread_context *thread) {
    while (inference->stage != MC_STAGE_DONE && inference->cost_us <= MC_CHEAP_US) {
        while (mc_inference_step(inference, thread))
            continue;
        next_stage(inference, thread);
    }
}

void mc_inference_advance(mc_inference *inference, mc_thread_context *thread) {
    next_stage(inference, thread);
    mc_inference_run_cheap(inference, thread);
}

void mc_inference_abandon(mc_inference *inference, mc_problem_kind reason) {
    mc_problem_kind none = MC_PROBLEM_NONE;
    atomic_compare_exchange_strong(&inference->abandoned, &none, reason);
}

void mc_inference_interrupt(mc_inference *inference) {
    if (inference->job && inference->stage != MC_STAGE_WRITE)
        mc_job_cancel(inference->job);
}

static void free_answer(mc_inference *inference) {
    for (size_t i = 0; i < inference->segment_count; i++)
        mc_buffer_free(&inference->segments[i].bytes);
    free(inference->segments);
    inference->segments = NULL;
    inference->segment_count = 0;
}

static void free_work(mc_inference *inference) {
    if (inference->job)
        mc_job_free(inference->job);
    inference->job = NULL;
    mc_inputs_free(&inference->inputs);
    mc_inference_free_body(inference);
    mc_ids_free(&inference->ids);
    mc_buffer_free(&inference->oip.id);
    mc_buffer_free(&inference->oip.outputs);
}

void mc_inference_conclude(mc_inference *inference) {
    if (inference->stage != MC_STAGE_DONE && !inference->problem.kind)
        mc_problem_reset(&inference->problem, inference->abandoned);
    inference->stage = MC_STAGE_DONE;
    free_work(inference);
    if (inference->problem.kind)
        free_answer(inference);
    size_t bytes = 0;
    for (size_t i = 0; i < inference->segment_count; i++)
        bytes += inference->segments[i].bytes.size;
    hold(inference, mc_size_min(bytes, inference->held_bytes));
}

void mc_inference_free(mc_inference *inference) {
    free_work(inference);
    free_answer(inference);
    hold(inference, 0);
    mc_problem_reset(&inference->problem, MC_PROBLEM_NONE);
}
