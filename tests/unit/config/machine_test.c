#include <criterion/criterion.h>

#include "config/machine.h"

/* Each fixture is the /proc and /sys of a process whose parent cgroup allows 1.5 CPUs and 256 MiB. */
Test(machine, the_tightest_cgroup_limit_counts) {
    const char *roots[] = {"tests/fixtures/cgroup/v1", "tests/fixtures/cgroup/v2"};
    for (int i = 0; i < 2; i++) {
        cr_expect_eq(mc_machine_cpus(roots[i]), 1);
        cr_expect_eq(mc_machine_memory_bytes(roots[i]), 256 << 20);
    }
}

Test(machine, without_cgroups_the_machine_counts) {
    cr_expect_geq(mc_machine_cpus("tests/fixtures/cgroup/none"), mc_machine_cpus(""));
    cr_expect_gt(mc_machine_memory_bytes("tests/fixtures/cgroup/none"), 256 << 20);
}
