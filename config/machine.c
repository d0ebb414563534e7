#include "config/machine.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* The limit that one cgroup's folder sets, or INFINITY. */
typedef double limit_reader(const char *folder);

/* The file's first or second number; INFINITY if it is missing, "max" or -1. */
static double read_number(const char *folder, const char *name, bool second) {
    char path[PATH_MAX + 32], text[64];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return INFINITY;
    const char *line = fgets(text, sizeof text, file);
    fclose(file);
    double value = line ? strtod(second ? line + strcspn(line, " ") : line, NULL) : 0;
    return value > 0 ? value : INFINITY;
}

/* fmin ignores the NaN of a version whose files are absent. */
static double cpu_quota(const char *folder) {
    double v2 = read_number(folder, "cpu.max", false) / read_number(folder, "cpu.max", true);
    double v1 =
        read_number(folder, "cpu.cfs_quota_us", false) / read_number(folder, "cpu.cfs_period_us", false);
    return fmin(INFINITY, fmin(v1, v2));
}

static double memory_limit(const char *folder) {
    return fmin(read_number(folder, "memory.max", false),
                read_number(folder, "memory.limit_in_bytes", false));
}

static bool lists(char *controllers, const char *wanted) {
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, wanted) == 0)
            return true;
    return false;
}

/* Walks up to the mount point, which is the container's own cgroup when the path is the host's. */
static double least_limit(const char *root, const char *controller, limit_reader *read_limit) {
    char path[PATH_MAX], line[PATH_MAX];
    snprintf(path, sizeof path, "%s/proc/self/cgroup", root);
    FILE *file = fopen(path, "re");
    if (!file)
        return INFINITY;
    double least = INFINITY;
    while (fgets(line, sizeof line, file)) {
        char *rest = line; /* "ID:CONTROLLERS:GROUP", with no controllers for v2 */
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        bool v2 = group && !*controllers;
        if (!group || !(v2 || lists(controllers, controller)))
            continue;
        for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
            *end = '\0';
            if (snprintf(path, sizeof path, "%s/sys/fs/cgroup/%s%s", root, v2 ? "" : controller, group) <
                PATH_MAX)
                least = fmin(least, read_limit(path));
        }
    }
    fclose(file);
    return least;
}

size_t mc_machine_cpus(const char *root) {
    cpu_set_t allowed;
    long cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                    : sysconf(_SC_NPROCESSORS_ONLN);
    return (size_t)fmax(1, fmin((double)cpus, least_limit(root, "cpu", cpu_quota)));
}

size_t mc_machine_memory_bytes(const char *root) {
    double physical = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    struct rlimit data, space;
    getrlimit(RLIMIT_DATA, &data);
    getrlimit(RLIMIT_AS, &space);
    double allowed = fmin((double)data.rlim_cur, (double)space.rlim_cur);
    return (size_t)fmin(fmin(physical, allowed), least_limit(root, "memory", memory_limit));
}
