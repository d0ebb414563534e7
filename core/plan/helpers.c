#include "core/plan/helpers.h"

#include <assert.h>
#include <fenv.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/base/sizes.h"
#include "core/base/thread_pool.h"
#include "core/kernels/costs.h"

enum {
    MOST_THREADS = 16,
    SHARE_CYCLES = 4 * MC_CYCLES_PER_US, /* the least that pays for handing it over */
    SCRATCH_BYTES = 8 << 20,             /* of each helper; a step that needs more runs alone */
};

struct mc_helpers {
    size_t workers, threads; /* the threads of the pool count the worker that is being helped */
    mc_thread_pool *pool;
    atomic_size_t working;
    atomic_flag taken;
    char *scratch; /* for threads 1 and up; its pages are touched only as steps need them */
};

mc_helpers *mc_helpers_new(size_t workers) {
    mc_helpers *helpers = workers > 1 ? malloc(sizeof *helpers) : NULL;
    if (!helpers)
        return NULL;
    size_t threads = mc_size_min(workers, MOST_THREADS);
    *helpers = (mc_helpers){.workers = workers, .threads = threads, .taken = ATOMIC_FLAG_INIT};
    helpers->scratch = mc_alloc_aligned((threads - 1) * SCRATCH_BYTES);
    helpers->pool = helpers->scratch ? mc_thread_pool_new(threads) : NULL;
    if (helpers->pool)
        return helpers;
    mc_helpers_free(helpers);
    return NULL;
}

void mc_helpers_free(mc_helpers *helpers) {
    if (!helpers)
        return;
    mc_thread_pool_free(helpers->pool);
    free(helpers->scratch);
    free(helpers);
}

void mc_helpers_begin_work(mc_helpers *helpers) {
    if (helpers)
        helpers->working++;
}

void mc_helpers_end_work(mc_helpers *helpers) {
    if (helpers)
        helpers->working--;
}

typedef struct {
    mc_call call;
    char *scratch;
    fenv_t environment; /* the worker's, which decides how denormal numbers are treated */
} divided_call;

static void run_share(void *context, size_t index, size_t thread) {
    const divided_call *divided = context;
    mc_call call = divided->call;
    call.share.index = index;
    if (thread > 0) {
        call.scratch = divided->scratch + (thread - 1) * SCRATCH_BYTES;
        fesetenv(&divided->environment);
    }
    mc_status status = call.node->op->run(&call);
    assert(status == MC_OK);
    (void)status;
}

static size_t count_shares(const mc_helpers *helpers, const mc_call *call, mc_step_cost cost) {
    const mc_op *op = call->node->op;
    double worthwhile = cost.cycles * (double)call->rows / SHARE_CYCLES;
    if (!helpers || !op->most_shares || worthwhile < 2 ||
        cost.scratch_bytes + MC_SLACK * sizeof(float) > SCRATCH_BYTES)
        return 1;
    size_t idle = helpers->workers - mc_size_min(helpers->workers, helpers->working);
    return mc_size_min(mc_size_min(1 + idle, helpers->threads),
                       mc_size_min((size_t)worthwhile, op->most_shares(call)));
}

mc_status mc_helpers_run(mc_helpers *helpers, const mc_call *call, mc_step_cost cost) {
    size_t shares = count_shares(helpers, call, cost);
    if (shares < 2 || atomic_flag_test_and_set(&helpers->taken))
        return call->node->op->run(call);
    divided_call divided = {.call = *call, .scratch = helpers->scratch};
    divided.call.share.count = shares;
    fegetenv(&divided.environment);
    mc_parallel_for(helpers->pool, shares, run_share, &divided);
    atomic_flag_clear(&helpers->taken);
    return MC_OK;
}
