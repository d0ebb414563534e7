/* Holds the best kernels of this build to the oracle, where Criterion isn't at hand: under qemu, or SIMDe.
 *
 * usage: kernel-check INSTRUCTION_SET NETWORKS_A_FAMILY */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/oracle/compare.h"

static int report(mc_status status, const mc_error *error) {
    if (status != MC_OK)
        puts(error->message);
    return status != MC_OK;
}

static uint64_t count_networks(network_family family, uint64_t asked) {
    if (family == FAMILY_LARGE_IMAGES || family == FAMILY_WIDE_LAYERS) /* each is as slow as 30 others */
        return mc_ceil_div(asked, 30);
    if (family == FAMILY_HUGE_LAYERS)
        return mc_ceil_div(asked, 100);
    if (family == FAMILY_MOBILE_BLOCKS || family == FAMILY_DECODERS)
        return mc_ceil_div(asked, 5);
    return family == FAMILY_ATTENTION ? 0 : asked;
}

int main(int argc, char **argv) {
    const mc_kernels *kernels = mc_kernels_available(0);
    if (argc != 3 || strcmp(kernels->name, argv[1]) != 0) {
        fprintf(stderr, "usage: kernel-check %s NETWORKS_A_FAMILY\n", kernels->name);
        return 2;
    }
    mc_error error;
    int count = 1, failed = report(oracle_check_activations(kernels, &error), &error);
    /* Attention is left out, as it needs an OpenBLAS for the same machine. */
    for (network_family family = 0; family <= FAMILY_MOBILE_BLOCKS; family++)
        for (uint64_t seed = 0; seed < count_networks(family, strtoull(argv[2], NULL, 10)); seed++, count++)
            failed += report(oracle_check_network(family, seed, kernels, &error), &error);
    printf("%s: %d passed, %d failed\n", kernels->name, count - failed, failed);
    return failed != 0;
}
