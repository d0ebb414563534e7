/* A parallel for loop, cheap enough for tasks of a few microseconds. The caller works too, and never waits
 * for a thread that has not begun a task, so a busy machine costs little. */
#pragma once

#include <stddef.h>

/* NULL is a valid pool: the calling thread alone. */
typedef struct mc_thread_pool mc_thread_pool;

/* `thread` is below the pool's size, and no two running tasks share it. */
typedef void mc_parallel_task(void *context, size_t index, size_t thread);

/* `threads` counts the caller. It can't fail: the pool is smaller if threads or memory run short. */
mc_thread_pool *mc_thread_pool_new(size_t threads);
void mc_thread_pool_free(mc_thread_pool *pool);

/* Returns once tasks 0..count-1 have run, in any order, and not necessarily at once. One caller at a time. */
void mc_parallel_for(mc_thread_pool *pool, size_t count, mc_parallel_task *task, void *context);
