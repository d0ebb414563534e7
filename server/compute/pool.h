/* The compute threads, and the queue before them.
 *
 * Requests stand in lanes by their cost. A lane is served in order of arrival, and the lanes share the
 * threads' time equally, a part of about a millisecond at a time. So a huge request takes every idle thread,
 * and holds up a small one for one part.
 *
 * One lock guards the lanes and the tickets in them. From mc_pool_submit until `finish` is called, or
 * mc_pool_abandon returns true, the ticket and its inference belong to the pool. Thread-safe. */
#pragma once

#include <sys/queue.h>

#include "server/api/inference.h"

typedef struct mc_pool mc_pool;

typedef struct mc_ticket {
    /* Set by the submitter. */
    mc_inference *inference;
    int64_t submitted_ns, deadline_ns;
    void (*finish)(void *context); /* called on a compute thread, once the inference is done */
    void *context;

    /* The pool's own. */
    TAILQ_ENTRY(mc_ticket) link;
    struct mc_lane *lane; /* NULL outside the pool */
    double cost_us, spent_us;
    size_t width, running; /* the threads that may work on it, and that do */
    bool waiting;          /* no thread has worked on it in this lane */
    bool started;          /* or in any */
    bool exhausted;        /* its stage has no part left to start */
    bool advancing;        /* one thread has it to itself */
} mc_ticket;

/* Starts a thread for each context. The contexts must outlive the pool. */
mc_status mc_pool_start(mc_thread_context *contexts, const mc_settings *settings, const mc_budget *budget,
                        mc_pool **result, mc_error *error);
/* Every ticket must have finished. */
void mc_pool_stop(mc_pool *pool);

/* False when the queue is full, or holds so much work of this cost that the wait would be too long. */
bool mc_pool_submit(mc_pool *pool, mc_ticket *ticket);
/* Stops the work. True if the ticket is handed back at once; otherwise it finishes as usual, soon. */
bool mc_pool_abandon(mc_pool *pool, mc_ticket *ticket, mc_problem_kind reason);

/* Takes no lock. */
size_t mc_pool_waiting(const mc_pool *pool);
