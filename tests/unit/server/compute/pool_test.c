/* The work here computes nothing. A part may wait at a gate, which keeps its thread busy until the test opens
 * it. */
#include <criterion/criterion.h>
#include <semaphore.h>

#include "server/base/clock.h"
#include "server/compute/pool.h"

#define LIGHT_US 10.0
#define HEAVY_US 1e9
#define NO_LIMIT_US 1e18

typedef struct {
    mc_work work;
    size_t parts;        /* of each stage */
    double next_cost_us; /* of a second stage; 0 for none */
    bool is_gated;
    atomic_size_t parts_taken, parts_run;
    _Atomic mc_problem_kind abandoned;
    size_t place; /* in the order of finishing, from 1 */
} job;

static mc_thread_context contexts[2];
static mc_pool *pool;
static sem_t at_gate, gate, finished;
static atomic_size_t finished_count;

static bool step(void *owner, mc_thread_context *context) {
    (void)context;
    job *self = owner;
    size_t part = self->parts_taken++;
    if (self->abandoned || part >= self->parts)
        return false;
    if (self->is_gated) {
        sem_post(&at_gate);
        sem_wait(&gate);
    }
    self->parts_run++;
    return part + 1 < self->parts;
}

static mc_work_outlook advance(void *owner, mc_thread_context *context) {
    (void)context;
    job *self = owner;
    mc_work_outlook outlook = self->work.outlook;
    outlook.has_failed = self->abandoned;
    outlook.is_done = self->abandoned || self->next_cost_us == 0;
    if (!outlook.is_done)
        outlook.cost_us = self->next_cost_us;
    self->next_cost_us = 0;
    self->parts_taken = 0;
    return outlook;
}

static void abandon(void *owner, mc_problem_kind reason) {
    ((job *)owner)->abandoned = reason;
}

static void interrupt(void *owner) {
    (void)owner;
    sem_post(&gate);
}

static void finish(void *owner) {
    ((job *)owner)->place = ++finished_count;
    sem_post(&finished);
}

static void start(size_t threads, size_t max_waiting, double max_wait_us) {
    sem_init(&at_gate, 0, 0);
    sem_init(&gate, 0, 0);
    sem_init(&finished, 0, 0);
    for (size_t i = 0; i < threads; i++)
        cr_assert_not_null(contexts[i].worker = mc_worker_new());
    mc_error error;
    mc_pool_options options = {.threads = threads, .max_waiting = max_waiting, .max_wait_us = max_wait_us};
    cr_assert_eq(mc_pool_start(contexts, options, &pool, &error), MC_OK);
}

static void stop_after(size_t jobs) {
    for (size_t i = 0; i < jobs; i++)
        sem_wait(&finished);
    cr_expect_eq(mc_pool_waiting(pool), 0);
    mc_pool_stop(pool);
    cr_expect_eq(finished_count, jobs);
    for (size_t i = 0; i < 2 && contexts[i].worker; i++)
        mc_worker_free(contexts[i].worker);
}

static bool submit(job *self, double cost_us) {
    static const mc_work_ops ops = {step, advance, abandon, interrupt, finish};
    self->parts += self->parts == 0;
    self->work.ops = &ops;
    self->work.owner = self;
    self->work.outlook = (mc_work_outlook){.width = self->parts, .cost_us = cost_us};
    if (!self->work.submitted_ns)
        self->work.submitted_ns = mc_now_ns();
    if (!self->work.deadline_ns)
        self->work.deadline_ns = INT64_MAX;
    return mc_pool_submit(pool, &self->work);
}

static void occupy_a_thread(job *self, double cost_us) {
    self->is_gated = true;
    cr_assert(submit(self, cost_us));
    sem_wait(&at_gate);
}

TestSuite(compute_pool, .timeout = 120);

Test(compute_pool, every_part_of_every_stage_runs_once) {
    start(2, 100, NO_LIMIT_US);
    static job jobs[50];
    for (size_t i = 0; i < 50; i++) {
        jobs[i].parts = i + 1;
        jobs[i].next_cost_us = 100.0 * (double)((i + 1) * (i + 1));
        cr_assert(submit(&jobs[i], LIGHT_US));
    }
    stop_after(50);
    for (size_t i = 0; i < 50; i++)
        cr_expect_eq(jobs[i].parts_run, 2 * (i + 1));
}

