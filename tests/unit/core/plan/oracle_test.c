/* The engine against the double-precision interpreter, on each instruction set that this CPU has. */
#include <criterion/criterion.h>

#include "tests/oracle/compare.h"

static void check_family(network_family family, uint64_t networks) {
#ifdef __SANITIZE_ADDRESS__
    networks = (networks + 2) / 3; /* each takes several times as long */
#endif
    const mc_kernels *kernels;
    for (size_t i = 0; (kernels = mc_kernels_available(i)); i++) {
        for (uint64_t seed = i * networks; seed < (i + 1) * networks; seed++) {
            mc_error error;
            cr_assert_eq(oracle_check_network(family, seed, kernels, &error), MC_OK, "%s", error.message);
        }
    }
}

Test(oracle, dense_networks) {
    check_family(FAMILY_DENSE, 150);
}

Test(oracle, layers_that_are_mostly_zero) {
    check_family(FAMILY_SPARSE, 60);
}

Test(oracle, convolutions) {
    check_family(FAMILY_IMAGES, 100);
}

Test(oracle, channels_first_convolutions) {
    check_family(FAMILY_CHANNELS_FIRST, 100);
}

Test(oracle, mobile_blocks) {
    check_family(FAMILY_MOBILE_BLOCKS, 30);
}

Test(oracle, decoders_that_upsample) {
    check_family(FAMILY_DECODERS, 15);
}

Test(oracle, u_nets) {
    check_family(FAMILY_U_NETS, 25);
}

Test(oracle, images_cut_into_tiles) {
    check_family(FAMILY_LARGE_IMAGES, 3);
}

Test(oracle, wide_convolutions) {
    check_family(FAMILY_WIDE_LAYERS, 3);
    check_family(FAMILY_HUGE_LAYERS, 2);
}

Test(oracle, recurrent_networks) {
    check_family(FAMILY_SEQUENCES, 100);
}

Test(oracle, indices_and_dynamic_sizes) {
    check_family(FAMILY_INDEXING, 150);
}

Test(oracle, attention) {
    check_family(FAMILY_ATTENTION, 60);
}

Test(oracle, activations) {
    const mc_kernels *kernels;
    for (size_t i = 0; (kernels = mc_kernels_available(i)); i++) {
        mc_error error;
        cr_assert_eq(oracle_check_activations(kernels, &error), MC_OK, "%s", error.message);
    }
}
