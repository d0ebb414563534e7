#include "core/base/memory.h"

#include <stdlib.h>

void *mc_alloc_aligned(size_t bytes) {
    void *memory;
    return posix_memalign(&memory, MC_CACHE_LINE, bytes) == 0 ? memory : NULL;
}
