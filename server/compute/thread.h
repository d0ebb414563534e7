/* What a thread works with. Each event loop and each compute thread has one of its own. */
#pragma once

#include "core/base/fresh.h"
#include "core/sampler/job.h"
#include "server/observe/counts.h"

/* Work that is estimated at no more than this is not worth sharing out, or handing to another thread. */
#define MC_CHEAP_US 1000.0

typedef struct {
    _Alignas(64) mc_worker *worker;
    mc_fresh fresh;
    size_t index;     /* among the server's threads, and so in a model's counts */
    mc_counts counts; /* of what belongs to no model */
} mc_thread_context;
