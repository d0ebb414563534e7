/* What this process may use of the machine, with the limits of its cgroups (v1 or v2) and their ancestors.
 * `root` comes before /proc and /sys; it is "" for the machine itself. Thread-safe. */
#pragma once

#include <stddef.h>

/* The CPUs that the process may run on, or its quota rounded down if that is less. At least 1. */
size_t mc_machine_cpus(const char *root);
/* The least of the machine's memory, the cgroups' limits, and ulimit's -d and -v. */
size_t mc_machine_memory_bytes(const char *root);
