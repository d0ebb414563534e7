/* A generator of fresh seeds and identifiers, which are not secrets. Each thread has its own. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t state;
} mc_fresh;

/* Starts from the system's entropy. */
mc_fresh mc_fresh_start(void);
uint64_t mc_fresh_bits(mc_fresh *fresh);
/* Below 2^53, so that any JSON reader keeps it exact. */
uint64_t mc_fresh_seed(mc_fresh *fresh);
