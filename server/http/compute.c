/* Decides where an exchange's inference runs: on the loop's thread if it is cheap, and else in the pool. */
#include <math.h>

#include "core/base/sizes.h"
#include "server/base/clock.h"
#include "server/http/connection.h"

/* With more than this many short requests a thread in the queues, the compute threads need the processors.
 * Long ones don't count, or a costly model would make a cheap one's requests wait for its parts. */
enum { SHORT_QUEUE = 32 };

static mc_inference *inference_of(void *connection) {
    return &((mc_connection *)connection)->exchange.inference;
}

static mc_work_outlook outlook(const mc_inference *inference) {
    return (mc_work_outlook){.width = inference->width,
                             .cost_us = inference->cost_us,
                             .is_done = inference->stage == MC_STAGE_DONE,
                             .has_failed = inference->problem.kind != MC_PROBLEM_NONE};
}

static bool step(void *owner, mc_thread_context *context) {
    return mc_inference_step(inference_of(owner), context);
}

static mc_work_outlook advance(void *owner, mc_thread_context *context) {
    mc_inference_advance(inference_of(owner), context);
    return outlook(inference_of(owner));
}

static void abandon(void *owner, mc_problem_kind reason) {
    mc_inference_abandon(inference_of(owner), reason);
}

static void interrupt(void *owner) {
    mc_inference_interrupt(inference_of(owner));
}

static void finish(void *owner) {
    mc_inference_conclude(inference_of(owner));
    mc_loop_hand_over(owner);
}

static const mc_work_ops inference_ops = {step, advance, abandon, interrupt, finish};

static void run_inline(mc_loop *loop, mc_inference *inference) {
    const mc_service *service = loop->service;
    size_t short_queue =
        mc_size_min(SHORT_QUEUE * service->loop_count, service->settings->capacity.max_queue / 2);
    if (loop->inline_us <= 0 || mc_pool_short_waiting(service->pool) > short_queue)
        return;
    int64_t start_ns = mc_now_ns();
    mc_inference_run_cheap(inference, loop->context);
    mc_worker_trim(loop->context->worker, service->budget.thread_scratch_bytes);
    /* Time past the estimate is time in which another thread had the processor. */
    loop->inline_us -= fmin(mc_to_us(mc_now_ns() - start_ns), inference->cost_us);
    if (inference->stage == MC_STAGE_DONE)
        mc_count_value(&loop->context->counts, MC_HISTOGRAM_QUEUE_WAIT, 0);
}

bool mc_exchange_compute(mc_connection *connection) {
    mc_exchange *exchange = &connection->exchange;
    const mc_service *service = connection->loop->service;
    run_inline(connection->loop, &exchange->inference);
    if (exchange->inference.stage == MC_STAGE_DONE)
        return false;
    int64_t now_ns = mc_now_ns();
    exchange->work = (mc_work){
        .ops = &inference_ops,
        .owner = connection,
        .outlook = outlook(&exchange->inference),
        .submitted_ns = now_ns,
        .deadline_ns = now_ns + mc_to_ns(service->settings->timeouts.request_s),
    };
    if (!mc_pool_submit(service->pool, &exchange->work)) {
        mc_inference_abandon(&exchange->inference, MC_PROBLEM_QUEUE_FULL);
        mc_inference_conclude(&exchange->inference);
        return false;
    }
    /* The result can't overtake this: it is handed over to this very thread. */
    mc_connection_suspend(connection, MC_WORKING);
    return true;
}
