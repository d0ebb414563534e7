/* The compute threads, and the queues before them.
 *
 * Work goes through stages, and a stage is made of parts of about a millisecond. There is a queue for each
 * class of cost. Each is served in order of arrival and has its own limits, and they share the threads' time
 * equally, a part at a time. So a huge request takes every idle thread, yet holds up a small one for one
 * part.
 *
 * States:  waiting -> running parts -> advancing, on one thread -> running the next stage's parts, or waiting
 *          in another queue if its cost has changed, or finished.
 * Owners:  from mc_pool_submit until `finish` is called, the work belongs to the pool.
 * Locks:   one guards the queues and the pool's fields of all work. Every function is thread-safe. */
#pragma once

#include <sys/queue.h>

#include "server/compute/thread.h"

typedef struct mc_pool mc_pool;

/* What lies ahead of some work, as a stage begins. */
typedef struct {
    size_t width;   /* the threads that may run the stage's parts at once */
    double cost_us; /* estimated, of the whole work; above 0 */
    bool is_done, has_failed;
} mc_work_outlook;

/* Each is given the work's owner. */
typedef struct {
    /* Runs a part. Returns false once the stage has no part left to start. */
    bool (*step)(void *owner, mc_thread_context *context);
    /* Ends the stage, when all its parts have ended. */
    mc_work_outlook (*advance)(void *owner, mc_thread_context *context);
    /* Makes later steps return false, and the next advance fail. At any time; it must not block. */
    void (*abandon)(void *owner, mc_problem_kind reason);
    /* Cuts running parts short. Never alongside `advance`; it must not block. */
    void (*interrupt)(void *owner);
    /* Gives the work back, done or abandoned. Called once, without the lock. */
    void (*finish)(void *owner);
} mc_work_ops;

typedef struct mc_work {
    /* Set by the submitter, who clears the rest. */
    const mc_work_ops *ops;
    void *owner;
    mc_work_outlook outlook;
    int64_t submitted_ns, deadline_ns;

    TAILQ_ENTRY(mc_work) link;
    struct mc_queue *queue; /* NULL outside the pool */
    double spent_us;
    size_t running;   /* the threads that are in `step` */
    bool waiting;     /* no thread has worked on it in this queue */
    bool started;     /* some thread has, in any */
    bool provisional; /* it was admitted before its queue had timed any work */
    bool exhausted;   /* its stage has no part left to start */
    bool advancing;   /* one thread has it to itself */
} mc_work;

typedef struct {
    size_t threads;
    size_t max_waiting;   /* in each queue */
    double max_wait_us;   /* for a thread */
    size_t scratch_bytes; /* what a thread may keep from one request to the next */
} mc_pool_options;

/* Each thread takes one of the contexts, which must outlive the pool. */
mc_status mc_pool_start(mc_thread_context *contexts, mc_pool_options options, mc_pool **result,
                        mc_error *error);
/* All work must have finished. */
void mc_pool_stop(mc_pool *pool);

/* False, with nothing called, when the queue for its cost is full or the wait in it would be too long. */
bool mc_pool_submit(mc_pool *pool, mc_work *work);
/* Makes the work finish soon: within this call, if no thread is on it. Does nothing to finished work. */
void mc_pool_abandon(mc_pool *pool, mc_work *work, mc_problem_kind reason);

/* In all queues. Takes no lock. */
size_t mc_pool_waiting(const mc_pool *pool);
/* The same without the long requests, of over 64 ms or so. */
size_t mc_pool_short_waiting(const mc_pool *pool);
