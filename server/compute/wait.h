/* Estimates how long a request would wait for a thread. The caller does the locking.
 *
 * A request's estimated cost is an upper figure, and may be many times too high: it can't know the machine,
 * how many units will be zero, or when a tolerance will be met. So each queue learns a correction. */
#pragma once

#include <stddef.h>

/* The work in one queue, running or waiting. Start from {0}. */
typedef struct {
    size_t waiting;    /* requests that no thread has worked on here */
    double cost_us;    /* estimated, of all its requests */
    double spent_us;   /* on those so far */
    double correction; /* the time that requests have lately taken, over their estimates */
    size_t measured;   /* the requests that `correction` rests on */
} mc_backlog;

/* Notes that a request with this estimate succeeded after `spent_us` of work. */
void mc_backlog_learn(mc_backlog *backlog, double cost_us, double spent_us);

/* The wait behind backlogs[own], when all `count` queues share the threads equally. */
double mc_expected_wait_us(const mc_backlog *backlogs, size_t count, size_t own, size_t threads);
