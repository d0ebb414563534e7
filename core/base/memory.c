#include "core/base/memory.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE_BYTES = 2 << 20 };

size_t mc_l1_bytes(void) {
    static atomic_long known = -1; /* asking may take a trip through the hypervisor */
    long bytes = atomic_load_explicit(&known, memory_order_relaxed);
    if (bytes < 0) {
        bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE);
        known = bytes = bytes < 0 ? 0 : bytes;
    }
    return (size_t)bytes;
}

void *mc_alloc_aligned(size_t bytes) {
    void *memory;
    return posix_memalign(&memory, MC_CACHE_LINE, bytes) == 0 ? memory : NULL;
}

void *mc_alloc_filled(size_t bytes) {
    void *memory;
    if (posix_memalign(&memory, bytes < HUGE_PAGE_BYTES ? MC_CACHE_LINE : HUGE_PAGE_BYTES, bytes) != 0)
        return NULL;
    mc_advise_huge_pages(memory, bytes);
    return memory;
}

void mc_advise_huge_pages(void *block, size_t bytes) {
    size_t lead = -(uintptr_t)block % HUGE_PAGE_BYTES;
    if (bytes >= lead + HUGE_PAGE_BYTES)
        madvise((char *)block + lead, (bytes - lead) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
}
