#include "core/base/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { HUGE_PAGE_BYTES = 2 << 20 };

void *mc_alloc_aligned(size_t bytes) {
    void *memory;
    return posix_memalign(&memory, MC_CACHE_LINE, bytes) == 0 ? memory : NULL;
}

void mc_advise_huge_pages(void *block, size_t bytes) {
    size_t lead = -(uintptr_t)block % HUGE_PAGE_BYTES;
    if (bytes >= lead + HUGE_PAGE_BYTES)
        madvise((char *)block + lead, (bytes - lead) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
}
