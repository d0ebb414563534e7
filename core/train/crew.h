/* Threads that share tasks of a few microseconds. One thread gives the orders and works too. It never waits
 * for a helper that has not begun a task, so a busy machine costs little. */
#pragma once

#include <stddef.h>

typedef struct mc_crew mc_crew;

/* `thread` is below the crew's size, and no two running tasks share it. */
typedef void mc_crew_task(void *context, size_t task, size_t thread);

/* Starts up to `threads` - 1 helpers. NULL when out of memory. */
mc_crew *mc_crew_new(size_t threads);
void mc_crew_free(mc_crew *crew);

/* Returns once tasks 0..count-1 have run, in any order. */
void mc_crew_run(mc_crew *crew, size_t count, mc_crew_task *task, void *context);
