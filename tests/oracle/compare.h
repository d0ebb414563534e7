/* Holds the engine to the interpreter. It needs no test framework, so it also runs under an emulator. */
#pragma once

#include "tests/oracle/networks.h"

/* Builds the random network of this seed, runs a random request on it, and compares the deterministic answer
 * and some of the draws. Returns MC_OK, or the difference. */
mc_status oracle_check_network(network_family family, uint64_t seed, const mc_kernels *kernels,
                               mc_error *error);

/* Compares each activation with libm over the whole range of floats. */
mc_status oracle_check_activations(const mc_kernels *kernels, mc_error *error);
