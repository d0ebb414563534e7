/* Threads that take shares of one large step while the workers that own the processors are idle, so that a
 * lone request uses all of them. An operator gives the same bits however its call is divided.
 *
 * Owners:  one set serves all the workers of a process, and must outlive them.
 * Locks:   a step that finds the helpers taken runs alone, so nothing waits. Every function is thread-safe.
 */
#pragma once

#include "core/graph/operator.h"

/* NULL is a valid set, of no helpers. */
typedef struct mc_helpers mc_helpers;

/* For this many workers. It can't fail: there are fewer helpers if threads or memory run short. */
mc_helpers *mc_helpers_new(size_t workers);
void mc_helpers_free(mc_helpers *helpers);

/* A worker says when it starts and stops computing. */
void mc_helpers_begin_work(mc_helpers *helpers);
void mc_helpers_end_work(mc_helpers *helpers);

/* Runs the call between those two, with help if that is free and worth having. `cost` is for one row. */
mc_status mc_helpers_run(mc_helpers *helpers, const mc_call *call, mc_step_cost cost);
