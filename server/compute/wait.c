#include "server/compute/wait.h"

#include <assert.h>
#include <math.h>

#include "core/base/sizes.h"

/* Until a request has been timed, only what is far past the limit is refused. */
#define UNMEASURED_CORRECTION (1.0 / 32)
/* The correction is a moving average over about this many requests. */
enum { WINDOW = 8 };

void mc_backlog_learn(mc_backlog *backlog, double cost_us, double spent_us) {
    assert(cost_us > 0);
    /* One request whose thread was kept off its processor must not make the whole queue look long. */
    double ceiling = fmax(1, 2 * backlog->correction);
    double ratio = fmin(spent_us / cost_us, ceiling);
    backlog->measured = mc_size_min(backlog->measured + 1, WINDOW);
    backlog->correction += (ratio - backlog->correction) / (double)backlog->measured;
}

static double remaining_us(const mc_backlog *backlog) {
    double correction = backlog->measured ? backlog->correction : UNMEASURED_CORRECTION;
    return fmax(0, backlog->cost_us * correction - backlog->spent_us);
}

double mc_expected_wait_us(const mc_backlog *backlogs, size_t count, size_t own, size_t threads) {
    assert(own < count && threads > 0);
    /* One request may always wait, or else a wrong correction might never be measured again. */
    if (backlogs[own].waiting == 0)
        return 0;
    /* While this queue is worked off, each other one gets as much time, or as much as it needs. */
    double own_us = remaining_us(&backlogs[own]), total_us = 0;
    for (size_t i = 0; i < count; i++)
        total_us += fmin(remaining_us(&backlogs[i]), own_us);
    return total_us / (double)threads;
}
