/* Memory for vector code. */
#pragma once

#include <stddef.h>

enum { MC_CACHE_LINE = 64 };

/* The size of a core's first data cache, or 0 if the system doesn't say. */
size_t mc_l1_bytes(void) __attribute__((const));

/* Starts on a cache line, and is not cleared. Release it with free. NULL when out of memory. */
void *mc_alloc_aligned(size_t bytes);

/* The same for a block that will be filled. A large one starts on a huge page, and asks for those. */
void *mc_alloc_filled(size_t bytes);

/* Asks for huge pages under a large block that will be filled, which spares most of its page faults. */
void mc_advise_huge_pages(void *block, size_t bytes);