Test(compute_pool, a_long_job_gets_every_thread) {
    start(2, 1, NO_LIMIT_US);
    job wide = {.parts = 2};
    occupy_a_thread(&wide, HEAVY_US);
    sem_wait(&at_gate);
    sem_post(&gate);
    sem_post(&gate);
    stop_after(1);
    cr_expect_eq(wide.parts_run, 2);
}

Test(compute_pool, a_full_queue_neither_refuses_nor_holds_up_lighter_work) {
    start(1, 2, NO_LIMIT_US);
    job running = {0}, second = {0}, third = {0}, refused = {0}, light = {0};
    occupy_a_thread(&running, HEAVY_US);
    cr_assert(submit(&second, HEAVY_US) && submit(&third, HEAVY_US));
    cr_expect_not(submit(&refused, HEAVY_US));
    cr_assert(submit(&light, LIGHT_US));
    cr_expect_eq(mc_pool_waiting(pool), 3);
    sem_post(&gate);
    stop_after(4);
    cr_expect(light.place == 2 && second.place == 3 && third.place == 4);
}

Test(compute_pool, work_that_turns_out_heavy_is_held_to_that_queues_limit) {
    start(1, 1, NO_LIMIT_US);
    job growing = {.next_cost_us = HEAVY_US}, heavy = {0};
    occupy_a_thread(&growing, LIGHT_US);
    cr_assert(submit(&heavy, HEAVY_US));
    sem_post(&gate);
    stop_after(2);
    cr_expect(growing.abandoned == MC_PROBLEM_QUEUE_FULL && !heavy.abandoned);
}

Test(compute_pool, a_wait_that_is_far_too_long_is_refused) {
    start(1, 100, HEAVY_US / 100);
    job running = {0}, next = {0}, refused = {0};
    occupy_a_thread(&running, 100 * HEAVY_US);
    cr_assert(submit(&next, 100 * HEAVY_US));
    cr_expect_not(submit(&refused, 100 * HEAVY_US));
    sem_post(&gate);
    stop_after(2);
}

Test(compute_pool, a_wait_that_could_not_be_foreseen_is_held_to_the_limit_afterwards) {
    start(1, 100, 1e9);
    job running = {0}, next = {0}, prompt = {0},
        late = {.work.submitted_ns = mc_now_ns() - 1001 * MC_SECOND_NS};
    occupy_a_thread(&running, LIGHT_US);
    cr_assert(submit(&next, LIGHT_US) && submit(&prompt, LIGHT_US) && submit(&late, LIGHT_US));
    sem_post(&gate);
    stop_after(4);
    cr_expect(prompt.parts_run == 1 && late.parts_run == 0 && late.abandoned == MC_PROBLEM_QUEUE_FULL);
}

Test(compute_pool, abandoned_work_finishes_once_whether_it_waits_or_runs) {
    start(1, 100, NO_LIMIT_US);
    job running = {.parts = 1000}, waiting = {0}, expired = {.work.deadline_ns = 1};
    occupy_a_thread(&running, HEAVY_US);
    cr_assert(submit(&waiting, HEAVY_US) && submit(&expired, HEAVY_US));
    mc_pool_abandon(pool, &waiting.work, MC_PROBLEM_CLIENT_GONE);
    cr_expect_eq(waiting.place, 1);
    mc_pool_abandon(pool, &waiting.work, MC_PROBLEM_STOPPING);
    mc_pool_abandon(pool, &running.work, MC_PROBLEM_CLIENT_GONE);
    stop_after(3);
    cr_expect(waiting.parts_run == 0 && waiting.abandoned == MC_PROBLEM_CLIENT_GONE);
    cr_expect_eq(running.parts_run, 1);
    cr_expect(expired.parts_run == 0 && expired.abandoned == MC_PROBLEM_DEADLINE);
}
