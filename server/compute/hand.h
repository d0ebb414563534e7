/* What a thread works with. Each event loop and each compute thread has one of its own. */
#pragma once

#include "core/base/fresh.h"
#include "core/sampler/job.h"
#include "server/observe/counts.h"

typedef struct {
    _Alignas(64) mc_worker *worker;
    mc_fresh fresh;
    mc_counts counts;
} mc_hand;
