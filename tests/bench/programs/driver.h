/* What the benchmark's programs share. They serve tests/bench alone, so any failure ends the process. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

/* A line of standard input. The program does the work and then prints one line; the caller times it. */
typedef struct {
    size_t calls, batch, samples;
    size_t option; /* each program's own */
} mc_bench_order;

/* Inputs that are handed out in turn. */
typedef struct {
    mc_buffer floats;
    size_t width, next; /* in floats */
} mc_bench_inputs;

/* False at the end of the input. */
bool mc_bench_next_order(mc_bench_order *order);
const float *mc_bench_next_batch(mc_bench_inputs *inputs, size_t batch);

mc_buffer mc_bench_read(const char *path);
/* Cleared, and starting on a cache line. */
void *mc_bench_allocate(size_t count, size_t size);
_Noreturn void mc_bench_fail(const char *message);
