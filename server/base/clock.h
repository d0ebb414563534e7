/* Monotonic time. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MC_MILLISECOND_NS INT64_C(1000000)
#define MC_SECOND_NS INT64_C(1000000000)

static inline int64_t mc_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * MC_SECOND_NS + now.tv_nsec;
}

static inline int64_t mc_to_ns(double seconds) {
    return (int64_t)(seconds * (double)MC_SECOND_NS);
}

static inline double mc_to_seconds(int64_t ns) {
    return (double)ns / (double)MC_SECOND_NS;
}

static inline double mc_to_us(int64_t ns) {
    return (double)ns / 1000;
}

/* The processor time that the calling thread has had. */
static inline int64_t mc_thread_cpu_ns(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * MC_SECOND_NS + used.tv_nsec;
}
